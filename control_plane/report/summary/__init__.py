"""One plan as its author reads it: the step summary, and the same on a terminal."""
