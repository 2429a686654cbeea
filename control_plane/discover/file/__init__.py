"""Reads components and their edges from a JSON or TOML file."""
