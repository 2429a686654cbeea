"""Finds the dispatches in a step, however they are sent: by an action, `gh`, curl or github-script."""
