"""Compiles job groups, each after the groups that it waits for."""

from collections.abc import Mapping

from control_plane.actions.expressions import ANY_KEY
from control_plane.model.expressions import PLATFORM, RUN, TARGET, Rule, Table
from control_plane.model.graph import Graph
from control_plane.model.program import Artifact, Drop, Job, Notice, Tell
from control_plane.pack.compile.artifacts import read_artifacts, uses_artifact
from control_plane.pack.compile.conditions import compile_rules
from control_plane.pack.compile.demands import demands_on_rows
from control_plane.pack.compile.matrix import Matrix
from control_plane.pack.compile.names import Names, check_name
from control_plane.pack.compile.order import in_order
from control_plane.pack.compile.reuse import read_yes_or_no
from control_plane.pack.compile.rows import RowShape
from control_plane.pack.compile.steps import jobs_whose_outputs_are_read, read_steps
from control_plane.pack.compile.switches import read_switches
from control_plane.pack.compile.symbols import BOOLEAN, slots_in
from control_plane.pack.compile.values import compile_value, entry_nodes
from control_plane.pack.read.node import Node
from control_plane.pack.read.schema import JOB

_STARTS_KEYS = ("name", "shards", "runs_on")
_ROW_LEVEL = "job:"  # The level of a row's facts is this, and its group's name.


def read_jobs(names: Names, node: Node) -> tuple[dict[str, Job], dict[str, Artifact]]:
    """Return the pack's job groups, and the artifacts that they produce."""
    nodes = node.table()
    for group, job in nodes.items():
        check_name(group, job, "a job group")
        job.section(JOB)

    compiler = _JobCompiler(names, nodes)
    awaited = Graph({group: compiler.awaited_by(job) for group, job in nodes.items()})
    for group in in_order(awaited, node, "job groups"):
        compiler.add(nodes[group])
    artifacts = {name: produced.artifact for name, produced in compiler.artifacts.items()}
    return compiler.jobs, artifacts


