"""Reads Go modules, with a go.work or without one."""
