"""Tells a runner's processor from its name."""

import re

_ARM = re.compile("arm64|aarch64|(?<![a-z])arm(?![a-z])", re.IGNORECASE)


def names_arm(runner: str) -> bool:
    """Say whether a runner's label names an ARM processor, as GitHub's own `ubuntu-24.04-arm` does."""
    return _ARM.search(runner) is not None
