"""Words the proofs of the rows that are left out, and why the others have none."""

from collections.abc import Iterable, Mapping, Sequence

from control_plane.errors import clip
from control_plane.model import reasons
from control_plane.model.expressions import Table as ValueTable
from control_plane.model.facts import FORCE_LABEL, PULL_REQUEST_EVENTS, Facts
from control_plane.model.phases import Decision, Row
from control_plane.model.program import Program
from control_plane.model.proofs import LeftOut, ProofKind
from control_plane.model.states import ReuseMode, SavingMode
from control_plane.model.values import text
from control_plane.planning.assemble import row_name, why_rows_run
from control_plane.planning.optimize.stated import ASSUMED
from control_plane.planning.planner import Evaluation
from control_plane.report.document import Block, Cell, Link, Table, count, listed
from control_plane.report.reasons import plainly

MAX_ROWS = 512  # Twice the largest matrix that GitHub runs.
_MAX_URL_LENGTH = 500


def row_title(evaluation: Evaluation, row: Row) -> str:
    """Name a row together with its group."""
    name = row_name(evaluation, row)
    if name == row.group:
        return name
    return f"{row.group} ({clip(name, 100)})"


def has_passed(decision: Decision) -> bool:
    """Tell whether `skip_passed` has left out all of a group's rows."""
    return decision.reason.sentence == reasons.ALL_PASSED


def left_out_rows(evaluation: Evaluation) -> dict[Row, LeftOut]:
    """Return the rows that have passed or are copied, in the order of the plan."""
    left_out = evaluation.optimized.left_out
    found: dict[Row, LeftOut] = {}
    for decision in evaluation.pruned.jobs.values():
        found |= {row: left_out[row] for row in decision.rows if row in left_out}
    return found


def proof_table(evaluation: Evaluation, rows: Mapping[Row, LeftOut], limit: int = MAX_ROWS) -> list[Block]:
    """Tabulate where the work of each row was done. A line after the table counts the rows that are past the limit."""
    copied = {row for copy in evaluation.reused.copies for row in copy.rows}
    lines: list[list[Cell]] = []
    for row, left_out in list(rows.items())[:limit]:
        where = _where_done(left_out, evaluation.facts.repository, is_copied=row in copied)
        lines.append([row_title(evaluation, row), where, _job_name(left_out), _link(left_out)])
    blocks: list[Block] = [Table(["row", "proof", "job", "link"], lines).without_empty_columns()]
    if len(rows) > limit:
        blocks.append(f"  and {count(len(rows) - limit, 'more row')}; `explain` lists those of one job group")
    return blocks


def run_title(run_id: str, repository: str, own_repository: str) -> str:
    """Name a run, and its repository if that is another."""
    if run_id == ASSUMED:
        return "an assumed baseline"
    if repository and own_repository and repository.lower() != own_repository.lower():
        return f"run {clip(run_id, 40)} of {clip(repository, 100)}"
    return f"run {clip(run_id, 40)}"


def run_link(title: str, url: str) -> Cell:
    """Return a link to another run's page or job. Anything but a web address gives an empty cell."""
    if not url.startswith(("https://", "http://")) or len(url) > _MAX_URL_LENGTH:
        return ""
    return Link(title, url)


def _where_done(left_out: LeftOut, own_repository: str, *, is_copied: bool) -> str:
    run = run_title(left_out.run_id, left_out.repository, own_repository)
    match left_out.kind:
        case ProofKind.UNDER_WAY:
            return f"awaited: {run} is building it"
        case ProofKind.UNAFFECTED:
            return f"unaffected since {run}"
        case ProofKind.BY_HAND:
            return f"none: copied by hand from {run}"
    if is_copied and left_out.proof and left_out.proof.copied_to:
        holder = left_out.proof.copied_to
        return f"passed in {run}; copied from {run_title(holder.id, holder.repository, own_repository)}"
    return f"passed in {run}"


def _job_name(left_out: LeftOut) -> str:
    """Return the name of the job that passed. Of one that is awaited, only a pattern is known."""
    if left_out.proof is None or left_out.kind is ProofKind.UNDER_WAY:
        return ""
    return clip(left_out.proof.job, 100)


def _link(left_out: LeftOut) -> Cell:
    if left_out.proof is None:
        return ""
    if left_out.kind is ProofKind.UNDER_WAY:
        return run_link("run", left_out.proof.url)
    return run_link("log", left_out.proof.url)


def causes_of_running(evaluation: Evaluation, rows: Iterable[Row]) -> list[str]:
    """Return a line for each reason why no proof spares some of the rows."""
    lines = []
    for cause, own_rows in why_rows_run(evaluation, rows).items():
        lines.append(f"{rows_in_words(evaluation, own_rows)}: {clip(plainly(cause), 500)}")
    return lines


def rows_in_words(evaluation: Evaluation, rows: Sequence[Row]) -> str:
    """Name some rows. A group stands for all its rows."""
    rows_by_group: dict[str, list[Row]] = {}
    for row in rows:
        rows_by_group.setdefault(row.group, []).append(row)

    names = []
    for group, own_rows in rows_by_group.items():
        if len(own_rows) == len(evaluation.pruned.jobs[group].rows):
            names.append(group)
        else:
            own_names = [clip(row_name(evaluation, row), 100) for row in own_rows]
            names.append(f"{group} ({listed(own_names, 3)})")
    return listed(names)


def how_to_force(facts: Facts) -> str:
    """Tell a person how to make a run use no proof."""
    if facts.event in PULL_REQUEST_EVENTS:
        return f"add the label {FORCE_LABEL}"
    return "set the Action's input `force`"


def can_be_forced(program: Program) -> bool:
    """Tell whether the pack can leave out work that `ci:force` brings back."""
    if _may_give(program.pruning, SavingMode.APPLY):
        return True
    if program.reuse and _may_give(program.reuse.mode, ReuseMode.APPLY):
        return True
    return any(may_skip_passed(program, group) for group in program.jobs)


def may_skip_passed(program: Program, group: str) -> bool:
    """Tell whether `skip_passed` is on for a group in any run."""
    return _may_give(program.jobs[group].skip_passed or program.skip_passed, "true")


def _may_give(table: ValueTable, word: str) -> bool:
    """Tell whether a value is a word in some entry, or is only known in the run."""
    return any(not isinstance(entry.value, str | bool) or text(entry.value) == word for entry in table)
