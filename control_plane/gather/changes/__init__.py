"""Finds the paths that an event changed, from git or from GitHub."""
