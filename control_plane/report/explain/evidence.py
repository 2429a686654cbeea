"""Reads from a run's trace which rules were tried, and which label, input or path a test met."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

from control_plane.errors import clip
from control_plane.model.expressions import Condition, Rule, Table
from control_plane.model.given import MATCHED, input_slot, label_slot
from control_plane.model.phases import Change
from control_plane.model.program import Label
from control_plane.model.trace import Check, TestResult, Where
from control_plane.model.values import Value, as_list, text
from control_plane.report.document import listed, without_repeats
from control_plane.report.explain.chains import why_affected
from control_plane.report.explain.run import Run

WHOLE_RUN = Where()
COMPONENT_LISTS = ("changed", "affected")  # The given facts that list components.
_PATH_FLAGS = ("relevant_change", "submodule_changed", "unowned_change")


def tried(run: Run, rules: Iterable[Rule | None], where: Where = WHOLE_RUN) -> list[Check]:
    """Return those of a list of rules that the planner tried in a place, up to the first that applied."""
    checks = []
    for rule in rules:
        if rule is None:
            continue
        check = run.trace.check(rule, where)
        # The rules that the compiler makes of one key share its location, and the trace keeps only the last.
        if check is None or check.rule != rule:
            continue
        checks.append(check)
        if check.applied:
            break
    return checks


def tried_in_table(run: Run, table: Table, where: Where = WHOLE_RUN) -> list[Check]:
    """Return the rules that were tried to choose a table's entry. A table that builds a list chooses none."""
    if table and table[0].loop:
        return []
    return tried(run, [entry.rule for entry in table], where)


def deciding_check(run: Run, slot: str, where: Where) -> Check | None:
    """Return the rule of the entry that gave a fact its value, if that entry has one."""
    for check in tried_in_table(run, run.program.facts[slot].table, where):
        if check.applied:
            return check
    return None


def obstacles(check: Check) -> list[TestResult]:
    """Return the tests that kept a rule from applying: a clause of its `unless` that holds, or else its `when`."""
    when, unless = _when_and_unless(check)
    clause = _clause_that_holds(check.rule.unless, unless)
    if not clause:
        return when
    return [replace(clause[0], word="unless"), *clause[1:]]


def tests_against(check: Check) -> list[TestResult]:
    """Return the same tests as `obstacles`, less those of `when` that were met."""
    when, unless = _when_and_unless(check)
    clause = _clause_that_holds(check.rule.unless, unless)
    return clause or [result for result in when if not result.met]


def tests_in_favour(check: Check) -> list[TestResult]:
    """Return the tests that made a rule apply: a clause of its `when` that holds, and those that `unless` failed."""
    when, unless = _when_and_unless(check)
    failed_exceptions = [result for result in unless if not result.met]
    return _clause_that_holds(check.rule.when or (), when) + failed_exceptions


def _when_and_unless(check: Check) -> tuple[list[TestResult], list[TestResult]]:
    tests_in_when = sum(len(clause) for clause in check.rule.when or ())
    return list(check.tests[:tests_in_when]), list(check.tests[tests_in_when:])


def _clause_that_holds(condition: Condition, results: list[TestResult]) -> list[TestResult]:
    """Return the results of the first clause whose tests were all met. `results` has those of each clause in turn."""
    start = 0
    for clause in condition:
        own = results[start : start + len(clause)]
        if own and all(result.met for result in own):
            return own
        start += len(clause)
    return []


def shown(value: Value) -> str:
    """Return a value as short text that is never empty."""
    words = text(value)
    if isinstance(value, tuple):
        words = listed(text(item) for item in value)
    return clip(words, 120) or "empty"


def path_evidence(run: Run, slot: str, wanted: Value, actual: Value) -> str | None:
    """Say which changed path decided a test of this fact. Return None if the fact is not about changed paths."""
    if slot not in (*COMPONENT_LISTS, *_PATH_FLAGS, MATCHED):
        return None
    change = run.evaluation.change
    if not change.known:
        return "the changed paths are unknown"
    if slot == MATCHED:
        return _first_match(change.matched, wanted)
    if slot in COMPONENT_LISTS:
        for component in as_list(actual):
            if wanted is True or component in as_list(wanted):
                return why_affected(run.evaluation, component)
        return f"{slot}: {listed(as_list(actual)) or 'none'}"

    if slot == "relevant_change":
        return _first_relevant(change)
    path = change.submodule
    if slot == "unowned_change" and change.all_members:
        return change.all_members
    if slot == "unowned_change":
        path = change.control or min(change.unowned, default="")
    if not path:
        return ""
    return f"{clip(path)} changed"


def _first_relevant(change: Change) -> str:
    if change.relevant:
        return f"{clip(change.relevant)} changed"
    if change.ignored:
        return f"every changed path is ignored, such as {clip(change.ignored)}"
    return "nothing changed"


def _first_match(matched: Mapping[str, str], wanted: Value) -> str:
    """Name the path that made a fact with `paths` true. If `wanted` is true, any such fact will do."""
    paths = [path for name, path in matched.items() if wanted in (name, True)]
    return f"{clip(paths[0])} changed" if paths else "no changed path matches"


def input_source(run: Run, name: str) -> str:
    """Say who gave an input its value: the run, its workflow or the pack."""
    if name in run.facts.inputs:
        return "as given"
    workflow = run.program.workflows.get(run.settings.workflow)
    value = run.settings.values[input_slot(name)]
    is_default = text(value) == text(run.program.inputs[name].default)
    if workflow and name in workflow.inputs and not is_default:
        return f"as {run.settings.workflow} sets it"
    return "by default"


def labels_that_fill(run: Run, slot: str) -> dict[str, Label]:
    """Return the pack's labels, each named with its *, whose values a fact holds."""
    found = {}
    for name, label in run.program.labels.items():
        if label.fact and slot in (label_slot(label.fact), label_slot(label.fact, for_platform=True)):
            found[name] = label
    return found


def labels_behind(run: Run, slot: str) -> list[str]:
    """Return the run's labels that give a fact its value."""
    found = []
    for name, declared in labels_that_fill(run, slot).items():
        prefix = name.removesuffix("*")
        values = {value.lower() for value in as_list(run.settings.values[label_slot(declared.fact)])}
        if declared.adds_target:
            for (target, _platform), label in run.settings.labels.added.items():
                if target.lower() in values and label.startswith(prefix):
                    found.append(label)
        else:
            found += [label for label in run.settings.labels.names if label.removeprefix(prefix) in values]
    return without_repeats(found)
