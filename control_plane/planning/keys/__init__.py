"""What the phase `work_keys` rests on: the paths of each row, and the names of its jobs."""
