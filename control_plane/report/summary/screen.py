"""Shows a plan on one screen of a terminal, in the same order as the step summary."""

from control_plane.planning.planner import Evaluation
from control_plane.report.costs import price_notes
from control_plane.report.document import Block, Bullets, Document, Heading, WarningLine, count, duration, first
from control_plane.report.summary import overview
from control_plane.report.summary.coverage import target_table
from control_plane.report.summary.left_out import left_out
from control_plane.report.summary.notes import reach_and_savings, row_notes
from control_plane.report.summary.proofs import proofs_for_screen
from control_plane.report.summary.remarks import headline, remarks
from control_plane.report.summary.row_values import featured_urls, shown_values

_MAX_URLS = 6
_MAX_VALUES = 24
_MAX_OUTPUT_LENGTH = 15
_URL_LINES_BESIDE_TIMELINE = 3  # With more, the timeline shrinks to one line so that all fits on the screen.


def screen(evaluation: Evaluation) -> Document:
    """Return the short view of a plan."""
    blocks: list[Block] = [overview.opening(evaluation)]
    warnings = [WarningLine(warning) for warning in first(evaluation.warnings, 10)]
    if evaluation.outline.policy.skip:
        return [*blocks, *warnings]
    blocks.append(overview.describe_run(evaluation))
    blocks += _short_outputs(evaluation)
    blocks += warnings

    targets = target_table(evaluation)
    if targets.rows:
        blocks += ["", targets]

    missing = left_out(evaluation) + remarks(evaluation)
    if missing:
        blocks += [Heading("Not in this run"), Bullets(first(missing, 12))]

    groups = overview.group_table(evaluation)
    if groups.rows:
        blocks += ["", groups]
        blocks += [f"  {note}" for note in price_notes(evaluation.cost.total)]

    notes = reach_and_savings(evaluation) + first(row_notes(evaluation), 3)
    if notes:
        blocks += ["", *notes]
    blocks += proofs_for_screen(evaluation)

    urls = _urls(evaluation)
    blocks += _longest_path(evaluation, in_one_line=len(urls) > _URL_LINES_BESIDE_TIMELINE)
    blocks += urls
    blocks += _values(evaluation)
    return blocks


def _short_outputs(evaluation: Evaluation) -> list[str]:
    """Return a line with the pack's short outputs, which stand in for a headline if it has none."""
    outputs = []
    for name, value in evaluation.finished.outputs.items():
        if value and len(value) <= _MAX_OUTPUT_LENGTH:
            outputs.append(f"{name} {value}")
    if not outputs or headline(evaluation):
        return []
    return [f"outputs: {', '.join(first(outputs, 4))}"]


def _longest_path(evaluation: Evaluation, *, in_one_line: bool) -> list[Block]:
    steps = overview.longest_path(evaluation)
    if not steps:
        return []
    if not in_one_line:
        return ["", overview.timeline(steps)]
    names = [f"{overview.step_name(step)} ({duration(step.minutes)})" for step in steps]
    return [f"The longest path: {', then '.join(names)}."]


def _urls(evaluation: Evaluation) -> list[Block]:
    blocks: list[Block] = []
    for group, rows_by_url in featured_urls(evaluation).items():
        blocks.append(Heading(f"What {group} builds from"))
        for consumed in list(rows_by_url)[:_MAX_URLS]:
            rows = ", ".join(first(rows_by_url[consumed], 2))
            blocks.append(f"  {rows}    {consumed.url or '(unknown)'}")
        not_shown = len(rows_by_url) - _MAX_URLS
        if not_shown > 0:
            blocks.append(f"  and {count(not_shown, 'more URL')}; --format json has them all")
    return blocks


def _values(evaluation: Evaluation) -> list[Block]:
    blocks: list[Block] = []
    for heading, rows_by_value in shown_values(evaluation).items():
        lines = []
        for value, names in rows_by_value.items():
            rows = ", ".join(first(names, 2))
            lines.append(f"{rows}    {value or '(none)'}")
        blocks.append(Heading(heading))
        blocks += [f"  {line}" for line in first(lines, _MAX_VALUES)]
    return blocks
