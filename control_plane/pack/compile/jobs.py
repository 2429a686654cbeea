"""Compiles job groups: their rows, and the artifacts that they produce and use."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial

from control_plane.model.expressions import ANYTHING, PLATFORM, RUN, TARGET, Entry, Ref, Rule, Table, Test
from control_plane.model.graph import Graph
from control_plane.model.location import NOWHERE
from control_plane.model.program import Artifact, Drop, Job, Notice, Use
from control_plane.pack.compile.catalogs import in_order
from control_plane.pack.compile.conditions import rule, rules
from control_plane.pack.compile.matrix import Matrix, check_name
from control_plane.pack.compile.names import Names, private_name
from control_plane.pack.compile.steps import as_written, read_steps
from control_plane.pack.compile.switches import read_switches
from control_plane.pack.compile.symbols import BOOLEAN
from control_plane.pack.compile.values import Compiled, entry_nodes, value
from control_plane.pack.read.node import Node
from control_plane.pack.read.schema import ARTIFACT, ENTRY, JOB

_STARTS_KEYS = ("name", "shards", "runs_on")


@dataclass(frozen=True, kw_only=True)
class _Shared:
    """What the groups of one pack share while they are compiled."""

    names: Names
    nodes: Mapping[str, Node]
    artifacts: dict[str, Artifact]
    artifact_nodes: dict[str, Node]
    jobs: dict[str, Job]
    row_names: dict[str, Names]  # What a row of each group sees, for the groups that loop over it.


def read_jobs(names: Names, node: Node) -> tuple[dict[str, Job], dict[str, Artifact]]:
    shared = _Shared(names=names, nodes=node.table(), artifacts={}, artifact_nodes={}, jobs={}, row_names={})
    for group, job in shared.nodes.items():
        check_name(group, job, "a job group")
        job.section(JOB)
        for name, item in job["produces"].table().items():
            if name in shared.artifacts:
                item.fail(f"{shared.artifacts[name].producer} produces this too. Rename one of them.")
            shared.artifacts[name], shared.artifact_nodes[name] = _artifact(group, item), item
    producers = {group: _producers(shared, job) for group, job in shared.nodes.items()}
    for group in in_order(Graph(producers), node, "job groups"):
        shared.jobs[group] = _JobReader(shared, group).job()
    return shared.jobs, shared.artifacts


def _artifact(group: str, node: Node) -> Artifact:
    node.section(ARTIFACT)
    node.required("url", "where the artifact is expected.")
    keyed_by, packages = node["keyed_by"].texts(), {name: key.text() for name, key in node["packages"].table().items()}
    if len(keyed_by) > 2 or (keyed_by and not node["output"]):
        node["keyed_by"].fail("It is a row key and perhaps a fallback entry, to look up in `output`.")
    if len(set(packages.values())) > 1:
        node["packages"].fail("All the packages of one artifact must take their version from the same row key.")
    key, fallback = (*keyed_by, "", "")[:2]
    version_key = next(iter(packages.values()), "")
    return Artifact(
        producer=group,
        is_index=bool(packages),
        output=node["output"].text(),
        keyed_by=key,
        fallback=fallback,
        packages=tuple(packages),
        version_key=version_key,
    )


def _source(shared: _Shared, job: Node) -> str:
    """The job group whose rows this one loops over. A catalog or a fact of the same name comes first."""
    taken = {*shared.names.slots, *shared.names.symbols.catalogs}
    named = (axis for axis in job["matrix"].table().values() if type(axis.value) is str and axis.value in shared.nodes)
    axes = [axis for axis in named if axis.value not in taken or axis.path[-1] == "row"]
    if len(axes) > 1:
        axes[1].fail("A matrix can loop over the rows of one job group only. List the other in `needs`.")
    return axes[0].text() if axes else ""


def _producers(shared: _Shared, job: Node) -> list[str]:
    named = [item.choice("job group", shared.nodes) for item in (*job["needs"].added(), *job["verified_by"].items())]
    uses = [cell["artifact"] for cell in job["row"].table().values() if _is_use(cell)]
    makers = (shared.artifacts[use.choice("artifact", shared.artifacts)].producer for use in uses)
    return sorted({*named, _source(shared, job), *makers} - {""})


def _is_use(cell: Node) -> bool:
    return cell.is_table and "artifact" in cell.layers[0][1]


class _JobReader:
    def __init__(self, shared: _Shared, group: str) -> None:
        self._shared, self._group, self._node = shared, group, shared.nodes[group]
        self._symbols, self._level = shared.names.symbols, f"job:{group}"
        self._source = _source(shared, self._node)
        outer = shared.row_names[self._source] if self._source else shared.names.inner(RUN)
        self._matrix = Matrix(outer, self._node["matrix"], self._level, self._source)
        self._names = self._matrix.names
        self._uses: dict[str, Use] = {}

    def job(self) -> Job:
        node, source = self._node, self._shared.jobs.get(self._source)
        verified = self._verified()
        cells = self._row() if node["row"] else {**(source.cells if source else {}), **self._matrix.cells}
        runner_key, runner = self._runner(cells)
        self._check_loops(cells)
        names = self._shared.row_names[self._group] = self._names
        notices = [
            Notice(rule=r, level=self._level, is_error=key == "error")
            for key in ("error", "warn")
            for r in rules(names, node[key])
        ]
        needs = tuple(dict.fromkeys(item.text() for item in node["needs"].added()))
        switches = read_switches(self._shared.names.inner(RUN), node)
        return Job(
            at=node.at,
            level=self._level,
            help=node["help"].text(),
            needs=needs,
            switches=switches,
            rows_from=self._source,
            axes=tuple(self._matrix.axes),
            stage=self._matrix.stage,
            drops=tuple(map(_drop, rules(names, node["drop"]))),
            cells=cells,
            uses=tuple(self._uses[key] for key in cells if key in self._uses),
            consumed=self._consumed(cells, source),
            verified_by=node["verified_by"].text(),
            verified=verified,
            notices=tuple(notices),
            named_by=tuple(item.choice("row key", cells) for item in node["named_by"].own_items()),
            runner_key=runner_key,
            runner=runner,
            featured=bool(self._uses) and not source,
            shown={title: key.choice("row key", cells) for title, key in node["summary"].table().items()},
            starts=self._starts(),
            steps=read_steps(node, cells),
        )

    def _check_loops(self, cells: Mapping[str, str]) -> None:
        """Rows that differ only in a loop which no key reads would be the same job many times."""
        read = self._symbols.reads(cells.values())
        for name, slot in self._matrix.cells.items():
            values = self._symbols[slot].kind.values
            has_many = values is None or len(values) > 1
            if has_many and slot not in read and slot not in (PLATFORM, TARGET) and not self._node["drop"]:
                self._node["row"].fail(f'No key uses the loop {name}, so jobs would repeat. Add {name} = "{{{name}}}".')

    def _verified(self) -> str:
        if not (node := self._node["verified_by"]):
            return ""
        if not self._source or self._shared.jobs[node.text()].rows_from != self._source:
            node.fail(f"This group and {node.text()} must both loop over the rows of the same job group.")
        self._matrix.slots["verified"] = self._symbols.give(f"{self._level}:verified", "verified", self._level, BOOLEAN)
        return self._matrix.slots["verified"]

    def _row(self) -> dict[str, str]:
        nodes, outer = self._node["row"].table(), self._names
        keys = {key: private_name(key, node.depth) for key, node in nodes.items()}
        slots = {own: f"{self._level}:{own}" for own in keys.values()}
        self._names = outer.inner(slots=slots)
        for key, node in nodes.items():
            check_name(key, node, "a row key")
            # In its own definition, a key's name means what it meant outside the row.
            others = {name: slot for name, slot in slots.items() if name != keys[key]}
            self._symbols.declare(slots[keys[key]], partial(self._cell, key, node, outer.inner(slots=others)))
        for key, node in nodes.items():
            self._names.resolve(key, node)
        return {key: slots[key] for key in nodes if not key.startswith("_")}

    def _cell(self, key: str, node: Node, names: Names) -> None:
        slot = f"{self._level}:{private_name(key, node.depth)}"
        compiled = self._use(key, slot, node.own(), names) if _is_use(node) else value(names, node)
        self._symbols.define(slot, key, self._level, compiled.table, node.at, compiled.kind)

    def _use(self, key: str, slot: str, node: Node, names: Names) -> Compiled:
        """The key holds the artifact's URL in the rows that the entry applies to, and is empty in the others."""
        for other in node.section(ENTRY).keys() - {"artifact", "when", "unless"}:
            node[other].fail("An entry with `artifact` may have only `when` and `unless` besides. Remove this key.")
        if key.startswith("_"):
            node.fail("`chain` has to find an artifact's URL in the row, so its key cannot start with _.")
        name, define = node["artifact"].text(), self._symbols.define
        artifact = self._shared.artifact_nodes[name]
        applies = define(
            f"{slot}:applies", key, self._level, (Entry(value=True, rule=rule(names, node)), Entry(value=False))
        )
        given = value(names, artifact["supplied"]).table if artifact["supplied"] else (Entry(value=""),)
        supplied = define(f"{slot}:supplied", f"the supplied {name}", self._level, given)
        self._uses[key] = Use(key=key, artifact=name, applies=applies, supplied=supplied)
        unused = Entry(value="", rule=Rule(at=NOWHERE, unless=((Test(slot=applies, wanted=True),),)))
        instead = Entry(value=Ref(supplied), rule=Rule(at=NOWHERE, when=((Test(slot=supplied, wanted=True),),)))
        return Compiled(table=(unused, instead, *value(names, artifact["url"]).table), kind=ANYTHING)

    def _consumed(self, cells: Mapping[str, str], source: Job | None) -> dict[str, str]:
        """A key that is copied from the source row stays that artifact's URL."""
        consumed = {}
        for key in source.consumed.keys() & cells.keys() if source else ():
            assert source is not None
            if cells[key] == source.cells[key] or self._symbols[cells[key]].table == (
                Entry(value=Ref(source.cells[key])),
            ):
                consumed[key] = source.consumed[key]
        for key, use in self._uses.items():
            artifact, consumed[key] = self._shared.artifacts[use.artifact], use.artifact
            for wanted in {artifact.keyed_by, artifact.version_key} - {"", *cells}:
                self._node["row"][key].fail(f"`chain` needs the row key {wanted!r} for {use.artifact}. Add that key.")
        return {key: consumed[key] for key in cells if key in consumed}

    def _runner(self, cells: dict[str, str]) -> tuple[str, str]:
        """The row key that holds the runner, and the runner of a group whose rows all have the same."""
        if not (node := self._node["runs_on"]):
            return "runs_on", ""
        is_githubs = type(node.value) is str and "${{" in node.value  # Such as ${{ vars.RUNNER }}.
        table = (Entry(value=as_written(node, cells)),) if is_githubs else value(self._names, node).table
        plain = table[0].value if table == (Entry(value=table[0].value),) else None
        if type(plain) is tuple and all(type(label) is str for label in plain):
            plain = ",".join(plain)
        if isinstance(plain, str) and "runs_on" not in cells:
            return "runs_on", plain
        if key := next((key for key, slot in cells.items() if isinstance(plain, Ref) and plain.slot == slot), ""):
            return key, ""
        if "runs_on" in cells:
            node.fail("The row has a key `runs_on` as well, which says something else. Keep one of them.")
        cells["runs_on"] = self._symbols.define(f"{self._level}::runner", "runs_on", self._level, table, node.at)
        return "runs_on", ""

    def _starts(self) -> Table:
        if not (node := self._node["starts"]):
            return ()
        for entry in entry_nodes(node):
            entry.required("from", "the list of jobs to go through.")
            members = entry.required("json", "each job's name, and perhaps its shards and runs_on.").table()
            for key in members.keys() - {*_STARTS_KEYS}:
                members[key].fail(f"A started job has no key {key!r}. Its keys are: {', '.join(_STARTS_KEYS)}.")
        return value(self._names, node, ("json",)).table


def _drop(own: Rule) -> Drop:
    """A reason with a fact in it is about particular rows, and so worth a note. One about versions gets a warning."""
    if any(test.is_version for test in own.tests()):
        return Drop(rule=own, tell="warning")
    return Drop(rule=own, tell="if empty" if isinstance(own.why, str) else "note")
