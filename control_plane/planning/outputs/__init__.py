"""Makes what a finished run hands on: its rows with their runners, its step outputs and its fingerprint."""
