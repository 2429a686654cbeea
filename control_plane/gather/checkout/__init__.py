"""Gathers the facts that come from files of the checkout."""
