"""TheRock's file formats: its topology, its graph of subprojects, its store of artifacts and its runner overrides."""
