"""Plans one run of a timeline as the setup step would, but asks the played runs in place of GitHub and git."""

from collections import defaultdict, deque
from collections.abc import Collection
from datetime import datetime

from control_plane.errors import ServiceError
from control_plane.gather.checkout.facts import Checkout
from control_plane.gather.history.earlier_pushes import (
    Answerable,
    answers_for_earlier_pushes,
    check_no_work_is_lost,
    last_passed_commit,
    rows_if_all_changed,
)
from control_plane.gather.history.earlier_runs import MAX_LISTED
from control_plane.gather.history.evidence import MAX_STORES
from control_plane.gather.history.reading_order import read_in_order
from control_plane.model.evidence import ALL_HISTORY, EarlierRun, Evidence, Ledger, StoreListing
from control_plane.model.facts import Facts
from control_plane.model.states import ReuseMode, SavingMode
from control_plane.planning.optimize.trust import MAX_AGE_HOURS, Asker, Branch, asker_of, has_expired
from control_plane.planning.paths.matching import SortedPaths
from control_plane.planning.planner import Evaluation, Planner
from control_plane.planning.work_keys import may_use_proof
from control_plane.report.replay.timeline.commits import Commits, difference
from control_plane.report.replay.timeline.runs import PlayedRun
from control_plane.report.replay.timeline.workflow import TimelineWorkflows

_NO_STATUSES = {"added_paths": None, "deleted_paths": None}


