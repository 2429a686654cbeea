"""What the planner needs to know of a project's own file formats. Nothing else asks which adapter a pack has."""
