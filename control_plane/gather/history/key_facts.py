"""Gathers what the keys of a real run's rows are made from."""

from functools import partial

from control_plane.actions.workflow_file import jobs_of
from control_plane.common.environment import Environment
from control_plane.errors import ControlPlaneError, ServiceError
from control_plane.gather.checkout.facts import Checkout
from control_plane.gather.checkout.group_facts import group_facts
from control_plane.gather.checkout.group_jobs import commands_of
from control_plane.gather.checkout.tree import SortIntoParts, Tree
from control_plane.gather.checkout.workflows import reachable, read_used
from control_plane.gather.event.event_use import EventUse
from control_plane.gather.event.github_context import lasting_github_context
from control_plane.gather.history.callers import built_commit
from control_plane.gather.payload.read import is_called_workflow
from control_plane.model.key_facts import KeyFacts
from control_plane.planning.planner import Evaluation, Planner
from control_plane.planning.settings import call_of
from control_plane.planning.work_keys import workflow_of_stages


def gather_key_facts(
    planner: Planner, run: Evaluation, checkout: Checkout, event_use: EventUse, environment: Environment
) -> KeyFacts:
    """Read the tree and the workflow. If either cannot be read, the result says why, and no row has a key."""
    try:
        return _key_facts(planner, run, checkout, event_use, environment)
    except ControlPlaneError as error:
        return KeyFacts(error=str(error))


def _key_facts(
    planner: Planner, run: Evaluation, checkout: Checkout, event_use: EventUse, environment: Environment
) -> KeyFacts:
    facts = run.facts
    is_called = bool(run.context.settings.caller)
    other_commits = {environment.sha, environment.workflow_sha} - {"", facts.sha}
    if other_commits and not is_called:
        raise ServiceError("the setup job has checked out another commit than the one that the run tests")
    if is_called_workflow(environment):
        raise ServiceError("another workflow has called this one, and no key holds what that passes to it")

    workflows = set()
    if run.program.stages.entries:
        workflows.add(workflow_of_stages(facts, run.outline))
    groups = {}
    if facts.workflow and not is_called:
        github = lasting_github_context(environment)
        groups = group_facts(run.program, checkout.root, facts.workflow, facts.used_paths, event_use.digest_of, github)
    if groups or any(job.listed_as and not job.stage for job in run.program.jobs.values()):
        workflows.add(facts.workflow)

    trees = {}
    if workflows:
        tree = Tree(checkout.git, facts.sha, checkout.links)
        trees = {name: tree.digests(sorter_for(planner, run, checkout, name)) for name in sorted(workflows)}

    call = call_of(run.program, facts)
    return KeyFacts(
        trees=trees,
        groups=groups,
        can_wait=bool(run.outline.policy.reuse.wait_minutes) and not is_called and can_wait(checkout, facts.workflow),
        caller_commit=built_commit(call, environment) if is_called else "",
        build_options=checkout.adapter.build_options(call.whole),
    )


def sorter_for(planner: Planner, run: Evaluation, checkout: Checkout, workflow: str) -> SortIntoParts:
    """Return a function that sorts paths into the parts of the tree, as a run of this workflow would."""
    facts = run.facts.changing(workflow=workflow, **checkout.whole_facts(workflow))
    return partial(planner.classifier.parts_of, facts=facts, settings=run.context.settings)


def can_wait(checkout: Checkout, workflow: str) -> bool:
    for name in reachable(checkout.root, [workflow]):
        if any("wait" in commands_of(checkout.root, job) for job in jobs_of(read_used(checkout.root, name))):
            return True
    return False
