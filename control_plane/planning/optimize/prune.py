"""The phase that removes the job groups, and the platforms of a group, that the change cannot affect."""

from collections.abc import Mapping
from dataclasses import replace

from control_plane.model import reasons
from control_plane.model.phases import Decision, PlatformsByName, Policy, Pruned, Row
from control_plane.model.program import Program
from control_plane.model.reasons import because
from control_plane.model.states import Action, SavingMode


def prune(program: Program, policy: Policy, jobs: Mapping[str, Decision], affected: PlatformsByName) -> Pruned:
    """Remove the rows that the change does not affect or, if the policy only reports, list them."""
    if policy.pruning is SavingMode.OFF:
        return Pruned(jobs=jobs)
    kept = _kept_rows(program, jobs, affected)

    pruned = dict(jobs)
    whole_groups = []
    removed: list[Row] = []
    for group, decision in jobs.items():
        lost = [row for row in decision.rows if row not in kept]
        if not lost:
            continue
        removed += lost
        if len(lost) == len(decision.rows):
            whole_groups.append(group)
            pruned[group] = Decision(action=Action.SKIP, reason=because(reasons.PRUNED), at=policy.pruning_at)
        else:
            note = because(reasons.PRUNED_ON, tuple(sorted({row.platform for row in lost})))
            noted = replace(decision, notes=(*decision.notes, note))
            pruned[group] = noted.with_rows(row for row in decision.rows if row in kept)

    if policy.pruning is SavingMode.REPORT:
        return Pruned(jobs=jobs, groups=tuple(whole_groups), rows=tuple(removed))
    return Pruned(jobs=pruned, groups=tuple(whole_groups), rows=tuple(removed))


def _kept_rows(program: Program, jobs: Mapping[str, Decision], affected: PlatformsByName) -> set[Row]:
    """Return the rows that are affected, asked for or never pruned, and those that such rows need."""
    everywhere = set(program.platforms)
    wanted_on = {group: set(affected.get(group, ())) for group in jobs}
    kept: set[Row] = set()
    for group in reversed(list(jobs)):  # Consumers come first.
        decision = jobs[group]
        platforms = everywhere if decision.required else wanted_on[group]
        if not platforms:
            continue
        rows = [row for row in decision.rows if not row.platform or row.platform in platforms]
        kept.update(rows)
        for platform, producers in {(row.platform, row.needs) for row in rows}:
            for producer in producers:
                if platform and any(row.platform == platform for row in jobs[producer].rows):
                    wanted_on[producer].add(platform)
                else:
                    # A producer with no row on the consumer's platform serves it from another.
                    wanted_on[producer] |= everywhere
    return kept
