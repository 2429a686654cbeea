"""Plays pushes in time. It stands in for git, GitHub and the store, and leaves every decision to the planner."""
