"""Reads what a run asks for: its inputs, its labels and its changes to the catalogs."""
