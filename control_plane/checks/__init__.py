"""The checks behind `control-plane check`. Each is one file, with a function `check` that yields findings."""
