"""Turns the Actions environment, a checkout, a pull request or a fixture into Facts."""
