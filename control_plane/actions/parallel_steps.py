"""Looks inside GitHub's `parallel`, a step that holds other steps and runs them at once."""

from collections.abc import Iterable
from typing import Any

PARALLEL = "parallel"


def single_steps(steps: Iterable[dict[str, Any]]) -> list[dict[str, Any]]:
    """Return the steps in their order, with those of each `parallel` in its place."""
    found = []
    for step in steps:
        found += step.get(PARALLEL, [step])
    return found
