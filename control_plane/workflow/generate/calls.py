"""Holds a job group's call to what the called workflow declares. One in another repository cannot be read."""

from collections.abc import Collection, Iterator
from pathlib import Path

import yaml

from control_plane.common.files import read_text
from control_plane.errors import unknown
from control_plane.gather.workflows import called_file, child, entries, items, parse_yaml, scalar
from control_plane.model.program import Job
from control_plane.workflow.generate.body import call_inputs

MAX_LEVELS = 10


class Callees:
    """The workflows in one folder, as the generated one reaches them."""

    def __init__(self, folder: Path, caller: str) -> None:
        self._folder, self._caller = folder, caller
        self._documents: dict[str, yaml.Node | None] = {}
        self._levels: dict[str, int] = {}
        self.seen: set[str] = set()

    def problems(self, job: Job, outputs: Collection[str]) -> Iterator[str]:
        uses = job.steps["uses"]
        if self._depth(uses) >= MAX_LEVELS:
            yield f"Through {uses}, calls loop or go more than GitHub's {MAX_LEVELS} levels deep. Flatten them."
        if not uses.startswith("./"):
            return
        name = called_file(uses)
        if not (self._folder / name).is_file():
            yield f"It calls {uses}, which is not in {self._folder}. Write that workflow first."
            return
        on = child(self._read(name), "on")
        if "workflow_call" not in (*entries(on), *map(scalar, items(on)), scalar(on)):
            yield f"{name} has no workflow_call trigger. Add one."
            return
        fix = "" if "with" in job.steps else " With no `with`, every row key is passed."
        yield from _mismatches(name, "input", call_inputs(job), entries(on, "workflow_call", "inputs"), fix)
        if (secrets := job.steps.get("secrets", {})) != "inherit":
            yield from _mismatches(name, "secret", secrets, entries(on, "workflow_call", "secrets"), "")
        yield from _mismatches(name, "output", outputs, entries(on, "workflow_call", "outputs"), "")

    def _read(self, name: str) -> yaml.Node | None:
        if name not in self._documents:
            path = self._folder / name
            self._documents[name] = parse_yaml(read_text(path), str(path)) if path.is_file() else None
        return self._documents[name]

    def _depth(self, uses: str) -> int:
        """How many levels of workflows a call starts."""
        self.seen.add(uses)
        if not uses.startswith("./"):
            return 1
        if (name := called_file(uses)) not in self._levels:
            self._levels[name] = MAX_LEVELS  # What a call that leads back here will find.
            if name != self._caller:
                calls = filter(None, (scalar(job, "uses") for job in entries(self._read(name), "jobs").values()))
                self._levels[name] = 1 + max(map(self._depth, calls), default=0)
        return self._levels[name]


def _mismatches(
    file: str, noun: str, given: Collection[str], declared: dict[str, yaml.Node], fix: str
) -> Iterator[str]:
    for key in given:
        if key.lower() not in map(str.lower, declared):
            yield f"{file} does not declare this: {unknown(noun, key, declared)}{fix}"
    for key, node in declared.items():
        if scalar(node, "required").lower() == "true" and key.lower() not in map(str.lower, given):
            yield f"{file} requires the {noun} {key}. Pass it."
