"""The phase that removes the job groups, and the platforms of a group, that the change cannot affect."""

from collections.abc import Mapping
from dataclasses import replace

from control_plane.model import reasons
from control_plane.model.phases import Decision, Policy, Pruned, Row
from control_plane.model.program import Program
from control_plane.model.reasons import because
from control_plane.model.states import Action
from control_plane.planning.select_jobs import running


def prune(
    program: Program, policy: Policy, jobs: Mapping[str, Decision], affected: Mapping[str, tuple[str, ...]]
) -> Pruned:
    """`affected` has the platforms on which the change affects each group."""
    if policy.pruning == "off":
        return Pruned(jobs=jobs)
    kept = _kept_rows(program, jobs, affected)
    groups = tuple(group for group, decision in jobs.items() if decision.rows and not kept[group])
    removed = tuple(row for group, decision in jobs.items() for row in decision.rows if row not in kept[group])
    if policy.pruning == "report":
        return Pruned(jobs=jobs, groups=groups, rows=removed)
    pruned = dict(jobs)
    for group, decision in jobs.items():
        if group in groups:
            pruned[group] = Decision(action=Action.SKIP, reason=because(reasons.PRUNED), at=policy.pruning_at)
        elif lost := sorted({row.platform for row in decision.rows if row not in kept[group]}):
            notes = (*decision.notes, f"pruned on {', '.join(lost)}: the change cannot affect it there")
            pruned[group] = running(replace(decision, notes=notes), kept[group])
    return Pruned(jobs=pruned, groups=groups, rows=removed)


def _kept_rows(
    program: Program, jobs: Mapping[str, Decision], affected: Mapping[str, tuple[str, ...]]
) -> dict[str, dict[Row, None]]:
    """The rows that are affected, asked for or never pruned, and those that such rows need."""
    everywhere = set(program.platforms)
    wanted = {group: set(affected.get(group, ())) for group in jobs}
    kept = {}
    for group, decision in reversed(list(jobs.items())):
        platforms = everywhere if decision.required else wanted[group]
        kept[group] = {
            row: None for row in decision.rows if platforms and (not row.platform or row.platform in platforms)
        }
        for platform, needs in {(row.platform, row.needs) for row in kept[group]}:
            for producer in needs:
                # A producer with no row on the consumer's platform serves it from another.
                is_there = any(row.platform == platform for row in jobs[producer].rows)
                wanted[producer] |= {platform} if platform and is_there else everywhere
    return kept
