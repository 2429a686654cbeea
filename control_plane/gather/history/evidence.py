"""Gathers the evidence that the planner could use: earlier runs, what differs from them, and what their stores hold."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime

from control_plane.clients.deadline import within
from control_plane.clients.git import is_sha
from control_plane.errors import ControlPlaneError, ServiceError
from control_plane.gather.event.actions import ActionsRun
from control_plane.gather.history.callers import CALLING_FILES, CallerSources
from control_plane.gather.history.history import History
from control_plane.gather.history.key_facts import sorter_for
from control_plane.gather.history.reading_order import read_in_order
from control_plane.gather.history.stores import list_store
from control_plane.model.evidence import EarlierRun, Evidence, StoreListing
from control_plane.model.facts import Facts
from control_plane.model.key_facts import ByPart
from control_plane.model.states import SavingMode
from control_plane.planning.optimize.trust import MAX_AGE_HOURS, Asker, asker_of, objection
from control_plane.planning.paths.matching import SortedPaths
from control_plane.planning.planner import Evaluation, Planner
from control_plane.planning.work_keys import may_use_proof

DEADLINE_SECONDS = 20
MAX_STORES = 16  # Each is one run's folder for one platform.
MAX_CALLER_COMMITS = 4
MAX_CONTROL_CHANGES = 3


def could_use_evidence(run: Evaluation, *, keeps_record: bool) -> bool:
    """Tell whether earlier runs could spare this run, or through its record a later one, any work."""
    policy = run.outline.policy
    facts = run.facts
    if not may_use_proof(facts, run.change) or facts.pr_state != "open":
        return False
    if policy.skip and not keeps_record:
        return False  # It has no work to spare, and no way to hand proofs on.
    if policy.reuse.automatic:
        return True
    modes = {setting.mode for setting in policy.skip_passed.values()}
    has_keys = bool(run.keys.of_row) or (bool(policy.skip) and bool(facts.key_facts and facts.key_facts.groups))
    # A run that no Action planned leaves no record, so there would be nothing to report.
    return has_keys and (SavingMode.APPLY in modes or (SavingMode.REPORT in modes and keeps_record))


def with_evidence(planner: Planner, run: Evaluation, real: ActionsRun, history: History) -> Facts:
    """Return the run's facts with their evidence. This never fails: what cannot be read proves nothing."""
    look_up = _LookUp(planner, run, real, history)
    try:
        within(DEADLINE_SECONDS, "reading earlier runs", look_up.gather)
    except ControlPlaneError as error:
        look_up.errors.append(str(error))
    except Exception as error:
        look_up.errors.append(f"the look-up failed with {type(error).__name__}")
    return look_up.facts()


def _up_to_commit(pushes: list[EarlierRun], sha: str) -> list[EarlierRun]:
    """Leave out the pushes after that of a commit. A caller can stay on one commit while the project moves on."""
    for place, earlier in enumerate(pushes):
        if earlier.run.sha == sha:
            return pushes[place:]
    return pushes


