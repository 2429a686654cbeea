"""The names, expressions and steps that a generated workflow's jobs share."""

import shlex
from pathlib import Path
from typing import Any, NamedTuple

from control_plane.model.program import Job, Program
from control_plane.workflow.generate.yaml_text import Noted

SETUP, GATE = "setup", "gate"
RUNNER = "ubuntu-24.04"
PLAN = f"fromJSON(needs.{SETUP}.outputs.plan)"
NOT_IDLE = f"needs.{SETUP}.outputs.idle != 'true'"
REPORTS = "control-plane-reports"  # The folder in which the legs' reports are written, and later collected.

CHECKOUT = Noted("actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1", "v7.0.1")
UPLOAD = Noted("actions/upload-artifact@043fb46d1a93c77aae656e7c1c64a875d1fc6a0a", "v7.0.1")
DOWNLOAD = Noted("actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c", "v8.0.1")

# With no more row keys than this, even full matrices of ordinary values fit in an environment variable.
FEW_ROW_KEYS = 10

Yaml = dict[str, Any]


class Target(NamedTuple):
    """The workflow to write."""

    program: Program
    name: str  # Its file's name in .github/workflows.
    entry: str  # Its name in the pack's `workflows`, or empty if the pack does not declare it.
    rules: str  # How it names the pack: a built-in name, or a folder that starts with ./
    action: str
    root: Path  # The repository, where the workflows that it calls are looked up.

    @property
    def groups(self) -> list[str]:
        listed = self.program.workflows[self.entry].jobs if self.entry else None
        return list(self.program.jobs if listed is None else listed)

    @property
    def path(self) -> str:
        return f".github/workflows/{self.name}"

    @property
    def command(self) -> str:
        return shlex.join(["control-plane", "workflow", "--rules", self.rules, "--output", self.path])


def expression(text: str) -> str:
    return f"${{{{ {text} }}}}"


def cell(key: str) -> str:
    return expression(f"matrix.{key}")


def call_inputs(job: Job) -> Yaml:
    return dict(job.steps["with"]) if "with" in job.steps else {key: cell(key) for key in job.cells}


def permissions(job: Job) -> str | dict[str, str]:
    own = job.steps.get("permissions", {})
    return {"contents": "read"} | own if isinstance(own, dict) else str(own)


def checkout(**more: Any) -> Yaml:
    return {"uses": CHECKOUT, "with": {"persist-credentials": False, **more}}


def action(target: Target, inputs: Yaml) -> Yaml:
    return {"uses": local_or_not(target.action), "with": inputs}


def local_or_not(uses: str) -> Noted:
    # zizmor prefers $/, which act and older runners do not know.
    return Noted(uses, "zizmor: ignore[self-repository]" * uses.startswith("./"))


def steps_with_needs(target: Target, start: Yaml, inputs: Yaml) -> list[Any]:
    """The steps that run a command of the Action on `toJSON(needs)`."""
    needs = expression("toJSON(needs)")
    if sum(len(target.program.jobs[group].cells) for group in target.groups) <= FEW_ROW_KEYS:
        return [start | action(target, inputs | {"needs": needs})]
    # act hands an Action its inputs as environment variables, which a large plan does not fit in.
    save = {
        "name": "Save needs",
        "shell": "cp {0} control-plane-needs.json",
        "run": Noted(needs, "zizmor: ignore[template-injection]"),
    }
    return [
        Noted(save, above="cp takes the place of a shell, so this text is copied and never run."),
        start | action(target, inputs | {"needs-file": "control-plane-needs.json"}),
    ]


def without_empty(job: Yaml) -> Yaml:
    return {key: value for key, value in job.items() if value not in (None, "", {}, [])}
