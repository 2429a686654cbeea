"""Checks of a pack that loads: against itself, its fixtures and the checkout."""
