"""Writes down, for the run's record, what later runs need in order to rely on this one."""

from collections.abc import Mapping
from datetime import timedelta
from operator import attrgetter

from control_plane.model.evidence import Ledger, Proof, RecordedRow
from control_plane.model.phases import Row
from control_plane.model.proofs import ProofKind
from control_plane.planning.optimize.proofs import targets_served
from control_plane.planning.optimize.trust import MAX_AGE_HOURS, has_expired
from control_plane.planning.optimize.why_runs import recorded_id, recorded_inputs
from control_plane.planning.outputs.final_work import Cells
from control_plane.planning.outputs.job_patterns import job_patterns
from control_plane.planning.outputs.results import Results

MAX_CARRIED = 1_000  # The proofs that a record carries forward, besides those that its run used.
MAX_CARRIED_ALIKE = (
    3  # With one key and the same targets. Each run that copies a stage holds it too, and a few will do.
)


def ledger_of(results: Results, cells: Cells, ready: Mapping[Row, float]) -> Ledger:
    """Return the keys of the run's rows, the names of their jobs, and the proofs to carry forward."""
    facts = results.facts
    proofs = results.optimized.proofs
    return Ledger(
        pr_number=facts.pr_number,
        base_ref=facts.base_ref,
        sha=facts.sha,
        caller_commit=facts.key_facts.caller_commit if facts.key_facts else "",
        trees=facts.key_facts.trees if facts.key_facts else {},
        rows=_recorded_rows(results, cells, ready),
        proofs=_carried_proofs(results),
        settled=proofs.settled if proofs else {},
        is_skipped=results.outline.policy.skip is not None,
    )


def ready_minutes(results: Results, end_minutes: Mapping[Row, float]) -> dict[Row, float]:
    """Return how long after the plan each row that runs is expected to end. A platform first waits for its copies."""
    waits: dict[str, float] = {}
    for copy in results.reused.copies:
        if copy.ready_at and results.facts.evidence:
            minutes = (copy.ready_at - results.facts.evidence.now) / timedelta(minutes=1)
            waits[copy.platform] = max(waits.get(copy.platform, 0), minutes)

    longest_wait = max(waits.values(), default=0)
    ready = {}
    for row, end in end_minutes.items():
        wait = waits.get(row.platform, 0) if row.platform else longest_wait
        ready[row] = round(wait + end, 1)
    return ready


def _recorded_rows(results: Results, cells: Cells, ready: Mapping[Row, float]) -> list[RecordedRow]:
    """List the rows that run, with or without a key, so that no job of one is taken for another's. Add the left out."""
    patterns = job_patterns(results, cells)
    copied = set()
    for copy in results.reused.copies:
        # An awaited row has no proof yet, and another of its key may be for other targets.
        copied |= {row for row, left_out in copy.rows.items() if left_out.kind is ProofKind.PASSED}
    # A caller's stage is made from its own sources, so without their commit it can prove nothing.
    key_facts = results.facts.key_facts
    has_known_sources = not results.context.settings.caller or bool(key_facts and key_facts.caller_commit)

    rows = []
    for row in (*patterns, *results.optimized.left_out):
        key = results.keys.of_row.get(row) if has_known_sources else None
        recorded = RecordedRow(
            id=recorded_id(row),
            key=key.digest if key else "",
            inputs=recorded_inputs(key.inputs) if key else {},
            jobs=patterns.get(row, []),
            platform=row.platform,
            stage=row.stage,
            targets=dict(targets_served(row, results.outline.targets)),
            is_copied=row in copied,
            ready_minutes=ready.get(row, 0),
        )
        rows.append(recorded)
    return rows


def _carried_proofs(results: Results) -> list[Proof]:
    """Return the proofs that the run used, and then the newest of the others that have not expired."""
    proofs = results.optimized.proofs
    if proofs is None:
        return []
    used_ids = {id(left_out.proof) for left_out in results.optimized.left_out.values()}
    used = []
    others = []
    for of_key in proofs.passed.values():
        targets_so_far = []
        for proof in of_key:
            targets_so_far.append(proof.targets)
            if id(proof) in used_ids:
                used.append(proof)
            elif targets_so_far.count(proof.targets) <= MAX_CARRIED_ALIKE:
                others.append(proof)
    others.sort(key=attrgetter("date"), reverse=True)
    del others[MAX_CARRIED:]

    max_age_hours = max(MAX_AGE_HOURS, results.outline.policy.reuse.max_age_hours)
    while others and has_expired(others[-1].date, proofs.evidence.now, max_age_hours):
        others.pop()
    return used + others
