"""Finds and moves the places where an upstream's CI pins this repository, leaving all else as it is."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

import yaml

from control_plane.engine.model import Model
from control_plane.errors import ControlPlaneError
from control_plane.sources.workflows import child, entries, items, scalar

_COMMIT = re.compile("[0-9a-f]{7,40}")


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


def find_pins(text: str, where: str, repository: str, spec: BackReference) -> list[Pin]:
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
    for part in _jobs_and_steps(root):
        source, _, ref = scalar(part, "uses").lower().partition("@")
        node = child(part, "uses")
        if scalar(part, "with", "repository").lower() == repository.lower() and "checkout" in source:
            if (pinned := child(part, "with", "ref")) and _COMMIT.fullmatch(scalar(pinned)):
                found.append((pinned, scalar(pinned), "commit"))
        elif node and f"{source}/".startswith(f"{repository.lower()}/") and _COMMIT.fullmatch(ref):
            found.append((node, scalar(node).partition("@")[2], "commit"))
    pins = {Pin(node.start_mark.index, node.end_mark.index, value, kind) for node, value, kind in found}
    return sorted(pins, key=lambda pin: pin.start)


def _jobs_and_steps(root: yaml.Node | None) -> Iterator[yaml.Node]:
    yield from items(root, "runs", "steps")
    for job in entries(root, "jobs").values():
        yield from (job, *items(job, "steps"))


def move_pins(text: str, values: dict[Pin, str]) -> str:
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
    return text
