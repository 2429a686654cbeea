"""Keeps the pins that a bot has moved in a generated file."""
