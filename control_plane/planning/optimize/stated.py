"""Takes stages from the baselines that a dry run states or supposes. A dry run has no tree, and so no keys.

Such a baseline provides the stages that neither the run's own change, nor any path since, affects.
"""

from control_plane.errors import clip
from control_plane.model import reasons
from control_plane.model.evidence import StoreListing
from control_plane.model.facts import Baseline, Facts
from control_plane.model.proofs import Copy, LeftOut, ProofKind
from control_plane.model.reasons import Reason, because
from control_plane.planning.optimize.offers import Offers, StageRequest, lack_of_files
from control_plane.planning.optimize.stale import Stages, Stale, without_stale

ASSUMED = "assumed"  # In place of a run id, for a dry run that supposes a perfect baseline.


def stated_offers(request: StageRequest, unaffected: Stages, facts: Facts, caller: str) -> Offers:
    """Return what the facts' baselines provide of the stages that the run's own change leaves alone."""
    offers = Offers()
    if facts.baseline_error:
        offers.notes.append(because(reasons.BASELINE_ERROR, facts.baseline_error))
    elif facts.assume_baseline:
        offers.notes.append(because(reasons.BASELINE_ASSUMED))
        for stage, platforms in unaffected.items():
            _add_copies(offers, request, stage, platforms, ASSUMED, request.settings.repository)
    elif facts.baselines is None:
        offers.notes.append(because(reasons.NONE_LOOKED_UP))
    elif not facts.baselines:
        offers.notes.append(because(reasons.NO_COMPLETED_RUN))
    else:
        for baseline in sorted(facts.baselines, key=lambda baseline: baseline.age_hours):
            _add_baseline(offers, request, unaffected, baseline, caller)
    return offers


def stale_since(request: StageRequest, baseline: Baseline) -> Stale:
    """Return the stages that are affected by what differs between a baseline's sources and this run's."""
    paths = baseline.changed_paths or []
    if not request.change.within_caller:
        return request.stale_after(paths)

    # This run does not build the pinned commit, so a move of the pin says nothing. The caller's paths do.
    folder = request.change.submodule
    paths = [path for path in paths if path != folder]
    if baseline.caller_paths is None:
        return request.stale_after([*paths, folder])
    return request.stale_after(paths + [f"{folder}/{path}" for path in baseline.caller_paths])


def _add_baseline(offers: Offers, request: StageRequest, unaffected: Stages, baseline: Baseline, caller: str) -> None:
    run_id = baseline.run_id
    objection = _objection(request, baseline, caller)
    if objection:
        offers.notes.append(because(reasons.PASSED_OVER, run_id, objection))
        for stage in unaffected:
            offers.refuse(stage, run_id, because(reasons.PASSED_OVER, run_id, objection))
        return

    stale = stale_since(request, baseline)
    for stage in unaffected.keys() & stale.keys():
        offers.refuse(stage, run_id, because(reasons.SINCE_BASELINE, run_id, stale[stage].reason))

    unusable: set[str] = set()
    for stage, platforms in without_stale(unaffected, stale).items():
        problem = _why_unusable(request, baseline, stage, platforms, unusable)
        if problem:
            offers.refuse(stage, run_id, problem)
            unusable.add(stage)
        else:
            _add_copies(offers, request, stage, platforms, run_id, baseline.repository)

    if not any(copy.run_id == run_id for copy in offers.copies):
        first_stage = next(iter(unaffected))
        offers.notes.append(because(reasons.PASSED_OVER, run_id, offers.refusals[first_stage][run_id]))


def _objection(request: StageRequest, baseline: Baseline, caller: str) -> Reason | None:
    settings = request.settings
    if baseline.event != "push":
        return because(reasons.NOT_A_PUSH, clip(baseline.event, 40))
    repositories = {settings.repository.lower(), caller.lower()} - {""}
    if baseline.repository.lower() not in repositories:
        built = clip(baseline.repository, 80) or "another repository"
        return because(reasons.OTHER_REPOSITORY, built, settings.repository)
    if baseline.variant != settings.variant:
        return because(reasons.OTHER_VARIANT, baseline.variant, settings.variant)
    if baseline.age_hours > settings.max_age_hours:
        return because(reasons.TOO_OLD, baseline.age_hours, settings.max_age_hours)
    if not baseline.ancestor:
        return because(reasons.NOT_AN_ANCESTOR, settings.commit_history)
    if baseline.objection:
        return because(reasons.OBJECTION, clip(baseline.objection, 300))
    if baseline.changed_paths is None:
        return because(reasons.PATHS_NOT_LISTED)
    return None


def _why_unusable(
    request: StageRequest, baseline: Baseline, stage: str, platforms: tuple[str, ...], unusable: set[str]
) -> Reason | None:
    """Say why a stage that is still current cannot be copied. `unusable` has the earlier stages that cannot."""
    if stage in baseline.failed_stages:
        return because(reasons.STAGE_FAILED, stage, baseline.run_id)
    if baseline.stored is None:
        return because(reasons.FILES_NOT_LISTED, baseline.run_id)
    for platform in platforms:
        listing = StoreListing(stored=baseline.stored.get(platform, {}), missing=baseline.missing.get(platform, {}))
        lack = lack_of_files(listing, baseline.run_id, stage, platform, request.targets)
        if lack:
            return lack
    for need in request.build.catalog.graph(["needs"]).edges[stage]:
        if need in unusable:
            return because(reasons.NEED_REBUILT, need)
    return None


def _add_copies(
    offers: Offers, request: StageRequest, stage: str, platforms: tuple[str, ...], run_id: str, repository: str
) -> None:
    left_out = LeftOut(kind=ProofKind.UNAFFECTED, run_id=run_id, repository=repository)
    for platform in platforms:
        rows = dict.fromkeys(request.build.rows[stage, platform], left_out)
        copy = Copy(stage=stage, platform=platform, run_id=run_id, repository=repository, kind=left_out.kind, rows=rows)
        offers.copies.append(copy)
