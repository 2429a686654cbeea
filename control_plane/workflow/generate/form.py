"""Describes a workflow's inputs, so that a run which leaves one alone gets the pack's default."""

from collections.abc import Collection
from typing import Any

from control_plane.actions.expressions import ANY_KEY, Reference, references, references_inside
from control_plane.model.catalog import Setting
from control_plane.model.facts import Facts
from control_plane.model.given import input_slot
from control_plane.model.value_types import SettingType
from control_plane.model.values import text
from control_plane.planning.settings import read_settings, request_of
from control_plane.workflow.generate.leeway import Either, Wording, either
from control_plane.workflow.generate.parts import WorkflowSpec, Yaml
from control_plane.workflow.generate.written import job_expressions


def pack_name(name: str) -> str:
    """Return the name that an input of the workflow has in the pack."""
    return name.lower().replace("-", "_")


def inputs_read_by_jobs(spec: WorkflowSpec) -> set[str]:
    """Return the names of the workflow's inputs that its jobs read themselves, or ANY_KEY if they may read all."""
    read: set[Reference] = set(references_inside([dict(spec.declared.env), list(spec.declared.runner_labels)]))
    for group in spec.groups:
        for expression in job_expressions(spec.job_with_shared_keys(group)):
            read.update(references(expression))

    names = set()
    for reference in read:
        match reference:
            case ("inputs", name, *_) | ("github", "event", "inputs", name, *_):
                names.add(name)
            case ("inputs",) | ("github", "event", "inputs"):
                names.add(ANY_KEY)
    return names


def is_read(name: str, read: Collection[str]) -> bool:
    """Tell whether a job reads the input, given what `inputs_read_by_jobs` returned."""
    return name.lower() in read or ANY_KEY in read


def form_input(spec: WorkflowSpec, event: str, name: str, given: Yaml, read: Collection[str]) -> Yaml | Either:
    """Return one input of a trigger. What the pack's own input says fills in what `given` leaves out."""
    setting = spec.program.inputs.get(pack_name(name))
    description = setting.help if setting else ""
    without_default = {"description": Wording(written=description or name), "type": "string"} | given
    if not setting or "default" in given:
        return without_default
    default = _default(spec, event, pack_name(name), setting)
    if not default:
        return without_default

    described = dict(without_default)
    # A caller, or a job that reads the input, would notice another type. The planner takes any.
    if event == "workflow_dispatch" and "type" not in given and not is_read(name, read):
        described |= _control(setting, default)
    described["default"] = _typed_default(described, default)
    if described["default"] is None:
        return without_default
    if _sent_untouched(without_default, event) in ("", default):
        return either(described, without_default)  # Either way, the planner ends up with the default.
    return described


def _default(spec: WorkflowSpec, event: str, name: str, setting: Setting) -> str:
    """Return what the planner takes if the input is not given. The workflow's own `inputs` come first."""
    if name not in spec.program.workflows[spec.entry].inputs:
        return text(setting.default)
    if setting.type not in (SettingType.TEXT, SettingType.BOOLEAN, SettingType.NUMBER):
        return ""  # An empty box leaves it to the planner.
    request = request_of(spec.program, Facts(event=event, workflow=spec.entry))
    return text(read_settings(spec.program, request).values[input_slot(name)])


def _control(setting: Setting, default: str) -> Yaml:
    """Return the keys that make the input a checkbox or a list on the form, where one of those suits it."""
    if setting.type is SettingType.BOOLEAN:
        return {"type": "boolean"}
    if setting.type is SettingType.TEXT and default in setting.choices and not setting.pattern:
        return {"type": "choice", "options": list(setting.choices)}
    return {}


def _typed_default(described: Yaml, default: str) -> Any:
    """Return the default as the input's type wants it, or None if it cannot hold that value."""
    match described["type"]:
        case "boolean":
            return {"true": True, "false": False}.get(default.lower())
        case "number":
            return int(default) if default.isdecimal() else None
        case "choice":
            options = {text(option).lower(): option for option in reversed(described["options"])}
            return options.get(default.lower())
    return default


def _sent_untouched(described: Yaml, event: str) -> str:
    """Return what GitHub sends for an input that has no default. The planner takes empty text as not given."""
    match described["type"]:
        case "boolean":
            return "false"
        case "number" if event == "workflow_call":
            return "0"
        case "choice":
            return text(described["options"][0])
    return ""
