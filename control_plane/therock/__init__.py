"""TheRock's file formats and output shapes. It renames and reshapes, and never decides."""
