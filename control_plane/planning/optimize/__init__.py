"""Decides which of the wanted work need not run."""
