"""Says which earlier runs could provide each stage, and why the others cannot."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from control_plane.errors import clip
from control_plane.model import reasons
from control_plane.model.evidence import Proof, RunId, StoreListing
from control_plane.model.key_facts import KeyFacts
from control_plane.model.phases import Change, ReuseSettings, Row, Targets
from control_plane.model.proofs import Copy, Keys, LeftOut, ProofKind
from control_plane.model.reasons import Reason, because
from control_plane.planning.optimize.build import Build
from control_plane.planning.optimize.proofs import JudgedRow, Proofs, targets_lacking
from control_plane.planning.optimize.stale import Stale
from control_plane.planning.optimize.trust import has_expired


@dataclass(frozen=True, kw_only=True)
class Offers:
    """The copies that a run could make. Those of one stage are in the order of preference."""

    copies: list[Copy] = field(default_factory=list)
    refusals: dict[str, dict[str, Reason]] = field(default_factory=dict)  # By stage and run id.
    notes: list[Reason] = field(default_factory=list)
    # The copies that are sound, but whose store has not been listed, each with the run that has it.
    unlisted: list[tuple[Copy, RunId]] = field(default_factory=list)

    def refuse(self, stage: str, run_id: str, reason: Reason) -> None:
        self.refusals.setdefault(stage, {}).setdefault(run_id, reason)


@dataclass(frozen=True, kw_only=True)
class StageRequest:
    """What one run wants to copy."""

    settings: ReuseSettings
    build: Build
    targets: Targets
    change: Change
    stale: Stale  # By the run's own change.
    stale_after: Callable[[Sequence[str]], Stale]  # By any other paths.
    is_forced: bool

    def stale_by_caller(self, paths: Sequence[str] | None) -> Stale:
        """Return the stages that some of the caller's paths affect. If those are unknown, all its paths count."""
        folder = self.change.submodule
        if paths is None:
            return self.stale_after([folder])
        return self.stale_after([f"{folder}/{path}" for path in paths])


def lack_of_files(listing: StoreListing, run_id: str, stage: str, platform: str, targets: Targets) -> Reason | None:
    """Say what a store lacks of a stage, for the targets that this run builds."""
    if listing.error:
        return because(reasons.STORE_ERROR, run_id, clip(listing.error, 300))

    stored_targets = listing.stored.get(stage)
    absent = tuple(target for target in targets.selected[platform] if target not in (stored_targets or ()))
    if stored_targets is not None and not absent:
        return None

    reason = because(reasons.LACKS_FILES, run_id, platform, stage)
    if stored_targets is not None:
        reason = because(reasons.FOR_TARGETS, reason, absent)
    if stage in listing.missing:
        reason = because(reasons.SUCH_AS, reason, clip(listing.missing[stage]))
    return reason


def proven_offers(request: StageRequest, keys: Keys, proofs: Proofs, key_facts: KeyFacts) -> Offers:
    """Return the stages that trusted runs have built, or are building, with the same keys."""
    finder = _OfferFinder(request, proofs, key_facts)
    for (stage, platform), rows in request.build.rows.items():
        if all(row in keys.of_row for row in rows):
            digests = {row: keys.of_row[row].digest for row in rows}
            # A run that is still building a stage has passed only some of its rows. The wait is the better answer.
            finder.add_under_way(stage, platform, digests)
            finder.add_passed(stage, platform, digests)
    return finder.offers


