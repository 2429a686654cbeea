"""Reads workflows, and follows values through them, for the checks in the folder above."""
