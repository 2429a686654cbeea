"""Gives the gate the values that jobs' own conditions read.

The runner's variables and the event's file hold most of `github`. The workflow hands over each other value by name,
since a whole context would put a token, or every variable of the organisation, in the log.
"""

import json
import re
from collections.abc import Iterable
from itertools import takewhile
from typing import Any

from control_plane.actions.evaluate import PartlyKnown
from control_plane.actions.expressions import ANY_KEY, Reference, parse, references
from control_plane.common.environment import Environment
from control_plane.errors import InputError, clip
from control_plane.gather.event.github_context import RUNNER_VARIABLES, github_context

_NEVER_HANDED_OVER = ("event", "token", *RUNNER_VARIABLES)
_NAME_OF_VALUE = re.compile(r"\s*(?P<name>(inputs|vars)(\.[\w-]+)?|github\.[\w-]+): *", re.IGNORECASE)


def contexts_by_attempt(environment: Environment) -> list[dict[str, Any]]:
    """Return the contexts `github`, `inputs` and `vars` of this attempt of the run, and of each earlier one."""
    values = _read_values(environment.condition_values)
    known: dict[str, dict[str, Any]] = {"github": github_context(environment), "inputs": {}, "vars": {}}
    for name, value in values.items():
        context, _, key = name.partition(".")
        if key:
            known[context][key] = value
    contexts = {name: values.get(name, PartlyKnown(name=name, known=keys)) for name, keys in known.items()}

    found = [contexts]
    for attempt in range(1, environment.attempt_number):
        earlier = known["github"] | {"run_attempt": str(attempt)}
        found.append(contexts | {"github": PartlyKnown(name="github", known=earlier)})
    return found


def _read_values(text: str) -> dict[str, Any]:
    """Read the input `values`. A value is JSON, so no text in it can pass for the next name."""
    values = {}
    rest = text.strip()
    while rest:
        found = _NAME_OF_VALUE.match(rest)
        fix = f"write each line as `{values_line('vars.NAME')}`, for a name in `inputs`, `vars` or `github`"
        if not found:
            raise InputError(f"the input `values` has a line that starts with no name; {fix}")
        try:
            value, end = json.JSONDecoder().raw_decode(rest, found.end())
        except (ValueError, RecursionError):
            raise InputError(f"the input `values` has no JSON for {clip(found['name'])}; {fix}") from None
        values[found["name"].lower()] = value
        rest = rest[end:]
    return values


def names_to_hand_over(conditions: Iterable[str]) -> list[str]:
    """Return the names, such as `vars.nightly`, that these conditions read and that the runner does not give."""
    names = set()
    for condition in filter(None, conditions):
        for reference in references(parse(condition)):
            if _must_be_handed_over(reference):
                names.add(name_of(reference))
    return sorted(names)


def name_of(reference: Reference) -> str:
    """Return the name under which a value is handed over: its context, and its first key if that is a plain word."""
    return ".".join(takewhile(_is_plain_key, reference[:2]))


def values_line(name: str) -> str:
    """Return the line of the Action's input `values` that hands one value over."""
    return f"{name}: ${{{{ toJSON({name}) }}}}"


def _is_plain_key(key: str) -> bool:
    return key != ANY_KEY and key.isascii() and key.replace("-", "_").isidentifier() and not key.startswith("-")


def _must_be_handed_over(reference: Reference) -> bool:
    if reference[0] == "github":
        return name_of(reference) != "github" and reference[1] not in _NEVER_HANDED_OVER
    return reference[0] in ("inputs", "vars")
