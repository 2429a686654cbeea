"""Puts a run's targets, policy and job groups together, as they are before any work is saved."""

from collections.abc import Mapping

from control_plane.model.phases import Candidates, Outline, Policy, Selected, Targets
from control_plane.model.program import Program


def outline_of(targets: Targets, policy: Policy, candidates: Mapping[str, Candidates], selected: Selected) -> Outline:
    """Return the outline of a run that is not skipped."""
    warnings = policy.warnings + targets.warnings + selected.warnings
    return Outline(targets=targets, policy=policy, candidates=candidates, jobs=selected.jobs, warnings=warnings)


def skipped_outline(program: Program, targets: Targets, policy: Policy) -> Outline:
    """Return the outline of a skipped run, in which every job group has the run's own reason."""
    assert policy.skip is not None
    jobs = dict.fromkeys(program.jobs, policy.skip)
    return Outline(
        targets=targets, policy=policy, candidates={}, jobs=jobs, warnings=targets.warnings + policy.warnings
    )
