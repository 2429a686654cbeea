"""Evaluates a pack's conditions and values."""
