"""Shows the totals of many plans: by job group, by path, by runner pool and by reason."""

from control_plane.model.states import Action
from control_plane.planning.estimate import Total, add_up
from control_plane.report.costs import UNNAMED_RUNNER, busiest_first, jobs_and_time, price_notes
from control_plane.report.document import Bar, Block, Cell, Heading, Lead, Table, count, hours
from control_plane.report.replay.tally import GroupTotals, PathTotals, Totals

_MAX_PATHS = 10
_MAX_REASONS = 3  # For each job group.


def replay_report(totals: Totals) -> list[Block]:
    """Return the whole report. It measures in hours if the pack has durations, and otherwise in jobs."""
    planned = add_up(group.planned for group in totals.groups.values())
    everything = add_up(group.everything for group in totals.groups.values())
    in_hours = bool(everything.minutes)
    unit = "Hours" if in_hours else "Jobs"
    always_off = _always_off(totals)
    shown_groups = {name: group for name, group in totals.groups.items() if name not in always_off}

    blocks: list[Block] = [
        Lead(f"{count(totals.plans, 'change')}: {totals.plans_with_jobs:,} run CI, with {jobs_and_time(planned)}."),
        _saving(planned, everything, in_hours),
        *price_notes(planned),
        Heading(f"{unit} by job group (█ planned, ░ saved)"),
        _group_chart(shown_groups, in_hours),
    ]
    if always_off:
        blocks.append(f"  Off for every one of these changes: {', '.join(always_off)}.")
    blocks += _path_chart(totals.paths, in_hours)
    blocks += [Heading("Runner pools"), _runner_table(totals.runners)]
    blocks += [Heading("Commonest reasons"), _reason_table(shown_groups)]
    blocks += _stage_lines(totals)
    return blocks


def _size(cost: Total | PathTotals, in_hours: bool) -> float:
    return cost.minutes if in_hours else cost.jobs


def _always_off(totals: Totals) -> list[str]:
    """Return the groups that would not run whatever the changes were, and so would only lengthen the tables."""
    if not totals.plans_with_jobs:
        return []
    names = []
    for name, group in totals.groups.items():
        if group.actions[Action.SKIP] == totals.plans and not group.everything.jobs:
            names.append(name)
    return names


def _saving(planned: Total, everything: Total, in_hours: bool) -> str:
    if not _size(everything, in_hours):
        return ""
    saved = 1 - _size(planned, in_hours) / _size(everything, in_hours)
    return f"Running everything for each would take {jobs_and_time(everything)}, so the rules save {saved:.1%}."


def _group_chart(groups: dict[str, GroupTotals], in_hours: bool) -> Table:
    sizes = [_size(group.everything, in_hours) for group in groups.values()]
    scale = max(sizes, default=0) or 1
    rows = []
    for name, group in groups.items():
        prebuilt = group.actions[Action.PREBUILT]
        row: list[Cell] = [name, f"{group.actions[Action.RUN]:,}"]
        row.append(f"{prebuilt:,}" if prebuilt else "")
        row.append(f"{group.planned.jobs:,}")
        if in_hours:
            row += [hours(group.planned.minutes), hours(group.everything.minutes)]
        else:
            row += ["", f"{group.everything.jobs:,}"]
        planned_share = _size(group.planned, in_hours) / scale
        whole_share = _size(group.everything, in_hours) / scale
        row.append(Bar(length=planned_share, whole=whole_share))
        rows.append(row)
    headers = ["job group", "runs", "prebuilt", "jobs", "hours", "everything", ""]
    return Table(headers, rows).without_empty_columns()


def _path_chart(paths: dict[str, PathTotals], in_hours: bool) -> list[Block]:
    sizes = {path: _size(share, in_hours) for path, share in paths.items()}
    scale = max(sizes.values(), default=0)
    if not scale:
        return []
    costliest = sorted(paths, key=lambda path: (-sizes[path], path))

    rows: list[list[Cell]] = []
    for path in costliest[:_MAX_PATHS]:
        share = paths[path]
        size = hours(share.minutes) if in_hours else f"{share.jobs:,.1f}"
        bar = Bar(length=sizes[path] / scale)
        rows.append([size, bar, f"{share.changes:,}", f"{share.changes_as_only_cause:,}", path])
    unit = "hours" if in_hours else "jobs"
    return [Heading("The paths that cost most"), Table([unit, "", "changes", "only cause", "path"], rows)]


def _runner_table(runners: dict[str, Total]) -> Table:
    rows = []
    for label in busiest_first(runners):
        total = runners[label]
        time = hours(total.minutes) if total.minutes else ""
        rows.append([time, f"{total.jobs:,}", label or UNNAMED_RUNNER])
    return Table(["hours", "jobs", "pool"], rows).without_empty_columns()


def _reason_table(groups: dict[str, GroupTotals]) -> Table:
    rows = []
    for name, group in groups.items():
        first_cell = name
        for reason, plans in group.reasons.most_common(_MAX_REASONS):
            rows.append([first_cell, f"{plans:,}", reason])
            first_cell = ""
    return Table(["job group", "plans", "reason"], rows)


def _stage_lines(totals: Totals) -> list[Block]:
    wanted = totals.stages_without_savings
    if not wanted:
        return []
    built = totals.stage_actions[Action.RUN]
    copied = totals.stage_actions[Action.PREBUILT]
    share = built / wanted
    heading = Heading(f"Stages rebuilt: {built:,} of {wanted:,} ({share:.1%}), a saving of {1 - share:.1%}")

    line = f"  {copied:,} are prebuilt and {wanted - built - copied:,} pruned."
    if totals.assumes_baseline:
        line += " This supposes that a baseline is at hand."
    blocks: list[Block] = [heading, line]
    if totals.reusable_stages:
        blocks.append(f"  Stage reuse, given baselines, would save {totals.reusable_stages:,} more.")
    return blocks
