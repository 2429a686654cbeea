"""Follows an expression through job outputs, reusable workflows and `fromJSON` to a part of the plan."""

import json
import re
from dataclasses import dataclass

import yaml

from control_plane.errors import unknown
from control_plane.gather.workflows import child, entries, items, scalar
from control_plane.model.facts import Facts
from control_plane.model.program import Program
from control_plane.planning.planner import Planner
from control_plane.report.outputs import plan_outputs
from control_plane.sources.packs import load_rules
from control_plane.workflow.check.library import Library, Workflow
from control_plane.workflow.check.planner_step import action_command, is_planner

_MAX_HOPS = 30
_FALLBACK = r"(?:\s*\|\|\s*'[^']*')?"
_KEYS = r"(?:\.[\w-]+|\['[\w-]+'\])"
REFERENCE = re.compile(
    rf"(?i)(?:fromJSON\(\s*)?(?<![\w.-])((?:needs|steps|inputs|jobs|matrix){_KEYS}+)(?:{_FALLBACK}\s*\)({_KEYS}*))?"
)


@dataclass(eq=False)
class Shape:
    """A value that the planner provides."""

    name: str
    fields: "dict[str, Shape] | None" = None  # None if anything may be inside.
    rows: list[str] | None = None  # The keys of each row, if it is a matrix.
    group: str = ""  # The group whose action, or matrix, it is.
    never_empty: bool = False
    place: tuple[str, ...] = ()  # The output that holds it, and its key there if that is an object.


class Unknown(Exception):
    """An expression names something that does not exist."""


def planner_outputs(rules: Program) -> Shape:
    sample = plan_outputs(Planner(rules).evaluate(Facts(event="schedule")))
    outputs = {name: Shape(name, place=(name,)) for name in (*sample, "plan_changed")}
    decisions = {}
    for group, job in rules.jobs.items():
        outputs[group] = Shape(group, group=group)
        outputs[f"{group}_matrix"] = Shape(f"{group}_matrix", rows=job.keys, group=group, place=(f"{group}_matrix",))
        decisions[group] = _object(group, json.loads(sample["plan"])["jobs"][group])
        (decisions[group].fields or {}).update(action=outputs[group], matrix=outputs[f"{group}_matrix"])
    outputs["plan"] = _object("plan", json.loads(sample["plan"]))
    (outputs["plan"].fields or {})["jobs"] = Shape("plan.jobs", decisions)
    if rules.adapter == "therock":
        from control_plane.therock.outputs import CONFIG_MATRICES

        for name in (name for name in sample if name.endswith("_build_config") and sample[name]):
            fields = {key: Shape(key, place=(name, key)) for key in json.loads(sample[name])}
            outputs[name] = Shape(name, fields)
            for key, (keys, switch) in CONFIG_MATRICES.items():
                group = f"{name}.{switch or key}"
                fields[key] = Shape(
                    key, rows=list(keys), group=group, never_empty=key == "per_family_info", place=(name, key)
                )
                if switch:
                    fields[switch].group = group
    return Shape("the planner", outputs)


def _object(name: str, sample: dict[str, object]) -> Shape:
    return Shape(name, {key: Shape(key) for key in sample})


def keys_of(path: str) -> list[str]:
    return re.findall(r"[\w-]+", path)


def needs_of(job: yaml.Node | None) -> list[str]:
    return [scalar(node) for node in items(job, "needs")] or list(filter(None, [scalar(job, "needs")]))


