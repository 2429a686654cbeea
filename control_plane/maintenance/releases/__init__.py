"""Picks package versions, and the release files that are past their age."""
