"""Tells whose text GitHub would paste into a script, where it would run as code."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from control_plane.actions.expressions import (
    ANY_KEY,
    Call,
    Comparison,
    Expression,
    Index,
    Logical,
    Not,
    Reference,
    children,
    expressions_in,
    reference_of,
)

Variables = Sequence[Mapping[str, Any]]  # The `env` tables that a step sees, its own first.

_FUNCTIONS_THAT_KEEP_NO_TEXT = ("contains", "startswith", "endswith", "hashfiles")
# Wherever an event has these keys, they hold digits, a commit's hash, a boolean, or a name of plain characters.
_HARMLESS_EVENT_KEYS = (
    *("id", "number", "run_attempt", "run_number", "draft", "merged", "fork"),
    *("sha", "head_sha", "base_sha", "merge_commit_sha", "before", "after"),
    *("login", "full_name"),
)
# GitHub chooses these values of an event, or else someone who may write to the repository does.
_TRUSTED_EVENT_VALUES = (
    *("action", "schedule", "ref", "release.tag_name", "workflow_run.conclusion"),
    *("repository.name", "repository.default_branch", "repository.html_url", "repository.clone_url"),
    *("pull_request.base.ref", "pull_request.html_url", "merge_group.base_ref", "merge_group.head_ref"),
)
# Whoever starts the run chooses all the keys below these.
_FREE_FORM_EVENT_KEYS = ("inputs", "client_payload", "deployment", ANY_KEY)
# The last word of the name counts, so `inlineScript`, `post-script` and `test_command` are scripts too.
_SCRIPT_INPUT = re.compile(r"run|prepare|(inline|.*[-_])?(script|commands?|cmd)", re.IGNORECASE)


def is_script_input(name: str) -> bool:
    """Tell whether an action's input is, by its name, a script that the action runs."""
    return bool(_SCRIPT_INPUT.fullmatch(name))


def is_event_text(reference: Reference) -> bool:
    """Tell whether the value can hold what a stranger wrote, such as a title or a branch's name."""
    context, *keys = reference
    if context != "github":
        return False
    if not keys or keys[0] in (ANY_KEY, "head_ref"):
        return True
    if keys[0] != "event" or ".".join(keys[1:]) in _TRUSTED_EVENT_VALUES:
        return False
    return keys[-1] not in _HARMLESS_EVENT_KEYS or keys[1] in _FREE_FORM_EVENT_KEYS


def pasted(expression: Expression) -> Iterator[Reference]:
    """Yield the references whose text can end up in the expression's value. A mere test of one passes none on."""
    if reference_of(expression):
        yield reference_of(expression)
        return
    match expression:
        case Not() | Comparison():
            sources: Sequence[Expression] = ()
        case Call(function=function) if function in _FUNCTIONS_THAT_KEEP_NO_TEXT:
            sources = ()
        case Call(function="case", arguments=arguments):
            sources = (*arguments[1::2], *arguments[-1:])
        case Logical(operator="&&", operands=operands):
            sources = operands[-1:]  # An earlier operand is the value only when it is empty or false.
        case Index(owner=owner):
            sources = (owner,)
        case _:
            sources = children(expression)
    for source in sources:
        yield from pasted(source)


def pasted_through(expression: Expression, variables: Variables) -> set[Reference]:
    """Return what `pasted` gives, with each variable replaced by what it is set from.

    A reference to `env` is left only where no table sets that variable, as when an earlier step does.
    """
    found = set(pasted(expression))
    for table in variables:
        # A table's values can read the tables after it, but not each other.
        wanted = {reference for reference in found if reference[0] == "env"}
        reads_all = ("env",) in wanted or any(reference[1:2] == (ANY_KEY,) for reference in wanted)
        sources: set[Reference] = set()
        for name, value in table.items():
            of_this_name = {reference for reference in wanted if reference[1:2] == (name.lower(),)}
            found -= of_this_name
            if of_this_name or reads_all:
                for inner in expressions_in(str(value)):
                    sources.update(pasted(inner))
        found |= sources
    return found
