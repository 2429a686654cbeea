"""Finds what a workflow reads from its event, also through the local workflows and actions that it calls.

Scripts of the repository and actions of other repositories are not looked into.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import yaml

from control_plane.actions import expressions
from control_plane.actions.expressions import ANY_KEY, Call, Comparison, Expression, ExpressionError, Index, Text
from control_plane.actions.workflow_file import child, entries, jobs_of, scalar, scalars, steps_of
from control_plane.errors import ControlPlaneError, InputError
from control_plane.gather.checkout.workflows import reachable, read_used

# The keys of the `github` context that differ between two events for one commit, besides `event` itself.
ACTOR_VARIABLES = {
    "actor": "GITHUB_ACTOR",
    "actor_id": "GITHUB_ACTOR_ID",
    "triggering_actor": "GITHUB_TRIGGERING_ACTOR",
}
_KEYS_WITHOUT_WORK = ("concurrency", "run-name")  # These order runs and name them. They change no job's result.
_OWN_UPLOADER = ".control-plane-upload/"  # This project's Action makes this local action while it runs.
# Any use of actions/github-script's `context`, except of the parts that two events for one commit share.
_SCRIPT_CONTEXT = re.compile(r"\bcontext\b(?!\s*:|\.(repo|issue|sha|ref|eventName|runId|serverUrl)\b)")


class UnknownReads(ControlPlaneError):
    """What the workflow reads from the event cannot be told. The message says why."""


@dataclass(frozen=True, kw_only=True, order=True)
class EventRead:
    """One use of the event. If `test` is set, the workflow only learns whether the value passes that test."""

    path: tuple[str, ...]  # The keys below the `github` context, such as ("event", "pull_request", "title").
    test: str = ""  # "contains" or "equals".
    operand: str = ""  # The fixed text that the value is tested against.


def find_event_reads(root: Path, workflow: str) -> list[EventRead]:
    """Return all that a workflow of the checkout reads from the event, in a fixed order. Raise UnknownReads."""
    reads: set[EventRead] = set()
    try:
        for name in reachable(root, [workflow]):
            if name != _OWN_UPLOADER:
                reads.update(_reads_of_file(read_used(root, name), name))
    except (InputError, ExpressionError) as error:
        raise UnknownReads(f"{workflow}, or a file that it calls, cannot be read: {error}") from None
    return sorted(reads)


def _reads_of_file(document: yaml.Node | None, name: str) -> Iterator[EventRead]:
    if document is None:
        raise UnknownReads(f"the checkout lacks {name}")
    action_kind = scalar(document, "runs", "using")
    if action_kind and action_kind.lower() != "composite":
        raise UnknownReads(f"the action {name} is a program, which may read any part of the event")

    for job in jobs_of(document):
        called = scalar(job, "uses").strip()
        if called and not called.startswith(("./", "$/")):
            raise UnknownReads(f"{name} calls {called}, which is not in the checkout")
        for step in steps_of(job):
            yield from _reads_of_scripts(step, name)

    for key, node in _parts_with_work(document):
        for expression in _expressions_in(node, key):
            for read in _reads_of_expression(expression):
                if not read.path or read.path[0] in (ANY_KEY, "event_path"):
                    raise UnknownReads(f"{name} hands on the whole event")
                if read.path[0] == "event" or read.path[0] in ACTOR_VARIABLES:
                    yield read


def _reads_of_scripts(step: yaml.Node, name: str) -> Iterator[EventRead]:
    """Yield what a step's script reads without an expression."""
    scripts = "\n".join([scalar(step, "run"), *scalars(step, "with").values()])
    if "GITHUB_EVENT_PATH" in scripts:
        raise UnknownReads(f"a step of {name} reads GITHUB_EVENT_PATH")
    is_github_script = scalar(step, "uses").strip().lower().startswith("actions/github-script@")
    if is_github_script and _SCRIPT_CONTEXT.search(scripts):
        raise UnknownReads(f"a step of {name} reads the event in actions/github-script")
    for key, variable in ACTOR_VARIABLES.items():
        if variable in scripts:
            yield EventRead(path=(key,))


def _parts_with_work(document: yaml.Node) -> Iterator[tuple[str, yaml.Node]]:
    """Yield the keys and values of the file and of each job, less those that change no job's result."""
    jobs = child(document, "jobs")
    for section in (document, *entries(jobs).values()):
        for key, value in entries(section).items():
            if value is not jobs and key not in _KEYS_WITHOUT_WORK:
                yield key, value


def _expressions_in(node: yaml.Node, key: str = "") -> Iterator[Expression]:
    """Yield the expressions that may name the `github` context, at any depth of the value of `key`."""
    if isinstance(node, yaml.SequenceNode):
        for item in node.value:
            yield from _expressions_in(item)
    elif isinstance(node, yaml.MappingNode):
        for inner_key, value in node.value:
            yield from _expressions_in(inner_key)
            yield from _expressions_in(value, scalar(inner_key))
    elif "github" in node.value.lower():
        template = expressions.as_template(node.value) if key == "if" else node.value
        yield from expressions.expressions_in(template)


def _reads_of_expression(expression: Expression) -> Iterator[EventRead]:
    """Yield each use of the `github` context."""
    test = _as_test(expression)
    if test:
        yield test
    elif expressions.reference_of(expression):
        for context, *path in expressions.references(expression):
            if context == "github":
                yield EventRead(path=tuple(path))
    else:
        for inner in expressions.children(expression):
            yield from _reads_of_expression(inner)


def _as_test(expression: Expression) -> EventRead | None:
    """Return the read if the expression only tests one value against fixed text, as in `github.actor == 'bot'`."""
    match expression:
        case Call(function="contains", arguments=(subject, Text(value=operand))):
            test = "contains"
        case Comparison(operator="==" | "!=", left=subject, right=Text(value=operand)):
            test = "equals"
        case _:
            return None
    reference = expressions.reference_of(subject)
    if reference[:1] != ("github",) or _has_computed_key(subject):
        return None
    return EventRead(path=reference[1:], test=test, operand=operand)


def _has_computed_key(reference: Expression) -> bool:
    for part in expressions.walk(reference):
        if isinstance(part, Index) and not isinstance(part.key, Text | None):
            return True
    return False
