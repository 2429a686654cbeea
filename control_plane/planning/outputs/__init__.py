"""Holds what a finished run hands on: its results, rows with runners, step outputs, stores and fingerprint."""
