"""Holds what the phases found for one run, and remembers it for the next."""
