"""Finds out what a caller has changed since the baseline that it names by hand. That run is never passed over."""

from datetime import UTC, datetime, timedelta

from control_plane.clients.deadline import within
from control_plane.errors import ControlPlaneError
from control_plane.gather.event.actions import ActionsRun
from control_plane.gather.history.callers import CallerSources
from control_plane.gather.history.history import History
from control_plane.model.facts import Baseline, Facts
from control_plane.planning.optimize.choose import stages_of
from control_plane.planning.optimize.stale import without_stale
from control_plane.planning.planner import Evaluation

DEADLINE_SECONDS = 20


def copies_callers_sources(run: Evaluation) -> bool:
    """Tell whether the run copies, by hand, a stage that is built from its caller's sources."""
    if not run.change.within_caller or run.reused.found:
        return False
    copied = stages_of(run.reused.copies)
    return without_stale(copied, run.optimized.request.stale_by_caller(None)) != copied


def with_chosen_baseline(run: Evaluation, real: ActionsRun, history: History, caller_commit: str) -> Facts:
    """Return the facts with that baseline, or with the error that kept it from being read."""
    try:
        baseline = within(DEADLINE_SECONDS, "reading the baseline", lambda: _read(run, real, history, caller_commit))
    except ControlPlaneError as error:
        return run.facts.changing(baseline_error=str(error))
    return run.facts.changing(baselines=[baseline])


def _read(run: Evaluation, real: ActionsRun, history: History, caller_commit: str) -> Baseline:
    settings = run.outline.policy.reuse
    caller = CallerSources(history.api, run.context.settings.caller, caller_commit, run.change.submodule, real.checkout)
    chosen = history.reader.one(settings.repository, settings.run_id)
    sha = chosen.run.sha
    if settings.repository.lower() == caller.repository.lower():
        paths = caller.since(sha)
    elif sha == run.facts.sha:
        paths = caller.since_own_pin()
    else:
        paths = caller.since_pin(settings.repository, sha)
    return Baseline(
        run_id=chosen.run.id,
        sha=sha,
        event=chosen.run.event,
        repository=chosen.source,
        age_hours=round((datetime.now(UTC) - chosen.run.created_at) / timedelta(hours=1), 3),
        ancestor=True,
        caller_paths=paths,
    )
