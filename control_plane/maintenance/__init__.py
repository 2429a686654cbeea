"""The chores around CI: bump, prune and pin."""
