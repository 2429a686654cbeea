"""Shows rules as checklists: each test, whether it was met, and by which label, path or value."""

from collections.abc import Iterable, Iterator

from control_plane.model.given import input_slot
from control_plane.model.trace import Check, TestResult, Where
from control_plane.model.values import as_list
from control_plane.report.document import Block, Heading, first
from control_plane.report.explain.causes import causes_of_fact, origins
from control_plane.report.explain.evidence import (
    asked,
    deciding,
    from_paths,
    input_source,
    labels_behind,
    obstacles,
    shown,
)
from control_plane.report.explain.run import Run, listed

MAX_ORIGINS = 4


def section(run: Run, title: str, checks: Iterable[Check], *, needed: bool = False) -> list[Block]:
    """A heading and its rules. One that did not apply is shown on request, or if that is the answer (`needed`)."""
    lines: list[str] = []
    for check in checks:
        matters = check.applied or check.in_doubt or needed
        if run.all_rules or (check.tests and matters):
            lines += checklist(run, check)
    return [Heading(title), *lines] if lines else []


def checklist(run: Run, check: Check) -> Iterator[str]:
    why = check.rule.why
    # Filled in, the reason of a rule that does not apply would be a false statement.
    words = check.reason if check.applied else why if isinstance(why, str) else ""
    verdict = "applies" if check.applied else "does not apply"
    if check.in_doubt:
        verdict += ", since the change is in doubt and doubt removes no work"
    yield "  " + run.placed(f"{verdict}: {words}" if words and why else verdict, check.rule.at)
    for result in check.tests if run.all_rules or check.applied or check.in_doubt else obstacles(check):
        found = evidence(run, result, check.where)
        yield f"    {result.word:>6} [{'x' if result.met else ' '}] {asked(run, result)}{found and f'  <- {found}'}"


def evidence(run: Run, result: TestResult, where: Where) -> str:
    """What in the run made a test come out as it did, if the test does not say so itself."""
    slot, value = result.test.slot, result.actual
    fact = run.program.facts[slot]
    if slot == "labels":
        implied = [label for label in run.settings.labels.implied if label in as_list(result.wanted)]
        return f"the bump branch stands for {listed(implied)}" if implied else ""
    if (found := from_paths(run, result)) is not None:
        return found
    if fact.name in run.program.inputs and slot == input_slot(fact.name):
        return f"{fact.name.upper()} is {shown(value)}, {input_source(run, fact.name)}"
    if labels := labels_behind(run, slot):
        return f"label {listed(labels, 4)}"
    obvious = value == result.wanted or (isinstance(result.wanted, bool) and (isinstance(value, bool) or not value))
    cause = _cause(run, slot, where) if fact.table or fact.lookup else ""
    return ": ".join(filter(None, ("" if obvious else f"{fact.name} is {shown(value)}", cause)))


def _cause(run: Run, slot: str, where: Where) -> str:
    """Say in one line which labels, inputs and paths give a fact its value, after any reason that its rule gives."""
    found = "; ".join(first(origins(causes_of_fact(run, slot, where)), MAX_ORIGINS))
    check = deciding(run, slot, where)
    if check and check.tests and check.rule.why:
        return f"{check.reason} ({found})" if found else check.reason
    return found
