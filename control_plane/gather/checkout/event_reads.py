"""Finds what a workflow, or one of its jobs, reads from outside the tree, also through what it calls in the checkout.

Other repositories' actions cannot be looked into, so one that is not known is taken to read the pull request.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

import yaml

from control_plane.actions import expressions
from control_plane.actions.expressions import (
    ANY_KEY,
    Call,
    Comparison,
    Expression,
    ExpressionError,
    Index,
    Text,
)
from control_plane.actions.workflow_file import action_of, child, entries, jobs_of, scalar, scalars, steps_of
from control_plane.clients.git import is_sha
from control_plane.errors import ControlPlaneError, InputError
from control_plane.gather.checkout.setup_steps import action_command
from control_plane.gather.checkout.workflows import reachable, read_used, used_by

# The keys of the `github` context that say which event started a run, besides `event` itself. Each has a variable.
EVENT_KEYS = (
    *("event_name", "sha", "ref", "ref_name", "ref_type", "ref_protected", "base_ref", "head_ref"),
    *("workflow_ref", "workflow_sha", "actor", "actor_id", "triggering_actor"),
)
_EVENT_VARIABLE = re.compile(rf"\bGITHUB_({'|'.join(EVENT_KEYS).upper()})\b")

_KEYS_WITHOUT_WORK = ("concurrency", "run-name")  # These order runs and name them. They change no job's result.
_OWN_UPLOADER = ".control-plane-upload/"  # This project's Action makes this local action while it runs.

# Any use of actions/github-script's `context`, except of the parts that say no more than the keys above.
_SCRIPT_CONTEXT = re.compile(r"\bcontext\b(?!\s*:|\.(repo|issue|sha|ref|eventName|runId|serverUrl)\b)")
_WORD_LABEL = re.compile(r"\blabels?\b", re.IGNORECASE)
ASKS_GITHUB = re.compile(
    r"\bgh\s+(pr|api|issue|release|run)\b|GITHUB_(API|GRAPHQL)_URL|github\.api_url|api\.github\.com"
)
# `git diff` with no commit only compares the files with the tree.
_READS_HISTORY = re.compile(r"\bgit\s+(fetch|log|rev-list|merge-base|describe|blame|diff\b.*(HEAD[~^]|origin/|\.\.))")

# Actions that only fetch, install, cache or store something, or log in.
_PLAIN_ACTIONS = (
    r"actions/(checkout|cache(/\w+)?|(up|down)load-artifact)",
    r"[^/]+/((.+-)?setup(-.+)?|.+-(toolchain|cache)|install-.+|s?ccache-action)",
    r"aws-actions/configure-aws-credentials|google-github-actions/auth|azure/login|docker/login-action",
    r"ilammy/msvc-dev-cmd",
)
_PLAIN_ACTION = re.compile("|".join(_PLAIN_ACTIONS))


class UnknownReads(ControlPlaneError):
    """What the workflow reads from the event cannot be told. The message says why."""


@dataclass(frozen=True, kw_only=True, order=True)
class EventRead:
    """One use of the event. If `test` is set, the workflow only learns whether the value passes that test."""

    path: tuple[str, ...]  # The keys below the `github` context, such as ("event", "pull_request", "title").
    test: str = ""  # "contains" or "equals".
    operand: str = ""  # The fixed text that the value is tested against.

    def __str__(self) -> str:
        name = ".".join(("github", *self.path))
        if self.test:
            return f"whether {name} {self.test} {self.operand!r}"
        return name


_PULL_REQUEST_READS = (
    EventRead(path=("event_name",)),
    *(EventRead(path=("event", "pull_request", key)) for key in ("number", "title", "body", "draft")),
)
_LABELS_READ = EventRead(path=("event", "pull_request", "labels", ANY_KEY, "name"))


@dataclass(kw_only=True)
class Reads:
    """All that some jobs read."""

    event: set[EventRead] = field(default_factory=set)
    variables: set[str] = field(default_factory=set)  # Of the context `vars`.


def find_event_reads(root: Path, workflow: str) -> list[EventRead]:
    """Return all that a workflow of the checkout reads from the event, in a fixed order. Raise UnknownReads."""
    reader = _Reader(root)
    try:
        reader.add_files([workflow])
    except (InputError, ExpressionError) as error:
        raise UnknownReads(f"{workflow}, or a file that it calls, cannot be read: {error}") from None
    return sorted(reader.reads.event)


def reads_of_job(root: Path, workflow: str, job: yaml.Node, parts: Iterable[tuple[str, yaml.Node]]) -> Reads:
    """Return what a job's steps and calls read, with these keys and values of the workflow. Raise UnknownReads."""
    reader = _Reader(root)
    try:
        reader.add_steps(job, workflow)
        reader.add_parts(parts, workflow)
        reader.add_files(used_by(root, job))
    except (InputError, ExpressionError) as error:
        raise UnknownReads(f"{workflow}, or a file that it calls, cannot be read: {error}") from None
    return reader.reads


def reads_of_script(script: str, where: str) -> list[EventRead]:
    """Return what a script reads from the event without an expression. Raise UnknownReads."""
    if "GITHUB_EVENT_PATH" in script:
        raise UnknownReads(f"{where} reads GITHUB_EVENT_PATH")
    reads = [EventRead(path=(key.lower(),)) for key in _EVENT_VARIABLE.findall(script)]
    if _READS_HISTORY.search(script):
        reads.append(EventRead(path=("sha",)))
    if ASKS_GITHUB.search(script):
        reads += [*_PULL_REQUEST_READS, _LABELS_READ]
    return reads


