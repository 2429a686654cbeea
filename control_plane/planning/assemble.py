"""The last phase: writes the results down as the plan, and as the outputs that are made from it."""

import json
from collections import ChainMap
from collections.abc import Iterable, Mapping
from dataclasses import replace
from hashlib import sha256
from typing import Any

from control_plane.model.given import plan_slot
from control_plane.model.phases import Context, Decision, Finished, Row
from control_plane.model.program import NOTE, Output
from control_plane.model.trace import Trace
from control_plane.model.values import Pool, Value, text
from control_plane.planning.estimate import RunTotal, Total, total_of
from control_plane.planning.evaluate.scope import Scopes
from control_plane.planning.finish import finish, output_text
from control_plane.planning.results import Results

Cells = Mapping[Row, Mapping[str, Value]]


def for_any_run(results: Results) -> tuple[Context, Finished]:
    """The same run as if its id were 0, which is how the fingerprint and the draws stay free of the real one."""
    context = replace(results.context, values={**results.context.values, "run_id": "0"})
    if results.facts.run_id == "0" or "run_id" not in results.program.reads.finish:
        return context, results.finished
    outline = results.outline
    return context, finish(
        results.program, outline.targets, None if outline.policy.skip else outline.jobs, None, context
    )


def identities(results: Results, finished: Finished) -> dict[Row, str]:
    """For each row that runs, a text that is equal when its work is."""
    encode = json.JSONEncoder(default=str, sort_keys=True).encode
    return {row: encode(finished.cells[row]) for decision in results.reused.jobs.values() for row in decision.rows}


def with_runners(results: Results, identities: Mapping[Row, str]) -> Cells:
    """The rows as the plan has them, each with one runner in place of a pool."""
    cells, run_id = results.finished.cells, results.facts.run_id
    return {
        row: {key: cell.draw(run_id + identity) if type(cell) is Pool else cell for key, cell in cells[row].items()}
        for row, identity in identities.items()
    }


def assemble(results: Results, cells: Cells, cost: RunTotal, fingerprint: str, notes: list[str]) -> dict[str, Any]:
    """The plan as its JSON has it. `model.plan` describes the keys."""
    program, outline, reused = results.program, results.outline, results.reused
    workflow, policy = results.context.settings.workflow, outline.policy
    targets: dict[str, dict[str, Any]] = {}
    for choice in () if policy.skip else outline.targets.choices:
        targets.setdefault(choice.platform, {})[choice.name] = {
            "action": "run" if choice.selected else "skip",
            "reason": str(choice.reason),
            "rule": str(choice.at),
            "facts": choice.facts,
            "reasons": {name: str(reason) for name, reason in choice.reasons.items()},
        }
    jobs = {group: _job(results, decision, cells) for group, decision in reused.jobs.items()}
    return {
        "schema_version": 1,
        "fingerprint": fingerprint,
        "jobs": jobs,
        "stages": {name: _stage(results, name, decision) for name, decision in reused.stages.items()},
        "targets": targets,
        "outputs": results.finished.outputs,
        "savings": {
            "baseline_run_id": reused.run_id,
            "baseline_repository": reused.repository,
            "reusable_stages": reused.reusable,
            "prunable_jobs": results.pruned.groups if policy.pruning == "report" else (),
            "notes": (*reused.notes, *notes),
        },
        "warnings": warnings_of(results),
        "changed_components": results.impact.changed,
        "affected_components": results.impact.affected,
        "workflow": workflow,
        "platform_jobs": program.workflows[workflow].platform_jobs if workflow else {},
        "platform_groups": program.workflows[workflow].platform_groups if workflow else (),
        "gate_fails": str(policy.skip.reason) if policy.skip and policy.fails_gate else "",
        "cost": _run_cost(cost),
    }


def pack_notes(results: Results, cells: Cells, context: Context) -> list[str]:
    notes = {name: output for name, output in results.program.step_outputs.items() if name.endswith(NOTE)}
    return [note for note in _evaluate(results, context, cells, notes, draws=True).values() if note]


def warnings_of(results: Results) -> list[str]:
    of_rules = (*results.context.settings.warnings, *results.finished.warnings, *results.outline.warnings)
    return [*results.facts.warnings, *dict.fromkeys(of_rules), *results.reused.warnings, *_jobless(results)]


def _jobless(results: Results) -> list[str]:
    """Warn of each group that is planned to run, and that neither a platform job nor a job of its own runs."""
    settings = results.context.settings
    name = results.facts.workflow
    job_ids = results.facts.workflow_jobs
    groups = results.program.groups_needing_a_job(settings.workflow)
    planned = [group for group in groups if results.reused.jobs[group].rows]
    if name and settings.caller and not settings.workflow:
        # The caller's own workflow is not in the checkout, so its jobs are unknown.
        return [f"nothing runs {group}, unless {name} of {settings.caller} has a job for it" for group in planned]
    if job_ids is None:
        return []
    lacking = [group for group in planned if group not in job_ids]
    if not settings.workflow:
        return [f"nothing runs {group}: add a job of that name to {name}" for group in lacking]
    return [
        f"nothing runs {group}, so the gate fails: add a job of that name to {name}, and to the gate's needs"
        for group in lacking
    ]


def _decision(decision: Decision) -> dict[str, Any]:
    return {"action": decision.action, "reason": str(decision.reason), "rule": str(decision.at)}


