"""The `chain` command: puts the URLs that producers reported into their consumers' rows, and probes them."""
