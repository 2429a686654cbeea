"""Leaves out the rows that have already passed with the same key."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

from control_plane.model import reasons
from control_plane.model.evidence import Proof
from control_plane.model.key_facts import GroupFacts, KeyFacts
from control_plane.model.phases import Decision, Outline, Policy, Row
from control_plane.model.program import Program
from control_plane.model.proofs import Keys, LeftOut, Passed, ProofKind
from control_plane.model.reasons import Reason, because
from control_plane.model.states import Action, ReuseMode, SavingMode
from control_plane.planning.jobs.producers import producer_rows
from control_plane.planning.optimize.proofs import Proofs, targets_lacking
from control_plane.planning.optimize.trust import has_expired

MAX_RUNS_NAMED = 3
_NO_FACTS = GroupFacts()


def leave_out_passed(
    program: Program, outline: Outline, jobs: Mapping[str, Decision], keys: Keys, proofs: Proofs, key_facts: KeyFacts
) -> Passed:
    """Remove the rows that have a proof, and that no row which runs needs. Where the pack only reports, list them."""
    policy = outline.policy
    proven = _proven_rows(outline, jobs, keys, proofs)
    kept = _rows_that_a_key_cannot_spare(program, policy, proven, key_facts)
    spared = {row: proof for row, proof in proven.items() if row not in kept}

    allowed = {row: proof for row, proof in spared.items() if policy.skip_passed[row.group].mode is SavingMode.APPLY}
    needed = _needed_rows(program, jobs, allowed, key_facts)
    left_out = {row: _as_left_out(proof) for row, proof in allowed.items() if row not in needed}

    needed_if_all_allowed = _needed_rows(program, jobs, spared, key_facts)
    not_skippable = {*needed_if_all_allowed, *left_out}
    skippable = {row: _as_left_out(proof) for row, proof in spared.items() if row not in not_skippable}

    remaining = {group: _without(decision, left_out, policy, group) for group, decision in jobs.items()}
    return Passed(jobs=remaining, left_out=left_out, skippable=skippable, kept=kept | needed_if_all_allowed | needed)


def runs_named(run_ids: Iterable[str]) -> str:
    """Name some runs in a sentence."""
    ids = list(dict.fromkeys(run_ids))
    if len(ids) == 1:
        return f"run {ids[0]}"
    if len(ids) > MAX_RUNS_NAMED:
        return f"{len(ids)} earlier runs"
    return f"runs {', '.join(ids)}"


def _proven_rows(outline: Outline, jobs: Mapping[str, Decision], keys: Keys, proofs: Proofs) -> dict[Row, Proof]:
    proven: dict[Row, Proof] = {}
    for group, decision in jobs.items():
        if outline.policy.skip_passed[group].mode is SavingMode.OFF:
            continue
        for row in decision.rows:
            key = keys.of_row.get(row)
            newest_first = proofs.passed.get(key.digest, []) if key else []
            for proof in newest_first:
                is_current = not has_expired(proof.date, proofs.evidence.now)
                if is_current and not targets_lacking(proof, row, outline.targets):
                    proven.setdefault(row, proof)
    return proven


def _rows_that_a_key_cannot_spare(
    program: Program, policy: Policy, proven: Mapping[Row, Proof], key_facts: KeyFacts
) -> dict[Row, Reason]:
    """Return the proven rows that run unless their own job says `skip_passed`, each with the reason."""
    groups = {row.group for row in proven}
    causes = {group: _why_key_is_not_enough(program, policy, key_facts, group) for group in groups}
    kept = {}
    for row, proof in proven.items():
        cause = causes[row.group]
        if cause and not policy.skip_passed[row.group].is_own:
            kept[row] = because(reasons.PASSED_BUT_ACTS, proof.run.id, cause)
    return kept


def _why_key_is_not_enough(program: Program, policy: Policy, key_facts: KeyFacts, group: str) -> Reason | None:
    # The key of a stage has only the paths that the pack gives it. By these savings a pack vouches for those.
    vouches_for_stages = policy.reuse.mode is ReuseMode.APPLY or policy.pruning is SavingMode.APPLY
    if program.jobs[group].stage and not vouches_for_stages:
        return because(reasons.STAGES_NOT_VOUCHED_FOR)

    # What follows a deployment, such as a test of the live site, depends on the world as that one does.
    for member in program.awaited().closure([group]):
        if member != group and policy.skip_passed[member].is_own:
            continue
        if member in key_facts.groups:
            effect = key_facts.groups[member].outside_effect
        else:
            effect = "its steps are not known" if program.jobs[member].listed_as else ""
        if effect:
            own = because(reasons.JOB_IN_DOUBT, effect)
            return own if member == group else because(reasons.NEEDS_ONE_THAT_ACTS, member, own)
    return None


def _needed_rows(
    program: Program, jobs: Mapping[str, Decision], proven: Mapping[Row, Proof], key_facts: KeyFacts
) -> dict[Row, Reason]:
    """Return the proven rows that must run all the same: what a job hands to another lasts for one run only."""
    needed: dict[Row, Reason] = {}
    if not proven:
        return needed

    pending = list(jobs)
    while pending:
        group = pending.pop()  # Consumers come first.
        facts = key_facts.groups.get(group, _NO_FACTS)
        rows = jobs[group].rows
        running = [row for row in rows if row not in proven or row in needed]
        if not running or facts.cannot_start:
            continue
        if program.jobs[group].stage:
            # Stages are built on each other. Only `reuse` can bring one from another run.
            for row in rows:
                if row in proven and row not in needed:
                    needed[row] = because(reasons.PASSED_WITH_OTHER_STAGES, proven[row].run.id)
            running = list(rows)

        givers = [other for row in running for other in _rows_needed_by(program, jobs, row)]
        givers += [other for giver in facts.takes_from if giver in jobs for other in jobs[giver].rows]
        for other in givers:
            if other in proven and other not in needed:
                needed[other] = because(reasons.PASSED_BUT_NEEDED, proven[other].run.id, group)
                if other.group not in pending:  # An adopted workflow can have another order than its pack.
                    pending.append(other.group)
    return needed


def _rows_needed_by(program: Program, jobs: Mapping[str, Decision], row: Row) -> list[Row]:
    return [other for producer in sorted(row.needs) for other in producer_rows(program, jobs, row, producer)]


def _as_left_out(proof: Proof) -> LeftOut:
    return LeftOut(kind=ProofKind.PASSED, run_id=proof.run.id, repository=proof.run.repository, proof=proof)


def _without(decision: Decision, left_out: Mapping[Row, LeftOut], policy: Policy, group: str) -> Decision:
    lost = [row for row in decision.rows if row in left_out]
    if not lost:
        return decision

    runs = runs_named(left_out[row].run_id for row in lost)
    if len(lost) == len(decision.rows):
        reason = because(reasons.ALL_PASSED, runs)
        return Decision(action=Action.PREBUILT, reason=reason, at=policy.skip_passed[group].at)

    note = because(reasons.SOME_PASSED, len(lost), len(decision.rows), runs)
    noted = replace(decision, notes=(*decision.notes, note))
    return noted.with_rows(row for row in decision.rows if row not in left_out)
