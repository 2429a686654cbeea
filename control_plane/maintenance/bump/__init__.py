"""Keeps the pull requests that move submodules up to date."""
