"""Looks up earlier runs that stages could be copied from, and records what it finds as facts."""

import datetime
from itertools import islice
from urllib.parse import quote

from control_plane.clients.deadline import within
from control_plane.clients.github import GitHub
from control_plane.clients.github_models import GitObject, Run, RunsPage
from control_plane.common.environment import Environment
from control_plane.errors import ControlPlaneError, CutOff, InputError, ServiceError, clip
from control_plane.gather.changes.github_changes import as_diff, compare
from control_plane.gather.checkout.facts import Checkout
from control_plane.gather.history.baseline_contents import Contents
from control_plane.gather.history.callers import CALLING_FILES, CallerSources, built_commit
from control_plane.gather.history.recorded_build import Built, recorded_build
from control_plane.model.facts import Baseline, Facts
from control_plane.planning.planner import Evaluation, Planner
from control_plane.planning.settings import call_of

DEADLINE_SECONDS = 20
# Each of these is for the runs of one repository.
MAX_EXAMINED = 8
MAX_RECORDED = 20
MAX_RECORDS_READ = 12


def with_baselines(planner: Planner, run: Evaluation, base: str, checkout: Checkout, environment: Environment) -> Facts:
    """Never fails: whatever goes wrong becomes `baseline_error`, which means a full build."""
    facts = run.facts
    try:
        if not base:
            raise ServiceError("git did not give the diff's exact base; check out the commit with fetch-depth: 2")
        return within(
            DEADLINE_SECONDS, "looking for a baseline", _Lookup(environment, planner, run, base, checkout).search
        )
    except ControlPlaneError as error:
        return facts.changing(baseline_error=str(error))
    except Exception as error:
        return facts.changing(baseline_error=f"the look-up failed with {type(error).__name__}")


