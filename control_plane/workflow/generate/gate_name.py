"""Names a workflow's required check.

GitHub tells checks apart by their names alone. If two workflows both report `gate` on a commit, the quicker one
allows the merge. So the main workflow has that name, and any other has "NAME / gate".
"""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from control_plane.actions.workflow_file import child, entries, items, scalar
from control_plane.errors import InputError
from control_plane.model.facts import PULL_REQUEST_EVENTS
from control_plane.model.paths import WORKFLOW_FOLDER
from control_plane.workflow.generate.committed import Committed, read_committed
from control_plane.workflow.generate.files import DEFAULT_NAME, own_workflows
from control_plane.workflow.generate.parts import GATE, Target
from control_plane.workflow.generate.triggers import DEFAULT, triggers

Triggers = Mapping[str, Mapping[str, Any]]  # Each event, with its filters.

_WILDCARD = re.compile(r".?[?+]|[*\[]")


@dataclass(frozen=True, kw_only=True)
class GateName:
    name: str
    clashes: bool  # Another workflow really reports `gate` on the same commits of pull requests.


def gate_name(target: Target, committed: Committed) -> GateName:
    """Choose the name. One that the committed file has of its own stays, since a branch may require it."""
    on = {event: filters or {} for event, filters in triggers(target).items()}
    rivals = list(_others_with_gate(target))
    own_rank = _rank(target.name, on, is_generated=True, has_gate=committed.gate_name == GATE)
    siblings = set(target.program.workflows) if target.entry == target.name else set()
    is_outranked = any(
        _rank(rival.name, _triggers_of(rival), is_generated=rival.is_generated, has_gate=True) < own_rank
        for rival in rivals
        if not (rival.is_generated and rival.name in siblings and rival.rules == target.rules)
    )
    is_main = is_main_of_pack(target) and not is_outranked
    # The gate of an idle run finds a job whose name ends like this, as it does in a called workflow.
    own_name = f"{target.stem} / {GATE}"
    return GateName(
        name=GATE if is_main and committed.gate_name != own_name else own_name,
        clashes=any(_meet(on, _triggers_of(rival)) for rival in rivals),
    )


def is_main_of_pack(target: Target) -> bool:
    """Tell whether no other workflow of the pack has a better claim to be the one that tests pull requests."""
    workflows = target.program.workflows

    def rank(name: str) -> tuple[bool, ...]:
        on = workflows[name].on or DEFAULT
        return "pull_request" not in on, "pull_request_target" not in on, name != DEFAULT_NAME

    own = own_workflows(target.program)
    return target.entry not in own or target.entry == min(own, key=rank)


def _rank(name: str, on: Triggers, *, is_generated: bool, has_gate: bool) -> tuple[bool, bool, bool, bool, bool, str]:
    """Order the files of a repository by their claim to the name. One that someone wrote cannot be renamed."""
    is_for_pull_requests = bool(_base_branches(on)) or _starts_on_topic_branches(on)
    return not is_for_pull_requests, is_generated, not has_gate, "pull_request" not in on, name != DEFAULT_NAME, name


def _others_with_gate(target: Target) -> Iterator[Committed]:
    for path in sorted((target.root / WORKFLOW_FOLDER).glob("*")):
        if path.suffix in (".yml", ".yaml") and path.name != target.name:
            with suppress(InputError):  # GitHub cannot run a file that cannot be read, so it reports nothing.
                other = read_committed(path)
                if other.has_check(GATE) and _triggers_of(other).keys() - {"workflow_call"}:
                    yield other


def _triggers_of(workflow: Committed) -> Triggers:
    on = child(workflow.document, "on")
    listed = filter(None, (scalar(on), *map(scalar, items(on))))
    triggers: dict[str, dict[str, Any]] = {event: {} for event in listed}
    for event, filters in entries(on).items():
        triggers[event] = {key: scalar(own) or [*map(scalar, items(own))] for key, own in entries(filters).items()}
    return triggers


def _meet(one: Triggers, other: Triggers) -> bool:
    """Tell whether both workflows start by themselves for the same commit of a pull request."""
    bases, other_bases = _base_branches(one), _base_branches(other)
    if (bases and _starts_on_topic_branches(other)) or (other_bases and _starts_on_topic_branches(one)):
        return True
    if bases and other_bases:
        return any(_may_overlap(pattern, other_pattern) for pattern in bases for other_pattern in other_bases)
    if "merge_group" in one and "merge_group" in other:
        return True
    return _starts_on_topic_branches(one) and _starts_on_topic_branches(other)


def _base_branches(on: Triggers) -> list[str]:
    return [pattern for event in PULL_REQUEST_EVENTS if event in on for pattern in _branches(on[event])]


def _starts_on_topic_branches(on: Triggers) -> bool:
    if "push" not in on:
        return False
    filters = on["push"].keys()
    if filters & {"tags", "tags-ignore"} and not filters & {"branches", "branches-ignore"}:
        return False
    return any(pattern.startswith("*") for pattern in _branches(on["push"]))


def _branches(filters: Mapping[str, Any]) -> list[str]:
    given = filters.get("branches", "**")
    return [pattern for pattern in ([given] if isinstance(given, str) else given) if not pattern.startswith("!")]


def _may_overlap(one: str, other: str) -> bool:
    """Compare two patterns of branches as far as their first wildcards."""
    start, other_start = _WILDCARD.split(one)[0], _WILDCARD.split(other)[0]
    if start != one and other_start.startswith(start):
        return True
    return one == other or (other_start != other and start.startswith(other_start))
