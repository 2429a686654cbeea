"""Reads from a run's trace which rules were tried, and which label, input or path a test met."""

from collections.abc import Iterable
from dataclasses import replace

from control_plane.errors import clip
from control_plane.model.expressions import Rule
from control_plane.model.given import input_slot, label_slot
from control_plane.model.trace import Check, TestResult, Where
from control_plane.model.values import Value, as_list, text
from control_plane.model.wording import describe_test
from control_plane.report.explain.chains import why_component
from control_plane.report.explain.run import Run, listed

WHOLE_RUN = Where()


def tried(run: Run, rules: Iterable[Rule | None], where: Where = WHOLE_RUN) -> list[Check]:
    """Those of a list of rules that the planner tried in a place, up to the first that applied."""
    checks = []
    for rule in filter(None, rules):
        # The rules that the compiler makes of one key share its place, and the trace keeps the last.
        if (check := run.trace.check(rule, where)) and check.rule == rule:
            checks.append(check)
            if check.applied:
                break
    return checks


def deciding(run: Run, slot: str, where: Where) -> Check | None:
    """The rule of the entry that gave a fact its value."""
    table = run.program.facts[slot].table
    checks = [] if table and table[0].loop else tried(run, (entry.rule for entry in table), where)
    return next((check for check in checks if check.applied), None)


def obstacles(check: Check) -> list[TestResult]:
    """The tests that kept a rule from applying: a clause of its `unless` that holds, or else its `when`."""
    size = sum(map(len, check.rule.when or ()))
    when, rest = list(check.tests[:size]), list(check.tests[size:])
    for clause in check.rule.unless:
        own, rest = rest[: len(clause)], rest[len(clause) :]
        if own and all(result.met for result in own):
            return [replace(own[0], word="unless"), *own[1:]]
    return when


def shown(value: Value) -> str:
    return clip(listed([text(item) for item in value]) if isinstance(value, tuple) else text(value), 120) or "empty"


def asked(run: Run, result: TestResult) -> str:
    if not isinstance(result.test.wanted, bool):
        return clip(describe_test(result.test, result.wanted, run.program.facts))
    words = ("false", "true") if isinstance(result.actual, bool) else ("empty", "set")
    return f"{run.program.facts[result.test.slot].name} is {words[result.test.wanted]}"


def from_paths(run: Run, result: TestResult) -> str | None:
    """None if the test is not about the changed paths."""
    slot, change = result.test.slot, run.evaluation.change
    if slot not in ("relevant_change", "submodule_changed", "unowned_change", "changed", "affected"):
        return None
    if not change.known:
        return "the changed paths are unknown"
    if slot in ("changed", "affected"):
        held = [name for name in as_list(result.actual) if result.wanted is True or name in as_list(result.wanted)]
        return why_component(run.evaluation, held[0]) if held else f"{slot}: {listed(as_list(result.actual)) or 'none'}"
    if slot == "relevant_change" and not change.relevant:
        return f"every changed path is ignored, such as {clip(change.ignored)}" if change.ignored else "nothing changed"
    paths = {"relevant_change": change.relevant, "submodule_changed": change.submodule}
    path = paths.get(slot, change.control or "".join(change.unowned[:1]))
    return path and f"{clip(path)} changed"


def input_source(run: Run, name: str) -> str:
    if name in run.facts.inputs:
        return "as given"
    workflow = run.program.workflows.get(run.settings.workflow)
    is_default = text(run.settings.values[input_slot(name)]) == text(run.program.inputs[name].default)
    if workflow and name in workflow.inputs and not is_default:
        return f"as {run.settings.workflow} sets it"
    return "by default"


def labels_behind(run: Run, slot: str) -> list[str]:
    """The run's labels that give a fact its value."""
    found = []
    for name, label in run.program.labels.items():
        if label.fact and slot in (label_slot(label.fact), label_slot(label.fact, for_platform=True)):
            values, prefix = {v.lower() for v in as_list(run.settings.values[label_slot(label.fact)])}, name[:-1]
            if label.adds_target:
                added = run.settings.labels.added.items()
                found += [own for (target, _), own in added if target.lower() in values and own.startswith(prefix)]
            else:
                found += [own for own in run.settings.labels.names if own.removeprefix(prefix) in values]
    return list(dict.fromkeys(found))