def _job(results: Results, decision: Decision, cells: Cells) -> dict[str, Any]:
    return _decision(decision) | {
        "needs": decision.needs,
        "matrix": [cells[row] for row in decision.rows],
        "supplied": sorted({key for row in decision.rows for key, producer in row.producers.items() if not producer}),
        "notes": decision.notes,
        "platforms": list(dict.fromkeys(row.platform for row in decision.rows if row.platform)),
        "cost": _cost(total_of(decision.rows, results.costs)),
    }


def _stage(results: Results, name: str, decision: Decision) -> dict[str, Any]:
    cost = _cost(stage_total(results, name))
    return _decision(decision) | {"prebuilt_on": decision.prebuilt_on, "cost": cost}


def stage_total(results: Results, stage: str) -> Total:
    rows = (row for job in results.reused.jobs.values() if job.rows and job.rows[0].stage for row in job.rows)
    return total_of((row for row in rows if row.stage == stage), results.costs)


def _cost(total: Total) -> dict[str, Any]:
    return dict(vars(total.rounded()))


def _run_cost(cost: RunTotal) -> dict[str, Any]:
    runners = {runner: _cost(own) for runner, own in cost.runners.items()}
    return _cost(cost.total) | {"wall_minutes": cost.wall_minutes, "runners": runners}


def fingerprint(results: Results, identities: Mapping[Row, str], finished: Finished, context: Context) -> str:
    """Return the hash of the plan's work. `context` and `finished` are those of `for_any_run`.

    All is sorted, since the order of groups, keys and rows follows from the names of the pack's files.
    """
    reused, policy = results.reused, results.outline.policy
    outputs: dict[str, str] = {}
    if not policy.skip:
        counted = {name: output for name, output in results.program.step_outputs.items() if output.in_fingerprint}
        outputs = {**finished.outputs, **_evaluate(results, context, finished.cells, counted, draws=False)}
    work = {
        "baseline": reused.run_id if reused.prebuilt else "",
        "stages": {name: stage.action for name, stage in reused.stages.items()},
        "outputs": outputs,
        "fails_gate": policy.fails_gate,
        "jobs": {
            group: [job.action, sorted(job.needs), sorted(identities[row] for row in job.rows)]
            for group, job in reused.jobs.items()
        },
    }
    return sha256(json.dumps(work, sort_keys=True).encode()).hexdigest()


def step_outputs(results: Results, cells: Cells, trace: Trace | None = None) -> dict[str, str]:
    """The pack's outputs that read the finished plan."""
    return _evaluate(results, results.context, cells, results.program.step_outputs, draws=True, trace=trace)


def _evaluate(
    results: Results,
    context: Context,
    cells: Cells,
    outputs: Mapping[str, Output],
    *,
    draws: bool,
    trace: Trace | None = None,
) -> dict[str, str]:
    if not outputs:
        return {}
    settings = context.settings
    by_platform = {p: {**values, **_plan_facts(results, cells, p)} for p, values in settings.platform_values.items()}
    values = ChainMap(_plan_facts(results, cells, ""), context.values)  # type: ignore[arg-type]
    seen = Context(settings=replace(settings, platform_values=by_platform), values=values)
    scopes = Scopes(results.program, seen, results.outline.targets.selected, trace)
    return {name: output_text(scopes, output, draws=draws) for name, output in outputs.items()}


def _plan_facts(results: Results, cells: Cells, platform: str) -> dict[str, Value]:
    """What `plan.*` and a job group's name stand for, in the whole run or on one platform."""

    def here(rows: Iterable[Row]) -> list[Row]:
        return [row for row in rows if not platform or row.platform in ("", platform)]

    reused, pruned, full = results.reused, results.pruned.jobs, results.outline.jobs
    emptied = [group for group in full if here(full[group].rows) and not here(pruned[group].rows)]
    had, has = ({row.platform for job in jobs.values() for row in job.rows} for jobs in (full, pruned))
    stages = {name: reused.stages[name] for name in reused.prebuilt}
    values: dict[str, Value] = {
        "plan.running": tuple(group for group, job in reused.jobs.items() if here(job.rows)),
        "plan.enabled": tuple(
            g for g, j in reused.jobs.items() if (j.action != "skip" or j.lacks_rows) and g not in emptied
        ),
        "plan.platforms": tuple(p for p in results.outline.targets.platforms if p in has or p not in had),
        "plan.prunable": tuple(dict.fromkeys(row.group for row in here(results.pruned.rows))),
        "plan.prebuilt": tuple(name for name, s in stages.items() if s.action != "run" or platform in s.prebuilt_on),
        "plan.baseline": reused.run_id,
        "plan.baseline_repository": reused.repository,
        "plan.baseline_found": reused.found,
        **{group: tuple(cells[row] for row in here(job.rows)) for group, job in reused.jobs.items()},
    }
    return {plan_slot(name, for_platform=bool(platform)): value for name, value in values.items()}


def links(results: Results) -> dict[str, dict[str, str]]:
    """The pack's links, for each platform of the run."""
    targets, program = results.outline.targets, results.program
    scopes = Scopes(program, results.context, targets.selected)
    return {
        platform: {title: text(scopes.at(platform).value(url)) for title, url in program.links.items()}
        for platform in (targets.platforms if program.links else ())
    }
