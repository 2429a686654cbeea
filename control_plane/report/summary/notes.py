"""Sentences on what a change reaches, what is saved or could be, and what the rules note about rows."""

from control_plane.errors import clip
from control_plane.model.proofs import ProofKind
from control_plane.model.states import Action, SavingMode
from control_plane.planning.estimate import total_of
from control_plane.planning.optimize.passed import runs_named
from control_plane.planning.optimize.reuse import baselines_named
from control_plane.planning.planner import Evaluation
from control_plane.report.costs import jobs_and_time
from control_plane.report.document import count, duration, first, without_repeats
from control_plane.report.proofs import rows_in_words


def reach_and_savings(evaluation: Evaluation) -> list[str]:
    """Return sentences on what the change reaches and on the work that this saves, and then the pack's own notes."""
    sentences = [
        _reach(evaluation),
        _copied_stages(evaluation),
        _awaited_stages(evaluation),
        _reusable_stages(evaluation),
        _prunable_groups(evaluation),
        _skippable_rows(evaluation),
    ]
    pack_notes = [clip(note, 1000) for note in evaluation.notes]
    return [sentence for sentence in sentences if sentence] + pack_notes


def row_notes(evaluation: Evaluation) -> list[str]:
    """Return what the rules say of the groups that run, such as which of their rows were left out."""
    groups_by_note: dict[str, list[str]] = {}
    for group, decision in evaluation.reused.jobs.items():
        if decision.rows:
            for note in decision.notes:
                groups_by_note.setdefault(str(note), []).append(group)
    return [clip(f"{', '.join(groups)}: {note}", 1000) for note, groups in groups_by_note.items()]


def _reach(evaluation: Evaluation) -> str:
    """Say which components the change touches and affects, whether or not the run is pruned by that."""
    change = evaluation.change
    if not evaluation.program.paths.owners or not change.known:
        return ""
    if change.affects_everything:
        if not evaluation.cells:
            return ""  # Where nothing runs, being affected decides nothing, and the opening gives the reason.
        return f"Everything counts as affected, because {_why_everything(evaluation)}."

    impact = evaluation.impact
    if not impact.changed:
        return ""
    sentence = f"The change touches {', '.join(first(impact.changed, 8))}"
    reached = [name for name in impact.affected if name not in impact.changed]
    if reached:
        sentence += f", and so affects {', '.join(first(reached, 8))}"
    return f"{sentence}."


def _why_everything(evaluation: Evaluation) -> str:
    change = evaluation.change
    if change.control:
        return f"{clip(change.control)} changed, which defines this run"
    if change.all_members:
        return change.all_members
    path, *others = change.unowned
    component = "component"
    if path in change.touched.values():
        component = "component that leads to a job"
    if others:
        return f"{clip(path)} and {count(len(others), 'other path')} changed and no {component} lists them"
    return f"{clip(path)} changed and no {component} lists it"


def _copied_stages(evaluation: Evaluation) -> str:
    stages = evaluation.reused.stages
    copied = [name for name, stage in stages.items() if stage.action == Action.PREBUILT]
    if not copied:
        return ""
    baseline = baselines_named(evaluation.reused.copies)
    return f"{len(copied)} of {len(stages)} stages are copied from {baseline}: {', '.join(copied)}."


def _awaited_stages(evaluation: Evaluation) -> str:
    awaited = [copy for copy in evaluation.reused.copies if copy.kind is ProofKind.UNDER_WAY]
    if not awaited:
        return ""
    stages = ", ".join(first(without_repeats(copy.stage for copy in awaited), 12))
    limit = duration(evaluation.outline.policy.reuse.wait_minutes)
    return f"This run waits up to {limit} for {baselines_named(awaited)} to build {stages}, on top of its own time."


def _reusable_stages(evaluation: Evaluation) -> str:
    reused = evaluation.reused
    if not reused.reusable:
        return ""
    share = f"{len(reused.reusable)} of {len(reused.stages)} stages"
    if not (evaluation.facts.evidence or evaluation.facts.baselines or evaluation.facts.assume_baseline):
        share += ", if an earlier run has them"
    rows = []
    for decision in reused.jobs.values():
        rows += [row for row in decision.rows if row.stage in reused.reusable]
    saving = jobs_and_time(total_of(rows, evaluation.costs))
    return f"Stage reuse would save {share}: {saving}."


def _prunable_groups(evaluation: Evaluation) -> str:
    pruned = evaluation.pruned
    rows = [row for row in pruned.rows if row not in evaluation.optimized.left_out]
    if evaluation.outline.policy.pruning != SavingMode.REPORT or not rows:
        return ""
    names = []
    for row in rows:
        if row.group in pruned.groups:
            names.append(row.group)
        else:
            names.append(f"{row.group} on {row.platform}")
    skipped = ", ".join(first(without_repeats(names), 12))
    saving = jobs_and_time(total_of(rows, evaluation.costs))
    return f"Job pruning would save {saving} if it were on, by skipping {skipped}."


def _skippable_rows(evaluation: Evaluation) -> str:
    skippable = evaluation.optimized.passed.skippable
    copied = evaluation.optimized.left_out
    rows = [row for row in skippable if row not in copied]
    if not rows:
        return ""
    saving = jobs_and_time(total_of(rows, evaluation.costs))
    runs = runs_named(skippable[row].run_id for row in rows)
    passed = f"{rows_in_words(evaluation, rows)} passed with the same inputs in {runs}"
    return f"With `skip_passed = true` in the pack, this run would save {saving}: {passed}."