class _LookUp:
    """Collects evidence step by step, so that what was found before a failure or the deadline still counts."""

    def __init__(self, planner: Planner, run: Evaluation, real: ActionsRun, history: History) -> None:
        self._planner = planner
        self._run = run
        self._real = real
        self._history = history
        self._now = datetime.now(UTC)
        self._created_at: datetime | None = None
        self._listed: dict[str, EarlierRun] = {}
        self._read: dict[str, EarlierRun] = {}
        self._stores: dict[tuple[str, str], StoreListing] = {}
        self._caller_paths: dict[str, list[str] | None] = {}
        self.errors: list[str] = []

        self._caller: CallerSources | None = None
        key_facts = run.facts.key_facts
        if run.change.within_caller and key_facts:
            caller = run.context.settings.caller
            folder = run.change.submodule
            self._caller = CallerSources(history.api, caller, key_facts.caller_commit, folder, real.checkout)

    def facts(self) -> Facts:
        read = dict(self._read)
        unread = [earlier for run_id, earlier in dict(self._listed).items() if run_id not in read]
        stores: dict[str, dict[str, StoreListing]] = {}
        for (run_id, platform), listing in dict(self._stores).items():
            stores.setdefault(run_id, {})[platform] = listing
        evidence = Evidence(
            now=self._now,
            created_at=self._created_at,
            is_rerun=self._history.is_rerun,
            runs=[*read.values(), *unread],
            stores=stores,
            caller_paths=dict(self._caller_paths),
            errors=list(self.errors),
        )
        return self._run.facts.changing(evidence=evidence)

    def gather(self) -> None:
        if self._run.facts.event == "push":
            self._created_at = self._history.created_at()
        reuse = self._run.outline.policy.reuse
        asker = asker_of(self.facts(), reuse, is_called=bool(self._run.context.settings.caller))
        max_age_hours = max(MAX_AGE_HOURS, reuse.max_age_hours)
        for earlier in read_in_order(asker, self._lists(asker), self._read_run, self._now, max_age_hours):
            self._read[earlier.run.id] = earlier

        if reuse.automatic and not self._run.outline.policy.skip:
            self._add_source_drift()
            self._add_stores()
        self._add_differing_paths(asker)

    def _lists(self, asker: Asker) -> list[list[EarlierRun]]:
        """List the pull request's own runs, and then each branch's pushes."""
        facts = self._run.facts
        reader = self._history.reader
        lists = []
        if facts.event == "pull_request" and facts.workflow and not facts.fork and not asker.is_called:
            with self._noting_failure(may_be_new=True):
                lists.append(reader.listed(facts.repository, facts.workflow, branch=facts.head_ref, event=facts.event))
        for branch in asker.branches:
            is_own_repository = branch.repository.lower() == facts.repository.lower()
            with self._noting_failure(may_be_new=is_own_repository and branch.workflow == facts.workflow):
                pushes = self._history.pushes(branch)
                if asker.is_called and not is_own_repository:
                    pushes = _up_to_commit(pushes, facts.sha)
                lists.append(pushes)

        oldest_hours = max(MAX_AGE_HOURS, self._run.outline.policy.reuse.max_age_hours)
        for listed in lists:
            recent = [run for run in listed if (self._now - run.started_at).total_seconds() <= 3600 * oldest_hours]
            self._listed |= {earlier.run.id: earlier for earlier in recent}
        return lists

    @contextmanager
    def _noting_failure(self, *, may_be_new: bool) -> Iterator[None]:
        try:
            yield
        except ServiceError as error:
            has_no_runs_yet = may_be_new and error.status == 404  # This change adds the workflow.
            if not has_no_runs_yet:
                self.errors.append(str(error))

    def _read_run(self, listed: EarlierRun) -> EarlierRun:
        earlier = self._history.reader.read_once(listed)
        if earlier.ledger is None:
            return earlier
        is_callers = self._caller and earlier.run.repository.lower() == self._caller.repository.lower()
        if earlier.run.event == "push" and not is_callers:
            return earlier
        try:
            changes = self._changes_to_the_call(earlier) if is_callers else self._control_changes(earlier)
        except ControlPlaneError as error:
            if is_callers:  # Of a pull request, git may simply have lost a commit that was forced away.
                self.errors.append(str(error))
            return earlier
        return earlier.model_copy(update={"control_changes": changes and changes[:MAX_CONTROL_CHANGES]})

    def _control_changes(self, earlier: EarlierRun) -> list[str]:
        """Return the files that decide what a run records, and that the pull request has changed since that run."""
        checkout = self._real.checkout
        head = self._real.payload.head_sha
        if not is_sha(earlier.run.sha) or not is_sha(head):
            raise ServiceError("a run names no commit")
        checkout.git.ensure(earlier.run.sha)
        checkout.git.ensure(head)
        changed = checkout.links.widen(checkout.git.diff(earlier.run.sha, head).paths)
        return sorted(SortedPaths(changed).touching(checkout.places_that_plan(self._run.facts)))

    def _changes_to_the_call(self, earlier: EarlierRun) -> list[str] | None:
        assert self._caller is not None
        paths = self._caller.since(earlier.run.sha)
        if paths is None:
            return None
        return [path for path in paths if path.startswith(CALLING_FILES)]

    def _add_source_drift(self) -> None:
        """Find how a caller's sources differ from those that the proofs of this run's stages were built from."""
        if self._caller is None:
            return
        run = self._planner.evaluate(self.facts())
        assert run.optimized.proofs is not None
        proofs = [
            proof for key in run.keys.of_row.values() for proof in run.optimized.proofs.passed.get(key.digest, ())
        ]
        newest_first = sorted(proofs, key=lambda proof: proof.date, reverse=True)
        commits = list(dict.fromkeys(proof.caller_commit for proof in newest_first))
        if "" in commits:
            self._caller_paths[""] = self._caller.since_own_pin()
        for commit in list(filter(is_sha, commits))[:MAX_CALLER_COMMITS]:
            paths = self._caller.since(commit)
            # A proof can be carried from a run that called the build another way, and that was not itself read.
            if paths is not None and not any(path.startswith(CALLING_FILES) for path in paths):
                self._caller_paths[commit] = paths

    def _add_stores(self) -> None:
        """List the stores that the planner would copy from. Where one lacks files, it then asks for the next best."""
        while True:
            wanted = self._planner.evaluate(self.facts()).optimized.stores_to_list()
            room = MAX_STORES - len(self._stores)
            if not wanted or not room:
                return
            for holder, platform in wanted[:room]:
                listing = list_store(self._planner, self._run, self._real.checkout.adapter, holder, platform)
                self._stores[holder.id, platform] = listing

    def _add_differing_paths(self, asker: Asker) -> None:
        """Ask git which paths differ from the newest trusted run of each kind, for the plan to name them."""
        if asker.is_called or not self._run.keys.of_row:
            return
        newest_by_event: dict[str, EarlierRun] = {}
        for earlier in self._read.values():
            if objection(asker, earlier) is None and earlier.ledger and earlier.ledger.rows:
                newest_by_event.setdefault(earlier.run.event, earlier)
        for earlier in newest_by_event.values():
            with suppress(ControlPlaneError):
                paths = self._differing_paths(earlier)
                self._read[earlier.run.id] = earlier.model_copy(update={"differing_paths": paths})

    def _differing_paths(self, earlier: EarlierRun) -> ByPart:
        key_facts = self._run.facts.key_facts
        assert earlier.ledger is not None and key_facts is not None
        if earlier.ledger.trees == key_facts.trees or not is_sha(earlier.ledger.sha):
            return {}

        checkout = self._real.checkout
        checkout.git.ensure(earlier.ledger.sha)
        diff = checkout.git.diff(earlier.ledger.sha, self._run.facts.sha)
        paths = checkout.links.widen(diff.paths)
        first_paths: ByPart = {}
        for workflow in key_facts.trees:
            sort_into_parts = sorter_for(self._planner, self._run, checkout, workflow)
            for part, own_paths in sort_into_parts(paths, diff.submodules).items():
                first_paths.setdefault(part.kind, {}).setdefault(part.name, min(own_paths))
        return first_paths
