"""The phase that reads a run's inputs and labels, and its changes to the catalogs."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from control_plane.errors import InputError, unknown
from control_plane.model import reasons
from control_plane.model.catalog import COMPONENTS, PLATFORMS, STAGES, TARGETS, Catalog, TargetNames
from control_plane.model.facts import FORCE_LABEL, MERGE_QUEUE, PULL_REQUEST_EVENTS, Facts, Stage
from control_plane.model.given import checkout_slot, input_slot
from control_plane.model.phases import Context, Labels, Settings, Warnings
from control_plane.model.program import Program
from control_plane.model.reasons import Reason, because
from control_plane.model.runner import Runner
from control_plane.model.value_types import SettingType
from control_plane.model.values import TruthText, Value, as_list, text
from control_plane.planning.evaluate.scope import Scopes
from control_plane.planning.request.catalogs import with_needs, with_overrides, with_pools, with_stages
from control_plane.planning.request.inputs import Call, InputReader, json_inputs, read_call
from control_plane.planning.request.labels import LabelReader, bumped_submodule


@dataclass(frozen=True, kw_only=True)
class Request:
    """All that this phase may know of a run. Equal requests get equal settings."""

    event: str
    labels: tuple[str, ...]
    workflow: str
    bumped: str  # The submodule whose bump branch this is.
    forced: bool = False
    warnings: Warnings = ()  # About the labels that were left out of it.
    # These are compared like the others, but cannot be hashed.
    inputs: Mapping[str, str] = field(hash=False)
    checkout: Mapping[str, str] | None = field(hash=False)
    stages: Mapping[str, Stage] | None = field(hash=False)
    overrides: Mapping[str, Any] = field(hash=False)
    pools: Mapping[str, Mapping[str, list[Runner]]] = field(hash=False)
    needs: Mapping[str, list[str]] = field(hash=False)
    switched_on: Mapping[str, str] = field(hash=False, default_factory=dict)  # As in `Labels`.


def request_of(program: Program, facts: Facts) -> Request:
    """Pick out the facts that the settings depend on."""
    # Labels reach a bump pull request after it opens. Only those who can push here can name such a branch.
    bumped = "" if facts.fork else bumped_submodule(program, facts.head_ref)
    # In a merge queue, the planner adds each label once it has seen what that does.
    labels = () if facts.event == MERGE_QUEUE else tuple(facts.labels)
    return Request(
        event=facts.event,
        labels=labels,
        inputs=facts.inputs,
        workflow=facts.workflow,
        bumped=bumped,
        forced=facts.forced,
        checkout=facts.checkout,
        stages=facts.stages,
        overrides=facts.overrides,
        pools=facts.pools,
        needs=facts.component_needs,
    )


def caller_of(program: Program, facts: Facts) -> str:
    """Return the other repository that asked for this run, or empty text."""
    return call_of(program, facts).repository


def call_of(program: Program, facts: Facts) -> Call:
    """Return what another repository said when it asked for this run."""
    return read_call(program.inputs, _with_defaults(program, facts.inputs))


def read_settings(program: Program, request: Request) -> Settings:
    """Check a run's inputs and labels, and turn them into facts."""
    for name in request.inputs:
        if name not in program.inputs:
            raise InputError(unknown("input", name, program.inputs))
    call = read_call(program.inputs, _with_defaults(program, request.inputs))
    caller = call.repository
    workflow = _described_workflow(program, request.workflow, caller)
    given = {**fixed_inputs(program, workflow, request.event), **request.inputs}
    texts = _with_projects(program, _with_defaults(program, given), call)

    warnings = list(request.warnings)
    if caller and not program.paths.folder_of(caller):
        warnings.append(because(reasons.UNKNOWN_CALLER, caller))
    catalogs = _catalogs(program, request, texts, warnings)
    names = TargetNames(catalogs[TARGETS], program.selection.names, program.selection.noun, program.discovery.doubts)

    reader = InputReader(catalogs, names)
    values = {input_slot(name): reader.read(name, setting, texts[name]) for name, setting in program.inputs.items()}
    label_reader = LabelReader(program, catalogs, names)
    labels = _labels(program, request, values, label_reader, caller)
    warnings += label_reader.warnings
    values |= label_reader.facts()
    values |= _checkout(program, request.checkout or {}, warnings)
    values |= {"event": request.event, "labels": labels.names, "caller": caller, "workflow": request.workflow}
    values["implied_labels"] = labels.implied
    return Settings(
        values=values,
        platform_values={platform: label_reader.facts(platform) for platform in program.platforms},
        catalogs=catalogs,
        names=names,
        labels=labels,
        given_inputs=frozenset(name for name, source in texts.items() if source.strip(",; ")),
        caller=caller,
        workflow=workflow,
        warnings=tuple(warnings),
    )


