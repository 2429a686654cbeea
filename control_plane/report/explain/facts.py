"""Explains a fact: its value in each place, and the entry that gave it."""

from collections.abc import Iterator, Mapping

from control_plane.errors import InputError
from control_plane.model.given import RUN_FACTS
from control_plane.model.trace import Check, Where
from control_plane.model.values import Value
from control_plane.planning.planner import Evaluation
from control_plane.report.document import Block
from control_plane.report.explain.causes import causes_of_fact, causes_section
from control_plane.report.explain.checklist import section
from control_plane.report.explain.evidence import deciding, labels_behind, shown, tried
from control_plane.report.explain.moves import Focus
from control_plane.report.explain.run import Answer, Run, listed, place_name
from control_plane.report.explain.what_if import what_would_change


def explain_fact(run: Run, name: str) -> Answer:
    slot = run.program.names[name]
    fact, values = run.program.facts[slot], values_of(run, slot)

    def question(evaluation: Evaluation) -> tuple[str, object]:
        found = {}
        for where in values:
            try:
                found[where] = evaluation.fact(slot, where)
            except InputError:
                return f"it is {_verdict(values)}", ""
        changed = {where: value for where, value in found.items() if shown(value) != shown(values[where])}
        places = f" on {listed([*map(place_name, changed)], 3)}" * bool(changed and len(values) > 1)
        return f"it is {_verdict(changed or found)}{places}", ""

    summary = [("What", RUN_FACTS.get(slot, "")), ("From", listed([f"label {x}" for x in labels_behind(run, slot)]))]
    details: list[Block] = []
    for places in alike(run, slot).values():
        where, names = places[0], listed([*map(place_name, places)], 4)
        words = with_reason(run, slot, where, shown(values[where]) if len(values) > 1 else "")
        summary.append(("On" if names else "Why", f"{names}: {words}" if names and words else words))
        title = f"Where it comes from{names and f' on {names}'}"
        details += causes_section(run, title, causes_of_fact(run, slot, where))
        details += section(run, f"Its rule{names and f' on {names}'}", _checks(run, slot, where))
    summary.append(("Defined", run.place(fact.at)))
    changes = what_would_change(run, question, Focus()) if values and fact.table else None
    return Answer(verdict=_verdict(values), summary=summary, changes=changes, details=details)


def _checks(run: Run, slot: str, where: Where) -> list[Check]:
    table = run.program.facts[slot].table
    return [] if table and table[0].loop else tried(run, (entry.rule for entry in table), where)


def values_of(run: Run, slot: str) -> dict[Where, Value]:
    return {where: value for where, value in run.trace.values.get(slot, {}).items() if not where.row}


def alike(run: Run, slot: str) -> dict[tuple[str, str], list[Where]]:
    """The places in which a fact has a value, grouped by that value and its reason."""
    groups: dict[tuple[str, str], list[Where]] = {}
    for where, value in values_of(run, slot).items():
        check = deciding(run, slot, where)
        groups.setdefault((str(value), check.reason if check else ""), []).append(where)
    return groups


def with_reason(run: Run, slot: str, where: Where, words: str) -> str:
    if check := deciding(run, slot, where):
        return run.placed(f"{words}; {check.reason}" if words else check.reason, check.rule.at)
    return words or "none of its conditions holds" * bool(_checks(run, slot, where))


def _verdict(values: Mapping[Where, Value]) -> str:
    different = list(dict.fromkeys(map(shown, values.values())))
    if len(different) > 2:
        return "different from one place to another"
    return " or ".join(different) or "without a value in this run"


def from_paths(run: Run) -> Iterator[tuple[str, str]]:
    """The pack's flags and lists of records that follow from the changed components, such as the tests to run."""
    for name, slot in run.public_facts().items():
        fact, values = run.program.facts[slot], values_of(run, slot)
        is_plain = fact.kind.catalog or all(isinstance(value, bool) for value in values.values())
        if is_plain and fact.reads & {"changed", "affected"}:
            for places in alike(run, slot).values():
                names = listed([*map(place_name, places)], 4)
                yield name + f" on {names}" * bool(names), with_reason(run, slot, places[0], shown(values[places[0]]))
