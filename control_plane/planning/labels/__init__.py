"""Finds out what labels do to a run, by planning it with and without them."""
