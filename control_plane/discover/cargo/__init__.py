"""Reads a Cargo workspace from its manifests and its lock."""
