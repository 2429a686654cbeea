"""Drafts the rules of an adopted workflow, and measures what the suggested ones would save."""