class _Reader:
    def __init__(self, root: Path) -> None:
        self._root = root
        self.reads = Reads()

    def add_files(self, names: Iterable[str]) -> None:
        for name in reachable(self._root, names):
            if name != _OWN_UPLOADER:
                self._add_file(name)

    def _add_file(self, name: str) -> None:
        document = read_used(self._root, name)
        if document is None:
            raise UnknownReads(f"the checkout lacks {name}")
        action_kind = scalar(document, "runs", "using")
        if action_kind and action_kind.lower() != "composite":
            raise UnknownReads(f"the action {name} is a program, which may read any part of the event")

        for job in jobs_of(document):
            self.add_steps(job, name)
        self.add_parts(_parts_with_work(document), name)

    def add_steps(self, job: yaml.Node | None, name: str) -> None:
        called = scalar(job, "uses").strip()
        if called and not called.startswith(("./", "$/")):
            raise UnknownReads(f"{name} calls {called}, which is not in the checkout")
        for step in steps_of(job):
            scripts = "\n".join([scalar(step, "run"), *scalars(step, "with").values()])
            self.reads.event.update(reads_of_script(scripts, f"a step of {name}"))
            self.reads.event.update(_reads_of_known_action(step, scripts, name))
            if unknown_action(self._root, job, step):
                self.reads.event.update(_reads_of_unknown_action(step, scripts))

    def add_parts(self, parts: Iterable[tuple[str, yaml.Node]], name: str) -> None:
        for key, node in parts:
            for expression in expressions_of(node, key):
                self._add_expression(expression, name)

    def _add_expression(self, expression: Expression, name: str) -> None:
        for reference in expressions.references(expression):
            if reference[0] == "vars":
                self.reads.variables.add(".".join(reference))
        for read in _reads_of_expression(expression):
            if not read.path or read.path[0] in (ANY_KEY, "event_path"):
                raise UnknownReads(f"{name} hands on the whole event")
            if read.path[0] == "event" or read.path[0] in EVENT_KEYS:
                self.reads.event.add(read)


def unknown_action(root: Path, job: yaml.Node | None, step: yaml.Node | None) -> str:
    """Return the action or workflow of another repository that a step or job uses, unless it is known to be plain."""
    action = action_of(step)
    if step is None or not action or action.startswith(("./", "$/")) or _PLAIN_ACTION.fullmatch(action):
        return ""
    return "" if action_command(root, job, step) else action


def has_step(root: Path, job: yaml.Node | None, action: str) -> bool:
    """Tell whether a job, or anything that it calls in the checkout, uses an action. Raise UnknownReads."""
    try:
        # The Action's own upload, of the run record, is made while it runs and so is not among these.
        called = [read_used(root, name) for name in reachable(root, used_by(root, job))]
    except InputError as error:
        raise UnknownReads(str(error)) from None
    jobs = [job, *(inner for document in called for inner in jobs_of(document))]
    return any(action in scalar(step, "uses") for inner in jobs for step in steps_of(inner))


def _reads_of_known_action(step: yaml.Node, scripts: str, name: str) -> Iterator[EventRead]:
    action = action_of(step)
    if action == "actions/checkout" and _checks_out_more_than_the_tree(step):
        yield EventRead(path=("sha",))  # So the result counts for this one commit.
    if action == "actions/github-script":
        if _SCRIPT_CONTEXT.search(scripts):
            raise UnknownReads(f"a step of {name} reads the event in actions/github-script")
        yield from (EventRead(path=("sha",)), EventRead(path=("ref",)))


def _reads_of_unknown_action(step: yaml.Node, scripts: str) -> Iterator[EventRead]:
    yield from _PULL_REQUEST_READS
    names = [action_of(step), *entries(step, "with")]
    if any("label" in name.lower() for name in names) or _WORD_LABEL.search(scripts):
        yield _LABELS_READ


def _checks_out_more_than_the_tree(step: yaml.Node) -> bool:
    """Tell whether a checkout brings history, or a branch that can move while the tested tree stays the same."""
    if scalar(step, "with", "fetch-depth") not in ("", "1"):
        return True
    ref = scalar(step, "with", "ref").strip()
    return bool(ref or scalar(step, "with", "repository")) and not is_sha(ref)


def _parts_with_work(document: yaml.Node) -> Iterator[tuple[str, yaml.Node]]:
    """Yield the keys and values of the file and of each job, less those that change no job's result."""
    jobs = child(document, "jobs")
    for section in (document, *entries(jobs).values()):
        for key, value in entries(section).items():
            if value is not jobs and key not in _KEYS_WITHOUT_WORK:
                yield key, value


def expressions_of(node: yaml.Node | None, key: str = "") -> Iterator[Expression]:
    """Yield the expressions at any depth of the value of `key`. Raise ExpressionError."""
    pending = [(key, node)]
    seen = set()  # An alias can repeat a node many times.
    for key, node in pending:
        if (key == "if", id(node)) in seen:
            continue
        seen.add((key == "if", id(node)))
        if isinstance(node, yaml.SequenceNode):
            pending += [("", item) for item in node.value]
        elif isinstance(node, yaml.MappingNode):
            for inner_key, value in node.value:
                pending += [("", inner_key), (scalar(inner_key), value)]
        elif isinstance(node, yaml.ScalarNode) and _may_name_a_context(node.value):
            yield from expressions.expressions_in(expressions.as_template(node.value) if key == "if" else node.value)


def _may_name_a_context(text: str) -> bool:
    lowered = text.lower()
    return any(context in lowered for context in ("github", "needs", "vars", "strategy", "steps"))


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
