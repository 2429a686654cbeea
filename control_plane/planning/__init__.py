"""The phases of planning, one to a file. None reads a file, the network or a clock. `planner` calls them in order."""
