"""Shows rules as checklists: each test, whether it was met, and by which label, path or value."""

from collections.abc import Iterable, Iterator

from control_plane.errors import clip
from control_plane.model.expressions import Rule
from control_plane.model.given import input_slot, label_slot
from control_plane.model.trace import Check, TestResult, Where
from control_plane.model.values import Value, as_list, text
from control_plane.model.wording import describe_test
from control_plane.report.document import Block, Heading
from control_plane.report.explain.chains import why_component
from control_plane.report.explain.run import Run, listed

WHOLE_RUN = Where()
MAX_DEPTH = 3  # How many facts deep the evidence for a test goes.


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


def section(run: Run, title: str, checks: Iterable[Check], *, needed: bool = False) -> list[Block]:
    """A heading and its rules. One that did not apply is shown on request, or if that is the answer (`needed`)."""
    shown = (check for check in checks if run.all_rules or (check.tests and (check.applied or needed)))
    lines = [line for check in shown for line in checklist(run, check)]
    return [Heading(title), *lines] if lines else []


def checklist(run: Run, check: Check) -> Iterator[str]:
    why = check.rule.why
    # Filled in, the reason of a rule that does not apply would be a false statement.
    words = check.reason if check.applied else why if isinstance(why, str) else ""
    verdict = "applies" if check.applied else "does not apply"
    yield "  " + run.placed(f"{verdict}: {words}" if words and why else verdict, check.rule.at)
    for result in check.tests if run.all_rules or check.applied else _obstacles(check):
        found = evidence(run, result, check.where)
        yield f"    {result.word:>6} [{'x' if result.met else ' '}] {_asked(run, result)}{found and f'  <- {found}'}"


def _obstacles(check: Check) -> list[TestResult]:
    """The tests that kept a rule from applying: a clause of its `unless` that holds, or else its `when`."""
    size = sum(map(len, check.rule.when or ()))
    when, rest = list(check.tests[:size]), list(check.tests[size:])
    for clause in check.rule.unless:
        own, rest = rest[: len(clause)], rest[len(clause) :]
        if own and all(result.met for result in own):
            return [own[0]._replace(word="unless"), *own[1:]]
    return when


def shown(value: Value) -> str:
    return clip(listed([text(item) for item in value]) if isinstance(value, tuple) else text(value), 120) or "empty"


def _asked(run: Run, result: TestResult) -> str:
    if not isinstance(result.test.wanted, bool):
        return clip(describe_test(result.test, result.wanted, run.program.facts))
    words = ("false", "true") if isinstance(result.actual, bool) else ("empty", "set")
    return f"{run.program.facts[result.test.slot].name} is {words[result.test.wanted]}"


def evidence(run: Run, result: TestResult, where: Where, depth: int = 0) -> str:
    """What in the run made a test come out as it did, if the test does not say so itself."""
    slot, value = result.test.slot, result.actual
    fact = run.program.facts[slot]
    if slot == "labels":
        implied = [label for label in run.settings.labels.implied if label in as_list(result.wanted)]
        return f"the bump branch stands for {listed(implied)}" if implied else ""
    if (found := _from_paths(run, result)) is not None:
        return found
    if fact.name in run.program.inputs and slot == input_slot(fact.name):
        return f"{fact.name.upper()} is {shown(value)}, {input_source(run, fact.name)}"
    if labels := labels_behind(run, slot):
        return f"label {listed(labels, 4)}"
    obvious = value == result.wanted or (isinstance(result.wanted, bool) and (isinstance(value, bool) or not value))
    cause = _cause(run, slot, where, depth) if depth < MAX_DEPTH else ""
    return ": ".join(filter(None, ("" if obvious else f"{fact.name} is {shown(value)}", cause)))


def _cause(run: Run, slot: str, where: Where, depth: int) -> str:
    if not (check := deciding(run, slot, where)) or not check.tests:
        return ""
    if check.rule.why:
        return check.reason
    causes = (evidence(run, test, where, depth + 1) or _asked(run, test) for test in check.tests if test.met)
    return "; ".join(dict.fromkeys(causes))


def _from_paths(run: Run, result: TestResult) -> str | None:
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
