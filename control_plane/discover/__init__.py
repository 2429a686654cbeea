"""Reads components, their edges and other catalogs from what a repository already says."""
