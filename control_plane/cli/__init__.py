"""Start-up, and one thin module for each command."""
