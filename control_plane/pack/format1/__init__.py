"""Rules format 1. It loads with its own meanings, by being lowered to the same Program as format 2."""
