"""The parts of the summary and of the terminal view that say what is done elsewhere, and why the rest runs."""

from control_plane.model.proofs import ProofKind
from control_plane.planning.estimate import total_of
from control_plane.planning.optimize.passed import runs_named
from control_plane.planning.planner import Evaluation
from control_plane.report.costs import jobs_and_time
from control_plane.report.document import Block, Bullets, Fold, Heading, count, first
from control_plane.report.proofs import causes_of_running, how_to_force, left_out_rows, proof_table

_ROWS_IN_VIEW = 8
_CAUSES_IN_VIEW = 6
_MAX_CAUSES = 256
_TITLE = "Done elsewhere"
_CAUSES_TITLE = "Why no earlier result counts"


def proofs_for_summary(evaluation: Evaluation) -> list[Block]:
    """Show each row's proof, and why the others run. A long table or list is folded."""
    blocks: list[Block] = []
    rows = left_out_rows(evaluation)
    if rows:
        blocks += [Heading(_TITLE), _what_is_saved(evaluation)]
        table = proof_table(evaluation, rows)
        if len(rows) > _ROWS_IN_VIEW:
            table = [Fold(f"Where each of the {len(rows):,} rows was done", table)]
        blocks += table

    causes = _causes(evaluation)
    if causes:
        blocks += [Heading(_CAUSES_TITLE), Bullets(causes[:_CAUSES_IN_VIEW])]
    further_causes = causes[_CAUSES_IN_VIEW:]
    if further_causes:
        blocks.append(Fold(count(len(further_causes), "more reason"), [Bullets(first(further_causes, _MAX_CAUSES))]))
    return blocks


def proofs_for_screen(evaluation: Evaluation) -> list[Block]:
    """Show the first proofs, and why other rows run. A stated or supposed baseline has no job to point to."""
    blocks: list[Block] = []
    rows = left_out_rows(evaluation)
    if any(left_out.kind is not ProofKind.UNAFFECTED for left_out in rows.values()):
        blocks += [Heading(_TITLE), _what_is_saved(evaluation), *proof_table(evaluation, rows, _ROWS_IN_VIEW)]
    causes = _causes(evaluation)
    if causes:
        blocks += [Heading(_CAUSES_TITLE), Bullets(first(causes, _CAUSES_IN_VIEW))]
    return blocks


def _what_is_saved(evaluation: Evaluation) -> str:
    rows = left_out_rows(evaluation)
    saving = jobs_and_time(total_of(rows, evaluation.costs))
    passed = [left_out.run_id for left_out in rows.values() if left_out.kind is ProofKind.PASSED]
    sentence = f"This saves {saving}."
    if len(passed) == len(rows):
        sentence = f"This work passed with the same inputs in {runs_named(passed)}, which saves {saving}."
    return f"{sentence} To run all that the rules want, {how_to_force(evaluation.facts)}."


def _causes(evaluation: Evaluation) -> list[str]:
    running = [row for decision in evaluation.reused.jobs.values() for row in decision.rows]
    return causes_of_running(evaluation, running)
