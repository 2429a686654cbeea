"""Matches changed paths against a pack's patterns."""
