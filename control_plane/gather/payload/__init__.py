"""Reads the payload of a GitHub event, from which both the event and its changes are gathered."""
