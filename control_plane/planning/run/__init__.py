"""Runs the phases for one run, and remembers their results for the next."""
