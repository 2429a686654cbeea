"""Reads uv workspaces, and uv projects that refer to each other by path."""