class _Lookup:
    """A baseline is a run of the project that is checked out. For a caller, it may also be one of its own."""

    def __init__(
        self, environment: Environment, planner: Planner, run: Evaluation, base: str, checkout: Checkout
    ) -> None:
        assert run.search is not None
        self._api, self._planner, self._base, self._checkout = GitHub(environment), planner, base, checkout
        self._search, self._settings, self._facts = run.search, run.search.settings, run.facts
        self._contents = Contents(self._api, planner, run, checkout.adapter)
        call = call_of(planner.program, run.facts)
        self._options = checkout.adapter.build_options(call.whole)
        commit = built_commit(call, environment) if run.search.caller else ""
        self._caller = CallerSources(self._api, call.repository, commit, run.search.folder, checkout)
        self._best = 0

    def search(self) -> Facts:
        settings = self._settings
        if not settings.automatic:
            found = self._chosen_by_hand()
        elif not settings.branch or not settings.workflow:
            raise ServiceError("this run has no base branch or workflow to take one from")
        else:
            found = self._examine(self._callers_runs(), are_callers=True)
            if self._best < self._search.saving(self._search.wanted):
                runs = self._runs(settings.repository, settings.workflow, settings.branch)
                candidates = self._candidates(settings.repository, runs, self._base, settings.workflow_variant)
                found += self._examine(candidates, are_callers=False)
        return self._facts.changing(baselines=found)

    def _chosen_by_hand(self) -> list[Baseline]:
        """That run is never passed over. All that matters is what the caller has changed since."""
        repository = self._settings.repository
        if not self._search.depends_on_caller(self._facts):
            return []
        run = self._api.get(Run, f"/repos/{repository}/actions/runs/{self._settings.run_id}")
        if repository.lower() == self._caller.repository.lower():
            paths = self._caller.since(run.head_sha)
        else:
            paths = self._caller.since_pin(repository, run.head_sha, as_checked_out=run.head_sha == self._base)
        return [_as_baseline(run, "", ancestor=True).model_copy(update={"caller_paths": paths})]

    def _runs(self, repository: str, workflow: str, branch: str) -> list[Run]:
        path = f"/repos/{repository}/actions/workflows/{quote(workflow, safe='')}/runs"
        listed = self._api.get(RunsPage, path, branch=branch, event="push", status="completed", per_page=100)
        return [run for run in listed.workflow_runs if run.status == "completed"]

    def _candidates(self, repository: str, runs: list[Run], tip: str, variant: str) -> list[tuple[Run, Baseline]]:
        commits = self._api.pages(GitObject, f"/repos/{repository}/commits", sha=tip)
        history = {commit.sha for commit in islice(commits, self._settings.commit_history if runs else 0)}
        runs = sorted(runs, key=lambda run: run.created_at, reverse=True)
        return [(run, _as_baseline(run, variant, ancestor=run.head_sha in history)) for run in runs]

    def _callers_runs(self) -> list[tuple[Run, Baseline]]:
        """The pushes that the running workflow built, on the branch that this change is for."""
        facts, caller = self._facts, self._caller
        if not (caller.commit and facts.workflow and facts.base_ref):
            return []
        try:
            runs = self._runs(caller.repository, facts.workflow, facts.base_ref)
        except ServiceError as error:
            if error.status != 404:  # A workflow that this change adds has no runs yet.
                raise
            return []
        # The name of a caller's workflow says nothing, so a run with no record built what the pack does by default.
        variant = self._planner.evaluate(Facts(event="push")).outline.policy.reuse.variant
        return self._candidates(caller.repository, runs, caller.commit, variant)

    def _examine(self, candidates: list[tuple[Run, Baseline]], *, are_callers: bool) -> list[Baseline]:
        found: list[Baseline] = []
        search, examined, asked = self._search, 0, 0
        for run, baseline in candidates:
            baseline = _objecting(baseline, self._other_commit(run, None) if are_callers else self._other_options())
            # A record costs two requests, so it is read only if nothing but the variant could rule the run out.
            if not search.objection(baseline.model_copy(update={"variant": self._settings.variant})):
                if (asked := asked + 1) > MAX_RECORDS_READ:
                    break
                built = recorded_build(self._api, baseline.repository, run.id)
                baseline = baseline.model_copy(update={"variant": built.variant}) if built else baseline
                if are_callers and not search.objection(baseline):
                    baseline = _objecting(baseline, self._doubt(run, baseline, built))
            if search.objection(baseline):
                found += [baseline] * (len(found) < MAX_RECORDED)
                continue
            baseline = self._with_callers_changes(baseline) if are_callers else self._with_changes(baseline)
            ceiling = 0 if baseline.objection else search.saving(search.still_current(baseline, self._facts))
            if ceiling > self._best:
                baseline = self._contents.add_to(baseline, run.conclusion)
                self._best = max(self._best, search.saving(search.supply(baseline, self._facts).stages))
            found.append(baseline)
            examined += 1
            # An older run has at least this one's changes between it and the base.
            if (ceiling <= self._best and baseline.ancestor) or examined == MAX_EXAMINED:
                break
        return found

    def _other_options(self) -> str:
        return f"it was built without {clip(' '.join(self._options), 120)}" if self._options else ""

    def _called_commits(self, run: Run) -> set[str]:
        prefix = f"{self._settings.repository.lower()}/"
        return {called.sha for called in run.referenced_workflows or () if called.path.lower().startswith(prefix)}

    def _other_commit(self, run: Run, built: Built | None) -> str:
        others = self._called_commits(run).union(built.commits if built else ()) - {self._base}
        return f"it used {self._settings.repository} at {min(others)[:12]}, not {self._base[:12]}" if others else ""

    def _doubt(self, run: Run, baseline: Baseline, built: Built | None) -> str:
        """Why the stages of a caller's run may not be those of its commit and of this checkout."""
        if built and built.copied_by_hand:
            return "it copied stages that were chosen by hand"
        if built:
            return self._other_commit(run, built) or self._other_call(run, built)
        if not self._called_commits(run):
            return f"nothing says which commit of {self._settings.repository} it used"
        if self._options:
            return f"it has no record to say that it was built with {clip(' '.join(self._options), 120)}"
        return "it skipped a stage, and has no record to say why" if self._contents.skipped_a_stage(baseline) else ""

    def _other_call(self, run: Run, built: Built) -> str:
        """A workflow may work its call out from labels or variables, so an unchanged file proves little."""
        for inputs in built.inputs:
            try:
                call = call_of(self._planner.program, self._facts.changing(inputs=inputs))
            except InputError:
                return "the call in its record cannot be read"
            if call.repository.lower() != self._caller.repository.lower() or call.ref.lower() not in ("", run.head_sha):
                return "it was not asked to build the commit that was pushed"
            if self._checkout.adapter.build_options(call.whole) != self._options:
                return "it was built with other options"
        return ""

    def _with_callers_changes(self, baseline: Baseline) -> Baseline:
        if (paths := self._caller.since(baseline.sha)) is None:
            return baseline
        baseline = baseline.model_copy(update={"changed_paths": [], "caller_paths": paths})
        calling = next((path for path in paths if path.startswith(CALLING_FILES)), "")
        return _objecting(baseline, calling and f"{clip(calling)} has changed since, so it may have built another way")

    def _with_changes(self, baseline: Baseline) -> Baseline:
        repository, paths = self._settings.repository, list[str]()
        if baseline.sha != self._base:
            comparison = compare(self._api, repository, baseline.sha, self._base)
            if comparison.status != "ahead":
                return baseline.model_copy(update={"ancestor": False})
            try:
                paths = self._checkout.links.widen(as_diff(comparison.all_files(), ()).paths)
            except CutOff:
                return baseline
            self._read_workflows(paths)
        own = None
        if self._search.depends_on_caller(self._facts):
            own = self._caller.since_pin(repository, baseline.sha, as_checked_out=self._search.folder not in paths)
        return baseline.model_copy(update={"changed_paths": paths, "caller_paths": own})

    def _read_workflows(self, paths: list[str]) -> None:
        if self._facts.workflows is None:
            problems: list[str] = []
            workflows = self._checkout.workflows(paths, problems)
            if problems:
                raise ServiceError(problems[0])
            self._facts = self._facts.changing(**workflows)


def _as_baseline(run: Run, variant: str, *, ancestor: bool) -> Baseline:
    return Baseline(
        run_id=str(run.id),
        sha=run.head_sha,
        event=run.event,
        repository=run.head_repository.full_name if run.head_repository else "",
        variant=variant,
        age_hours=round((datetime.datetime.now(datetime.UTC) - run.created_at).total_seconds() / 3600, 3),
        ancestor=ancestor,
    )


def _objecting(baseline: Baseline, objection: str) -> Baseline:
    return baseline.model_copy(update={"objection": objection})