class _JobCompiler:
    """The job groups of one pack that have been compiled so far."""

    def __init__(self, names: Names, nodes: Mapping[str, Node]) -> None:
        self._names = names
        self._symbols = names.symbols
        self._nodes = nodes
        self._row_names: dict[str, Names] = {}  # What a row of each group sees, for the groups that loop over it.
        self.artifacts = read_artifacts(nodes)
        self.jobs: dict[str, Job] = {}

    def awaited_by(self, job: Node) -> list[str]:
        """Return a group's producers, and the groups in its `after`."""
        earlier = [item.choice("job group", self._nodes) for item in job["after"].added()]
        return sorted({*self._producers_of(job), *earlier})

    def _producers_of(self, job: Node) -> list[str]:
        """Return the groups that a group names: in `needs` and `verified_by`, by their artifacts, or in its matrix."""
        producers = set()
        for item in job["needs"].added() + job["verified_by"].items():
            producers.add(item.choice("job group", self._nodes))
        for cell in job["row"].table().values():
            if uses_artifact(cell):
                name = cell["artifact"].choice("artifact", self.artifacts)
                producers.add(self.artifacts[name].artifact.producer)
        source = self._source_of(job)
        if source:
            producers.add(source)
        return sorted(producers)

    def add(self, node: Node) -> None:
        """Compile a group whose producers have all been added."""
        group = node.name
        level = f"{_ROW_LEVEL}{group}"
        source = self._source_of(node)
        outer = self._row_names[source] if source else self._names.inner(RUN)

        matrix = Matrix(outer, node["matrix"], level, source)
        verified = self._add_verified_fact(node["verified_by"], matrix, level, source)
        row = RowShape(node, matrix, level, self.jobs.get(source), self.artifacts)
        self._row_names[group] = row.names
        if not node["drop"]:
            self._check_loops_are_used(node["row"], matrix, row)

        notices = _compile_notices(row.names, node, level)
        needs = tuple(dict.fromkeys(node["needs"].added_texts()))
        switches = read_switches(self._names.inner(RUN), node)
        drops = tuple(_as_drop(rule) for rule in compile_rules(row.names, node["drop"]))
        self._check_drops_spare_chunks(node["drop"], drops)
        named_by = tuple(item.choice("row key", row.cells) for item in node["named_by"].own_items())
        shown = {title: key.choice("row key", row.cells) for title, key in node["summary"].table().items()}
        uses = row.uses()
        steps = read_steps(node, row.cells)
        jobs_read = jobs_whose_outputs_are_read(steps, row.runner.of_every_row)

        self.jobs[group] = Job(
            at=node.at,
            level=level,
            help=node["help"].text(),
            needs=needs,
            after=tuple(dict.fromkeys(node["after"].added_texts())),
            is_required=self._read_required(node),
            switches=switches,
            rows_from=source,
            axes=tuple(matrix.axes),
            stage=matrix.stage,
            drops=drops,
            cells=row.cells,
            uses=uses,
            consumed=row.consumed(),
            verified_by=node["verified_by"].text(),
            verified=verified,
            notices=notices,
            named_by=named_by,
            runner_key=row.runner.key,
            runner=row.runner.of_every_row,
            runner_labels=row.runner.labels,
            featured=bool(uses) and not source,
            shown=shown,
            skip_passed=read_yes_or_no(self._names, node["skip_passed"]),
            listed_as=self._add_listed_as(node["listed_as"], row.names, level),
            starts=_compile_starts(row.names, node["starts"]),
            steps=steps,
            output_sources=tuple(other for other in self.awaited_by(node) if jobs_read & {other.lower(), ANY_KEY}),
            demands=demands_on_rows(row, steps),
        )

    def _read_required(self, job: Node) -> bool:
        """Tell whether the gate answers for a group. It would then answer for the group's producers too."""
        if job["required"] and not job["required"].boolean():
            return False
        for producer in self._producers_of(job):
            if not self.jobs[producer].is_required:
                self._nodes[producer]["required"].fail(
                    f"The required group {job.name} needs {producer}, so the gate would wait for it and fail by it. "
                    f"Remove this key, set required = false on {job.name} too, or let that run `after` {producer}."
                )
        return True

    def _add_listed_as(self, node: Node, row_names: Names, level: str) -> str:
        """Define the pattern for the names of a row's jobs, and return its slot."""
        if not node:
            return ""
        return self._symbols.define(f"{level}:listed_as", "listed_as", level, compile_value(row_names, node).table)

    def _source_of(self, job: Node) -> str:
        """Return the group whose rows a group loops over, or empty text. A fact or catalog of that name comes first."""
        source = ""
        for name, loop in job["matrix"].table().items():
            if not isinstance(loop.value, str) or loop.value not in self._nodes:
                continue
            is_other_name = loop.value in self._names.slots or loop.value in self._symbols.catalogs
            if is_other_name and name != "row":
                continue
            if source:
                loop.fail("A matrix can loop over the rows of one job group only. List the other in `needs`.")
            source = loop.value
        return source

    def _add_verified_fact(self, verified_by: Node, matrix: Matrix, level: str, source: str) -> str:
        """Let the rows of a group with `verified_by` see the fact `verified`, and return its slot."""
        if not verified_by:
            return ""
        verifier = verified_by.text()
        if not source or self.jobs[verifier].rows_from != source:
            verified_by.fail(f"This group and {verifier} must both loop over the rows of the same job group.")
        slot = self._symbols.give(f"{level}:verified", "verified", level, BOOLEAN)
        matrix.slots["verified"] = slot
        return slot

    def _check_drops_spare_chunks(self, node: Node, drops: tuple[Drop, ...]) -> None:
        """Refuse a rule that would drop a whole chunk because of one of its items."""
        for drop in drops:
            for slot in self._symbols.reads(slots_in((drop.rule.when, drop.rule.unless))):
                loop = self._symbols[slot]
                if loop.level.startswith(_ROW_LEVEL) and loop.kind.is_list:
                    fix = "Leave items out with `when` or `unless` in the loop."
                    node.fail(f"A rule that reads {loop.name} would drop all the items of a chunk for one. {fix}")

    def _check_loops_are_used(self, node: Node, matrix: Matrix, row: RowShape) -> None:
        """Refuse a loop that no row key reads, because its rows would be the same job many times."""
        read = self._symbols.reads(row.cells.values())
        for name, slot in matrix.cells.items():
            if slot in read or slot in (PLATFORM, TARGET):
                continue
            values = self._symbols[slot].kind.values
            if values is None or len(values) > 1:
                node.fail(f'No key uses the loop {name}, so jobs would repeat. Add {name} = "{{{name}}}".')


def _compile_notices(names: Names, job: Node, level: str) -> tuple[Notice, ...]:
    notices = []
    for key in ("error", "warn"):
        for rule in compile_rules(names, job[key]):
            notices.append(Notice(rule=rule, level=level, is_error=key == "error"))
    return tuple(notices)


def _compile_starts(names: Names, node: Node) -> Table:
    if not node:
        return ()
    for entry in entry_nodes(node):
        entry.required("from", "the list of jobs to go through.")
        members = entry.required("json", "each job's name, and perhaps its shards and runs_on.")
        for key, member in members.table().items():
            if key not in _STARTS_KEYS:
                member.fail(f"A started job has no key {key!r}. Its keys are: {', '.join(_STARTS_KEYS)}.")
    return compile_value(names, node, ("json",)).table


def _as_drop(rule: Rule) -> Drop:
    """Choose how the plan tells of the rows that a rule drops."""
    if any(test.is_version for test in rule.tests()):
        return Drop(rule=rule, tell=Tell.WARNING)
    if not isinstance(rule.why, str):
        return Drop(rule=rule, tell=Tell.NOTE)  # A reason with a fact in it is about particular rows.
    return Drop(rule=rule, tell=Tell.IF_EMPTY)
