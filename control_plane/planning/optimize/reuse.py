"""Decides which stages are built and which are copied from earlier runs."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

from control_plane.model import reasons
from control_plane.model.facts import Facts
from control_plane.model.location import ALL_STAGES, Location
from control_plane.model.phases import Decision
from control_plane.model.proofs import Copy, ProofKind, Reused
from control_plane.model.reasons import Reason, because
from control_plane.model.states import Action, ReuseMode
from control_plane.planning.optimize.build import without_companions
from control_plane.planning.optimize.by_hand import copy_as_asked
from control_plane.planning.optimize.choose import choose, stages_of
from control_plane.planning.optimize.offers import Offers, StageRequest
from control_plane.planning.optimize.passed import runs_named
from control_plane.planning.optimize.stale import Stages, Stale, without_stale
from control_plane.planning.optimize.stated import ASSUMED
from control_plane.planning.optimize.why_runs import WhyRuns

_WHY_COPIED = {
    ProofKind.UNDER_WAY: reasons.COPIED_WHEN_BUILT,
    ProofKind.PASSED: reasons.COPIED_AS_PASSED,
    ProofKind.UNAFFECTED: reasons.COPIED,
    ProofKind.BY_HAND: reasons.COPIED_AS_ASKED,
}


def baselines_named(copies: Iterable[Copy]) -> str:
    """Name the runs that some copies come from, in a sentence."""
    run_ids = [copy.run_id for copy in copies]
    if ASSUMED in run_ids:
        return "an assumed baseline"
    return runs_named(run_ids)


def unaffected_stages(request: StageRequest) -> Stages:
    """Return the stages that a whole baseline at the diff's base would provide."""
    if not request.settings.automatic or request.is_forced:
        return {}
    return without_companions(request.settings, request.build, without_stale(request.build.stages, request.stale))


def reuse(
    request: StageRequest, jobs: Mapping[str, Decision], offers: Offers, why_runs: WhyRuns | None, facts: Facts
) -> Reused:
    """Decide each stage, and take the rows of those that are copied out of the groups that build them.

    `why_runs` is given if the offers come from keys.
    """
    settings = request.settings
    build = request.build
    unaffected = unaffected_stages(request)
    possible = choose(request, offers.copies)

    copies = possible
    stale = request.stale
    warnings: tuple[Reason, ...] = ()
    reusable: tuple[str, ...] = ()
    is_found = bool(possible) and settings.mode is ReuseMode.APPLY
    if not is_found:
        by_hand = copy_as_asked(request, facts)
        copies = by_hand.copies
        stale = by_hand.stale
        warnings = by_hand.warnings
        could_copy = stages_of(possible) if facts.baselines or why_runs else unaffected
        reusable = tuple(stage for stage in build.stages if set(could_copy.get(stage, ())) == set(build.stages[stage]))

    errors = _look_up_errors(facts)
    if unaffected and settings.mode is ReuseMode.APPLY and not copies and errors:
        warnings += (because(reasons.ALL_REBUILT, errors[0]),)

    if copies:
        jobs = {**jobs, **{group: _without_copied(jobs[group], copies, settings.at) for group in build.builders}}
    judge = _StageJudge(request=request, copies=copies, possible=possible, stale=stale, offers=offers, why=why_runs)
    main_run_id, main_repository = _main_source(copies, request)
    return Reused(
        jobs=jobs,
        stages={stage: judge.decide(stage) for stage in build.catalog.entries},
        copies=_in_order(copies, request),
        run_id=main_run_id,
        repository=main_repository,
        found=is_found,
        unaffected=tuple(unaffected),
        reusable=reusable,
        refusals=offers.refusals,
        notes=(*_notes_on_sources(possible), *offers.notes),
        warnings=warnings,
    )


def _look_up_errors(facts: Facts) -> list[str]:
    """Return what kept earlier runs or their stores from being read."""
    errors = [facts.baseline_error]
    if facts.evidence:
        errors += facts.evidence.errors
        errors += [listing.error for store in facts.evidence.stores.values() for listing in store.values()]
    return [error for error in errors if error]


