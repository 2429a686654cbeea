"""Holds a job group's call to what the called workflow declares. One in another repository cannot be read."""

import re
from collections.abc import Collection, Iterator
from typing import Any

import yaml

from control_plane.actions.workflow_file import called_file, child, entries, items, scalar
from control_plane.errors import unknown
from control_plane.gather.checkout.workflows import read_yaml
from control_plane.model.paths import WORKFLOW_FOLDER
from control_plane.model.program import Job
from control_plane.model.values import text
from control_plane.workflow.generate.parts import Target, Yaml, call_inputs, expression, permissions

MAX_LEVELS = 10
_RANKS = {"read": 1, "write": 2}
_SPELLINGS = {"boolean": r"true|false", "number": r"-?[0-9]+(\.[0-9]+)?"}


class Callees:
    """The workflows in one folder, as the generated one reaches them."""

    def __init__(self, target: Target) -> None:
        self._folder, self._caller = target.root / WORKFLOW_FOLDER, target.name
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
        for key, value in call_inputs(job).items():
            kind, given = self._type(uses, key), text(value)
            if "${{" not in given and not re.fullmatch(_SPELLINGS.get(kind, "(?s).*"), given):
                yield f"{name} takes a {kind} for its input {key}, and {given!r} is not one. Correct `with`."
        granted = permissions(job)
        for file, scope, level in dict.fromkeys(self._asked(name, set())):
            own = granted.get(scope, "") if isinstance(granted, dict) else granted.removesuffix("-all")
            if _RANKS.get(own, 0) < _RANKS.get(level, 0):
                fix = f'permissions.{scope} = "{level}"' if scope else f'permissions = "{level}-all"'
                yield f"{file} asks for a permission that its caller lacks, so GitHub would start no job. Add {fix}."

    def typed_inputs(self, job: Job) -> Yaml:
        """GitHub refuses text for a boolean or a number, and a row's values are mostly text."""
        return {key: _as(self._type(job.steps["uses"], key), value) for key, value in call_inputs(job).items()}

    def _type(self, uses: str, key: str) -> str:
        document = self._read(called_file(uses)) if uses.startswith("./") else None
        declared = entries(document, "on", "workflow_call", "inputs")
        return next((scalar(node, "type") for name, node in declared.items() if name.lower() == key.lower()), "")

    def _asked(self, name: str, visited: set[str]) -> Iterator[tuple[str, str, str]]:
        """Each file, scope and level that the jobs of a call ask for. An empty scope stands for all."""
        visited.add(name)
        document = self._read(name)
        for job in entries(document, "jobs").values():
            asked = child(job, "permissions") or child(document, "permissions")
            yield from ((name, scope, scalar(level)) for scope, level in entries(asked).items())
            yield name, "", scalar(asked).removesuffix("-all")
            uses = scalar(job, "uses")
            if uses.startswith("./") and called_file(uses) not in (*visited, self._caller):
                yield from self._asked(called_file(uses), visited)

    def _read(self, name: str) -> yaml.Node | None:
        if name not in self._documents:
            path = self._folder / name
            self._documents[name] = read_yaml(path) if path.is_file() else None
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


def _as(kind: str, value: Any) -> Any:
    given = text(value)
    if kind not in _SPELLINGS:
        return given if kind else value
    if found := re.fullmatch(r"\$\{\{ (matrix\.[\w-]+) \}\}", given):
        return expression(f"fromJSON(format('{{0}}', {found[1]}))")
    if not re.fullmatch(_SPELLINGS[kind], given):
        return value
    return given == "true" if kind == "boolean" else float(given) if "." in given else int(given)


def _mismatches(
    file: str, noun: str, given: Collection[str], declared: dict[str, yaml.Node], fix: str
) -> Iterator[str]:
    for key in given:
        if key.lower() not in map(str.lower, declared):
            yield f"{file} does not declare this: {unknown(noun, key, declared)}{fix}"
    for key, node in declared.items():
        if scalar(node, "required").lower() == "true" and key.lower() not in map(str.lower, given):
            yield f"{file} requires the {noun} {key}. Pass it."
