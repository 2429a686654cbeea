"""Tells which job groups work for each target."""

from dataclasses import dataclass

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
    groups = groups_by_target(evaluation)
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


def groups_by_target(evaluation: Evaluation) -> dict[PlatformTarget, list[str]]:
    """Return the job groups that work for each target that has any."""
    if not _has_rows_for_targets(evaluation):
        return _groups_of_platforms(evaluation)
    found: dict[PlatformTarget, list[str]] = {}
    for group, decision in evaluation.reused.jobs.items():
        places = {PlatformTarget(row.platform, row.target) for row in decision.rows if row.target}
        for place in places:
            found.setdefault(place, []).append(group)
    return found


def _has_rows_for_targets(evaluation: Evaluation) -> bool:
    for candidates in evaluation.outline.candidates.values():
        if any(row.target for row in candidates.rows) or any(row.target for row in candidates.dropped):
            return True
    return False


def _groups_of_platforms(evaluation: Evaluation) -> dict[PlatformTarget, list[str]]:
    """Give each target all the groups that run on its platform, for a pack whose jobs serve all targets together."""
    found = {}
    for platform, targets in evaluation.outline.targets.selected.items():
        running = []
        for group, decision in evaluation.reused.jobs.items():
            if any(row.platform in ("", platform) for row in decision.rows):
                running.append(group)
        if running:
            for target in targets:
                found[PlatformTarget(platform, target)] = running
    return found
