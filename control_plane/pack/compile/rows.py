"""Compiles a job group's row: its keys, the artifacts whose URLs they hold, and its runner."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial

from control_plane.model.expressions import ANYTHING, Entry, Ref, Rule, Table
from control_plane.model.location import NOWHERE
from control_plane.model.program import Job, Use
from control_plane.pack.compile.artifacts import Produced, uses_artifact
from control_plane.pack.compile.conditions import compile_rule, is_set
from control_plane.pack.compile.matrix import Matrix
from control_plane.pack.compile.names import Names, check_name
from control_plane.pack.compile.private import private_name
from control_plane.pack.compile.runners import as_label_lists, is_list_for_github, read_labels
from control_plane.pack.compile.step_texts import as_written
from control_plane.pack.compile.values import CompiledValue, compile_value
from control_plane.pack.read.node import Node
from control_plane.pack.read.schema import ENTRY

RUNS_ON = "runs_on"
_TWO_RUNNERS = "The row has a key `runs_on` as well, which says something else. Keep one of them."


@dataclass(frozen=True, kw_only=True)
class RunsOn:
    """Where a group's jobs run: on what a row key holds, or all on the same runner."""

    key: str = RUNS_ON
    of_every_row: str = ""
    labels: tuple[str, ...] = ()  # Set if GitHub fills in some of them.


class RowShape:
    """The keys that each row of one job group has."""

    def __init__(
        self, job: Node, matrix: Matrix, level: str, source: Job | None, artifacts: Mapping[str, Produced]
    ) -> None:
        """Compile the row. `source` is the job group whose rows this one loops over."""
        self._node = job["row"]
        self._symbols = matrix.names.symbols
        self._level = level
        self._source = source
        self._artifacts = artifacts
        self._uses: dict[str, Use] = {}
        self.names = matrix.names  # What the row's rules see.
        self.cells: dict[str, str] = {}  # Each key, and its slot.

        if self._node:
            self._add_written_keys()
        elif source:
            self.cells = {**source.cells, **matrix.cells}
        else:
            self.cells = dict(matrix.cells)
        self.runner = self._compile_runner(job[RUNS_ON])

    def uses(self) -> tuple[Use, ...]:
        return tuple(self._uses[key] for key in self.cells if key in self._uses)

    def consumed(self) -> dict[str, str]:
        """Return the artifact whose URL each key holds, also where the key is copied from the source row."""
        consumed = {}
        for key in self.cells:
            if key in self._uses:
                self._check_keys_for_chain(self._uses[key])
                consumed[key] = self._uses[key].artifact
            elif self._source and key in self._source.consumed and self._is_copy(key, self._source):
                consumed[key] = self._source.consumed[key]
        return consumed

    def _is_copy(self, key: str, source: Job) -> bool:
        slot = self.cells[key]
        original = source.cells[key]
        return slot == original or self._symbols[slot].table == (Entry(value=Ref(original)),)

    def _check_keys_for_chain(self, use: Use) -> None:
        artifact = self._artifacts[use.artifact].artifact
        for wanted in (artifact.keyed_by, artifact.version_key):
            if wanted and wanted not in self.cells:
                self._node[use.key].fail(f"`chain` needs the row key {wanted!r} for {use.artifact}. Add that key.")

    def _add_written_keys(self) -> None:
        """Declare every key before any is compiled, so that each can use the others."""
        nodes = self._node.table()
        slots = {}
        for key, node in nodes.items():
            name = private_name(key, node.depth)
            slots[name] = f"{self._level}:{name}"

        for key, node in nodes.items():
            check_name(key, node, "a row key")
            # In its own definition, a key's name means what it meant outside the row.
            others = dict(slots)
            slot = others.pop(private_name(key, node.depth))
            names = self.names.inner(slots=others)
            self._symbols.declare(slot, partial(self._define_key, names, node, slot))

        self.names = self.names.inner(slots=slots)
        for key, node in nodes.items():
            slot = self.names.resolve(key, node)
            if not key.startswith("_"):
                self.cells[key] = slot

    def _define_key(self, names: Names, node: Node, slot: str) -> None:
        if uses_artifact(node):
            compiled = self._compile_artifact_url(names, node.own(), slot)
        else:
            compiled = compile_value(names, node)
        self._symbols.define(slot, node.name, self._level, compiled.table, node.at, compiled.kind)

    def _compile_artifact_url(self, names: Names, node: Node, slot: str) -> CompiledValue:
        """Compile a key that holds an artifact's URL in the rows that its rule applies to, and is empty in others."""
        for other, item in node.section(ENTRY).items():
            if other not in ("artifact", "when", "unless"):
                item.fail("An entry with `artifact` may have only `when` and `unless` besides. Remove this key.")
        key = node.name
        if key.startswith("_"):
            node.fail("`chain` has to find an artifact's URL in the row, so its key cannot start with _.")
        name = node["artifact"].text()
        artifact = self._artifacts[name].node

        applies_table = (Entry(value=True, rule=compile_rule(names, node)), Entry(value=False))
        applies = self._symbols.define(f"{slot}:applies", key, self._level, applies_table)
        supplied_table: Table = (Entry(value=""),)
        if artifact["supplied"]:
            supplied_table = compile_value(names, artifact["supplied"]).table
        supplied = self._symbols.define(f"{slot}:supplied", f"the supplied {name}", self._level, supplied_table)
        self._uses[key] = Use(key=key, artifact=name, applies=applies, supplied=supplied)

        if_unused = Entry(value="", rule=Rule(at=NOWHERE, unless=is_set(applies)))
        if_supplied = Entry(value=Ref(supplied), rule=Rule(at=NOWHERE, when=is_set(supplied)))
        otherwise = compile_value(names, artifact["url"]).table
        return CompiledValue(table=(if_unused, if_supplied, *otherwise), kind=ANYTHING)

    def _compile_runner(self, node: Node) -> RunsOn:
        """Compile the group's `runs_on`. If it differs between rows and no key holds it, add a key that does."""
        if not node:
            return RunsOn()
        node = as_label_lists(node)
        if is_list_for_github(node):
            if RUNS_ON in self.cells:
                node.fail(_TWO_RUNNERS)
            labels = read_labels(node, self.cells)
            return RunsOn(of_every_row=",".join(labels), labels=labels)

        is_for_github = isinstance(node.value, str) and "${{" in node.value  # Such as ${{ vars.RUNNER }}.
        if is_for_github:
            table: Table = (Entry(value=as_written(node, self.cells)),)
        else:
            table = compile_value(self.names, node).table

        fixed = _fixed_runner(table)
        if fixed is not None and RUNS_ON not in self.cells:
            return RunsOn(of_every_row=fixed)
        for key, slot in self.cells.items():
            if table == (Entry(value=Ref(slot)),):
                return RunsOn(key=key)
        if RUNS_ON in self.cells:
            node.fail(_TWO_RUNNERS)
        self.cells[RUNS_ON] = self._symbols.define(f"{self._level}::runner", RUNS_ON, self._level, table, node.at)
        return RunsOn()


def _fixed_runner(table: Table) -> str | None:
    """Return the runner's labels, joined by commas, if they depend on no fact and no rule."""
    value = table[0].value
    if table != (Entry(value=value),):
        return None
    if isinstance(value, str):
        return value
    if isinstance(value, tuple) and all(isinstance(label, str) for label in value):
        return ",".join(value)
    return None
