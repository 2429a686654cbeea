"""Widens a push's change to all since the last push whose work passed. The runs between may have failed."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass

from control_plane.clients.deadline import within
from control_plane.clients.git import is_sha
from control_plane.common.environment import Environment
from control_plane.errors import CutOff, InputError, ServiceError, clip
from control_plane.gather.changes.diffs import UNKNOWN_DIFF
from control_plane.gather.checkout.handovers import groups_that_cannot_start
from control_plane.gather.event.actions import ActionsRun
from control_plane.gather.event.github_context import lasting_github_context
from control_plane.gather.event.run_api import API_SECONDS
from control_plane.gather.history.history import History
from control_plane.model.evidence import ALL_HISTORY, EarlierRun
from control_plane.model.facts import Facts
from control_plane.model.paths import PushBase
from control_plane.model.phases import Outline
from control_plane.planning.optimize.push_base import loses_work, passed_commit, row_ids
from control_plane.planning.optimize.trust import Asker, Branch, objection_to_listing
from control_plane.planning.planner import Evaluation, Planner

MAX_READ = 6

_NO_RECORD = (
    "A push counts only by its run record, and this step keeps none. Plan with the control-plane Action, which "
    'uploads one, or set push_base = "before" if no push is ever batched, cancelled or left failing'
)
_NO_DIFF = {"changed_paths": None, "changed_submodules": None, "added_paths": None, "deleted_paths": None}


@dataclass(frozen=True, kw_only=True)
class Answerable:
    """A push's facts, and what its record says of the pushes that it answers for."""

    facts: Facts
    since: str = ""  # As `Ledger.answers_since`.
    possible_rows: tuple[str, ...] = ()


def answers_for_earlier_pushes(run: Evaluation) -> bool:
    """Tell whether the run is for a push to a branch, and the pack does not leave each push to its own run."""
    if run.facts.event != "push" or run.facts.tag:
        return False
    return run.outline.policy.batches_pushes or run.program.paths.push_base is PushBase.LAST_SUCCESS


def rows_if_all_changed(planner: Planner, facts: Facts, without: Collection[str] = ()) -> list[str]:
    """Return the rows that the run would have if everything had changed, less those of some groups."""
    try:
        return row_ids(planner.evaluate(facts.changing(**_NO_DIFF, key_facts=None, evidence=None)).outline, without)
    except InputError:
        return []


def with_earlier_pushes(
    planner: Planner, run: Evaluation, real: ActionsRun, history: History, environment: Environment
) -> Answerable:
    """Return the push with the paths of those before it. If they cannot be found, its paths are unknown."""
    unable: set[str] = set()
    if run.program.has_adopted(run.facts.workflow):
        github = lasting_github_context(environment)
        unable = groups_that_cannot_start(run.program, real.checkout.root, run.facts.workflow, github)
    rows = tuple(rows_if_all_changed(planner, run.facts, without=unable))
    if run.facts.changed_paths is None:
        return Answerable(facts=run.facts, since=ALL_HISTORY, possible_rows=rows)
    try:
        base = within(API_SECONDS, "asking GitHub", lambda: _find_base(run.facts, real, history, rows))
        facts = real.facts_since(base)
        if facts is not run.facts:
            check_no_work_is_lost(planner, run, facts)
    except ServiceError as error:
        warnings = [*run.facts.warnings, f"{UNKNOWN_DIFF}: {error}"]
        facts = run.facts.changing(**_NO_DIFF, warnings=warnings, paths_cut_off=isinstance(error, CutOff))
        return Answerable(facts=facts, since=ALL_HISTORY, possible_rows=rows)
    return Answerable(facts=facts, since=base, possible_rows=rows)


def check_no_work_is_lost(planner: Planner, own: Evaluation, widened: Facts) -> None:
    """Raise ServiceError if a rule that turns work off for some path would make one push hide another's work."""
    together = planner.evaluate(widened)
    if loses_work(own.outline, together.outline):
        raise ServiceError("the paths of earlier pushes, whose work has not passed, would skip this push's work")
    if together.outline.policy.skip:  # A skipped run hands its base on to the next.
        return

    # Which push changed which path is not known, so one path of each component is tried as a push of its own.
    change = together.change
    for path in sorted({*change.touched.values(), *change.matched.values(), *change.unowned[:1], *change.manifests}):
        alone = _outline_for(planner, widened, path)
        if alone and loses_work(alone, together.outline):
            raise ServiceError(f"the other paths since the last push that passed would skip the work of {clip(path)}")


def _outline_for(planner: Planner, facts: Facts, path: str) -> Outline | None:
    """Return the work of a change that has only one of its paths, or None if the pack refuses such a change."""
    lists = {}
    for name in _NO_DIFF:
        listed = getattr(facts, name)
        if listed is not None:
            lists[name] = [path] if path in listed else []
    try:
        return planner.evaluate(facts.changing(**lists)).outline
    except InputError:
        return None


def _find_base(facts: Facts, real: ActionsRun, history: History, rows: Collection[str]) -> str:
    if not facts.workflow or not facts.base_ref:
        raise ServiceError("the last successful run cannot be looked up without a branch and GITHUB_WORKFLOW_REF")
    branch = Branch(repository=facts.repository, workflow=facts.workflow, name=facts.base_ref)
    try:
        asker = Asker(facts=facts, branches=(branch,), created_at=history.created_at())
        pushes = history.pushes(branch)
    except ServiceError as error:
        raise ServiceError(f"the last successful run cannot be looked up: {error}") from None

    def is_earlier(commit: str) -> bool:
        is_own = commit in (facts.sha, real.payload.head_sha)
        return is_sha(commit) and not is_own and not real.checkout.git.is_ancestor(facts.sha, commit)

    try:
        return last_passed_commit(asker, pushes, history.reader.read_once, rows, is_earlier)
    except ServiceError as error:
        if history.keeps_record:
            raise
        raise ServiceError(f"{error}. {_NO_RECORD}") from None


def last_passed_commit(
    asker: Asker,
    pushes: Iterable[EarlierRun],
    read: Callable[[EarlierRun], EarlierRun],
    rows: Collection[str],
    is_earlier: Callable[[str], bool],
) -> str:
    """Return the newest commit up to which a branch's work has passed. Raise ServiceError if none is found."""
    objections = []
    for earlier in pushes:
        if earlier.conclusion != "success" or objection_to_listing(asker, earlier) or not is_earlier(earlier.run.sha):
            continue
        found = passed_commit(asker, read(earlier), rows)
        if isinstance(found, str) and is_earlier(found):
            return found
        objections.append(f"; run {earlier.run.id} does not count, because {found}")
        if len(objections) == MAX_READ:
            break

    facts = asker.facts
    message = f"{facts.workflow} has no recent successful run for an earlier push to {facts.base_ref}"
    raise ServiceError(message + "".join(objections[:1]))
