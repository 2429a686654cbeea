"""Sums up the values that the running workflow reads from its event, so that two runs can be compared by them."""

from functools import cached_property
from pathlib import Path
from typing import Any

from control_plane.actions.expressions import ANY_KEY
from control_plane.common.environment import Environment
from control_plane.common.files import parse_json, read_text
from control_plane.gather.checkout.event_reads import EVENT_KEYS, EventRead, UnknownReads, find_event_reads
from control_plane.model.digests import digest_of
from control_plane.model.facts import Facts

# The parts of an event that are different when a label was added or removed.
_LABEL_PATHS = (("event", "pull_request", "labels"), ("event", "label"), ("event", "action"))


class EventUse:
    """What the running workflow takes from its event. The plan does not show that, yet it is part of the work."""

    def __init__(self, facts: Facts, checkout: Path, environment: Environment) -> None:
        self._facts = facts
        self._checkout = checkout
        self._environment = environment

    def digest(self) -> str:
        """Return a hash of the values that the whole workflow reads. Raise UnknownReads."""
        return digest_of([self.digest_of(read) for read in self._reads])

    def digest_of(self, read: EventRead) -> str:
        """Return a hash of what one read finds."""
        return digest_of(_what_is_learned(read, self._context))

    @cached_property
    def _context(self) -> dict[str, Any]:
        """Return the parts of the `github` context that describe the event."""
        path = self._environment.event_path
        context: dict[str, Any] = {"event": parse_json(read_text(path), path)}
        for key in EVENT_KEYS:
            context[key] = self._environment.variables.get(f"GITHUB_{key.upper()}", "")
        return context

    def may_read_labels(self) -> bool:
        """Say whether a label could change what a job does, even if it leaves the plan the same."""
        if not self._environment.workflow_ref:
            return False  # No workflow is running.
        try:
            reads = self._reads
        except UnknownReads:
            return True
        return any(_may_show_label(read) for read in reads)

    @cached_property
    def _reads(self) -> list[EventRead]:
        if not self._facts.workflow:
            raise UnknownReads("GITHUB_WORKFLOW_REF names no workflow of this repository")
        if self._environment.workflow_sha not in ("", self._facts.sha):
            raise UnknownReads("the checkout is not the commit that the running workflow comes from")
        return find_event_reads(self._checkout, self._facts.workflow)


def _may_show_label(read: EventRead) -> bool:
    return any(_overlap(read.path, path) for path in _LABEL_PATHS)


def _overlap(read: tuple[str, ...], path: tuple[str, ...]) -> bool:
    """Say whether one of two paths leads into the other."""
    return all(read_key in (key, ANY_KEY) for read_key, key in zip(read, path, strict=False))


def _what_is_learned(read: EventRead, context: dict[str, Any]) -> Any:
    """Return the result of the read's test where that is sure, and otherwise the whole value."""
    value = _value_at(read.path, context)
    if not read.test or not _is_ascii_text(read.operand):
        return value
    operand = read.operand.lower()  # GitHub ignores case. Its rule for other alphabets is not Python's.
    if _is_ascii_text(value):
        if read.test == "contains":
            return operand in value.lower()
        return operand == value.lower()
    if read.test == "contains" and isinstance(value, list) and all(_is_ascii_text(item) for item in value):
        return operand in [item.lower() for item in value]
    return value


def _is_ascii_text(value: Any) -> bool:
    return isinstance(value, str) and value.isascii()


def _value_at(path: tuple[str, ...], value: Any) -> Any:
    """Follow the keys as far as they surely lead. Where they do not, return all that lies below."""
    if not path:
        return value
    key = path[0]
    if key == ANY_KEY and isinstance(value, list):
        return [_value_at(path[1:], item) for item in value]
    if key != ANY_KEY and isinstance(value, dict):
        return _value_at(path[1:], value.get(key))
    return value
