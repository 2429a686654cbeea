"""Tells which job groups work for each target."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from control_plane.model.phases import Row
from control_plane.planning.planner import Evaluation
from control_plane.report.document import Table, first

MAX_NAMES = 20


@dataclass(frozen=True)
class PlatformTarget:
    """One target on one platform."""

    platform: str
    target: str


def target_table(evaluation: Evaluation) -> Table:
    """Tabulate the targets that have jobs. A target can be selected and still have every row dropped."""
    groups = groups_by_target(evaluation, with_passed=False)
    names_by_row: dict[tuple[str, str], list[str]] = {}
    for choice in evaluation.outline.targets.choices:
        own_groups = groups.get(PlatformTarget(choice.platform, choice.target))
        if own_groups:
            names_by_row.setdefault((choice.platform, ", ".join(own_groups)), []).append(choice.name)

    has_one_platform = len(evaluation.program.platforms) == 1
    rows = []
    for (platform, group_names), names in names_by_row.items():
        shown_platform = "" if has_one_platform else platform
        rows.append([shown_platform, ", ".join(first(names, MAX_NAMES)), group_names])
    headers = ["platform", evaluation.program.selection.noun, "has jobs in"]
    return Table(headers, rows).without_empty_columns()


def groups_by_target(evaluation: Evaluation, *, with_passed: bool) -> dict[PlatformTarget, list[str]]:
    """Return the job groups that work for each target that has any. `with_passed` adds those that need not again."""
    rows_by_group = {group: list(decision.rows) for group, decision in evaluation.reused.jobs.items()}
    if with_passed:
        for row in evaluation.optimized.passed.left_out:
            rows_by_group[row.group].append(row)

    if not _has_rows_for_targets(evaluation):
        return _groups_of_platforms(evaluation, rows_by_group)
    found: dict[PlatformTarget, list[str]] = {}
    for group, rows in rows_by_group.items():
        places = {PlatformTarget(row.platform, row.target) for row in rows if row.target}
        for place in places:
            found.setdefault(place, []).append(group)
    return found


def _has_rows_for_targets(evaluation: Evaluation) -> bool:
    for candidates in evaluation.outline.candidates.values():
        if any(row.target for row in candidates.rows) or any(row.target for row in candidates.dropped):
            return True
    return False


def _groups_of_platforms(
    evaluation: Evaluation, rows_by_group: Mapping[str, Sequence[Row]]
) -> dict[PlatformTarget, list[str]]:
    """Give each target all the groups that run on its platform, for a pack whose jobs serve all targets together."""
    found = {}
    for platform, targets in evaluation.outline.targets.selected.items():
        running = []
        for group, rows in rows_by_group.items():
            if any(row.platform in ("", platform) for row in rows):
                running.append(group)
        if running:
            for target in targets:
                found[PlatformTarget(platform, target)] = running
    return found
