"""Says why no proof spares a row: what differs from the last run that had it, or how it went there."""

from functools import lru_cache

from control_plane.errors import clip
from control_plane.model import reasons
from control_plane.model.digests import digest_of
from control_plane.model.evidence import InputKind, KeyInputs
from control_plane.model.facts import Facts
from control_plane.model.key_facts import PartKind, TreePart, text_of
from control_plane.model.phases import Row, Targets
from control_plane.model.proofs import Keys, RowKey
from control_plane.model.reasons import Reason, because
from control_plane.planning.labels.asked_for import row_id
from control_plane.planning.optimize.proofs import JudgedRow, Proofs, TrustedRun, targets_lacking
from control_plane.planning.optimize.trust import MAX_AGE_HOURS, has_expired

# A record is public and a value may be a secret, so the record has only enough of each hash to tell that it changed.
_SHOWN_OF_HASH = 3

_INPUT_WORDS = {
    InputKind.VALUE: "its value {0}",
    InputKind.SETTING: "the build's {0}",
    InputKind.EVENT: "{0}",
    InputKind.OUTPUT: "the output {0}",
    InputKind.PRODUCER: "{0}, which it needs,",
}
_PART_WORDS = {
    PartKind.COMPONENT: "a path of {0}",
    PartKind.JOB: "a file that {0} runs",
    PartKind.STAGE: "a source of {0}",
    PartKind.EVERYTHING: "a path that affects everything",
    PartKind.RELEVANT: "a path",
    PartKind.IGNORED: "an ignored path",
}


@lru_cache(maxsize=4096)
def recorded_id(row: Row) -> str:
    """Return what stands for a row in the records of all runs."""
    return digest_of(row_id(row))[:12]


def recorded_inputs(inputs: KeyInputs) -> KeyInputs:
    """Return a key's inputs as a record holds them."""
    recorded: KeyInputs = {}
    for kind, values in inputs.items():
        if values:
            recorded[kind] = {name: _short_digest(value) for name, value in values.items()}
    return recorded


@lru_cache(maxsize=4096)
def _short_digest(value: str) -> str:
    return digest_of(value)[:_SHOWN_OF_HASH]


class WhyRuns:
    """Explains the rows of one run. Views ask for this, so it is worked out only then."""

    def __init__(self, facts: Facts, keys: Keys, proofs: Proofs | None, targets: Targets, *, is_forced: bool) -> None:
        self._facts = facts
        self._keys = keys
        self._proofs = proofs
        self._targets = targets
        self._is_forced = is_forced
        self._last_seen: dict[str, tuple[TrustedRun, JudgedRow]] = {}
        for run in proofs.trusted if proofs else ():
            for judged in run.rows:
                self._last_seen.setdefault(judged.row.id, (run, judged))

    def of(self, row: Row, max_age_hours: int = MAX_AGE_HOURS) -> Reason:
        """Say why a row has no usable proof."""
        if self._is_forced:
            return because(reasons.FORCED)
        if row in self._keys.lacking:
            return self._keys.lacking[row]
        if self._proofs is None or row not in self._keys.of_row:
            return because(reasons.NOT_LOOKED_UP)

        key = self._keys.of_row[row]
        for proof in self._proofs.passed.get(key.digest, ()):
            if has_expired(proof.date, self._proofs.evidence.now, max_age_hours):
                return because(reasons.PROOF_EXPIRED, proof.run.id, max_age_hours)
            lacking = targets_lacking(proof, row, self._targets)
            if lacking:
                return because(reasons.OTHER_TARGETS, proof.run.id, lacking)

        for judged in self._proofs.under_way.get(key.digest, ()):
            return because(reasons.JOB_NOT_ENDED, judged.earlier.run.id)

        seen = self._last_seen.get(recorded_id(row))
        if seen and seen[1].row.key == key.digest and seen[1].outcome.objection and seen[1].row.jobs:
            return seen[1].outcome.objection
        if seen and seen[1].row.key:
            difference = self._difference(key, *seen)
            if difference:
                return difference
        return self._never_passed(self._proofs)

    def _difference(self, key: RowKey, run: TrustedRun, judged: JudgedRow) -> Reason | None:
        """Name a path or a value that makes a key differ from the one that the row had in another run."""
        run_id = run.earlier.run.id
        parts = self._differing_parts(key, run)
        for part in parts:
            path = text_of(run.earlier.differing_paths, part)
            if path:
                return because(reasons.PATH_DIFFERS, clip(path), run_id)
        if parts:
            return because(reasons.PART_DIFFERS, because(_PART_WORDS[parts[0].kind], parts[0].name), run_id)

        ours = recorded_inputs(key.inputs)
        for kind in InputKind:
            own_values = ours.get(kind, {})
            their_values = judged.row.inputs.get(kind, {})
            for name in own_values | their_values:
                if own_values.get(name) != their_values.get(name):
                    return because(reasons.INPUT_DIFFERS, because(_INPUT_WORDS[kind], clip(name)), run_id)
        return None

    def _differing_parts(self, key: RowKey, run: TrustedRun) -> list[TreePart]:
        """Return the parts of a key that another run had with other content, the narrowest first."""
        assert self._facts.key_facts is not None
        ours = self._facts.key_facts.trees[key.workflow]
        theirs = run.ledger.trees.get(key.workflow)
        if theirs is None:
            return []
        differing = [part for part in key.parts if text_of(ours, part) != text_of(theirs, part)]
        kinds = list(_PART_WORDS)
        return sorted(differing, key=lambda part: (kinds.index(part.kind), part.name))

    def _never_passed(self, proofs: Proofs) -> Reason:
        if proofs.evidence.errors:
            return because(reasons.LOOK_UP_FAILED, clip(proofs.evidence.errors[0], 300))
        for run_id, objection in proofs.passed_over.items():
            return because(reasons.NEVER_PASSED_BUT, because(reasons.PASSED_OVER, run_id, objection))
        return because(reasons.NEVER_PASSED)
