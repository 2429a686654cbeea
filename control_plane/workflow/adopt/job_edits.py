"""Spells the changes to a job that the workflow already has: one more need, and a guard before its own `if`."""

from collections.abc import Iterator

import yaml

from control_plane.actions.guards import guard, is_alternative
from control_plane.actions.workflow_file import child, entries, items, needs_of, scalar
from control_plane.workflow.adopt.changes import Change, as_read, plain
from control_plane.workflow.adopt.jobs import SUMMARY_GUARD, WrittenJob
from control_plane.workflow.adopt.source import Source, Splice, end_of, insertion, key_of, start_of
from control_plane.workflow.adopt.summaries import names_a_need, would_notice_gate
from control_plane.workflow.generate.parts import GATE, SETUP

_FAIL_WITH_GATE = {"name": "Fail if the gate failed", "if": f"needs.{GATE}.result != 'success'", "run": "exit 1"}


def guard_job(source: Source, job: WrittenJob, group: str) -> Iterator[Change]:
    """Yield the changes that make a job start only if the plan runs its group."""
    yield from _add_need(source, job, SETUP)
    if not job.condition.group:
        yield _add_guard(source, job, guard(group, starts_without_plan=_starts_without_plan(job)))
    elif job.condition.group != group:
        yield _move_guard(source, job, group)


def join_summary(source: Source, job: WrittenJob) -> Iterator[Change]:
    """Yield the changes that make a summary job fail with the gate, and not fail for jobs that the plan left out."""
    yield from _add_need(source, job, GATE)
    if job.has_summary_guard:
        return
    yield _add_guard(source, job, SUMMARY_GUARD)
    if not would_notice_gate(job):
        yield _add_first_step(source, job)


def _starts_without_plan(job: WrittenJob) -> bool:
    """Tell whether a job is to start though the setup job failed, as it does after any other failure.

    One that tests a need by name might take that need's skip for a pass, and so would deploy what was never tested.
    """
    return not job.condition.needs_success and not names_a_need([job.own_expression])


def _add_need(source: Source, job: WrittenJob, need: str) -> Iterator[Change]:
    written = needs_of(job.node)
    if need in map(str.lower, written):
        return
    keys = ("jobs", job.id, "needs")
    node = child(job.node, "needs")
    if node is None:
        yield Change(keys=keys, value=need, splices=(_add_key(source, job.node, "needs", need),))
    elif isinstance(node, yaml.ScalarNode):
        token = source.token_before(end_of(node))
        splices = (insertion(start_of(token), f"[{need}, "), insertion(end_of(token), "]"))
        yield Change(keys=keys, value=[need, *written], splices=splices)
    else:
        yield Change(keys=keys, value=[need, *written], splices=(_add_first_item(source, node, [need]),))


def _add_first_item(source: Source, sequence: yaml.Node, lines: list[str]) -> Splice:
    """Return the splice that puts an item at the start of a list. In flow style, the item is one word."""
    opening = source.first_token(sequence, (yaml.BlockEntryToken, yaml.FlowSequenceStartToken))
    if isinstance(opening, yaml.BlockEntryToken):
        indent = source.before_on_line(start_of(opening))
        item = [f"{indent}- {lines[0]}", *(f"{indent}  {line}" for line in lines[1:])]
        return source.add_lines(source.line_above(start_of(opening)), item)
    if not sequence.value:
        return insertion(end_of(opening), lines[0])
    first = start_of(source.token_after(end_of(opening)))
    indent = source.before_on_line(first)
    if indent.isspace():
        return source.add_lines(source.line_above(first), [f"{indent}{lines[0]},"])
    return insertion(first, f"{lines[0]}, ")


def _add_key(source: Source, job: yaml.Node, name: str, value: str) -> Splice:
    """Return the splice that adds `needs` or `if` where people put them: after the name, and `if` after `needs`."""
    first_key = job.value[0][0]
    if getattr(job, "flow_style", False):
        return insertion(start_of(first_key), f'{name}: "{value}", ')
    if child(job, "needs"):
        position = source.line_below(job, "needs")
    elif first_key.value == "name":
        position = source.line_below(job, "name")
    else:
        position = source.line_above(start_of(first_key))
    return source.add_lines(position, [f"{' ' * source.column_of_keys(job)}{name}: {value}"])


def _add_guard(source: Source, job: WrittenJob, guard_text: str) -> Change:
    keys = ("jobs", job.id, "if")
    node = child(job.node, "if")
    if node is None:
        return Change(keys=keys, value=guard_text, splices=(_add_key(source, job.node, "if", guard_text),))
    own = job.condition.own
    opening, closing = ("(", ")") if is_alternative(own) else ("", "")
    meant = f"{guard_text} && {opening}{own}{closing}"

    start, end = _span_of_expression(source, node)
    if getattr(node, "style", "") == "'":
        guard_text = guard_text.replace("'", "''")
    indent = source.before_on_line(start)
    if indent.isspace():  # The expression has lines of its own, which stay as they are.
        before = f"{guard_text} && {opening}".rstrip() + source.newline + indent
        after = source.newline + indent + closing
    else:
        before = f"{guard_text} && {opening}"
        after = closing
    splices = [insertion(start, before)]
    if closing:
        splices.append(insertion(end, after))
    return Change(keys=keys, value=meant, splices=tuple(splices))


def _span_of_expression(source: Source, node: yaml.Node) -> tuple[int, int]:
    """Return where the expression of an `if` stands: inside its quotes or its block, and inside any `${{ }}`."""
    token = source.token_before(end_of(node))
    start, end = start_of(token), end_of(token)
    style = getattr(node, "style", "")
    if style in ("|", ">"):
        start = source.next_line_start(start + 1)
    elif style:
        start, end = start + 1, end - 1
    if scalar(node).strip().startswith("${{"):
        start = source.text.find("${{", start, end) + len("${{")
        end = source.text.rfind("}}", start, end)
    inside = source.text[start:end]
    return end - len(inside.lstrip()), start + len(inside.rstrip())


def _move_guard(source: Source, job: WrittenJob, group: str) -> Change:
    """Return the change for a job that was copied with its guard, which reads the group of the original."""
    node = child(job.node, "if")
    assert node
    old, new = f".jobs.{job.condition.group}.", f".jobs.{group}."
    start = source.text.find(old, start_of(node))
    splice = Splice(start=start, end=start + len(old), text=new)
    return Change(keys=("jobs", job.id, "if"), value=scalar(node).replace(old, new, 1), splices=(splice,))


def _add_first_step(source: Source, job: WrittenJob) -> Change:
    steps = entries(job.node)["steps"]
    if getattr(steps, "flow_style", False):
        raise source.refusal(key_of(job.node, "steps"), "This job needs one more step. Write its steps in block style.")
    lines = [f"{key}: {value}" for key, value in _FAIL_WITH_GATE.items()]
    value = [as_read(_FAIL_WITH_GATE), *map(plain, items(steps))]
    return Change(keys=("jobs", job.id, "steps"), value=value, splices=(_add_first_item(source, steps, lines),))
