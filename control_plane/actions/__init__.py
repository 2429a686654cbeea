"""What GitHub Actions means by a workflow file, an expression and the name of a job. Nothing here does I/O."""
