"""Tells how a job reads the results of the jobs that it needs, and whether it exists only to sum them up."""

import re
from collections.abc import Iterable, Iterator

import yaml

from control_plane.actions.alls_green import alls_green_steps
from control_plane.actions.evaluate import CannotTell, Scope, holds
from control_plane.actions.expressions import (
    ANY_KEY,
    Call,
    Expression,
    Reference,
    Text,
    reference_of,
    references,
    walk,
)
from control_plane.actions.guards import status_functions
from control_plane.actions.workflow_file import action_of, scalar, steps_of
from control_plane.workflow.adopt.jobs import WrittenJob

_ACTIONS_WITHOUT_WORK = ("step-security/harden-runner",)
_MAY_FAIL = re.compile(r"\bexit\b|'false'|\bjq\b.*\s-[a-z]*e\b|^\s*(test|false|\[\[?)(\s|$)", re.MULTILINE)
_ALL_RESULTS = ("needs", ANY_KEY, "result")


def looks_like_summary(job: WrittenJob) -> bool:
    """Tell whether a job starts whatever became of its needs, fails by their results, and does nothing else."""
    functions = status_functions(job.condition.own)
    if not job.needs or not functions & {"always", "cancelled"} or names_a_need([job.own_expression]):
        return False
    if alls_green_steps(job.node):
        return True

    steps = steps_of(job.node)
    actions = {action_of(step) for step in steps} - {"", *_ACTIONS_WITHOUT_WORK}
    read = list(_references([job.own_expression, *job.expressions]))
    has_credentials = any(reference[0] == "secrets" or reference == ("github", "token") for reference in read)
    reads_results = any(reference[0] == "needs" and reference[2:3] != ("outputs",) for reference in read)
    may_fail = any(_MAY_FAIL.search(scalar(step, "run")) for step in steps)
    return reads_results and may_fail and not actions and not has_credentials


def would_notice_gate(job: WrittenJob) -> bool:
    """Tell whether a summary job judges whatever is in its `needs`, and not some jobs by name."""
    if alls_green_steps(job.node):
        return any(map(_judges_every_need, alls_green_steps(job.node)))
    scripts = "\n".join(scalar(step, "run") for step in steps_of(job.node))
    words_after_dot_or_quote = re.findall(r"""[."']([\w-]+)""", scripts)  # As in jq's `.test.result`.
    if set(words_after_dot_or_quote) & set(job.needs):
        return False
    read = _references(job.expressions)
    return not any(_is_of_one_need(reference) and reference[2:3] == ("result",) for reference in read)


def would_notice_setup(job: WrittenJob) -> bool:
    """Tell whether a job reads all of `needs`, so that it would get other values if it needed the setup job too.

    `toJSON(needs)` would then hold the plan, with labels and paths in it, and scripts often paste that text.
    """
    expressions = [job.own_expression, *job.expressions]
    whole_reads = [read for read in _references(expressions) if read[0] == "needs" and not _is_of_one_need(read)]
    harmless = [part for expression in expressions for part in walk(expression) if _looks_for_bad_result(part)]
    return len(whole_reads) > len(harmless)


def takes_skips_for_passes(job: WrittenJob) -> bool:
    """Tell whether a job waits for its needs to pass, but would start if they were skipped after an earlier failure."""
    if not status_functions(job.condition.own):
        return False
    return _may_start_after(job, "skipped") and not _may_start_after(job, "failure")


def _may_start_after(job: WrittenJob, result: str) -> bool:
    """Tell whether a job's `if` may hold when a job above it has failed, and each of its needs has this result."""
    needs = {need: {"result": result, "outputs": {}} for need in job.needs}
    statuses = {"always": True, "failure": True, "success": False, "cancelled": False}
    try:
        return holds(job.own_expression, Scope(contexts={"needs": needs}, statuses=statuses))
    except CannotTell:
        return True


def names_a_need(expressions: Iterable[Expression]) -> bool:
    return any(map(_is_of_one_need, _references(expressions)))


def _judges_every_need(step: yaml.Node) -> bool:
    """Tell whether a step of alls-green fails, in every run, for a need that its inputs do not name."""
    is_given_all = "".join(scalar(step, "with", "jobs").split()).lower() == "${{tojson(needs)}}"
    return is_given_all and not scalar(step, "if") and "${{" not in scalar(step, "with", "allowed-failures")


def _looks_for_bad_result(expression: Expression) -> bool:
    """Tell whether an expression is like `contains(needs.*.result, 'failure')`, which one more success cannot alter."""
    match expression:
        case Call(function="contains", arguments=(searched, Text(value=result))):
            return reference_of(searched) == _ALL_RESULTS and result.lower() != "success"
    return False


def _is_of_one_need(reference: Reference) -> bool:
    return reference[0] == "needs" and reference[1:2] not in ((), (ANY_KEY,))


def _references(expressions: Iterable[Expression]) -> Iterator[Reference]:
    for expression in expressions:
        yield from references(expression)
