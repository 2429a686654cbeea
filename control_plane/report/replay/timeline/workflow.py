"""Says what the keys of a timeline's runs are made from. Where the checkout has no workflow, it supposes one."""

from functools import cache, partial

from control_plane.gather.checkout.event_reads import EventRead
from control_plane.gather.checkout.facts import Checkout
from control_plane.gather.checkout.group_facts import group_facts
from control_plane.gather.checkout.workflows import read_workflow
from control_plane.gather.history.key_facts import can_wait, sorter_for
from control_plane.model.digests import digest_of
from control_plane.model.facts import Facts
from control_plane.model.key_facts import GroupFacts, KeyFacts, WorkflowJob
from control_plane.model.paths import places_of
from control_plane.model.states import SavingMode
from control_plane.planning.planner import Evaluation, Planner
from control_plane.planning.work_keys import workflow_of_stages
from control_plane.report.replay.timeline.commits import Commit

# A timeline has no payloads. These parts of one are taken to stay as they are from one push to the next.
_LASTING_KEYS = ("event_name", "ref", "ref_name", "ref_type", "ref_protected", "base_ref", "head_ref", "workflow_ref")
_LASTING_OF_PULL_REQUEST = ("number", "title", "body", "draft", "labels")
_LASTING_READS = (
    *((key,) for key in (*_LASTING_KEYS, "actor", "actor_id", "triggering_actor")),
    *(("event", "pull_request", key) for key in _LASTING_OF_PULL_REQUEST),
)
_LASTING = "lasting"


class TimelineWorkflows:
    """The workflows of one checkout, which are taken to have been the same throughout the timeline."""

    def __init__(self, planner: Planner, checkout: Checkout) -> None:
        self._planner = planner
        self._checkout = checkout
        self._has_file = cache(lambda workflow: read_workflow(checkout.root, workflow) is not None)
        self._can_wait = cache(partial(can_wait, checkout))
        self._read_groups: dict[str, dict[str, GroupFacts]] = {}
        self._places: dict[str, list[str]] = {}
        self.supposed: set[str] = set()  # Those that have no file.
        self.unable_to_wait: set[str] = set()  # Those that were asked to wait, and have no job for it.

    def key_facts(self, run: Evaluation, commit: Commit) -> KeyFacts:
        """Return what a real run would gather from its checkout."""
        facts = run.facts
        trees = {}
        for name in sorted({facts.workflow, workflow_of_stages(facts, run.outline)}):
            trees[name] = commit.tree(name, sorter_for(self._planner, run, self._checkout, name))

        if not self._has_file(facts.workflow):
            self.supposed.add(facts.workflow)
            return KeyFacts(trees=trees, groups=_supposed_groups(run), can_wait=True)

        is_able_to_wait = self._can_wait(facts.workflow)
        if run.outline.policy.reuse.wait_minutes and not is_able_to_wait:
            self.unable_to_wait.add(facts.workflow)
        return KeyFacts(trees=trees, groups=self._groups(facts, commit), can_wait=is_able_to_wait)

    def places_that_plan(self, facts: Facts) -> list[str]:
        """Return the files and folders that decide what a run records."""
        if facts.workflow not in self._places:
            places = self._checkout.places_that_plan(facts)
            if not self._has_file(facts.workflow):
                for name in self._planner.program.paths.known_workflows:
                    places += places_of(name)
            self._places[facts.workflow] = places
        return self._places[facts.workflow]

    def _groups(self, facts: Facts, commit: Commit) -> dict[str, GroupFacts]:
        if facts.workflow not in self._read_groups:
            program = self._planner.program
            found = group_facts(program, self._checkout.root, facts.workflow, facts.used_paths, _kind_of_read)
            self._read_groups[facts.workflow] = found

        lasting = digest_of([facts.event, facts.base_ref, facts.pr_number, facts.labels, facts.draft, facts.actor])
        own = digest_of(commit.number)
        groups = {}
        for name, group in self._read_groups[facts.workflow].items():
            reads = {read: lasting if kind == _LASTING else own for read, kind in group.event_reads.items()}
            groups[name] = group.model_copy(update={"event_reads": reads})
        return groups


def _kind_of_read(read: EventRead) -> str:
    if any(read.path[: len(path)] == path for path in _LASTING_READS):
        return _LASTING
    return ""


def _supposed_groups(run: Evaluation) -> dict[str, GroupFacts]:
    """Give each row a job of its own. Keys take time to make, so a group gets none if they could spare nothing."""
    program = run.program
    settings = run.outline.policy.skip_passed
    sparable = [group for group, job in program.jobs.items() if job.stage or settings[group].mode is SavingMode.APPLY]
    return {group: _with_a_job_for_each_row(group) for group in program.awaited().closure(sparable)}


@cache
def _with_a_job_for_each_row(group: str) -> GroupFacts:
    return GroupFacts(jobs=[WorkflowJob(name=group + " (${{ strategy.job-index }})", takes_rows=True)])
