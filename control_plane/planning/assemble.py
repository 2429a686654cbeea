"""The last phase: writes the results down as the plan. This is where reasons and locations become text."""

from collections.abc import Iterable
from typing import Any

from control_plane.model import reasons
from control_plane.model.phases import Decision, Outline, Row
from control_plane.model.proofs import LeftOut
from control_plane.model.reasons import Reason, because
from control_plane.model.states import Action, SavingMode
from control_plane.model.values import text
from control_plane.planning.estimate import RunTotal, Total, total_of
from control_plane.planning.evaluate.scope import Scopes
from control_plane.planning.outputs.final_work import Cells
from control_plane.planning.outputs.results import Results

Json = dict[str, Any]

_MAX_UNREADABLE = 5


def assemble(results: Results, cells: Cells, cost: RunTotal, fingerprint: str, notes: list[str]) -> Json:
    """Return the plan as its JSON has it. `model.plan` describes the keys."""
    reused = results.reused
    return {
        "schema_version": 1,
        "fingerprint": fingerprint,
        "jobs": {group: _job(results, group, cells) for group in reused.jobs},
        "stages": {stage: _stage(results, stage) for stage in reused.stages},
        "targets": _targets(results.outline),
        "outputs": results.finished.outputs,
        "savings": _savings(results, notes),
        "warnings": warnings_of(results),
        "changed_components": results.impact.changed,
        "affected_components": results.impact.affected,
        **_workflow(results),
        "setup_job": results.facts.setup_job,
        "gate_fails": _why_gate_fails(results.outline),
        "cost": _run_cost(cost),
    }


def warnings_of(results: Results) -> list[str]:
    """Return the text of all of a run's warnings."""
    of_rules = [*results.context.settings.warnings, *results.finished.warnings, *results.outline.warnings]
    of_work = [*results.reused.warnings, *_jobless_groups(results)]
    of_checkout = [*results.facts.warnings, *map(str, _unreadable_manifests(results) + _unread_edits(results))]
    return [*of_checkout, *dict.fromkeys(map(str, of_rules)), *map(str, of_work)]


def stage_total(results: Results, stage: str) -> Total:
    """Return the cost of the rows that build a stage."""
    rows = []
    for group, decision in results.reused.jobs.items():
        if results.program.jobs[group].stage:
            rows += [row for row in decision.rows if row.stage == stage]
    return total_of(rows, results.costs)


def links(results: Results) -> dict[str, dict[str, str]]:
    """Return the pack's links, for each platform of the run."""
    program = results.program
    if not program.links:
        return {}
    targets = results.outline.targets
    scopes = Scopes(program, results.context, targets.selected)
    found = {}
    for platform in targets.platforms:
        scope = scopes.at(platform)
        found[platform] = {title: text(scope.value(url)) for title, url in program.links.items()}
    return found


def _unreadable_manifests(results: Results) -> list[Reason]:
    """Return a warning for each file that the graph could not be read from."""
    doubts = list(results.program.discovery.doubts)
    if results.facts.manifest_changes:
        doubts += results.facts.manifest_changes.doubts
    distinct = list(dict.fromkeys(doubts))
    if len(distinct) > _MAX_UNREADABLE:
        distinct[_MAX_UNREADABLE:] = [f"{len(distinct) - _MAX_UNREADABLE:,} more files cannot be read"]
    return [because(reasons.UNREADABLE_MANIFEST, doubt) for doubt in distinct]


def _unread_edits(results: Results) -> list[Reason]:
    """Return a warning for each changed table that no checkout was there to give."""
    discovery = results.program.discovery
    if discovery.doubts or not discovery.missing_files or results.context.settings.caller:
        return []
    edited = discovery.missing_files.intersection(results.facts.changed_paths or ())
    return [because(reasons.EDIT_NOT_READ, path) for path in sorted(edited)]


def _jobless_groups(results: Results) -> list[Reason]:
    """Warn of each group that is planned to run, and that neither a platform job nor a job of its own runs."""
    settings = results.context.settings
    workflow = results.facts.workflow
    job_ids = results.facts.workflow_jobs
    groups = results.program.groups_needing_a_job(settings.workflow)
    planned = [group for group in groups if results.reused.jobs[group].rows]
    if workflow and settings.caller and not settings.workflow:
        # The caller's own workflow is not in the checkout, so its jobs are unknown.
        return [because(reasons.CALLER_MAY_LACK_JOB, group, workflow, settings.caller) for group in planned]
    if job_ids is None:
        return []
    sentence = reasons.GATE_LACKS_JOB if settings.workflow else reasons.LACKS_JOB
    return [because(sentence, group, workflow) for group in planned if group not in job_ids]


def _decision(decision: Decision) -> Json:
    return {"action": decision.action, "reason": str(decision.reason), "rule": str(decision.at)}


