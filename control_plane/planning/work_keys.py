"""The phase that gives each wanted row a key: a hash of all that can change the row's result.

A key covers the tracked paths that would affect the row, its values, what its jobs read from the event and the plan,
and the keys of its producers. If any of that cannot be told, the row has no key, and always runs.
"""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property, lru_cache

from control_plane.model import reasons
from control_plane.model.catalog import Catalog
from control_plane.model.digests import digest_of, digest_of_text
from control_plane.model.evidence import InputKind, KeyInputs
from control_plane.model.facts import MERGE_QUEUE, NO_COMMIT, Facts
from control_plane.model.key_facts import GroupFacts, KeyFacts, PartKind, TreePart
from control_plane.model.phases import Change, Finished, Outline, Row, Settings
from control_plane.model.program import Program
from control_plane.model.proofs import Keys, RowKey
from control_plane.model.reasons import Reason, because
from control_plane.model.states import Action, SavingMode
from control_plane.model.values import Value, text
from control_plane.planning.jobs.producers import producer_rows
from control_plane.planning.keys.parts import Reach, Regardless, parts_of_row
from control_plane.planning.optimize.proofs import targets_served
from control_plane.planning.optimize.stale import Stale

RECIPE = 1  # Raise this when keys come to cover more, so that no older key is taken for a newer one.
EVENTS_WITH_PROOF = ("pull_request", MERGE_QUEUE, "push")

StageNeeds = Mapping[str, tuple[str, ...]]  # Each stage comes after all that it is built on, and lists those.


@dataclass(frozen=True, kw_only=True)
class WantedRows:
    """The rows to make keys for, with what the earlier phases found."""

    program: Program
    settings: Settings
    change: Change
    stale: Stale
    outline: Outline
    lasting: Finished  # The rows and outputs as they would be with no run id and no commit.
    stated_names: Mapping[Row, str]
    stage_needs: StageNeeds
    reach: Reach
    regardless: Callable[[], Regardless]  # It plans twice more, so it is asked for only if a row needs it.


class _NoKey(Exception):
    def __init__(self, cause: Reason) -> None:
        self.cause = cause


def may_use_proof(facts: Facts, change: Change) -> bool:
    """Tell whether a run is for a change. A release, a schedule or a dispatch is there to do all its work anew."""
    if facts.tag:
        return False
    return facts.event in EVENTS_WITH_PROOF or change.within_caller


def workflow_of_stages(facts: Facts, outline: Outline) -> str:
    """Return the workflow whose tree the keys of stages are made from: that of their baselines."""
    return outline.policy.reuse.workflow or facts.workflow


def stage_needs(stages: Catalog) -> StageNeeds:
    """Return the stages that each stage is built on, directly or not."""
    graph = stages.graph(["needs"])
    return {stage: tuple(other for other in graph.closure([stage]) if other != stage) for stage in graph.order()}


def work_keys(wanted: WantedRows, facts: Facts, key_facts: KeyFacts) -> Keys:
    """Return the key of each row that the rules want, or why it has none."""
    maker = _KeyMaker(wanted, facts, key_facts)
    stage_order = {stage: place for place, stage in enumerate(wanted.stage_needs)}
    for decision in wanted.outline.jobs.values():
        for row in sorted(decision.rows, key=lambda row: stage_order.get(row.stage, 0)):
            maker.add(row)
    return Keys(of_row=maker.keys, lacking=maker.lacking, stated_names=wanted.stated_names)


@lru_cache(maxsize=4096)
def _names_by_kind(parts: frozenset[TreePart]) -> dict[PartKind, list[str]]:
    names: dict[PartKind, list[str]] = {}
    for part in sorted(parts):
        names.setdefault(part.kind, []).append(part.name)
    return names


