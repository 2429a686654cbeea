"""Everything that reads the outside world: files, git, Actions, GitHub and HTTP."""