def _job(results: Results, group: str, cells: Cells) -> Json:
    decision = results.reused.jobs[group]
    wanted_rows = results.pruned.jobs[group].rows
    left_out = results.optimized.left_out
    supplied = set()
    for row in decision.rows:
        for key, producer in row.producers.items():
            if not producer:
                supplied.add(key)
    return {
        **_decision(decision),
        "needs": decision.needs,
        "after": running_before(results, group),
        "required": results.program.jobs[group].is_required,
        "matrix": [cells[row] for row in decision.rows],
        "wanted_rows": len(wanted_rows),
        "left_out": [_left_out_row(results, row, left_out[row]) for row in wanted_rows if row in left_out],
        "supplied": sorted(supplied),
        "notes": [str(note) for note in (*decision.notes, *_notes_on_running(results, decision))],
        "platforms": list(dict.fromkeys(row.platform for row in decision.rows if row.platform)),
        "cost": _cost(total_of(decision.rows, results.costs)),
    }


def running_before(results: Results, group: str) -> list[str]:
    """Return the groups in a group's `after` that it waits for in this run."""
    jobs = results.reused.jobs
    if not jobs[group].rows:
        return []
    return [other for other in results.program.jobs[group].after if jobs[other].rows]


def row_name(results: Results, row: Row) -> str:
    """Name a row by the cells that tell it from its neighbours, or by its group if it has none."""
    return results.program.jobs[row.group].row_name(results.finished.cells[row]) or row.group


def _left_out_row(results: Results, row: Row, left_out: LeftOut) -> Json:
    proof = left_out.proof
    shown = {
        "kind": left_out.kind,
        "run_id": left_out.run_id,
        "repository": left_out.repository,
        "job": proof.job if proof else "",
        "url": proof.url if proof else "",
        "date": proof.date.isoformat() if proof else "",
        "key": proof.key if proof else "",
    }
    return {"name": row_name(results, row), "platform": row.platform, "stage": row.stage, "proof": shown}


def why_rows_run(results: Results, rows: Iterable[Row]) -> dict[Reason, list[Row]]:
    """Sort rows by the reason why no proof spares them. Those that the pack would not spare anyway have none."""
    rows_by_cause: dict[Reason, list[Row]] = {}
    for row in rows:
        cause = results.optimized.why_no_proof(row)
        if cause:
            rows_by_cause.setdefault(cause, []).append(row)
    return rows_by_cause


def _notes_on_running(results: Results, decision: Decision) -> list[Reason]:
    notes = []
    for cause, rows in why_rows_run(results, decision.rows).items():
        subject = f"each of {len(rows)} rows"
        if len(rows) == 1:
            subject = row_name(results, rows[0])
        notes.append(because(reasons.ROWS_RUN, subject, cause))
    return notes


def _stage(results: Results, stage: str) -> Json:
    decision = results.reused.stages[stage]
    return {
        **_decision(decision),
        "prebuilt_on": decision.prebuilt_on,
        "copied_from": {copy.platform: copy.run_id for copy in results.reused.copies if copy.stage == stage},
        "cost": _cost(stage_total(results, stage)),
    }


def _targets(outline: Outline) -> dict[str, Json]:
    if outline.policy.skip:
        return {}
    by_platform: dict[str, Json] = {}
    for choice in outline.targets.choices:
        by_platform.setdefault(choice.platform, {})[choice.name] = {
            "action": Action.RUN if choice.selected else Action.SKIP,
            "reason": str(choice.reason),
            "rule": str(choice.at),
            "facts": choice.facts,
            "reasons": {name: str(reason) for name, reason in choice.reasons.items()},
        }
    return by_platform


def _savings(results: Results, pack_notes: list[str]) -> Json:
    reused = results.reused
    only_reports = results.outline.policy.pruning is SavingMode.REPORT
    return {
        "baseline_run_id": reused.run_id,
        "baseline_repository": reused.repository,
        "reusable_stages": reused.reusable,
        "prunable_jobs": results.pruned.groups if only_reports else (),
        "passed_jobs": list(dict.fromkeys(row.group for row in results.optimized.passed.skippable)),
        "wait_minutes": results.outline.policy.reuse.wait_minutes,
        "notes": [*map(str, reused.notes), *pack_notes],
    }


def _workflow(results: Results) -> Json:
    name = results.context.settings.workflow
    if not name:
        return {"workflow": "", "platform_jobs": {}, "platform_groups": (), "other_groups": ()}
    workflow = results.program.workflows[name]
    other_groups = [group for group in results.program.jobs if not workflow.has_group(group)]
    return {
        "workflow": name,
        "platform_jobs": workflow.platform_jobs,
        "platform_groups": workflow.platform_groups,
        "other_groups": other_groups if workflow.is_adopted else (),
    }


def _why_gate_fails(outline: Outline) -> str:
    if outline.policy.skip and outline.policy.fails_gate:
        return str(outline.policy.skip.reason)
    return ""


def _cost(total: Total) -> Json:
    return dict(vars(total.rounded()))


def _run_cost(cost: RunTotal) -> Json:
    runners = {runner: _cost(total) for runner, total in cost.runners.items()}
    return {**_cost(cost.total), "wall_minutes": cost.wall_minutes, "runners": runners}
