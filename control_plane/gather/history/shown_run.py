"""Turns a planned run's facts into a fixture that may be published, and that still gives the same plan."""

import glob
from collections.abc import Sequence
from typing import Any

from control_plane.common.secrets import HIDDEN, hide_secrets
from control_plane.errors import InputError
from control_plane.gather.event.secret_inputs import shown_facts
from control_plane.model.evidence import Evidence, Proof
from control_plane.model.facts import Facts
from control_plane.planning.planner import Evaluation, Planner

# Only the texts under these keys can hold an input's value. The others are ids, hashes, dates, paths, and the words
# of GitHub or of the workflow, which must stay as they are even if a password is one of them.
_FREE_TEXTS = ("job", "url", "problem", "error", "errors", "missing", "doubt", "build_options")


def shown_run(evaluation: Evaluation, facts: Facts | None = None) -> dict[str, Any]:
    """Return a run's facts with no secret in them. `facts` replaces them with fewer that give the same plan."""
    facts = facts or evaluation.facts
    without_evidence = facts.changing(evidence=None)
    shown = shown_facts(evaluation.program, without_evidence)
    plain = without_evidence.as_fixture()
    if facts.setup_job:
        shown["setup_job"] = _shown_pattern(facts.setup_job)
    if facts.key_facts:
        shown["key_facts"] = _with_free_texts_hidden(plain["key_facts"])
    if facts.evidence is None:
        return shown

    evidence = facts.evidence
    if shown != plain:
        evidence = with_carried_proofs(evaluation, evidence, _proofs_for_hidden_values(evaluation, shown))
    return shown | {"evidence": _shown_evidence(evidence)}


def with_carried_proofs(evaluation: Evaluation, evidence: Evidence, proofs: Sequence[Proof]) -> Evidence:
    """Return the evidence with more proofs, which the first trusted run carries as it carries those of older runs."""
    trusted = evaluation.optimized.proofs.trusted if evaluation.optimized.proofs else []
    if not proofs or not trusted:
        return evidence
    runs = []
    for earlier in evidence.runs:
        if earlier.ledger and earlier.run == trusted[0].earlier.run:
            ledger = earlier.ledger.model_copy(update={"proofs": [*earlier.ledger.proofs, *proofs]})
            runs.append(earlier.model_copy(update={"ledger": ledger}))
        else:
            runs.append(earlier)
    return evidence.model_copy(update={"runs": runs})


def _proofs_for_hidden_values(evaluation: Evaluation, shown: dict[str, Any]) -> list[Proof]:
    """Repeat each proof under the key that its row has once a secret in it is hidden."""
    proofs = evaluation.optimized.proofs
    if proofs is None or not proofs.passed:
        return []
    try:
        replayed = Planner(evaluation.program).evaluate(Facts.model_validate(shown))
    except (InputError, ValueError):
        return []  # The fixture cannot be planned without the true value, which gives the true keys.
    if len(replayed.keys.of_row) != len(evaluation.keys.of_row):
        return []

    repeated = []
    for key, new_key in zip(evaluation.keys.of_row.values(), replayed.keys.of_row.values(), strict=True):
        if new_key.digest != key.digest:
            for proof in proofs.passed.get(key.digest, ()):
                repeated.append(proof.model_copy(update={"key": new_key.digest}))
    return repeated


def _shown_evidence(evidence: Evidence) -> dict[str, Any]:
    shown: dict[str, Any] = _with_free_texts_hidden(evidence.model_dump(mode="json", exclude_defaults=True))
    for earlier in shown.get("runs", ()):
        for job in earlier.get("jobs", ()):
            job["name"] = hide_secrets(job["name"])
        for row in earlier.get("ledger", {}).get("rows", ()):
            for pattern in row.get("jobs", ()):
                pattern["name"] = _shown_pattern(pattern["name"])
    return shown


def _shown_pattern(pattern: str) -> str:
    """Hide the secrets in a pattern, so that it fits the names in which they are hidden, and no others."""
    pieces = [hide_secrets(piece).replace(HIDDEN, glob.escape(HIDDEN)) for piece in pattern.split(HIDDEN)]
    return HIDDEN.join(pieces)


def _with_free_texts_hidden(value: Any, *, is_free: bool = False) -> Any:
    if isinstance(value, dict):
        hidden = {}
        for key, item in value.items():
            # The key `job` also names a kind of part of the tree, whose members are hashes.
            holds_free_text = key in _FREE_TEXTS and not (key == "job" and isinstance(item, dict))
            hidden[key] = _with_free_texts_hidden(item, is_free=is_free or holds_free_text)
        return hidden
    if isinstance(value, list):
        return [_with_free_texts_hidden(item, is_free=is_free) for item in value]
    if isinstance(value, str) and is_free:
        return hide_secrets(value)
    return value
