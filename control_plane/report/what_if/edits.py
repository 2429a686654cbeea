"""One change that could be made to a run."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import IntEnum
from typing import Any

from control_plane.model.facts import Facts


class Effort(IntEnum):
    """What an edit changes, from the easiest to the hardest for a pull request's author."""

    LABEL = 0
    INPUT = 1
    PATHS = 2
    EVENT = 3


@dataclass(frozen=True, kw_only=True)
class Edit:
    """Some facts of a run to replace, and the words that tell a person to do so."""

    words: str
    effort: Effort
    new_facts: Mapping[str, Any]
    labels: tuple[str, ...] = ()  # Those that it adds or removes.
    names_subject: bool = False  # It names the very thing that was asked about.
    groups: frozenset[str] | None = None  # The only job groups worth planning after it. None means all.


def toggle_labels(
    facts: Facts, labels: Sequence[str], *, names_subject: bool = False, groups: frozenset[str] | None = None
) -> Edit:
    """Return the edit that removes those of the labels that the run has, and adds the others."""
    new_labels = set(facts.labels).symmetric_difference(labels)
    return Edit(
        words=toggle_words(facts, labels),
        effort=Effort.LABEL,
        new_facts={"labels": sorted(new_labels)},
        labels=tuple(labels),
        names_subject=names_subject,
        groups=groups,
    )


def toggle_words(facts: Facts, labels: Sequence[str]) -> str:
    """Tell a person to remove those of the labels that the run has, and to add the others."""
    removed = [label for label in labels if label in facts.labels]
    added = [label for label in labels if label not in facts.labels]
    steps = []
    if removed:
        steps.append(f"remove {_the_labels(removed)}")
    if added:
        steps.append(f"add {_the_labels(added)}")
    return " and ".join(steps)


def _the_labels(labels: Sequence[str]) -> str:
    if len(labels) == 1:
        return f"the label {labels[0]}"
    return f"the labels {' and '.join(labels)}"
