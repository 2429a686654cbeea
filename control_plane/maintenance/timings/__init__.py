"""Learns how long jobs take from past runs."""
