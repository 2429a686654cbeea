"""Finds what keeps `skip_passed` from working in a workflow: rows with no key, legs with one name, and lost jobs."""

from collections.abc import Iterator, Mapping, Sequence

from control_plane.actions.expressions import as_template
from control_plane.actions.job_names import JobName
from control_plane.actions.workflow_file import child, needs_of, scalar
from control_plane.checks.findings import Finding, Severity
from control_plane.checks.workflows.follow.written import lone_expression
from control_plane.checks.workflows.guards import is_skipped_with
from control_plane.checks.workflows.subject import CheckedWorkflow
from control_plane.errors import InputError, clip
from control_plane.gather.checkout.facts import Checkout
from control_plane.gather.checkout.group_facts import group_facts
from control_plane.gather.checkout.group_jobs import WorkflowJobs
from control_plane.model.evidence import JobPattern
from control_plane.model.facts import Facts
from control_plane.model.key_facts import GroupFacts, KeyFacts
from control_plane.model.phases import Row
from control_plane.model.program import Program
from control_plane.model.states import ReuseMode
from control_plane.planning.outputs.job_patterns import job_patterns
from control_plane.planning.planner import Planner
from control_plane.planning.work_keys import EVENTS_WITH_PROOF
from control_plane.report.proofs import may_skip_passed

_DIFFERS_FROM_ANY_PUSH = (
    *("github.event_name", "github.sha", "github.ref", "github.ref_name", "github.head_ref", "github.base_ref"),
    "github.event.pull_request.number",
)


def check(checked: CheckedWorkflow) -> Iterator[Finding]:
    rules = checked.rules
    workflow = checked.workflow
    groups = [group for group in rules.jobs if may_skip_passed(rules, group)]
    events = [event for event in EVENTS_WITH_PROOF if event in workflow.triggers()]
    builders = []
    if "pull_request" in events and _may_copy_stages(rules):
        builders = [group for group, job in rules.jobs.items() if job.stage and not job.listed_as]
    if not (groups or builders) or not events:
        return

    root = workflow.folder.checkout.resolve()
    name = workflow.path.name
    try:
        jobs = WorkflowJobs(rules, root, workflow.root, is_adopted=rules.has_adopted(name))
        if not jobs.setups:
            return
        used_paths = Checkout(rules, root).whole_facts(name)["used_paths"]
        found = group_facts(rules, root, name, used_paths, digest=str)
    except InputError as error:
        yield checked.finding(None, f"no row can have a key, so none is left out or copied: {error}", Severity.WARNING)
        return

    shared_names = _shared_names(checked, events, found)
    for group in groups:
        if group in found and not rules.jobs[group].listed_as:
            yield from _without_proof(checked, jobs, group, found[group].doubt, shared_names.get(group, ""))
        if not rules.has_adopted(name):  # There, a job that runs keeps all that it would be skipped with.
            yield from _lost_with(checked, jobs, group)
    for group in builders:
        if group in found:
            yield from _never_copied(checked, jobs, group, found[group])


def _may_copy_stages(rules: Program) -> bool:
    modes = rules.reuse.mode if rules.reuse else ()
    return any(entry.value not in (ReuseMode.OFF, ReuseMode.MANUAL) for entry in modes)


def _never_copied(checked: CheckedWorkflow, jobs: WorkflowJobs, group: str, facts: GroupFacts) -> Iterator[Finding]:
    """Warn of stages whose keys are missing, or unlike those of any push."""
    cause = facts.doubt
    differing = [read for read in facts.event_reads if read in _DIFFERS_FROM_ANY_PUSH]
    if differing:
        cause = f"its job, or an action that it uses, reads {differing[0]}"
    if cause:
        fix = f"change that, or give jobs.{group}.listed_as if it cannot alter what is built"
        message = f"a pull request never copies the stages of {group} from a push, because {cause}; {fix}"
        yield checked.finding(jobs.by_group[group][0].node, message, Severity.WARNING)


def _without_proof(
    checked: CheckedWorkflow, jobs: WorkflowJobs, group: str, doubt: str, shared_name: str
) -> Iterator[Finding]:
    """Warn of a group whose rows can never be left out."""
    node = jobs.by_group[group][0].node
    if doubt:
        fix = f"change that, or set jobs.{group}.skip_passed = false"
        yield checked.finding(node, f"skip_passed never leaves {group} out, because {doubt}; {fix}", Severity.WARNING)
    elif shared_name:
        cause = f"the name {clip(shared_name)!r} fits the jobs of several rows"
        fix = "put the row's values or ${{ strategy.job-index }} near the start of the job's `name`"
        message = f"skip_passed cannot tell the rows of {group} apart, because {cause}; {fix}"
        yield checked.finding(child(node, "name") or node, message, Severity.WARNING)


def _shared_names(checked: CheckedWorkflow, events: Sequence[str], groups: dict[str, GroupFacts]) -> dict[str, str]:
    """Plan each event as if all had changed. Return, by group, a pattern that fits other rows' jobs too."""
    planner = Planner(checked.rules)
    shared: dict[str, str] = {}
    for event in events:
        facts = Facts(event=event, workflow=checked.workflow.path.name, key_facts=KeyFacts(groups=groups))
        try:
            evaluation = planner.evaluate(facts)
            shared |= _patterns_that_fit_others(job_patterns(evaluation, evaluation.cells))
        except InputError:
            continue  # Other checks report an event that cannot be planned.
    return shared


def _patterns_that_fit_others(patterns_by_row: Mapping[Row, list[JobPattern]]) -> dict[str, str]:
    patterns = [(row, pattern.name) for row, own in patterns_by_row.items() for pattern in own]
    names = [(row, JobName(pattern)) for row, pattern in patterns]
    shared = {}
    for row, pattern in patterns:
        if row.group in shared:
            continue
        if any(other is not row and (name.text == pattern or name.fits(pattern)) for other, name in names):
            shared[row.group] = pattern
    return shared


def _lost_with(checked: CheckedWorkflow, jobs: WorkflowJobs, producer: str) -> Iterator[Finding]:
    """Warn of each job that GitHub would skip with a producer which has passed, although the plan runs it."""
    rules = checked.rules
    for group, job in rules.jobs.items():
        # A row that runs keeps the producers that it needs. So only a need that some runs lack can be left out.
        is_always_needed = producer in (*job.needs, job.rows_from)
        if is_always_needed or producer not in rules.producers().edges[group]:
            continue
        for found in jobs.by_group[group]:
            condition = lone_expression(as_template(scalar(found.node, "if")))
            needed = [need for need in needs_of(found.node) if jobs.group_of.get(need) == producer]
            if needed and is_skipped_with(needed[0], condition):
                cause = f"if {producer} has already passed and {group} runs without it, GitHub skips {found.id}"
                fix = f"start its `if` with `!cancelled()`, and accept that {needed[0]} is skipped"
                yield checked.finding(child(found.node, "needs"), f"{cause}; {fix}", Severity.WARNING)
