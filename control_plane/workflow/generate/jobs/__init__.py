"""Writes the GitHub jobs of one job group. `work.py` puts the parts together."""
