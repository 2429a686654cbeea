"""A plan on one screen of a terminal, in the same order as the summary."""

from control_plane.errors import clip
from control_plane.planning.planner import Evaluation
from control_plane.report.document import Block, Bullets, Document, Heading, count, duration, first
from control_plane.report.summary import overview
from control_plane.report.summary.coverage import left_out, target_table
from control_plane.report.summary.remarks import remarks

_URLS_ON_SCREEN = 6
_VALUES_ON_SCREEN = 24


def screen(evaluation: Evaluation) -> Document:
    blocks: list[Block] = [overview.opening(evaluation)]
    warnings = [f"warning: {warning}" for warning in first(evaluation.warnings, 10)]
    if evaluation.outline.policy.skip:
        return [*blocks, *warnings]
    blocks += [overview.context(evaluation), *_outputs(evaluation), *warnings]
    if (targets := target_table(evaluation)).rows:
        blocks += ["", targets]
    if missing := [*left_out(evaluation), *remarks(evaluation).sentences]:
        blocks += [Heading("Not in this run"), Bullets(first(missing, 12))]
    if (groups := overview.group_table(evaluation)).rows:
        blocks += ["", groups, *(f"  {note}" for note in overview.price_notes(evaluation.cost.total))]
    if scope := [
        *overview.components(evaluation),
        *overview.savings(evaluation),
        *first(overview.notes(evaluation), 3),
    ]:
        blocks += ["", *scope]
    urls = _urls(evaluation)
    return [*blocks, *_longest_path(evaluation, in_brief=len(urls) > 3), *urls, *_shown_values(evaluation)]


def _outputs(evaluation: Evaluation) -> list[str]:
    """For a pack with no headline, its short outputs are the nearest thing."""
    short = [f"{name} {value}" for name, value in evaluation.finished.outputs.items() if 0 < len(value) <= 15]
    return [f"outputs: {', '.join(first(short, 4))}"] if short and not remarks(evaluation).headline else []


def _longest_path(evaluation: Evaluation, *, in_brief: bool) -> list[Block]:
    if not (steps := overview.slowest_steps(evaluation)):
        return []
    if not in_brief:
        return ["", overview.timeline(steps)]
    named = (f"{clip(f'{step.group} {step.name}'.strip())} ({duration(step.minutes)})" for step in steps)
    return [f"The longest path: {', then '.join(named)}."]


def _urls(evaluation: Evaluation) -> list[Block]:
    blocks: list[Block] = []
    for group, urls in overview.featured_urls(evaluation).items():
        blocks.append(Heading(f"What {group} builds from"))
        for (_, url), names in list(urls.items())[:_URLS_ON_SCREEN]:
            blocks.append(f"  {', '.join(first(names, 2))}    {url or '(unknown)'}")
        if len(urls) > _URLS_ON_SCREEN:
            blocks.append(f"  and {count(len(urls) - _URLS_ON_SCREEN, 'more URL')}; --format json has them all")
    return blocks


def _shown_values(evaluation: Evaluation) -> list[Block]:
    blocks: list[Block] = []
    for heading, rows_by_value in overview.shown_values(evaluation).items():
        lines = [f"{', '.join(first(names, 2))}    {value or '(none)'}" for value, names in rows_by_value.items()]
        blocks += [Heading(heading), *(f"  {line}" for line in first(lines, _VALUES_ON_SCREEN))]
    return blocks