def _described_workflow(program: Program, name: str, caller: str) -> str:
    """Return the running workflow's name if the pack describes it. A caller's may be named like one of ours."""
    workflow = program.workflows.get(name)
    if workflow and workflow.is_callers == bool(caller):
        return name
    return ""


def _with_defaults(program: Program, given: Mapping[str, str]) -> dict[str, str]:
    return {name: given.get(name) or text(setting.default) for name, setting in program.inputs.items()}


def _with_projects(program: Program, texts: dict[str, str], call: Call) -> dict[str, str]:
    """Add the folders in the caller's JSON to each input of folders."""
    extended = dict(texts)
    for name, setting in program.inputs.items():
        if setting.type is SettingType.FOLDERS and call.projects:
            extended[name] = f"{texts[name]},{call.projects}"
    return extended


def fixed_inputs(program: Program, workflow: str, event: str) -> dict[str, str]:
    """Return the inputs that the running workflow sets. The compiler lets these read the event alone."""
    if not workflow:
        return {}
    names = TargetNames(Catalog(), (), "")
    nothing = Settings(
        values={},
        platform_values={},
        catalogs=program.catalogs,
        names=names,
        labels=Labels(),
        given_inputs=frozenset(),
        caller="",
        workflow="",
        warnings=(),
    )
    scope = Scopes(program, Context(settings=nothing, values={"event": event})).run
    values = {name: scope.table(table) for name, table in program.workflows[workflow].inputs.items()}
    return {name: text(value) for name, value in values.items() if value is not None}


def _catalogs(
    program: Program, request: Request, texts: Mapping[str, str], warnings: list[Reason]
) -> dict[str, Catalog]:
    """Return the pack's catalogs, with what the run brings laid over them."""
    catalogs = dict(program.catalogs)
    layers = {"overrides": request.overrides} | json_inputs(program.inputs, texts, SettingType.OVERRIDES)
    for where, overrides in layers.items():
        if overrides:
            catalogs[TARGETS] = with_overrides(program, catalogs[TARGETS], overrides, where, warnings)
    if request.pools:
        catalogs[PLATFORMS] = with_pools(catalogs[PLATFORMS], request.pools, warnings)
    if request.stages is not None:
        catalogs[STAGES] = with_stages(program, request.stages)
    if request.needs and any(program.components.entries):
        catalogs[COMPONENTS] = with_needs(program.components, request.needs, program.platforms)
    return catalogs


def _labels(
    program: Program, request: Request, values: Mapping[str, Value], reader: LabelReader, caller: str
) -> Labels:
    """Read the inputs that stand in for labels, and then the labels that count for this event."""
    for name, setting in program.inputs.items():
        if setting.type is not SettingType.LABELS:
            continue
        for entry in as_list(values[input_slot(name)]):
            reader.read_entry(entry, name.upper(), setting.choices, setting.platform)
    given = request.labels
    if request.event not in (*PULL_REQUEST_EVENTS, MERGE_QUEUE) and given:
        reader.warnings.append(because(reasons.LABELS_IGNORED, request.event))
        given = ()

    implied: set[str] = set()
    if request.event in PULL_REQUEST_EVENTS and request.bumped and not caller:
        implied = {label.lower() for label in program.bump[request.bumped].labels}
    if request.forced:
        implied.add(FORCE_LABEL)
    labels = reader.read(given, tuple(sorted(implied.difference(given))))
    return replace(labels, switched_on=dict(request.switched_on))


def _checkout(program: Program, found: Mapping[str, str], warnings: list[Reason]) -> dict[str, Value]:
    """Turn the texts that were read from the checkout into facts."""
    for name in found:
        if name not in program.checkout:
            warnings.append(because(reasons.TYPO_IN, "checkout", unknown("value", name, program.checkout)))
    values: dict[str, Value] = {}
    for name, source in program.checkout.items():
        stated = found.get(name, source.default)
        if source.is_flag:
            values[checkout_slot(name)] = stated == "true"
        elif source.extract:
            values[checkout_slot(name)] = tuple(filter(None, stated.split(",")))
        elif stated in ("true", "false", "0"):
            values[checkout_slot(name)] = TruthText(stated)
        else:
            values[checkout_slot(name)] = stated
    return values
