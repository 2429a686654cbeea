"""Explains what earlier runs prove about some rows: their proofs, their keys, and the runs that were considered."""

from collections.abc import Callable, Iterable, Sequence

from control_plane.errors import clip
from control_plane.model import reasons
from control_plane.model.evidence import EarlierRun, InputKind
from control_plane.model.key_facts import PartKind, TreePart
from control_plane.model.phases import Row
from control_plane.model.proofs import RowKey
from control_plane.planning.optimize.proofs import Proofs
from control_plane.planning.optimize.trust import asker_of, objection_to_listing
from control_plane.planning.planner import Evaluation
from control_plane.report.document import Block, Bullets, Cell, Heading, Table, count, first, listed, without_repeats
from control_plane.report.proofs import causes_of_running, proof_table, run_link, run_title

_MAX_CAUSES = 40
_MAX_RUNS = 12
_MAX_NAMES = 12

_WHOLE_PARTS = {
    PartKind.RELEVANT: "every path that is not ignored",
    PartKind.IGNORED: "the ignored paths",
    PartKind.EVERYTHING: "the pack, the workflow, and the paths of no component",
}
_NAMED_PARTS = {
    PartKind.COMPONENT: "the paths of {0}",
    PartKind.STAGE: "the sources of {0}",
    PartKind.JOB: "the workflows, actions and scripts of {0}",
}
_INPUTS = {
    InputKind.VALUE: "its values: {0}",
    InputKind.SETTING: "the build's settings: {0}",
    InputKind.EVENT: "what its jobs read from the event: {0}",
    InputKind.OUTPUT: "the outputs that its jobs read: {0}",
    InputKind.PRODUCER: "what it needs: {0}",
}


def proof_sections(evaluation: Evaluation, is_asked_about: Callable[[Row], bool]) -> list[Block]:
    """Show what spares each of some rows or why nothing does, what their keys cover, and which runs were trusted."""
    rows = [row for decision in evaluation.pruned.jobs.values() for row in decision.rows if is_asked_about(row)]
    optimized = evaluation.optimized
    left_out = {row: optimized.left_out[row] for row in rows if row in optimized.left_out}
    running = [row for row in rows if row not in left_out]
    skippable = {row: optimized.passed.skippable[row] for row in running if row in optimized.passed.skippable}
    causes = causes_of_running(evaluation, running)

    blocks: list[Block] = []
    if left_out:
        blocks += [Heading("Done elsewhere"), *proof_table(evaluation, left_out)]
    if skippable:
        blocks += [Heading("What `skip_passed = true` would leave out"), *proof_table(evaluation, skippable)]
    if causes:
        blocks += [Heading("Why no earlier result counts"), Bullets(first(causes, _MAX_CAUSES))]

    keys = [evaluation.keys.of_row[row] for row in rows if row in evaluation.keys.of_row]
    if keys:
        title = "What its key covers" if len(keys) == 1 else f"What the keys of its {len(keys):,} rows cover"
        blocks += [Heading(title), Bullets([*_paths_covered(keys), *_inputs_covered(keys)])]
        blocks += _earlier_runs(evaluation)
    return blocks


def _paths_covered(keys: Sequence[RowKey]) -> list[str]:
    parts: set[TreePart] = set()
    for key in keys:
        parts |= key.parts
    kinds = {part.kind for part in parts}

    lines = []
    for kind, words in _NAMED_PARTS.items():
        names = sorted(part.name for part in parts if part.kind is kind)
        if names:
            lines.append(words.format(listed(names, _MAX_NAMES)))
    return lines + [words for kind, words in _WHOLE_PARTS.items() if kind in kinds]


def _inputs_covered(keys: Sequence[RowKey]) -> list[str]:
    """Name the keys' other inputs. A value may be a secret, so none is shown."""
    lines = []
    for kind, words in _INPUTS.items():
        names = without_repeats(clip(name) for key in keys for name in key.inputs.get(kind, ()))
        if names:
            lines.append(words.format(listed(names, _MAX_NAMES)))
    return lines


def _earlier_runs(evaluation: Evaluation) -> list[Block]:
    """Tabulate the runs that were trusted or passed over, and list what went wrong in the look-up."""
    proofs = evaluation.optimized.proofs
    if proofs is None:
        return []
    rows: list[list[Cell]] = []
    for earlier, verdict in _verdicts(evaluation, proofs):
        title = run_title(earlier.run.id, earlier.run.repository, evaluation.facts.repository)
        rows.append([title, clip(earlier.run.event, 40), clip(verdict, 400), run_link("run", earlier.url)])
    errors = [f"the look-up failed: {clip(error, 300)}" for error in proofs.evidence.errors]

    blocks: list[Block] = [Heading("Earlier runs"), Bullets(first(errors, 3))]
    blocks.append(Table(["run", "event", "verdict", "link"], rows[:_MAX_RUNS]).without_empty_columns())
    if len(rows) > _MAX_RUNS:
        blocks.append(f"  and {count(len(rows) - _MAX_RUNS, 'more run')}")
    if not rows and not errors:
        blocks.append("  None was found that is recent enough.")
    return blocks


def _verdicts(evaluation: Evaluation, proofs: Proofs) -> Iterable[tuple[EarlierRun, str]]:
    """Yield each run that was read, and each that the list of runs alone rules out, with its verdict in words."""
    is_called = bool(evaluation.context.settings.caller)
    asker = asker_of(evaluation.facts, evaluation.outline.policy.reuse, is_called=is_called)
    for earlier in proofs.evidence.runs:
        objection = proofs.passed_over.get(earlier.run.id) or objection_to_listing(asker, earlier)
        if objection is None and earlier.is_read:
            yield earlier, "trusted"
        elif objection and objection.sentence != reasons.IS_THIS_RUN:
            yield earlier, f"passed over: {objection}"
