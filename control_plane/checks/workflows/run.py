"""Runs every check of workflows."""

from collections.abc import Sequence

from control_plane.checks.findings import Check, Finding, run_checks
from control_plane.checks.workflows import (
    calls,
    dispatches,
    guards,
    missing_jobs,
    order,
    permissions,
    plan_references,
    planner_settings,
    proofs,
    refs,
    structure,
    syntax,
)
from control_plane.checks.workflows.follow.library import Library
from control_plane.checks.workflows.follow.resolver import Resolver
from control_plane.checks.workflows.follow.sample_plans import SamplePlans
from control_plane.checks.workflows.follow.sent import SentValues
from control_plane.checks.workflows.subject import CheckedWorkflow
from control_plane.gather.fixtures.from_commits import current_branch
from control_plane.model.facts import Facts
from control_plane.model.program import Program

CHECKS: tuple[Check[CheckedWorkflow], ...] = (
    structure.check,
    syntax.check,
    plan_references.check,
    guards.check,
    missing_jobs.check,
    order.check,
    planner_settings.check,
    proofs.check,
    calls.check,
    permissions.check,
    dispatches.check,
    refs.check,
)


def check_workflows(rules: Program, library: Library, branch: str, fixtures: Sequence[Facts]) -> list[Finding]:
    """Check each workflow for the given branch or, if that is empty, for the current branch of its folder."""
    resolver = Resolver(rules, library)
    plans = SamplePlans(rules, library, fixtures)
    sent = {home: SentValues(resolver, plans, home) for home in library.folders}
    findings = []
    for folder in library.folders:
        own_branch = branch or current_branch(folder.path)
        for workflow in folder.workflows.values():
            checked = CheckedWorkflow(
                workflow=workflow, branch=own_branch, rules=rules, library=library, resolver=resolver, sent=sent
            )
            findings += run_checks(CHECKS, checked)
    return findings
