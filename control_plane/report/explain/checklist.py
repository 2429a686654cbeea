"""Shows rules as checklists: each test, whether it was met, and by which label, path or value."""

from collections.abc import Iterable

from control_plane.errors import clip
from control_plane.model.given import input_slot
from control_plane.model.trace import Check, TestResult, Where
from control_plane.model.values import as_list
from control_plane.model.wording import describe_test
from control_plane.report.document import Block, Heading, first, listed
from control_plane.report.explain.causes import causes_of_fact, origins
from control_plane.report.explain.evidence import (
    deciding_check,
    input_source,
    labels_behind,
    obstacles,
    path_evidence,
    shown,
    tried,
)
from control_plane.report.explain.run import Run

MAX_ORIGINS = 4


def rules_section(run: Run, title: str, checks: Iterable[Check], *, show_unapplied: bool = False) -> list[Block]:
    """Show rules under a heading. Those that did not apply are left out, unless they are asked for."""
    lines: list[str] = []
    for check in checks:
        matters = check.applied or check.in_doubt or show_unapplied
        if run.all_rules or (check.tests and matters):
            lines += _checklist(run, check)
    if not lines:
        return []
    return [Heading(title), *lines]


def skip_rules_section(run: Run) -> list[Block]:
    """Show the rules that can skip the whole run."""
    checks = tried(run, [skip.rule for skip in run.program.skips])
    return rules_section(run, "Is the whole run skipped?", checks)


def _checklist(run: Run, check: Check) -> list[str]:
    results = obstacles(check)
    if run.all_rules or check.applied or check.in_doubt:
        results = list(check.tests)

    lines = ["  " + run.cite(_verdict(check), check.rule.at)]
    for result in results:
        box = "[x]" if result.met else "[ ]"
        line = f"    {result.word:>6} {box} {_test_in_words(run, result)}"
        evidence = _evidence(run, result, check.where)
        if evidence:
            line += f"  <- {evidence}"
        lines.append(line)
    return lines


def _verdict(check: Check) -> str:
    """Say whether a rule applies, followed by its `why` if it has one."""
    verdict = "applies" if check.applied else "does not apply"
    if check.in_doubt:
        verdict += ", since the change is in doubt and doubt removes no work"
    why = check.rule.why
    if why and check.applied and check.reason:
        return f"{verdict}: {check.reason}"
    # With facts filled in, the `why` of a rule that does not apply would be a false statement.
    if why and isinstance(why, str):
        return f"{verdict}: {why}"
    return verdict


def _test_in_words(run: Run, result: TestResult) -> str:
    test = result.test
    if not isinstance(test.wanted, bool):
        return clip(describe_test(test, result.wanted, run.program.facts))
    if isinstance(result.actual, bool):
        state = "true" if test.wanted else "false"
    else:
        state = "set" if test.wanted else "empty"
    return f"{run.program.facts[test.slot].name} is {state}"


def _evidence(run: Run, result: TestResult, where: Where) -> str:
    """Say what in the run made a test come out as it did, if the test does not say so itself."""
    slot = result.test.slot
    fact = run.program.facts[slot]
    if slot == "labels":
        implied = [label for label in run.settings.labels.implied if label in as_list(result.wanted)]
        if not implied:
            return ""
        return f"the bump branch stands for {listed(implied)}"

    of_paths = path_evidence(run, slot, result.wanted, result.actual)
    if of_paths is not None:
        return of_paths
    if fact.name in run.program.inputs and slot == input_slot(fact.name):
        return f"{fact.name.upper()} is {shown(result.actual)}, {input_source(run, fact.name)}"
    labels = labels_behind(run, slot)
    if labels:
        return f"label {listed(labels, 4)}"

    parts = []
    if not _value_is_obvious(result):
        parts.append(f"{fact.name} is {shown(result.actual)}")
    if fact.table or fact.lookup:
        parts.append(_cause(run, slot, where))
    return ": ".join(part for part in parts if part)


def _value_is_obvious(result: TestResult) -> bool:
    """Tell whether the test and its tick already say what the fact's value is."""
    if result.actual == result.wanted:
        return True
    if not isinstance(result.wanted, bool):
        return False
    return isinstance(result.actual, bool) or not result.actual


def _cause(run: Run, slot: str, where: Where) -> str:
    """Say in one line which labels, inputs and paths give a fact its value, after any reason that its rule gives."""
    causes = causes_of_fact(run, slot, where)
    sources = "; ".join(first(origins(causes), MAX_ORIGINS))
    check = deciding_check(run, slot, where)
    if check is None or not check.tests or not check.rule.why:
        return sources
    if not sources:
        return check.reason
    return f"{check.reason} ({sources})"