class LookUp:
    """The runs that GitHub lists, and the planning of a new one from them."""

    def __init__(self, planner: Planner, checkout: Checkout, commits: Commits, *, uses_proofs: bool) -> None:
        self._planner = planner
        self._checkout = checkout
        self._commits = commits
        self._uses_proofs = uses_proofs
        self._by_id: dict[str, PlayedRun] = {}
        self._lists: dict[tuple[str, ...], deque[PlayedRun]] = defaultdict(deque)
        self.workflows = TimelineWorkflows(planner, checkout)

    def add(self, run: PlayedRun) -> None:
        """List a run, as GitHub does from the moment of its push."""
        facts = run.facts
        self._by_id[run.id.id] = run
        listed = self._lists[facts.repository, facts.workflow, facts.event, facts.head_ref or facts.base_ref]
        listed.appendleft(run)
        if len(listed) > MAX_LISTED:
            listed.pop().forget_record()

    def plan(self, run: PlayedRun, plain: Evaluation, now: datetime) -> tuple[Evaluation, Ledger | None]:
        """Return a run's final plan, and what it records if a later run can use that. `plain` knows no other run."""
        evaluation = plain
        answerable = None
        if answers_for_earlier_pushes(plain):
            answerable = self._with_earlier_pushes(run, plain, now)
            evaluation = self._planner.evaluate(answerable.facts)

        ledger = None
        if self._uses_proofs and _applies_proofs(evaluation):
            evaluation = self._with_proofs(run, evaluation, now)
            ledger = evaluation.ledger
        if answerable:
            of_push = {"answers_since": answerable.since, "possible_rows": list(answerable.possible_rows)}
            ledger = evaluation.ledger.model_copy(update=of_push)
        return evaluation, ledger

    def _pushes(self, branch: Branch) -> Collection[PlayedRun]:
        return self._lists[branch.repository, branch.workflow, "push", branch.name]

    def _with_earlier_pushes(self, run: PlayedRun, plain: Evaluation, now: datetime) -> Answerable:
        rows = tuple(rows_if_all_changed(self._planner, plain.facts))
        try:
            base = self._last_passed(run, rows, now)
            facts = self._facts_since(run, base)
            check_no_work_is_lost(self._planner, plain, facts)
        except ServiceError:
            facts = plain.facts.changing(changed_paths=None, changed_submodules=None, **_NO_STATUSES)
            return Answerable(facts=facts, since=ALL_HISTORY, possible_rows=rows)
        return Answerable(facts=facts, since=base, possible_rows=rows)

    def _facts_since(self, run: PlayedRun, base: str) -> Facts:
        """Return a push's facts, with the paths that differ from an earlier commit. Raise ServiceError."""
        found = difference(self._commits.pushed(base), run.commit)
        if found is None:
            raise ServiceError("the timeline does not say how two commits differ")
        facts = run.facts.changing(changed_paths=found.paths, changed_submodules=found.submodules, **_NO_STATUSES)
        return self._checkout.complete(facts)

    def _last_passed(self, run: PlayedRun, rows: Collection[str], now: datetime) -> str:
        """Return the commit that a push is compared with. Raise ServiceError if there is none."""
        facts = run.facts
        branch = Branch(repository=facts.repository, workflow=facts.workflow, name=facts.base_ref)
        asker = Asker(facts=facts, branches=(branch,), created_at=run.created_at)
        pushes = (earlier.listed(now) for earlier in self._pushes(branch))

        def read(listed: EarlierRun) -> EarlierRun:
            return self._by_id[listed.run.id].read(now)

        def is_earlier(sha: str) -> bool:
            return self._commits.pushed(sha).number < run.commit.number

        return last_passed_commit(asker, pushes, read, rows, is_earlier)

    def _with_proofs(self, run: PlayedRun, unproven: Evaluation, now: datetime) -> Evaluation:
        """Plan with keys and earlier runs, and again with each store that the planner then asks for."""
        facts = unproven.facts.changing(key_facts=self.workflows.key_facts(unproven, run.commit))
        evidence = Evidence(now=now, created_at=run.created_at)
        reuse = unproven.outline.policy.reuse
        asker = asker_of(facts.changing(evidence=evidence), reuse, is_called=False)
        runs = self._earlier_runs(run, asker, now, max(MAX_AGE_HOURS, reuse.max_age_hours))

        stores: dict[str, dict[str, StoreListing]] = {}
        room = MAX_STORES
        while True:
            evidence = evidence.model_copy(update={"runs": runs, "stores": stores})
            evaluation = self._planner.evaluate(facts.changing(evidence=evidence))
            wanted = evaluation.optimized.stores_to_list()[:room]
            if not wanted:
                return evaluation
            room -= len(wanted)
            for holder, platform in wanted:
                stores.setdefault(holder.id, {})[platform] = self._by_id[holder.id].store(platform, now)

    def _earlier_runs(self, run: PlayedRun, asker: Asker, now: datetime, max_age_hours: int) -> list[EarlierRun]:
        """Return the runs that a real one would read, and after them the others that it would list."""
        facts = asker.facts
        played = [self._pushes(branch) for branch in asker.branches]
        if facts.event == "pull_request":
            played.insert(0, self._lists[facts.repository, facts.workflow, facts.event, facts.head_ref])
        lists = [_recent_others(run, runs, now, max_age_hours) for runs in played]

        def read(listed: EarlierRun) -> EarlierRun:
            earlier = self._by_id[listed.run.id]
            if listed.run.event == "push":
                return earlier.read(now)
            return earlier.read(now).model_copy(update={"control_changes": self._control_changes(earlier, run, facts)})

        found = {earlier.run.id: earlier for earlier in read_in_order(asker, lists, read, now, max_age_hours)}
        for listed in lists:
            for earlier in listed:
                found.setdefault(earlier.run.id, earlier)
        return list(found.values())

    def _control_changes(self, earlier: PlayedRun, run: PlayedRun, facts: Facts) -> list[str] | None:
        """Return the paths of the workflow and the pack in which two test merges differ, or None if that is unknown."""
        found = difference(earlier.commit, run.commit)
        if found is None:
            return None
        return sorted(SortedPaths(found.paths).touching(self.workflows.places_that_plan(facts)))


def _applies_proofs(run: Evaluation) -> bool:
    """Tell whether proofs can change what runs. A caller's come from a repository that the timeline does not hold."""
    if not may_use_proof(run.facts, run.change) or run.context.settings.caller:
        return False
    policy = run.outline.policy
    skips_passed = any(setting.mode is SavingMode.APPLY for setting in policy.skip_passed.values())
    return skips_passed or policy.reuse.mode is ReuseMode.APPLY


def _recent_others(own: PlayedRun, runs: Collection[PlayedRun], now: datetime, max_age_hours: int) -> list[EarlierRun]:
    """List the runs, which come newest first, until one has expired."""
    recent = []
    for run in runs:
        if has_expired(run.created_at, now, max_age_hours):
            break
        if run is not own:
            recent.append(run.listed(now))
    return recent
