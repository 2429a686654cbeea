"""Talks to git, GitHub, S3 and package indexes, with no policy of its own."""
