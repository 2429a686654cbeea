"""The differences between plans, between packs, and between the planner and another script."""
