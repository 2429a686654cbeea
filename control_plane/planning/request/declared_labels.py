"""Finds which of a pack's declarations a label falls under."""

from control_plane.model.catalog import TargetNames
from control_plane.model.program import Program


def declared_name(program: Program, targets: TargetNames, label: str) -> str:
    """Return the name under which the pack declares a label, such as `test:*`, or empty text if it has none."""
    if label in program.labels and not label.endswith("*"):
        return label
    starred_names = [name for name in program.labels if name.endswith("*")]
    for name in sorted(starred_names, key=len, reverse=True):
        prefix = name.removesuffix("*")
        if label == prefix or not label.startswith(prefix):
            continue
        value = label.removeprefix(prefix)
        if not program.labels[name].adds_target or _names_a_target(program, targets, value):
            return name
    return ""


def _names_a_target(program: Program, targets: TargetNames, value: str) -> bool:
    """Tell whether a label's value is a target, by itself or with a platform after it."""
    if targets.find(value):
        return True
    stem, _, ending = value.rpartition("-")
    return ending in program.platforms and bool(targets.find(stem))