class _OfferFinder:
    """Looks for runs that have all the rows of one stage and platform. A workflow copies no less than that."""

    def __init__(self, request: StageRequest, proofs: Proofs, key_facts: KeyFacts) -> None:
        self._request = request
        self._settings = request.settings
        self._proofs = proofs
        self._evidence = proofs.evidence
        self._can_wait = key_facts.can_wait
        self._stale_by_commit: dict[str, Stale] = {}
        self._later_pushes: dict[str, int] = {}
        self.offers = Offers()

    def add_passed(self, stage: str, platform: str, digests: Mapping[Row, str]) -> None:
        by_holder: dict[str, dict[Row, Proof]] = defaultdict(dict)
        for row, digest in digests.items():
            for proof in self._proofs.passed.get(digest, ()):
                by_holder[proof.holder.id][row] = proof

        for run_id, row_proofs in by_holder.items():
            if len(row_proofs) < len(digests):
                self.offers.refuse(stage, run_id, because(reasons.SOME_ROWS_ONLY, run_id))
                continue
            rows = {row: _left_out(ProofKind.PASSED, proof) for row, proof in row_proofs.items()}
            objection = self._objection_to_proofs(stage, platform, row_proofs.values())
            objection = objection or self._objection_to_targets(rows)
            if objection:
                self.offers.refuse(stage, run_id, objection)
                continue

            holder = next(iter(row_proofs.values())).holder
            copy = Copy(
                stage=stage,
                platform=platform,
                run_id=run_id,
                repository=holder.repository,
                kind=ProofKind.PASSED,
                rows=rows,
            )
            self._add_if_stored(copy, holder)

    def _add_if_stored(self, copy: Copy, holder: RunId) -> None:
        listing = self._evidence.stores.get(copy.run_id, {}).get(copy.platform)
        if listing is None:
            self.offers.unlisted.append((copy, holder))
            return
        lack = lack_of_files(listing, copy.run_id, copy.stage, copy.platform, self._request.targets)
        if lack:
            self.offers.refuse(copy.stage, copy.run_id, lack)
        else:
            self.offers.copies.append(copy)

    def _objection_to_proofs(self, stage: str, platform: str, row_proofs: Iterable[Proof]) -> Reason | None:
        settings = self._settings
        for proof in row_proofs:
            if has_expired(proof.date, self._evidence.now, settings.max_age_hours):
                return because(reasons.PROOF_EXPIRED, proof.run.id, settings.max_age_hours)
            if self._pushes_after(proof.holder) >= settings.commit_history:
                return because(reasons.TOO_MANY_PUSHES, proof.holder.id, settings.commit_history)
            drift = self._source_drift(stage, platform, proof.caller_commit)
            if drift:
                return because(reasons.SINCE_BASELINE, proof.run.id, drift)
        return None

    def _objection_to_targets(self, rows: Mapping[Row, LeftOut]) -> Reason | None:
        """Name this run's targets that a stage was not built for, or is not being built for."""
        for row, left_out in rows.items():
            assert left_out.proof is not None
            lacking = targets_lacking(left_out.proof, row, self._request.targets)
            if lacking:
                return because(reasons.OTHER_TARGETS, left_out.run_id, lacking)
        return None

    def _pushes_after(self, run: RunId) -> int:
        """Count the pushes between a push and this run. A pull request's own run has none."""
        if run.event != "push":
            return 0
        if run.id not in self._later_pushes:
            until = self._evidence.created_at or self._evidence.now
            others = [earlier.run for earlier in self._evidence.runs if earlier.run.repository == run.repository]
            between = [other for other in others if other.event == "push" and run.created_at < other.created_at < until]
            self._later_pushes[run.id] = len(between)
        return self._later_pushes[run.id]

    def _source_drift(self, stage: str, platform: str, caller_commit: str) -> Reason | None:
        """Say how a caller's sources keep a stage from being copied. They are not in the tree, so no key has them."""
        request = self._request
        if not request.change.within_caller:
            return because(reasons.CALLERS_SOURCES) if caller_commit else None

        if caller_commit not in self._stale_by_commit:
            paths = self._evidence.caller_paths.get(caller_commit)
            self._stale_by_commit[caller_commit] = request.stale_by_caller(paths)
        for stale in (request.stale, self._stale_by_commit[caller_commit]):
            if stage in stale and platform in stale[stage].platforms:
                return stale[stage].reason
        return None

    def add_under_way(self, stage: str, platform: str, digests: Mapping[Row, str]) -> None:
        if not self._settings.wait_minutes or self._evidence.is_rerun:  # A re-run is the way to stop waiting.
            return
        by_run: dict[str, dict[Row, JudgedRow]] = defaultdict(dict)
        for row, digest in digests.items():
            for judged in self._proofs.under_way.get(digest, ()):
                by_run[judged.earlier.run.id][row] = judged

        for run_id, open_rows in by_run.items():
            rows = {row: _left_out(ProofKind.UNDER_WAY, self._promise_of(judged)) for row, judged in open_rows.items()}
            for row in digests.keys() - rows.keys():  # The run may have built some targets already.
                for proof in self._proofs.passed.get(digests[row], ()):
                    if proof.holder.id == run_id:
                        rows[row] = _left_out(ProofKind.PASSED, proof)
            if len(rows) < len(digests):
                self.offers.refuse(stage, run_id, because(reasons.SOME_ROWS_ONLY, run_id))
                continue

            last = max(open_rows.values(), key=lambda judged: judged.ready_at)
            objection = self._objection_to_targets(rows) or self._objection_to_waiting(last, open_rows.values())
            if objection:
                self.offers.refuse(stage, run_id, objection)
                continue
            copy = Copy(
                stage=stage,
                platform=platform,
                run_id=run_id,
                repository=last.earlier.run.repository,
                kind=ProofKind.UNDER_WAY,
                rows=rows,
                ready_at=last.ready_at,
            )
            self.offers.copies.append(copy)

    def _objection_to_waiting(self, last: JudgedRow, open_rows: Iterable[JudgedRow]) -> Reason | None:
        run_id = last.earlier.run.id
        if not self._can_wait:
            return because(reasons.NOTHING_WAITS, run_id)
        if any(len(judged.row.jobs) != 1 or judged.row.jobs[0].count != 1 for judged in open_rows):
            return because(reasons.JOBS_INCOMPLETE, run_id)

        assert last.earlier.ledger is not None
        drift = self._source_drift(last.row.stage, last.row.platform, last.earlier.ledger.caller_commit)
        if drift:
            return because(reasons.SINCE_BASELINE, run_id, drift)
        if self._has_failed_stage(run_id, last.row.platform):
            return because(reasons.OTHER_BUILD_FAILED, run_id)

        minutes = _minutes_between(self._evidence.now, last.ready_at)
        if minutes > self._settings.wait_minutes:
            return because(reasons.WAIT_TOO_LONG, run_id, minutes, self._settings.wait_minutes)
        if -minutes > self._settings.wait_minutes:  # The run is stuck, or is waiting for a machine.
            return because(reasons.OVERDUE, run_id, -minutes)
        return None

    def _has_failed_stage(self, run_id: str, platform: str) -> bool:
        run = next(run for run in self._proofs.trusted if run.earlier.run.id == run_id)
        built = [judged for judged in run.rows if judged.row.stage and judged.row.jobs]
        outcomes = [judged.outcome for judged in built if judged.row.platform == platform]
        return any(outcome.objection and not outcome.is_open for outcome in outcomes)

    def _promise_of(self, judged: JudgedRow) -> Proof:
        """Return what will be a proof once the row's job has passed."""
        earlier = judged.earlier
        return Proof(
            key=judged.row.key,
            run=earlier.run,
            job=judged.row.jobs[0].name,
            url=earlier.url,
            date=earlier.started_at,
            targets=judged.row.targets,
        )


def _left_out(kind: ProofKind, proof: Proof) -> LeftOut:
    return LeftOut(kind=kind, run_id=proof.run.id, repository=proof.run.repository, proof=proof)


def _minutes_between(start: datetime, end: datetime) -> float:
    return (end - start) / timedelta(minutes=1)
