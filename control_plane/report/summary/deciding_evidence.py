"""Cuts the evidence about earlier runs down to what decides one plan, so that the summary's fixture stays small."""

from collections.abc import Collection

from control_plane.gather.history.shown_run import with_carried_proofs
from control_plane.model.evidence import EarlierRun, Evidence, Proof
from control_plane.model.facts import Facts
from control_plane.model.proofs import ProofKind
from control_plane.planning.optimize.proofs import JudgedRow, Proofs
from control_plane.planning.optimize.trust import setup_that_made
from control_plane.planning.optimize.why_runs import recorded_id
from control_plane.planning.planner import Evaluation, Planner

MAX_WHOLE_CHARACTERS = 8_000


def deciding_evidence(evaluation: Evaluation, facts: Facts) -> Evidence | None:
    """Return less evidence that was seen to give the same plan with these facts. None means that all must stay."""
    proofs = evaluation.optimized.proofs
    if proofs is None or len(proofs.evidence.model_dump_json(exclude_defaults=True)) <= MAX_WHOLE_CHARACTERS:
        return None

    rows = _deciding_rows(evaluation, proofs)
    read = [_cut_down(earlier, rows, facts.setup_job) for earlier in proofs.evidence.runs if earlier.is_read]
    unread = [earlier for earlier in proofs.evidence.runs if not earlier.is_read]
    carried = _proofs_of_own_keys(evaluation, proofs)
    planner = Planner(evaluation.program)
    for runs in (read, [*read, *unread]):  # The unread ones matter only if their number makes a stage too old.
        evidence = with_carried_proofs(evaluation, proofs.evidence.model_copy(update={"runs": runs}), carried)
        if planner.evaluate(facts.changing(evidence=evidence)).plan_data == evaluation.plan_data:
            return evidence
    return None


def _proofs_of_own_keys(evaluation: Evaluation, proofs: Proofs) -> list[Proof]:
    """Return the newest proof of each row. A stage keeps all, since the choice among them depends on the others."""
    found = []
    for row, key in evaluation.keys.of_row.items():
        newest_first = proofs.passed.get(key.digest, [])
        found += newest_first if row.stage else newest_first[:1]
    return found


def _deciding_rows(evaluation: Evaluation, proofs: Proofs) -> list[JudgedRow]:
    """Return the earlier rows that say why a row of this run has no proof, and the stages that it could wait for."""
    left_out = evaluation.optimized.left_out
    unproven = set()
    for row in evaluation.keys.of_row:
        if row not in left_out or left_out[row].kind is not ProofKind.PASSED:
            unproven.add(recorded_id(row))

    may_wait = bool(evaluation.outline.policy.reuse.wait_minutes)
    found = []
    for run in proofs.trusted:
        may_be_awaited = may_wait and not run.is_settled
        for judged in run.rows:
            if judged.row.id in unproven or (may_be_awaited and judged.row.stage):
                found.append(judged)
            unproven.discard(judged.row.id)  # Only the last run that had a row explains it.
    return found


def _cut_down(earlier: EarlierRun, deciding_rows: Collection[JudgedRow], setup_job: str) -> EarlierRun:
    """Return a run with what the trust rules ask of it, and with only the deciding rows and their jobs."""
    own_rows = [judged for judged in deciding_rows if judged.earlier is earlier]
    setups = [setup_that_made(record, earlier, setup_job) for record in earlier.records]
    names = {job.name for job in setups if job}
    for judged in own_rows:
        names.update(job.name for job in judged.outcome.jobs)

    ledger = earlier.ledger
    if ledger:
        kept = {"rows": [judged.row for judged in own_rows], "trees": ledger.trees if own_rows else {}}
        ledger = ledger.model_copy(update={**kept, "proofs": [], "settled": {}, "possible_rows": []})
    return earlier.model_copy(update={"ledger": ledger, "jobs": [job for job in earlier.jobs if job.name in names]})
