"""Reads the lock of each package manager into one model."""
