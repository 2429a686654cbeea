"""Reads the jobs of the workflow to adopt, as their author wrote them, and refuses a file that is no workflow."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import yaml

from control_plane.actions.contexts import JOB_CONDITION
from control_plane.actions.expressions import Context, Expression, ExpressionError, expressions_in, parse, walk
from control_plane.actions.guards import Condition, split_condition
from control_plane.actions.workflow_file import child, entries, events_of, items, needs_of, scalar
from control_plane.errors import clip, unknown
from control_plane.model.facts import EVENTS
from control_plane.model.graph import Cycle, Graph
from control_plane.workflow.adopt.source import Source, key_of
from control_plane.workflow.generate.parts import GATE, SETUP

# It stands before a summary job's own `if`. A skipped job counts as a pass.
SUMMARY_GUARD = f"needs.{GATE}.outputs.left_out != 'true'"

_JOB_ID = re.compile(r"[A-Za-z_][\w-]{0,99}", re.ASCII)


@dataclass(frozen=True, kw_only=True)
class WrittenJob:
    id: str
    node: yaml.Node
    needs: tuple[str, ...]  # Each is spelt as that job's own id is, since GitHub ignores the case.
    condition: Condition
    has_summary_guard: bool
    expressions: tuple[Expression, ...]  # All that it has outside its own `if`.

    @property
    def own_expression(self) -> Expression:
        return parse(self.condition.own or "success()")

    @property
    def has_line_end_after_condition(self) -> bool:
        """Whether its `if` is `${{ }}` and a line end, as in a block that starts with `|`. That text is never empty."""
        written = scalar(self.node, "if")
        return written.lstrip().startswith("${{") and written.endswith("\n")


def read_jobs(source: Source) -> dict[str, WrittenJob]:
    """Return every job by its id."""
    _check_keys(source)
    _check_outline(source)
    table = child(source.document, "jobs")
    ids: dict[str, str] = {}
    for job_id in entries(table):
        key = key_of(table, job_id)
        if not _JOB_ID.fullmatch(job_id):
            raise source.refusal(key, f"GitHub refuses the job id {clip(job_id, 80)!r}. Use letters, digits, _ and -.")
        if job_id.lower() in ids:
            raise source.refusal(key, f"GitHub takes `{job_id}` and `{ids[job_id.lower()]}` for one job. Rename one.")
        ids[job_id.lower()] = job_id

    jobs = {job_id: _read_job(source, job_id, ids) for job_id in ids.values()}
    try:
        Graph({job.id: job.needs for job in jobs.values()}).order()
    except Cycle as cycle:
        place = key_of(table, str(cycle.nodes[0]))
        raise source.refusal(place, f"These jobs need each other: {cycle}. Remove one of those `needs`.") from None
    return jobs


def nodes_in(top: yaml.Node) -> Iterator[tuple[str, yaml.Node]]:
    """Yield each node once, however many aliases it has, with the key that it stands under."""
    pending = [("", top)]
    seen = set()
    while pending:
        name, node = pending.pop()
        if id(node) in seen:
            continue
        seen.add(id(node))
        yield name, node
        pending += reversed(entries(node).items())
        pending += [("", item) for item in reversed(items(node))]


def _check_keys(source: Source) -> None:
    for _, node in nodes_in(source.document):
        if not isinstance(node, yaml.MappingNode):
            continue
        names = set()
        for key, _ in node.value:
            name = scalar(key)
            if name == "<<":
                raise source.refusal(key, "GitHub does not take the merge key `<<`. Write its entries out.")
            if name in names:
                raise source.refusal(key, f"The key {clip(name, 80)!r} appears twice in one table. Keep one.")
            names.add(name)


def _check_outline(source: Source) -> None:
    document = source.document
    for key, content in (("jobs", entries(document, "jobs")), ("on", events_of(document))):
        if not content:
            reason = f"This is not a workflow, since it has no `{key}`. Give a workflow's file."
            raise source.refusal(key_of(document, key) or document, reason)
    for event in events_of(document):
        if event not in EVENTS:
            place = key_of(child(document, "on"), event) or key_of(document, "on")
            raise source.refusal(place, unknown("event", event, EVENTS))
    if getattr(child(document, "jobs"), "flow_style", False):
        reason = "No job can be added to `jobs` in flow style. Write it in block style, with a line for each job."
        raise source.refusal(key_of(document, "jobs"), reason)


def _read_job(source: Source, job_id: str, ids: Mapping[str, str]) -> WrittenJob:
    table = child(source.document, "jobs")
    node = child(table, job_id)
    if node is None or not (child(node, "runs-on") or child(node, "uses")):
        raise source.refusal(key_of(table, job_id), f"The job `{job_id}` has no `runs-on` and no `uses`. Give it one.")

    written = _written_condition(source, node)
    condition = split_condition(written)
    before, _, after = condition.own.partition("&&")
    has_summary_guard = before.split() == SUMMARY_GUARD.split()
    if has_summary_guard:
        condition = Condition(own=after.strip())
    return WrittenJob(
        id=job_id,
        node=node,
        needs=_read_needs(source, job_id, node, ids),
        condition=condition,
        has_summary_guard=has_summary_guard,
        expressions=tuple(_expressions_of(source, node)),
    )


def _read_needs(source: Source, job_id: str, job: yaml.Node, ids: Mapping[str, str]) -> tuple[str, ...]:
    place = key_of(job, "needs")
    if place and not scalar(job, "needs") and not isinstance(child(job, "needs"), yaml.SequenceNode):
        raise source.refusal(place, "`needs` must be a job's id or a list of them. Correct it, or remove it.")
    needs = []
    for need in needs_of(job):
        if need.lower() in ids:
            needs.append(ids[need.lower()])
        elif job_id != GATE and need not in (SETUP, GATE):  # The gate may still list a job that was removed.
            raise source.refusal(place, unknown("job", need, ids.values()))
    return tuple(needs)


def _written_condition(source: Source, job: yaml.Node) -> str:
    """Return a job's `if`, and refuse one that no guard can be joined to."""
    place = key_of(job, "if")
    if not place:
        return ""
    written = scalar(job, "if").strip()
    if not written:
        raise source.refusal(place, "This `if` holds no condition. Write one, or remove the key.")
    try:
        embedded = expressions_in(written)
        if embedded and (len(embedded) > 1 or not written.startswith("${{") or not written.endswith("}}")):
            reason = "This `if` has text outside `${{ }}`, so GitHub takes it as always true. Put all of it inside."
            raise source.refusal(place, reason)
        expression = embedded[0] if embedded else parse(written)
        split_condition(written)
    except ExpressionError as error:
        raise source.refusal(place, str(error)) from None
    for part in walk(expression):
        if isinstance(part, Context) and part.name not in JOB_CONDITION.contexts:
            contexts = ", ".join(JOB_CONDITION.contexts)
            fix = f"Use {contexts}, or true or false in lower case."
            raise source.refusal(place, f"A job's `if` has no context `{part.name}`. {fix}")
    return written


def _expressions_of(source: Source, job: yaml.Node) -> Iterator[Expression]:
    step_conditions: set[int] = set()
    for name, node in nodes_in(job):
        if name == "steps" or name == "parallel":
            step_conditions.update(id(child(step, "if")) for step in items(node))
        text = scalar(node)
        if node is child(job, "if") and id(node) not in step_conditions:
            continue
        try:
            if id(node) in step_conditions and text.strip() and "${{" not in text:
                yield parse(text.strip())
            else:
                yield from expressions_in(text)
        except ExpressionError as error:
            raise source.refusal(node, str(error)) from None
