"""Spells a runner as a list of labels, so that one flat row key can hold it. A runner group is the label group=NAME."""

from collections.abc import Sequence

GROUP_PREFIX = "group="

RunsOnValue = str | list[str] | dict[str, str | list[str]]


def as_runs_on(labels: Sequence[str]) -> RunsOnValue:
    """Return the `runs-on` that asks for these labels. An empty label or group counts for nothing."""
    group = ""
    others = []
    for label in labels:
        if label.startswith(GROUP_PREFIX):
            group = label.removeprefix(GROUP_PREFIX)
        elif label:
            others.append(label)

    if group and others:
        return {"group": group, "labels": others}
    if group:
        return {"group": group}
    if len(others) == 1:
        return others[0]
    return others
