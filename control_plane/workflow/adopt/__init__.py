"""Puts a workflow that a project already has under the planner."""
