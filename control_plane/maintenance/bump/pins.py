"""Finds and moves the places where an upstream's CI pins this repository, leaving all else as it is."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from enum import StrEnum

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


class PinKind(StrEnum):
    """How a pin was found. The last two are also the names of the pack's keys."""

    COMMIT = "commit"  # It is a commit of the home repository, wherever it stands.
    COMMIT_KEY = "commit_key"
    RUN_ID_KEY = "run_id_key"


@dataclass(frozen=True, kw_only=True)
class Pin:
    """A place in a file's text that names a commit or a run."""

    start: int
    end: int
    value: str
    kind: PinKind
    scalar_start: int  # Where the YAML value that holds it starts.


def pinned_commits(text: str, where: str, names: Collection[str], spec: BackReference) -> set[str]:
    """Return the commits of one repository that a file pins. `names` are those that it goes by, in lower case."""
    root = _parse(text, where)
    refs = {scalar(root, *spec.commit_key.split(".")).strip()}
    for scopes in _jobs_and_steps(root):
        job_or_step = scopes[0]
        used, _, used_ref = scalar(job_or_step, "uses").strip().partition("@")
        used_repository = "/".join(used.lower().split("/")[:2])
        if used_repository in names:
            refs.add(used_ref)
        inputs = {name.lower(): scalar(node) for name, node in entries(job_or_step, "with").items()}
        given_repository = _usual_value(inputs.get("repository", ""), scopes)
        if given_repository.lower() in names:
            refs.add(_usual_value(inputs.get("ref", ""), scopes))
    return {ref for ref in refs if _COMMIT.fullmatch(ref)}


def find_pins(text: str, where: str, commits: Collection[str], spec: BackReference) -> list[Pin]:
    """Return the pack's keys, and each of the commits wherever it stands outside a comment."""
    keys = _pins_at_keys(_parse(text, where), spec)
    pins = list(keys)
    for token in yaml.scan(text, yaml.BaseLoader):
        if not isinstance(token, yaml.ScalarToken):
            continue
        for mention in _mentions(text, commits, token.start_mark.index, token.end_mark.index):
            if not any(key.start <= mention.start < key.end for key in keys):
                pins.append(mention)
    return pins


def _pins_at_keys(root: yaml.Node | None, spec: BackReference) -> list[Pin]:
    pins = []
    for kind, key in spec.keys.items():
        node = child(root, *key.split("."))
        if isinstance(node, yaml.ScalarNode) and "${{" not in node.value:
            start = node.start_mark.index
            end = node.end_mark.index
            pins.append(Pin(start=start, end=end, value=node.value.strip(), kind=PinKind(kind), scalar_start=start))
    return pins


def lines_naming(text: str, commits: Collection[str]) -> list[int]:
    """Return the numbers of the lines that name one of the commits, in a comment too."""
    mentions = _mentions(text, commits, 0, len(text))
    return sorted({text.count("\n", 0, mention.start) + 1 for mention in mentions})


def _mentions(text: str, commits: Collection[str], start: int, end: int) -> Iterator[Pin]:
    """Yield each word in a part of the text that is one of the commits, in a longer or shorter form too."""
    for word in _COMMIT.finditer(text, start, end):
        meant = sorted(commit for commit in commits if _is_same_commit(commit, word[0]))
        if meant:
            longest = max(meant, key=len)
            yield Pin(start=word.start(), end=word.end(), value=longest, kind=PinKind.COMMIT, scalar_start=start)


def _is_same_commit(commit: str, word: str) -> bool:
    if not _COMMIT.fullmatch(commit):
        return False
    length = min(len(commit), len(word))
    return commit[:length].lower() == word[:length].lower()


def _parse(text: str, where: str) -> yaml.Node | None:
    try:
        # The pure-Python loader counts positions in characters.
        root: yaml.Node | None = yaml.compose(text, yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError):
        raise ControlPlaneError(f"{where} is not valid YAML, so its pins cannot be found; correct it") from None
    return root


def _jobs_and_steps(root: yaml.Node | None) -> Iterator[list[yaml.Node | None]]:
    """Yield each job and each step, followed by the nodes that it lies in."""
    for step in items(root, "runs", "steps"):
        yield [step, root]
    for job in entries(root, "jobs").values():
        yield [job, root]
        for step in items(job, "steps"):
            yield [step, job, root]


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
    """Give each pin its new value. A date in the comment on its line becomes `date`."""
    last_first = sorted(values, key=lambda pin: pin.start, reverse=True)  # An edit shifts all that follows it.
    for pin in last_first:
        spelling = _spelling(pin, text[pin.start : pin.end], values[pin])
        text = text[: pin.start] + spelling + text[pin.end :]
        for start in (pin.start, pin.scalar_start):
            dated = _DATE_IN_COMMENT.match(text, start)
            if dated:
                text = text[: dated.start(1)] + date + text[dated.end(1) :]
    return text


def _spelling(pin: Pin, written: str, new_value: str) -> str:
    """Return the new value as it is to be written, in the quotes that the old one had."""
    if pin.kind is PinKind.COMMIT:
        return new_value
    if pin.value and new_value:
        before, _, after = written.rpartition(pin.value)
        return before + new_value + after
    if not written:
        return f' "{new_value}"'
    quote = "'" if written.startswith("'") else '"'
    line_break = written[len(written.rstrip()) :]  # A block scalar ends with one.
    return f"{quote}{new_value}{quote}{line_break}"
