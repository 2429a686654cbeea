"""Checks GitHub Actions workflows against a rule pack and against each other."""
