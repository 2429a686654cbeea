"""Looks up other runs, and the records that they left."""
