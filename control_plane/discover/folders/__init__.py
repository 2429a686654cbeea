"""Makes a component of each folder that matches a pattern."""
