"""Follows an expression through job outputs, reusable workflows and `fromJSON` to a part of the plan."""

import re
from functools import cached_property

import yaml

from control_plane.errors import unknown
from control_plane.gather.workflows import child, entries, items, scalar
from control_plane.model.program import Program
from control_plane.pack.folders import built_in_packs
from control_plane.pack.load import DEFAULT_PACK, load_rules
from control_plane.pack.outputs import RESERVED_OUTPUTS
from control_plane.workflow.check.library import Library, Workflow
from control_plane.workflow.check.planner_step import action_command, is_planner
from control_plane.workflow.check.shapes import Shape, planner_outputs

_MAX_HOPS = 30
_OF_CHAIN = ("action", "matrix", "stages")  # Outputs of the Action.
_FALLBACK = r"(?:\s*\|\|\s*'[^']*')?"
_KEYS = r"(?:\.[\w-]+|\['[\w-]+'\])"
REFERENCE = re.compile(
    rf"(?i)(?:fromJSON\(\s*)?(?<![\w.-])((?:needs|steps|inputs|jobs|matrix){_KEYS}+)(?:{_FALLBACK}\s*\)({_KEYS}*))?"
)


class Unknown(Exception):
    """An expression names something that does not exist."""


def keys_of(path: str) -> list[str]:
    return re.findall(r"[\w-]+", path)


def needs_of(job: yaml.Node | None) -> list[str]:
    return [scalar(node) for node in items(job, "needs")] or list(filter(None, [scalar(job, "needs")]))


class Resolver:
    """Says which part of the plan a reference in a workflow stands for."""

    def __init__(self, rules: Program, library: Library) -> None:
        self.library, self._planner, self._groups = library, planner_outputs(rules), list(rules.jobs)
        self._is_default_pack = rules.origin.folders[:1] == (built_in_packs() / DEFAULT_PACK,)

    @cached_property
    def _of_default_pack(self) -> set[str]:
        outputs = self._planner if self._is_default_pack else planner_outputs(load_rules())
        return {name.lower() for name in outputs.fields or ()}

    def _action_declares(self, name: str) -> bool:
        """An Action passes on only the outputs that it declares: its own, and those of the default pack."""
        return name.lower() in (*RESERVED_OUTPUTS, *_OF_CHAIN) or name.lower() in self._of_default_pack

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
                    shape = _field(outputs, name)
                    if action_command(found) and not self._action_declares(name):
                        raise Unknown(f"the Action has a pack's own names only inside its `plan` output, so not {name}")
                    return shape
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
            by_stage = "--by-stage" in run + scalar(step, "with", "args")
            name, fields = "chain", own | aliases | ({"stages": Shape("stages")} if by_stage else {})
        elif is_planner(step):
            name, fields = self._planner.name, provided
        else:
            return None
        return Shape(name, fields)


def _field(shape: Shape, key: str) -> Shape | None:
    if shape.fields is None:
        return None
    fields = {name.lower(): value for name, value in shape.fields.items()}
    if key.lower() not in fields:
        raise Unknown(f"{shape.name} never provides this: {unknown('name', key, shape.fields)}")
    return fields[key.lower()]