class Resolver:
    """Says which part of the plan a reference in a workflow stands for."""

    def __init__(self, rules: Program, library: Library) -> None:
        self.library, self._planner, self._groups = library, planner_outputs(rules), list(rules.jobs)
        # An Action passes on only the outputs that it declares, which are the default pack's.
        self._declared = {*(planner_outputs(load_rules()).fields or ()), "action", "matrix"}

    def whole(self, text: str, workflow: Workflow, job: str, hops: int = 0) -> Shape | None:
        """What `text` is, if it is one reference, tests and fallbacks aside. Mistakes are found where made."""
        found = [
            match for match in REFERENCE.finditer(text) if not text[match.end() :].lstrip().startswith(("==", "!="))
        ]
        try:
            return self.resolve(found[0], workflow, job, hops + 1) if len(found) == 1 else None
        except Unknown:
            return None

    def resolve(self, reference: re.Match[str], workflow: Workflow, job: str, hops: int = 0) -> Shape | None:
        """None if it does not come from the planner, or cannot be followed."""
        shape = self._source(keys_of(reference[1]), workflow, job, hops) if hops < _MAX_HOPS else None
        for key in keys_of(reference[2] or ""):
            shape = shape and _field(shape, key)
        return shape

    def _source(self, keys: list[str], workflow: Workflow, job: str, hops: int) -> Shape | None:
        match [keys[0].lower(), *keys[1:]]:
            case ["needs", other, *_] if job and other not in needs_of(workflow.jobs[job]):
                raise Unknown(f"{other} is not in the `needs` of {job}, so this is always empty; add it")
            case ["needs" | "jobs", other, "outputs", name] if other in workflow.jobs:
                return self._job_output(workflow, other, name, hops)
            case ["steps", step, "outputs", name] if job:
                found = next((s for s in items(workflow.jobs[job], "steps") if scalar(s, "id") == step), None)
                if found is None:
                    raise Unknown(f"no step of {job} has the id {step}, so this is always empty")
                if outputs := self._step_outputs(found):
                    return _field(outputs, name)
                return (self._planner.fields or {}).get(name) if name.endswith("_matrix") else None
            case ["inputs", name]:
                passed = ((scalar(w.jobs[j], "with", name), w, j) for w, j in workflow.callers)
                return next(filter(None, (self.whole(*source, hops) for source in passed)), None)
        return None

    def _job_output(self, workflow: Workflow, job: str, name: str, hops: int) -> Shape | None:
        if callee := self.library.callee(workflow, job):
            declared = {k: child(v, "value") for k, v in entries(callee.root, "on", "workflow_call", "outputs").items()}
            workflow, owner = callee, ""
        elif scalar(workflow.jobs[job], "uses"):
            return None
        else:
            declared, owner = dict(entries(workflow.jobs[job], "outputs")), job
        declared = {key.lower(): node for key, node in declared.items()}
        if name.lower() not in declared:
            raise Unknown(f"the job {job} has an {unknown('output', name, declared)}")
        return self.whole(scalar(declared[name.lower()]), workflow, owner, hops)

    def _step_outputs(self, step: yaml.Node | None) -> Shape | None:
        run, command, provided = scalar(step, "run"), action_command(step), self._planner.fields or {}
        is_action = bool(command)
        chained = re.search(r"control-plane\s+chain\b[^|;&]*?--job[ =]['\"]?([\w-]+)", run)
        group = chained[1] if chained else scalar(step, "with", "job") if command == "chain" else ""
        if group and "${{" not in group:
            if group not in self._groups:
                raise Unknown(f"that step chains an {unknown('job group', group, self._groups)}")
            own = {name: provided[name] for name in (group, f"{group}_matrix")}
            aliases = dict(zip(("action", "matrix"), own.values(), strict=True)) if is_action else {}
            name, fields = "chain", own | aliases
        elif is_planner(step):
            name, fields = self._planner.name, provided
        else:
            return None
        if is_action and not fields.keys() <= self._declared:
            name = "the Action, which has a pack's own names only inside its `plan` output,"
            fields = {key: shape for key, shape in fields.items() if key in self._declared}
        return Shape(name, fields)


def _field(shape: Shape, key: str) -> Shape | None:
    if shape.fields is None:
        return None
    fields = {name.lower(): value for name, value in shape.fields.items()}
    if key.lower() not in fields:
        raise Unknown(f"{shape.name} never provides this: {unknown('name', key, shape.fields)}")
    return fields[key.lower()]
