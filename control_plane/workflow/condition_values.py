"""Gives the gate the values that jobs' own conditions read.

The runner's variables and the event's file hold most of `github`. The workflow hands over each other value by name,
since a whole context would put a token, or every variable of the organisation, in the log.
"""

from collections.abc import Iterable
from itertools import takewhile

from control_plane.actions.expressions import ANY_KEY, Reference, parse, references

# The runner sets GITHUB_NAME for each of these properties of `github`.
_RUNNER_VARIABLES = (
    "actor",
    "actor_id",
    "api_url",
    "base_ref",
    "event_name",
    "graphql_url",
    "head_ref",
    "ref",
    "ref_name",
    "ref_protected",
    "ref_type",
    "repository",
    "repository_id",
    "repository_owner",
    "repository_owner_id",
    "retention_days",
    "run_attempt",
    "run_id",
    "run_number",
    "server_url",
    "sha",
    "triggering_actor",
    "workflow",
    "workflow_ref",
    "workflow_sha",
)
_NEVER_HANDED_OVER = ("event", "token", *_RUNNER_VARIABLES)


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
