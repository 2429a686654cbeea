"""Decides the job groups: what the rules say of each, and what follows from their needs."""
