"""Copies the stages that a person named. Such a copy has no proof, and is never evidence for a later run."""

from dataclasses import dataclass, replace

from control_plane.model import reasons
from control_plane.model.facts import Facts
from control_plane.model.phases import Warnings
from control_plane.model.proofs import Copy, LeftOut, ProofKind
from control_plane.model.reasons import Reason, because
from control_plane.planning.optimize.build import without_companions
from control_plane.planning.optimize.offers import StageRequest
from control_plane.planning.optimize.stale import Stages, Stale, Staleness, without_stale
from control_plane.planning.optimize.stated import stale_since

# These runs vouch for no change, so whoever starts them may copy any stage.
EVENTS_THAT_COPY_AS_ASKED = ("workflow_dispatch", "schedule")


@dataclass(frozen=True, kw_only=True)
class ByHand:
    copies: tuple[Copy, ...]
    stale: Stale  # The stages that may differ from those of the chosen run.
    warnings: Warnings


def copy_as_asked(request: StageRequest, facts: Facts) -> ByHand:
    """Copy the stages that were named by hand, with warnings about those that the change affects."""
    settings = request.settings
    entries = request.build.catalog.entries
    asked = {stage: entries[stage].platforms for stage in settings.stages if stage in entries}

    if asked and request.is_forced:
        warning = because(reasons.BUILT_THOUGH_LISTED, tuple(asked), because(reasons.FORCED))
        return ByHand(copies=(), stale=request.stale, warnings=(warning,))

    stale = request.stale
    if asked and request.change.within_caller:
        stale = _with_callers_changes(request, facts)

    copied: Stages = asked
    if facts.event in EVENTS_THAT_COPY_AS_ASKED and not request.change.within_caller:
        warnings = _warn_of_risky_copies(asked, request)
    else:
        # Any other list is written once for all changes, so it gives way to what this change may need.
        copied = without_companions(settings, request.build, without_stale(asked, stale))
        warnings = _warn_of_refused_copies(asked, copied, stale)

    copies = [_copy_of(request, stage, platform) for stage, platforms in copied.items() for platform in platforms]
    return ByHand(copies=tuple(copies), stale=stale, warnings=tuple(warnings))


def _copy_of(request: StageRequest, stage: str, platform: str) -> Copy:
    run_id = request.settings.run_id
    repository = request.settings.repository
    left_out = LeftOut(kind=ProofKind.BY_HAND, run_id=run_id, repository=repository)
    rows = dict.fromkeys(request.build.rows.get((stage, platform), ()), left_out)
    return Copy(stage=stage, platform=platform, run_id=run_id, repository=repository, kind=left_out.kind, rows=rows)


def _with_callers_changes(request: StageRequest, facts: Facts) -> Stale:
    """Add the stages that the caller has changed since the run that was chosen by hand, or may have."""
    run_id = request.settings.run_id
    merged = dict(request.stale)

    def add(stage: str, platforms: tuple[str, ...], reason: Reason) -> None:
        known = merged.get(stage, Staleness(platforms=(), reason=reason))
        merged[stage] = replace(known, platforms=tuple(dict.fromkeys(known.platforms + platforms)))

    if facts.baseline_error:
        for stage, staleness in request.stale_by_caller(None).items():
            add(stage, staleness.platforms, because(reasons.SOURCE_DRIFT_UNKNOWN, run_id, facts.baseline_error))
    for baseline in facts.baselines or ():
        if baseline.run_id == run_id:
            for stage, staleness in stale_since(request, baseline).items():
                add(stage, staleness.platforms, because(reasons.SINCE_BASELINE, run_id, staleness.reason))
    return merged


def _warn_of_risky_copies(asked: Stages, request: StageRequest) -> list[Reason]:
    warnings = []
    affected = tuple(stage for stage in asked if stage in request.stale)
    if affected and request.change.known:
        warnings.append(because(reasons.COPIED_THOUGH_AFFECTED, affected, request.stale[affected[0]].reason))
    safe = without_companions(request.settings, request.build, asked)
    companions = tuple(stage for stage in asked if safe.get(stage) != asked[stage])
    if companions:
        warnings.append(because(reasons.COPIED_THOUGH_OTHERS_BUILT, companions))
    return warnings


def _warn_of_refused_copies(asked: Stages, copied: Stages, stale: Stale) -> list[Reason]:
    by_cause: dict[Reason, list[str]] = {}
    for stage, platforms in asked.items():
        if copied.get(stage) == platforms:
            continue
        cause = stale[stage].reason if stage in stale else because(reasons.BUILT_WITH_OTHERS)
        by_cause.setdefault(cause, []).append(stage)
    return [because(reasons.BUILT_THOUGH_LISTED, tuple(stages), cause) for cause, stages in by_cause.items()]
