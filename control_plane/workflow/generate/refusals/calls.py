"""Holds a job group's call to what the called workflow declares, and to GitHub's limits on calls."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass

from control_plane.actions.expressions import expressions_in
from control_plane.actions.workflow_file import called_file, child, events_of, scalar, scalars
from control_plane.errors import unknown
from control_plane.model.program import Job
from control_plane.model.values import text
from control_plane.workflow.generate.jobs.calls import Callee, Callees, spells_a
from control_plane.workflow.generate.parts import WorkflowSpec, call_inputs, permissions

MAX_LEVELS = 10
_RANKS = {"read": 1, "write": 2}


@dataclass(frozen=True, kw_only=True)
class _Request:
    """A permission that a called workflow asks for. An empty scope stands for all."""

    file: str
    scope: str
    level: str


class CallChecker:
    """Checks the calls of one generated workflow. `reached` gathers every workflow that they lead to."""

    def __init__(self, spec: WorkflowSpec, callees: Callees) -> None:
        self.reached: set[str] = set()
        self._caller = spec.name
        self._callees = callees
        self._levels: dict[str, int] = {}

    def problems(self, job: Job, outputs: Collection[str]) -> Iterator[str]:
        """Yield a sentence for each thing that GitHub would reject. `outputs` are those that other jobs read."""
        uses = job.steps["uses"]
        if self._count_levels(uses) >= MAX_LEVELS:
            yield f"Through {uses}, calls loop or go more than GitHub's {MAX_LEVELS} levels deep. Flatten them."
        if not uses.startswith("./"):
            return
        callee = self._callees.find(uses)
        if not callee:
            yield f"It calls {uses}, which is not in {self._callees.folder}. Write that workflow first."
        elif "workflow_call" not in events_of(callee.document):
            yield f"{callee.name} has no workflow_call trigger. Add one."
        else:
            yield from _interface_problems(job, callee, outputs)
            yield from self._permission_problems(job, callee)

    def _count_levels(self, uses: str) -> int:
        """Return how many levels of workflows a call starts."""
        self.reached.add(uses)
        if not uses.startswith("./"):
            return 1
        name = called_file(uses)
        if name in self._levels:
            return self._levels[name]
        self._levels[name] = MAX_LEVELS  # This is what a call that leads back here will find.
        if name != self._caller:
            callee = self._callees.find(uses)
            calls = [scalar(job, "uses") for job in callee.jobs] if callee else []
            below = [self._count_levels(call) for call in calls if call]
            self._levels[name] = 1 + max(below, default=0)
        return self._levels[name]

    def _permission_problems(self, job: Job, callee: Callee) -> Iterator[str]:
        granted = permissions(job)
        for request in dict.fromkeys(self._requests(callee, visited={self._caller})):
            has = granted.get(request.scope, "") if isinstance(granted, dict) else granted.removesuffix("-all")
            if _RANKS.get(has, 0) >= _RANKS.get(request.level, 0):
                continue
            if request.scope:
                fix = f'permissions.{request.scope} = "{request.level}"'
            else:
                fix = f'permissions = "{request.level}-all"'
            yield (
                f"{request.file} asks for a permission that its caller lacks, so GitHub would start no job. Add {fix}."
            )

    def _requests(self, callee: Callee, visited: set[str]) -> Iterator[_Request]:
        """Yield the permissions that a workflow's jobs ask for, and those of the workflows that they call."""
        visited.add(callee.name)
        for job in callee.jobs:
            asked = child(job, "permissions") or child(callee.document, "permissions")
            for scope, level in scalars(asked).items():
                yield _Request(file=callee.name, scope=scope, level=level)
            yield _Request(file=callee.name, scope="", level=scalar(asked).removesuffix("-all"))
            inner = self._callees.find(scalar(job, "uses"))
            if inner and inner.name not in visited:
                yield from self._requests(inner, visited)


def _interface_problems(job: Job, callee: Callee, outputs: Collection[str]) -> Iterator[str]:
    """Compare the inputs, secrets and outputs of a call with those that the workflow declares."""
    inputs = call_inputs(job)
    note = "" if "with" in job.steps else " With no `with`, every row key is passed."
    yield from _mismatches(callee, "input", inputs, note)
    secrets = job.steps.get("secrets", {})
    if secrets != "inherit":
        yield from _mismatches(callee, "secret", secrets)
    yield from _mismatches(callee, "output", outputs)

    for name, value in inputs.items():
        input_type = callee.type_of(name)
        given = text(value)
        if not expressions_in(given) and not spells_a(input_type, given):
            yield f"{callee.name} takes a {input_type} for its input {name}, and {given!r} is not one. Correct `with`."


def _mismatches(callee: Callee, noun: str, given: Collection[str], note: str = "") -> Iterator[str]:
    """Yield what is given but not declared, and what is required but not given."""
    declared = callee.declared(f"{noun}s")
    for name in given:
        if name.lower() not in map(str.lower, declared):
            yield f"{callee.name} does not declare this: {unknown(noun, name, declared)}{note}"
    for name, declaration in declared.items():
        is_required = scalar(declaration, "required").lower() == "true"
        if is_required and name.lower() not in map(str.lower, given):
            yield f"{callee.name} requires the {noun} {name}. Pass it."
