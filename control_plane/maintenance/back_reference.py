"""Finds and moves the places where an upstream's CI pins this repository, leaving all else as it is."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass

import yaml

from control_plane.errors import ControlPlaneError
from control_plane.gather.workflows import child, entries, items, scalar
from control_plane.model.base import Model

_COMMIT = re.compile("[0-9a-fA-F]{7,40}")
_DATE_IN_COMMENT = re.compile(r"[^#\r\n]*#[^\r\n]*?(?<!\d)(\d{4}-\d\d-\d\d)(?!\d)")


class BackReference(Model):
    """The `back_reference` table of a submodule in the pack."""

    files: list[str]  # A * may stand in the file's name.
    commit_key: str = ""
    run_id_key: str = ""
    workflow: str = ""


@dataclass(frozen=True)
class Pin:
    start: int
    end: int
    value: str
    kind: str  # commit, commit_key or run_id_key.


def find_pins(text: str, where: str, names: Collection[str], spec: BackReference) -> list[Pin]:
    """`names` are those that the pinned repository goes by, in lower case."""
    try:
        # The pure-Python loader counts positions in characters.
        root = yaml.compose(text, yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError):
        raise ControlPlaneError(f"{where} is not valid YAML, so its pins cannot be found; correct it") from None
    found: list[tuple[yaml.Node, str, str]] = []
    for kind, key in (("commit_key", spec.commit_key), ("run_id_key", spec.run_id_key)):
        node = child(root, *key.split("."))
        if isinstance(node, yaml.ScalarNode) and "${{" not in node.value:
            found.append((node, node.value.strip(), kind))
    found += [(node, value, "commit") for part in _jobs_and_steps(root) for node, value in _commits(part, names)]
    pins = {Pin(node.start_mark.index, node.end_mark.index, value, kind) for node, value, kind in found}
    return sorted(pins, key=lambda pin: pin.start)


def _commits(part: yaml.Node, names: Collection[str]) -> Iterator[tuple[yaml.Node, str]]:
    """The commits that one job or step pins: in its `uses`, in its `with`, or in both."""
    source, _, called = scalar(part, "uses").strip().partition("@")
    calls = "/".join(source.lower().split("/")[:2]) in names and _COMMIT.fullmatch(called)
    if calls and (uses := child(part, "uses")):
        yield uses, called
    inputs = {name.lower(): node for name, node in entries(part, "with").items()}
    repository, ref = (scalar(inputs.get(name)).strip() for name in ("repository", "ref"))
    if (repository.lower() in names and _COMMIT.fullmatch(ref)) or (calls and ref == called):
        yield inputs["ref"], ref


def _jobs_and_steps(root: yaml.Node | None) -> Iterator[yaml.Node]:
    yield from items(root, "runs", "steps")
    for job in entries(root, "jobs").values():
        yield from (job, *items(job, "steps"))


def move_pins(text: str, values: dict[Pin, str], date: str) -> str:
    """Gives each pin its new value. A date in the comment on its line becomes `date`."""
    for pin in sorted(values, key=lambda pin: -pin.start):
        old, new = text[pin.start : pin.end], values[pin]
        if pin.value and new:
            before, _, after = old.rpartition(pin.value)
            spelling = before + new + after
        else:
            quote = "'" if old.startswith("'") else '"'
            spelling = f"{'' if old else ' '}{quote}{new}{quote}"
            spelling += old[len(old.rstrip()) :]  # A block scalar ends with its line break.
        text = text[: pin.start] + spelling + text[pin.end :]
        if dated := _DATE_IN_COMMENT.match(text, pin.start):
            text = text[: dated.start(1)] + date + text[dated.end(1) :]
    return text