class _KeyMaker:
    """Makes the keys of one run. A row must come after its producers, and after the stages that it needs."""

    def __init__(self, wanted: WantedRows, facts: Facts, key_facts: KeyFacts) -> None:
        self._wanted = wanted
        self._facts = facts
        self._key_facts = key_facts
        self._jobs = wanted.outline.jobs
        self._policy = wanted.outline.policy
        self.keys: dict[Row, RowKey] = {}
        self.lacking: dict[Row, Reason] = {}
        self._tree_digests: dict[tuple[str, frozenset[TreePart]], str] = {}
        self._value_digests: dict[tuple[Row, ...], str] = {}

    def add(self, row: Row) -> None:
        try:
            self.keys[row] = self._key_of(row)
        except _NoKey as no_key:
            self.lacking[row] = because(reasons.NO_KEYS, no_key.cause)

    def _key_of(self, row: Row) -> RowKey:
        if self._key_facts.error:
            raise _NoKey(because(reasons.JOB_IN_DOUBT, self._key_facts.error))
        if not may_use_proof(self._facts, self._wanted.change):
            raise _NoKey(because(reasons.NO_KEY_FOR_EVENT))

        group = self._group_facts(row)
        outputs = self._wanted.lasting.outputs
        inputs: KeyInputs = {
            InputKind.VALUE: {key: self._lasting_value(cell) for key, cell in self._wanted.lasting.cells[row].items()},
            InputKind.EVENT: group.event_reads,
            InputKind.OUTPUT: {name: self._lasting_value(outputs.get(name, "")) for name in group.outputs},
        }
        if row.stage:
            self._check_stage(row)
            workflow = workflow_of_stages(self._facts, self._wanted.outline)
            parts = self._wanted.reach.of_stage(row.stage, row.platform)
            inputs[InputKind.SETTING] = self._stage_settings
        else:
            self._check_plain_row(row)
            workflow = self._facts.workflow
            parts = frozenset(self._parts_of(row))
        inputs[InputKind.PRODUCER] = self._producer_digests(row)

        identity = [RECIPE, row.group, row.platform, row.target, row.stage]
        digest = digest_of([identity, self._tree_digest(workflow, parts), inputs])
        return RowKey(digest=digest, workflow=workflow, parts=parts, inputs=inputs)

    def _lasting_value(self, cell: Value) -> str:
        """Return a value as a key has it. A row that is given the commit itself is about that commit."""
        value = text(cell)
        if value not in (NO_COMMIT, NO_COMMIT[:8]):
            return value
        if self._facts.sha == NO_COMMIT:
            raise _NoKey(because(reasons.COMMIT_UNKNOWN))
        return self._facts.sha

    def _group_facts(self, row: Row) -> GroupFacts:
        if row in self._wanted.stated_names:
            return GroupFacts()  # The pack vouches that the row holds all that its jobs take from the event.
        found = self._key_facts.groups.get(row.group)
        if found is None:
            raise _NoKey(because(reasons.NO_JOB_FOUND))
        if found.doubt:
            raise _NoKey(because(reasons.JOB_IN_DOUBT, found.doubt))
        return found

    def _check_plain_row(self, row: Row) -> None:
        if self._wanted.settings.caller:
            raise _NoKey(because(reasons.CALLERS_SOURCES))
        setting = self._policy.skip_passed[row.group]
        # Such a row depends on something outside the tree, and so do the rows that need it.
        if setting.is_own and setting.mode is SavingMode.OFF:
            raise _NoKey(because(reasons.NEVER_SKIPPED))

    def _check_stage(self, row: Row) -> None:
        """Refuse a key to a stage that is not made from this tree alone, or in the way that its key would say."""
        for stage in (row.stage, *self._wanted.stage_needs.get(row.stage, ())):
            if stage in self._policy.reuse.stages:
                raise _NoKey(because(reasons.PRODUCER_NOT_BUILT, stage))

        change = self._wanted.change
        workflow = workflow_of_stages(self._facts, self._wanted.outline)
        staleness = self._wanted.stale.get(row.stage)
        if self._wanted.settings.caller:
            differs_unseen = bool(change.control) or not change.within_caller
        else:
            differs_unseen = workflow != self._facts.workflow
        # The tree of the baselines' workflow does not show what this run's own workflow does.
        if differs_unseen and staleness and row.platform in staleness.platforms:
            raise _NoKey(because(reasons.OTHER_WORKFLOWS_STAGE, staleness.reason, workflow))

    @cached_property
    def _stage_settings(self) -> dict[str, str]:
        return {"variant": self._policy.reuse.variant, "options": " ".join(self._key_facts.build_options)}

    @cached_property
    def _regardless(self) -> Regardless:
        return self._wanted.regardless()

    def _parts_of(self, row: Row) -> set[TreePart]:
        wanted = self._wanted
        return parts_of_row(wanted.program, wanted.outline, wanted.reach, self._regardless, row)

    def _tree_digest(self, workflow: str, parts: frozenset[TreePart]) -> str:
        tree = self._key_facts.trees.get(workflow)
        if tree is None:
            raise _NoKey(because(reasons.NO_KEY_FACTS))
        if (workflow, parts) not in self._tree_digests:
            lines = []
            for kind, names in _names_by_kind(parts).items():
                of_kind = tree.get(kind, {})
                lines.append(kind.value)
                lines += [f"{name} {of_kind[name]}" for name in names if name in of_kind]
            self._tree_digests[workflow, parts] = digest_of_text("\0".join(lines))
        return self._tree_digests[workflow, parts]

    def _producer_digests(self, row: Row) -> dict[str, str]:
        """Return a hash for each group that the row needs, and for each stage that its own is built on."""
        program = self._wanted.program
        digests = {}
        for producer in sorted(row.needs):
            if self._jobs[producer].action is Action.PREBUILT:
                raise _NoKey(because(reasons.PRODUCER_NOT_BUILT, producer))
            rows = producer_rows(program, self._jobs, row, producer)
            if row.stage and program.jobs[producer].stage:
                digests[producer] = self._digest_of_values(rows, producer)
            else:
                of_rows = sorted(key.digest for key in self._keys_of(rows, producer))
                digests[producer] = digest_of([of_rows, self._targets_taken(row, rows)])

        for stage in self._wanted.stage_needs.get(row.stage, ()):
            digests[stage] = self._digest_of_values(self._rows_below(row, stage), stage)
        return digests

    def _targets_taken(self, row: Row, producers: Iterable[Row]) -> dict[str, Mapping[str, str]]:
        """Return the targets that a row with none of its own gets from shared stages, whose keys lack them."""
        if row.target:
            return {}
        targets = self._wanted.outline.targets
        shared = [other for other in producers if other.stage and not other.target]
        return {other.platform: targets_served(other, targets) for other in shared}

    def _rows_below(self, row: Row, stage: str) -> list[Row]:
        """Return the rows of a stage that a row of the same group is built on."""
        on_platform = [other for other in self._jobs[row.group].rows if other.platform == row.platform]
        of_stage = [other for other in on_platform if other.stage == stage]
        if not row.target:
            return of_stage
        return [other for other in of_stage if other.target in ("", row.target)]

    def _digest_of_values(self, stage_rows: Iterable[Row], name: str) -> str:
        """Hash stages without their paths. The components say which of those paths matter to a stage above them."""
        rows = tuple(stage_rows)
        if rows not in self._value_digests:
            self._value_digests[rows] = digest_of(sorted(digest_of(key.inputs) for key in self._keys_of(rows, name)))
        return self._value_digests[rows]

    def _keys_of(self, rows: Iterable[Row], name: str) -> list[RowKey]:
        keys = []
        for row in rows:
            if row not in self.keys:
                raise _NoKey(because(reasons.PRODUCER_HAS_NO_KEY, name))
            keys.append(self.keys[row])
        return keys
