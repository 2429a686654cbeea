"""Hashes a run's work, so that two runs can be seen to do the same."""

import json
from hashlib import sha256

from control_plane.model.phases import Context, Finished
from control_plane.model.program import Program
from control_plane.planning.outputs.final_work import FinalWork, identity_of
from control_plane.planning.outputs.step_outputs import evaluate_outputs, plan_scopes


def fingerprint(program: Program, context: Context, work: FinalWork, finished: Finished) -> str:
    """Return the hash of a run's work. `context` and `finished` are those of the same run with the id 0.

    All is sorted, since the order of groups, keys and rows follows from the names of the pack's files.
    """
    outputs: dict[str, str] = {}
    if not work.is_skipped:
        counted = {name: output for name, output in program.step_outputs.items() if not output.is_note}
        scopes = plan_scopes(program, context, work, finished.cells, None)
        outputs = {**finished.outputs, **evaluate_outputs(counted, scopes, draws=False)}

    jobs = {}
    for group in work.groups:
        rows = sorted(identity_of(row, finished) for row in group.rows)
        jobs[group.name] = [group.action, sorted(group.needs), rows]
        job = program.jobs[group.name]
        if group.rows and (job.after or not job.is_required):
            jobs[group.name] += [sorted(job.after), str(job.is_required)]

    hashed = {
        "baseline": ",".join(sorted({copy.run_id for copy in work.copies})),
        "stages": {stage.name: stage.action for stage in work.stages},
        "outputs": outputs,
        "fails_gate": work.fails_gate,
        "jobs": jobs,
    }
    targets = _targets_of_shared_stages(work)
    if targets:
        hashed["targets"] = targets
    return sha256(json.dumps(hashed, sort_keys=True).encode()).hexdigest()


def _targets_of_shared_stages(work: FinalWork) -> dict[str, list[str]]:
    """Return the targets of each platform that builds a stage for all of them at once. No row names those."""
    platforms = {row.platform for group in work.groups for row in group.rows if row.stage and not row.target}
    return {platform: sorted(targets) for platform, targets in work.targets if targets and platform in platforms}
