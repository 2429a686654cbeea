"""TheRock's file formats: its topology, its store of artifacts and its runner overrides."""
