"""Writes the step summary: what a run does, or why it could not be planned."""

from control_plane.errors import ControlPlaneError, InputError, clip
from control_plane.planning.planner import Evaluation
from control_plane.report.costs import price_notes
from control_plane.report.document import Block, Bullets, Fold, Heading, first, plural, to_markdown
from control_plane.report.outputs import SUMMARY_BYTES
from control_plane.report.summary import overview
from control_plane.report.summary.coverage import target_table
from control_plane.report.summary.details import details
from control_plane.report.summary.fixture import fixture_blocks
from control_plane.report.summary.left_out import left_out
from control_plane.report.summary.notes import reach_and_savings, row_notes
from control_plane.report.summary.proofs import proofs_for_summary
from control_plane.report.summary.remarks import remarks

_NOTES_IN_VIEW = 4  # The others are folded.


def summary(evaluation: Evaluation, limit: int = SUMMARY_BYTES) -> str:
    """Return Markdown of at most `limit` bytes. What an author needs comes first, and the details are folded."""
    blocks: list[Block] = [overview.opening(evaluation)]
    warnings = [clip(warning, 1000) for warning in evaluation.warnings]
    if warnings:
        blocks += [Heading("Warnings"), Bullets(first(warnings, 50))]
    if not evaluation.outline.policy.skip:
        notes = row_notes(evaluation)
        blocks += _essentials(evaluation, notes)
        blocks += details(evaluation, notes[_NOTES_IN_VIEW:])
    fixture = [overview.describe_run(evaluation), *fixture_blocks(evaluation)]
    blocks.append(Fold("This run's facts, as a fixture", fixture))
    return to_markdown(blocks, limit)


def error_summary(error: ControlPlaneError) -> str:
    """Return the summary of a run that has no plan."""
    lines = [clip(str(line), 2000) for line in error.args]
    advice = "A re-run may succeed."
    if isinstance(error, InputError):
        advice = "Correct that, then start the run again."
    heading = Heading("Nothing runs, because this run could not be planned")
    return to_markdown([heading, Bullets(first(lines, 50)), advice], SUMMARY_BYTES)


def _essentials(evaluation: Evaluation, notes: list[str]) -> list[Block]:
    blocks: list[Block] = []
    targets = target_table(evaluation)
    if targets.rows:
        title = plural(evaluation.program.selection.noun).capitalize()
        blocks += [Heading(title), targets]

    missing = left_out(evaluation)
    missing += [clip(remark, 1000) for remark in remarks(evaluation)]
    if missing:
        blocks += [Heading("Not in this run"), Bullets(first(missing, 60))]

    groups = overview.group_table(evaluation)
    if groups.rows:
        blocks += [Heading("What runs" if evaluation.cells else "Job groups"), groups]
        blocks += price_notes(evaluation.cost.total)
    blocks.append(Bullets(reach_and_savings(evaluation) + first(notes, _NOTES_IN_VIEW)))
    blocks += proofs_for_summary(evaluation)

    steps = overview.longest_path(evaluation)
    if steps:
        blocks += [Heading("Timeline"), overview.timeline(steps), "Time spent waiting for a runner comes on top."]
    return blocks
