"""Finds and moves the places where an upstream's CI pins this repository, leaving all else as it is."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass

import yaml

from control_plane.actions.expressions import (
    Context,
    Expression,
    ExpressionError,
    Index,
    Logical,
    Text,
    pieces,
    reference_of,
)
from control_plane.actions.workflow_file import child, entries, items, scalar
from control_plane.errors import ControlPlaneError
from control_plane.model.bumps import BackReference

_COMMIT = re.compile("(?<![0-9a-zA-Z])[0-9a-fA-F]{7,40}(?![0-9a-zA-Z])")
_DATE_IN_COMMENT = re.compile(r"[^#\r\n]*#[^\r\n]*?(?<!\d)(\d{4}-\d\d-\d\d)(?!\d)")


@dataclass(frozen=True)
class Pin:
    start: int
    end: int
    value: str
    kind: str  # commit, commit_key or run_id_key.
    scalar_start: int  # Where the YAML value that holds it starts.


def pinned_commits(text: str, where: str, names: Collection[str], spec: BackReference) -> set[str]:
    """The commits that a file pins of one repository. `names` are those that it goes by, in lower case."""
    root = _parse(text, where)
    found = {scalar(root, *spec.commit_key.split(".")).strip()}
    for scopes in _jobs_and_steps(root):
        source, _, called = scalar(scopes[0], "uses").strip().partition("@")
        if "/".join(source.lower().split("/")[:2]) in names:
            found.add(called)
        inputs = {name.lower(): scalar(node) for name, node in entries(scopes[0], "with").items()}
        if _usual_value(inputs.get("repository", ""), scopes).lower() in names:
            found.add(_usual_value(inputs.get("ref", ""), scopes))
    return set(filter(_COMMIT.fullmatch, found))


def find_pins(text: str, where: str, commits: Collection[str], spec: BackReference) -> list[Pin]:
    """The pack's keys, and each of the commits wherever it stands outside a comment, since it means the same there."""
    root, keys = _parse(text, where), []
    for kind, key in spec.keys.items():
        node = child(root, *key.split("."))
        if isinstance(node, yaml.ScalarNode) and "${{" not in node.value:
            start, end = node.start_mark.index, node.end_mark.index
            keys.append(Pin(start, end, node.value.strip(), kind, start))
    others = [
        Pin(*found.span(), commit, "commit", token.start_mark.index)
        for token in yaml.scan(text, yaml.BaseLoader)
        if isinstance(token, yaml.ScalarToken)
        for found, commit in _mentions(text, commits, token.start_mark.index, token.end_mark.index)
        if not any(key.start <= found.start() < key.end for key in keys)
    ]
    return keys + others


def lines_naming(text: str, commits: Collection[str]) -> list[int]:
    return sorted({text.count("\n", 0, found.start()) + 1 for found, _ in _mentions(text, commits, 0, len(text))})


def _mentions(text: str, commits: Collection[str], start: int, end: int) -> Iterator[tuple[re.Match[str], str]]:
    """Each word that is one of the commits, in a longer or shorter form too, with that commit."""
    for found in _COMMIT.finditer(text, start, end):
        word = found[0].lower()
        if same := [c for c in commits if _COMMIT.fullmatch(c) and c.lower()[: len(word)] == word[: len(c)]]:
            yield found, max(sorted(same), key=len)


def _parse(text: str, where: str) -> yaml.Node | None:
    try:
        # The pure-Python loader counts positions in characters.
        root: yaml.Node | None = yaml.compose(text, yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError):
        raise ControlPlaneError(f"{where} is not valid YAML, so its pins cannot be found; correct it") from None
    return root


def _jobs_and_steps(root: yaml.Node | None) -> Iterator[list[yaml.Node | None]]:
    """Each one, followed by what it lies in."""
    yield from ([step, root] for step in items(root, "runs", "steps"))
    for job in entries(root, "jobs").values():
        yield [job, root]
        yield from ([step, job, root] for step in items(job, "steps"))


def _usual_value(text: str, scopes: list[yaml.Node | None]) -> str:
    """Return what a value is when no caller gives anything: itself, or the first variable, default or text in it."""
    operands = _fallbacks(text.strip())
    if not operands:
        return text.strip()
    for operand in operands:
        values = []
        match operand:
            case Text(value=value):
                values = [value]
            case Index(owner=Context(name="env"), key=Text(value=name)):
                values = [scalar(scope, "env", name) for scope in scopes]
            case Index(owner=Context(name="inputs"), key=Text(value=name)):
                owners = (scopes[-1], *entries(scopes[-1], "on").values())
                values = [scalar(owner, "inputs", name, "default") for owner in owners]
        for value in filter(None, values):
            return value.strip()
    return ""


def _fallbacks(text: str) -> tuple[Expression, ...]:
    """Return the operands of a text such as `${{ a || b || 'c' }}`, or nothing if it has another form."""
    try:
        found = pieces(text)
    except ExpressionError:
        return ()
    if len(found) != 1 or found[0].expression is None:
        return ()
    expression = found[0].expression
    operands: tuple[Expression, ...] = (expression,)
    if isinstance(expression, Logical) and expression.operator == "||":
        operands = expression.operands
    if all(isinstance(operand, Text) or reference_of(operand) for operand in operands):
        return operands
    return ()


def move_pins(text: str, values: dict[Pin, str], date: str) -> str:
    """Gives each pin its new value. A date in the comment on its line becomes `date`."""
    for pin in sorted(values, key=lambda pin: -pin.start):
        old, new = text[pin.start : pin.end], values[pin]
        if pin.kind == "commit":
            spelling = new
        elif pin.value and new:
            before, _, after = old.rpartition(pin.value)
            spelling = before + new + after
        else:
            quote = "'" if old.startswith("'") else '"'
            spelling = f"{'' if old else ' '}{quote}{new}{quote}"
            spelling += old[len(old.rstrip()) :]  # A block scalar ends with its line break.
        text = text[: pin.start] + spelling + text[pin.end :]
        for start in (pin.start, pin.scalar_start):
            if dated := _DATE_IN_COMMENT.match(text, start):
                text = text[: dated.start(1)] + date + text[dated.end(1) :]
    return text
