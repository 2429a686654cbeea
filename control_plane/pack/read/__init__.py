"""Reads a pack's files, and checks their keys."""
