"""Gathers what a real run's event says: its payload, its labels and its inputs."""
