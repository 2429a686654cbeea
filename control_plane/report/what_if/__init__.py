"""Finds what would change a plan, by editing the run and asking the planner again."""
