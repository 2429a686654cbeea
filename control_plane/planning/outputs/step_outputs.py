"""Evaluates the pack's `step_outputs`, which can read the finished plan."""

from collections import ChainMap
from collections.abc import Iterable, Mapping
from dataclasses import replace

from control_plane.model.given import plan_slot
from control_plane.model.phases import Context, Finished, Row
from control_plane.model.program import Output, Program
from control_plane.model.states import Action
from control_plane.model.trace import Trace
from control_plane.model.values import Value, text
from control_plane.planning.evaluate.scope import Scopes
from control_plane.planning.finish import output_text
from control_plane.planning.outputs.final_work import Cells, CopyWork, FinalWork, with_runners


def step_outputs(
    program: Program, context: Context, work: FinalWork, cells: Cells, trace: Trace | None
) -> dict[str, str]:
    """Return all of the pack's step outputs."""
    return evaluate_outputs(program.step_outputs, plan_scopes(program, context, work, cells, trace), draws=True)


def pack_notes(
    program: Program, context: Context, work: FinalWork, finished: Finished, finished_as_run_0: Finished
) -> list[str]:
    """Return those step outputs that are for people to read, if they say anything."""
    outputs = {name: output for name, output in program.step_outputs.items() if output.is_note}
    if not outputs:
        return []
    cells = with_runners(work, finished, finished_as_run_0, text(context.values["run_id"]))
    notes = evaluate_outputs(outputs, plan_scopes(program, context, work, cells, None), draws=True)
    return [note for note in notes.values() if note]


def evaluate_outputs(outputs: Mapping[str, Output], scopes: Scopes, *, draws: bool) -> dict[str, str]:
    """Return the text of each output. Unless it `draws`, a pool stands for all its runners."""
    return {name: output_text(scopes, output, draws=draws) for name, output in outputs.items()}


def plan_scopes(program: Program, context: Context, work: FinalWork, cells: Cells, trace: Trace | None) -> Scopes:
    """Return scopes that see the plan's own facts besides those of the run."""
    platform_values = {}
    for platform, values in context.settings.platform_values.items():
        platform_values[platform] = {**values, **_plan_facts(work, cells, platform)}
    settings = replace(context.settings, platform_values=platform_values)
    run_values = ChainMap(_plan_facts(work, cells, ""), context.values)  # type: ignore[arg-type]
    return Scopes(program, Context(settings=settings, values=run_values), dict(work.targets), trace)


def _plan_facts(work: FinalWork, cells: Cells, platform: str) -> dict[str, Value]:
    """Return what `plan.*` and each job group's name stand for, in the whole run or on one platform."""
    values: dict[str, Value] = {
        "plan.running": tuple(group.name for group in work.groups if _rows_on(platform, group.rows)),
        "plan.enabled": _enabled_groups(work, platform),
        "plan.platforms": _unpruned_platforms(work),
        "plan.prunable": tuple(dict.fromkeys(row.group for row in _rows_on(platform, work.prunable_rows))),
        "plan.prebuilt": _prebuilt_stages(work, platform),
        "plan.copies": _copies_by_run(work, platform),
        "plan.awaited": tuple(dict.fromkeys(copy.stage for copy in _copies_on(platform, work) if copy.is_awaited)),
        "plan.baseline": work.baseline,
        "plan.baseline_repository": work.baseline_repository,
        "plan.baseline_found": work.baseline_found,
    }
    for group in work.groups:
        values[group.name] = tuple(cells[row] for row in _rows_on(platform, group.rows))
    return {plan_slot(name, for_platform=bool(platform)): value for name, value in values.items()}


def _rows_on(platform: str, rows: Iterable[Row]) -> list[Row]:
    """Return the rows that count for a platform, or all of them if none is given."""
    return [row for row in rows if not platform or row.platform in ("", platform)]


def _copies_on(platform: str, work: FinalWork) -> list[CopyWork]:
    return [copy for copy in work.copies if platform in ("", copy.platform)]


def _copies_by_run(work: FinalWork, platform: str) -> tuple[str, ...]:
    stages_by_run: dict[str, dict[str, None]] = {}
    for copy in _copies_on(platform, work):
        stages_by_run.setdefault(f"{copy.run_id}:{copy.repository}", {})[copy.stage] = None
    return tuple(f"{run}:{','.join(stages)}" for run, stages in stages_by_run.items())


def _enabled_groups(work: FinalWork, platform: str) -> tuple[str, ...]:
    enabled = []
    for group in work.groups:
        is_on = group.action is not Action.SKIP or group.lacks_rows
        is_pruned = _rows_on(platform, group.wanted_rows) and not _rows_on(platform, group.unpruned_rows)
        if is_on and not is_pruned:
            enabled.append(group.name)
    return tuple(enabled)


def _unpruned_platforms(work: FinalWork) -> tuple[str, ...]:
    wanted: set[str] = set()
    left: set[str] = set()
    for group in work.groups:
        wanted.update(row.platform for row in group.wanted_rows)
        left.update(row.platform for row in group.unpruned_rows)
    pruned = wanted - left
    return tuple(platform for platform in work.platforms if platform not in pruned)


def _prebuilt_stages(work: FinalWork, platform: str) -> tuple[str, ...]:
    copied = {stage.name for stage in work.stages if stage.action is not Action.RUN or platform in stage.prebuilt_on}
    return tuple(name for name in work.prebuilt if name in copied)
