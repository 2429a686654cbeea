"""Compiles a pack's files into a program."""
