"""Refuses a pack whose workflow GitHub would reject, or would run with a wrong result."""
