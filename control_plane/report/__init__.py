"""Plans as people and steps read them: views, outputs, explain, diff, replay and lint."""
