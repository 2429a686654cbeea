"""Says why a run treats something as it does, and what would change that."""
