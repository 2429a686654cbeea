"""The phase that alone decides that work which the rules want need not run.

Pruning has already left out what the change cannot affect. This leaves out what has passed, and then copies stages.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from control_plane.model import reasons
from control_plane.model.catalog import STAGES
from control_plane.model.evidence import RunId
from control_plane.model.facts import Facts
from control_plane.model.phases import Change, Decision, Outline, Row, Settings
from control_plane.model.program import Program
from control_plane.model.proofs import Keys, LeftOut, Passed, Reused
from control_plane.model.reasons import Reason, because
from control_plane.model.states import ReuseMode, SavingMode
from control_plane.planning.optimize.build import BuildOf
from control_plane.planning.optimize.choose import stores_to_list
from control_plane.planning.optimize.offers import Offers, StageRequest, proven_offers
from control_plane.planning.optimize.passed import leave_out_passed
from control_plane.planning.optimize.proofs import JudgeRun, Proofs
from control_plane.planning.optimize.reuse import reuse, unaffected_stages
from control_plane.planning.optimize.stale import Stale
from control_plane.planning.optimize.stated import stated_offers
from control_plane.planning.optimize.trust import asker_of
from control_plane.planning.optimize.why_runs import WhyRuns


@dataclass(frozen=True, kw_only=True)
class Unproven:
    """The work that pruning has left, before any earlier run is considered."""

    program: Program
    settings: Settings
    change: Change
    outline: Outline
    jobs: Mapping[str, Decision]
    keys: Keys
    stale: Stale
    stale_after: Callable[[Sequence[str]], Stale]
    build_of: BuildOf
    judge_run: JudgeRun


@dataclass(frozen=True, kw_only=True, eq=False)
class Optimized:
    """What is left to run, and the proof for each row that is not."""

    outline: Outline
    keys: Keys
    proofs: Proofs | None  # None if no earlier run was looked up.
    passed: Passed
    reused: Reused
    request: StageRequest
    offers: Offers
    why_runs: WhyRuns

    @cached_property
    def left_out(self) -> dict[Row, LeftOut]:
        """Return each row that has passed or is copied."""
        left_out = dict(self.passed.left_out)
        for copy in self.reused.copies:
            left_out |= copy.rows
        return left_out

    def stores_to_list(self) -> list[tuple[RunId, str]]:
        """Return the stores, each with a platform, whose listing could make more stages be copied."""
        return stores_to_list(self.request, self.offers)

    def why_no_proof(self, row: Row) -> Reason | None:
        """Say why a row runs all the same, if the pack would have spared it and a proof was looked for."""
        policy = self.outline.policy
        copies_stages = bool(row.stage) and policy.reuse.automatic
        has_cause = self.proofs is not None or policy.is_forced or row in self.keys.lacking
        if not has_cause or row in self.left_out or row in self.passed.skippable:
            return None
        if copies_stages and policy.reuse.mode is ReuseMode.APPLY:
            return self._why_stage_is_built(row)
        if policy.skip_passed[row.group].mode is SavingMode.APPLY:
            return self.passed.kept.get(row) or self.why_runs.of(row)
        return None

    def _why_stage_is_built(self, row: Row) -> Reason:
        sound_copies = [*self.offers.copies, *(copy for copy, _ in self.offers.unlisted)]
        if any(row in copy.rows for copy in sound_copies):
            return self.reused.stages[row.stage].reason
        refusals = self.offers.refusals.get(row.stage)
        if refusals:
            return next(iter(refusals.values()))
        return self.why_runs.of(row, self.outline.policy.reuse.max_age_hours)


def optimize(work: Unproven, facts: Facts) -> Optimized:
    """Leave out the rows that need not run, each with its proof."""
    outline = work.outline
    policy = outline.policy
    proofs = None
    if facts.evidence and facts.key_facts:
        asker = asker_of(facts, policy.reuse, is_called=bool(work.settings.caller))
        proofs = Proofs(asker, facts.evidence, work.judge_run)
    why_runs = WhyRuns(facts, work.keys, proofs, outline.targets, is_forced=policy.is_forced)

    passed = Passed(jobs=work.jobs)
    # A caller's sources are in no key, so only the choice of copies can weigh them.
    if proofs and facts.key_facts and not policy.is_forced and not work.settings.caller:
        passed = leave_out_passed(work.program, outline, work.jobs, work.keys, proofs, facts.key_facts)

    settings = policy.reuse
    if facts.baselines:
        # A stated baseline has no keys to show that its stages fit those of another.
        settings = replace(settings, several_runs=False)
    request = StageRequest(
        settings=settings,
        build=work.build_of(work.program, work.settings.catalogs[STAGES], passed.jobs, outline.candidates),
        targets=outline.targets,
        change=work.change,
        stale=work.stale,
        stale_after=work.stale_after,
        is_forced=policy.is_forced,
    )
    offers = _offers(work, request, proofs, facts)
    reused = reuse(request, passed.jobs, offers, why_runs if proofs else None, facts)
    return Optimized(
        outline=outline,
        keys=work.keys,
        proofs=proofs,
        passed=passed,
        reused=reused,
        request=request,
        offers=offers,
        why_runs=why_runs,
    )


def _offers(work: Unproven, request: StageRequest, proofs: Proofs | None, facts: Facts) -> Offers:
    if not request.settings.automatic or request.is_forced:
        return Offers()
    if proofs and facts.key_facts and not facts.assume_baseline:
        offers = proven_offers(request, work.keys, proofs, facts.key_facts)
        offers.notes.extend(because(reasons.PASSED_OVER, *passed_over) for passed_over in proofs.passed_over.items())
        return offers

    unaffected = unaffected_stages(request)
    if not unaffected:
        return Offers()
    return stated_offers(request, unaffected, facts, work.settings.caller)
