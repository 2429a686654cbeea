"""Writes the GitHub workflow that runs a pack."""