def _main_source(copies: Sequence[Copy], request: StageRequest) -> tuple[str, str]:
    """Return the id and the repository of the run that provides most, or of the one that a person named."""
    if copies:
        return copies[0].run_id, copies[0].repository
    if request.settings.run_id:
        return request.settings.run_id, request.settings.repository
    return "", ""


def _in_order(copies: Sequence[Copy], request: StageRequest) -> tuple[Copy, ...]:
    """Put each stage after those that it needs. Those that a person named keep their order."""
    if request.settings.run_id:
        return tuple(copies)
    order = list(request.build.stages)
    return tuple(sorted(copies, key=lambda copy: order.index(copy.stage)))


def _notes_on_sources(copies: Iterable[Copy]) -> list[Reason]:
    stages_by_run = dict.fromkeys((copy.run_id, copy.stage) for copy in copies if copy.run_id != ASSUMED)
    counts = Counter(run_id for run_id, _ in stages_by_run)
    return [because(reasons.PROVIDES, run_id, count) for run_id, count in counts.items()]


def _without_copied(builder: Decision, copies: Sequence[Copy], at: Location) -> Decision:
    """Return a building group's decision without the rows whose stage is copied."""
    if not builder.rows:
        return builder
    copied = {(copy.stage, copy.platform) for copy in copies}
    rows = [row for row in builder.rows if (row.stage, row.platform) not in copied]
    if rows:
        return builder.with_rows(rows)
    return Decision(action=Action.PREBUILT, reason=because(reasons.ALL_COPIED, baselines_named(copies)), at=at)


def _copies_of(stage: str, platform: str, copies: Iterable[Copy]) -> list[Copy]:
    return [copy for copy in copies if (copy.stage, copy.platform) == (stage, platform)]


@dataclass(frozen=True, kw_only=True)
class _StageJudge:
    """Gives each stage its action and its reason."""

    request: StageRequest
    copies: Sequence[Copy]
    possible: Sequence[Copy]  # What would be copied if reuse were on.
    stale: Stale
    offers: Offers
    why: WhyRuns | None

    def decide(self, stage: str) -> Decision:
        build = self.request.build
        at = self.request.settings.at
        if stage in build.absent:
            return build.absent[stage]

        own = [copy for copy in self.copies if copy.stage == stage]
        copied_on = stages_of(own).get(stage, ())
        built_on = [platform for platform in build.stages[stage] if platform not in copied_on]
        if not built_on:
            kinds = {copy.kind for copy in own}
            sentence = next(sentence for kind, sentence in _WHY_COPIED.items() if kind in kinds)
            reason = because(sentence, baselines_named(own))
            return Decision(action=Action.PREBUILT, reason=reason, at=at, prebuilt_on=copied_on)

        if stage in self.stale:
            at = build.catalog.entries[stage].at or ALL_STAGES
            return Decision(action=Action.RUN, reason=self.stale[stage].reason, at=at, prebuilt_on=copied_on)
        reason = because(reasons.UNAFFECTED_BUT, self._why_not_copied(stage, built_on[0]))
        return Decision(action=Action.RUN, reason=reason, at=at, prebuilt_on=copied_on)

    def _why_not_copied(self, stage: str, platform: str) -> Reason:
        settings = self.request.settings
        applies = settings.mode is ReuseMode.APPLY
        if self.request.is_forced and (applies or stage in settings.stages):
            return because(reasons.FORCED)
        if stage in settings.rebuild and (applies or stage in settings.stages):
            return because(reasons.BUILT_WITH_OTHERS)
        if settings.run_id:
            return because(reasons.NOT_NAMED)

        offered = _copies_of(stage, platform, self.offers.copies)
        unlisted = _copies_of(stage, platform, (copy for copy, _ in self.offers.unlisted))
        if (offered or unlisted) and applies and self.possible and not settings.several_runs:
            return because(reasons.ONE_RUN_ONLY, self.possible[0].run_id)
        refusals = self.offers.refusals.get(stage)
        if refusals and not offered:
            return next(iter(refusals.values()))
        if not applies:
            return settings.why

        if unlisted:
            return because(reasons.FILES_NOT_LISTED, unlisted[0].run_id)
        if self.why:
            return self.why.of(self.request.build.rows[stage, platform][0], settings.max_age_hours)
        return next(iter(self.offers.notes), settings.why)
