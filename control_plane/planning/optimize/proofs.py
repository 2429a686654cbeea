"""Collects what the trusted runs prove: which keys have passed, and which are under way."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import cached_property

from control_plane.model.evidence import EarlierRun, Evidence, Ledger, Proof, RecordedRow
from control_plane.model.phases import Row, Targets
from control_plane.model.reasons import Reason
from control_plane.planning.optimize.trust import Asker, Outcome, objection, outcomes

Place = tuple[str, str, int, int]  # A key, the id and attempt of the run that holds it, and the attempt that built it.


def targets_served(row: Row, targets: Targets) -> Mapping[str, str]:
    """Return the run's targets if a row builds a stage for all of them at once. They are in no key.

    A run with more targets serves one with fewer, and a store cannot show what a stage's files were compiled for.
    """
    if row.stage and not row.target:
        return targets.identities.get(row.platform, {})
    return {}


def targets_lacking(proof: Proof, row: Row, targets: Targets) -> tuple[str, ...]:
    """Return the targets that a row must serve, and that the proof's build did not."""
    served = targets_served(row, targets)
    return tuple(target for target, identity in served.items() if proof.targets.get(target) != identity)


@dataclass(frozen=True, kw_only=True)
class JudgedRow:
    """A row of a trusted run, and how it went."""

    earlier: EarlierRun
    row: RecordedRow
    outcome: Outcome

    @property
    def ready_at(self) -> datetime:
        """Return when the row's jobs are expected to end."""
        planned_at = self.earlier.records[0].made_at or self.earlier.started_at
        return planned_at + timedelta(minutes=self.row.ready_minutes)


@dataclass(frozen=True, kw_only=True)
class TrustedRun:
    """A run to which no trust rule objects."""

    earlier: EarlierRun
    ledger: Ledger
    rows: tuple[JudgedRow, ...]

    @property
    def is_settled(self) -> bool:
        """Tell whether this attempt has nothing left to prove."""
        return not any(judged.outcome.is_open and judged.row.key for judged in self.rows)

    @cached_property
    def known_proofs(self) -> dict[Place, Proof]:
        """Return the run's own proofs, and then those that its record carries."""
        known: dict[Place, Proof] = {}
        for proof in (*self._own_proofs(), *self.ledger.proofs):
            holder = proof.holder
            known.setdefault((proof.key, holder.id, holder.attempt, proof.run.attempt), proof)
        return known

    def _own_proofs(self) -> Iterator[Proof]:
        """Yield a proof for each of the run's own rows that passed, and for each stage that it has copied."""
        built_on = set()
        for judged in self.rows:
            if judged.outcome.objection is None and judged.row.key:
                yield self._proof_of(judged)
                if judged.row.stage:
                    built_on.add(judged.row.platform)

        # A copy has no job of its own. It is whole once the run has built on it, or has passed.
        has_passed = self.earlier.conclusion == "success"
        copied_rows = [row for row in self.ledger.rows if row.is_copied]
        copied = {row.key for row in copied_rows if has_passed or row.platform in built_on}
        for proof in self.ledger.proofs:
            if proof.key in copied:
                copied.remove(proof.key)  # The first of a key is the one that the run used.
                yield proof.model_copy(update={"copied_to": self.earlier.run})

    def _proof_of(self, judged: JudgedRow) -> Proof:
        first_job = min(judged.outcome.jobs, key=lambda job: job.started_at or self.earlier.started_at)
        return Proof(
            key=judged.row.key,
            run=self.earlier.run,
            job=first_job.name,
            url=first_job.url or self.earlier.url,
            date=first_job.started_at or self.earlier.started_at,
            caller_commit=self.ledger.caller_commit,
            targets=judged.row.targets,
        )


def trusted_run(earlier: EarlierRun) -> TrustedRun:
    """Judge the rows of a run that the trust rules have let through."""
    ledger = earlier.ledger
    assert ledger is not None
    judged = zip(ledger.rows, outcomes(earlier, ledger.rows), strict=True)
    rows = tuple(JudgedRow(earlier=earlier, row=row, outcome=outcome) for row, outcome in judged)
    return TrustedRun(earlier=earlier, ledger=ledger, rows=rows)


JudgeRun = Callable[[EarlierRun], TrustedRun]


class Proofs:
    """All that one run may believe of earlier runs. A proof in here may still be too old for its use."""

    def __init__(self, asker: Asker, evidence: Evidence, judge: JudgeRun = trusted_run) -> None:
        self.evidence = evidence
        self.trusted: list[TrustedRun] = []  # The pull request's own come first, and then the newest.
        self.passed_over: dict[str, Reason] = {}  # By run id.
        for earlier in evidence.runs:
            if not earlier.is_read:
                continue
            found = objection(asker, earlier)
            if found:
                self.passed_over[earlier.run.id] = found
            else:
                self.trusted.append(judge(earlier))

        self._attempts = {earlier.run.id: earlier.run.attempt for earlier in evidence.runs}
        self.passed = self._passed_by_key()
        self.under_way = self._under_way_by_key()

    @property
    def settled(self) -> dict[str, int]:
        """Return the listed runs, each with its attempt, that need not be read by whoever has these proofs."""
        settled: dict[str, int] = {}
        for run in self.trusted:
            settled |= run.ledger.settled
        for run in self.trusted:
            if run.is_settled:
                settled[run.earlier.run.id] = run.earlier.run.attempt
        return {run_id: attempt for run_id, attempt in settled.items() if self._attempts.get(run_id) == attempt}

    def _passed_by_key(self) -> dict[str, list[Proof]]:
        """Return the proofs of each key, the newest first."""
        known: dict[Place, Proof] = {}
        for run in reversed(self.trusted):
            known |= run.known_proofs

        # Most runs have one attempt, and there are many proofs.
        has_no_reruns = not self.evidence.errors and set(self._attempts.values()) <= {1}
        by_key = defaultdict(list)
        for (_, _, holders_attempt, attempt), proof in known.items():
            if (has_no_reruns and holders_attempt == attempt == 1) or self._is_of_last_attempt(proof):
                by_key[proof.key].append(proof)
        for of_key in by_key.values():
            if len(of_key) > 1:
                of_key.sort(key=lambda proof: (proof.date, proof.holder.created_at), reverse=True)
        return dict(by_key)

    def _is_of_last_attempt(self, proof: Proof) -> bool:
        """Tell whether a proof's runs have stayed as they were. A later attempt may have failed, or replaced files."""
        run = proof.run
        if self.evidence.errors and not self._attempts.keys() >= {run.id, proof.holder.id}:
            return False  # The list that would show a later attempt may be the one that failed.
        if self._attempts.get(run.id, run.attempt) != run.attempt:
            return False
        copier = proof.copied_to
        return copier is None or self._attempts.get(copier.id, copier.attempt) == copier.attempt

    def _under_way_by_key(self) -> dict[str, list[JudgedRow]]:
        by_key = defaultdict(list)
        for run in self.trusted:
            if run.earlier.run.event != "push":
                continue  # This run may be about to cancel its pull request's earlier one.
            for judged in run.rows:
                if judged.outcome.is_open and judged.row.key:
                    by_key[judged.row.key].append(judged)
        return dict(by_key)
