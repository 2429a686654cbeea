"""Explains a fact: its value in each place, and the entry that gave it."""

from collections.abc import Mapping

from control_plane.errors import InputError
from control_plane.model.given import RUN_FACTS
from control_plane.model.trace import Where
from control_plane.model.values import Value
from control_plane.planning.planner import Evaluation
from control_plane.report.document import Block, listed, without_repeats
from control_plane.report.explain.answer import Answer, Line
from control_plane.report.explain.causes import causes_of_fact, causes_section
from control_plane.report.explain.checklist import rules_section
from control_plane.report.explain.evidence import deciding_check, labels_behind, shown, tried_in_table
from control_plane.report.explain.run import Run, on_places, place_name
from control_plane.report.explain.suggestions import Focus, what_would_change
from control_plane.report.what_if.search import Finding


def explain_fact(run: Run, name: str) -> Answer:
    """Say what a fact's value is, and follow it to the labels, inputs and paths of the run."""
    slot = run.program.names[name]
    fact = run.program.facts[slot]
    values = values_by_place(run, slot)
    labels = [f"label {label}" for label in labels_behind(run, slot)]
    summary = [Line("What", RUN_FACTS.get(slot, "")), Line("From", listed(labels))]

    details: list[Block] = []
    for places in places_alike(run, slot):
        where = places[0]
        summary.append(_reason_line(run, slot, places))
        details += causes_section(run, f"Where it comes from{on_places(places)}", causes_of_fact(run, slot, where))
        details += rules_section(run, f"Its rule{on_places(places)}", tried_in_table(run, fact.table, where))
    summary.append(Line("Defined", run.file_and_line(fact.at)))

    suggestions = None
    if values and fact.table:
        suggestions = _suggestions(run, slot, values)
    return Answer(verdict=_verdict(values), summary=summary, suggestions=suggestions, details=details)


def values_by_place(run: Run, slot: str) -> dict[Where, Value]:
    """Return a fact's value for the run, or for each platform or target."""
    noted = run.trace.values.get(slot, {})
    return {where: value for where, value in noted.items() if not where.row}


def places_alike(run: Run, slot: str) -> list[list[Where]]:
    """Group the places in which a fact has the same value for the same reason."""
    groups: dict[tuple[str, str], list[Where]] = {}
    for where, value in values_by_place(run, slot).items():
        check = deciding_check(run, slot, where)
        reason = check.reason if check else ""
        groups.setdefault((str(value), reason), []).append(where)
    return list(groups.values())


def with_reason(run: Run, slot: str, where: Where, words: str) -> str:
    """Follow some words about a fact with the reason of the rule that gave it its value, if a rule did."""
    check = deciding_check(run, slot, where)
    if check is None:
        return words
    return run.cite(f"{words}; {check.reason}", check.rule.at)


def _reason_line(run: Run, slot: str, places: list[Where]) -> Line:
    """Say why a fact has its value in some places. The value is repeated if the fact has several places."""
    where = places[0]
    values = values_by_place(run, slot)
    check = deciding_check(run, slot, where)
    words = ""
    if len(values) > 1:
        words = with_reason(run, slot, where, shown(values[where]))
    elif check:
        words = run.cite(check.reason, check.rule.at)
    elif tried_in_table(run, run.program.facts[slot].table, where):
        words = "none of its conditions holds"

    names = listed([place_name(place) for place in places], 4)
    if not names:
        return Line("Why", words)
    if not words:
        return Line("On", "")
    return Line("On", f"{names}: {words}")


def _suggestions(run: Run, slot: str, values: Mapping[Where, Value]) -> list[str]:
    def question(evaluation: Evaluation) -> Finding:
        try:
            new_values = {where: evaluation.fact(slot, where) for where in values}
        except InputError:
            new_values = {}
        changed = {where: value for where, value in new_values.items() if shown(value) != shown(values[where])}
        if not changed:
            return Finding(f"it is {_verdict(values)}")
        if len(values) == 1:
            return Finding(f"it is {_verdict(changed)}")
        return Finding(f"it is {_verdict(changed)}{on_places(changed, 3)}")

    return what_would_change(run, question, Focus())


def _verdict(values: Mapping[Where, Value]) -> str:
    different = without_repeats(shown(value) for value in values.values())
    if not different:
        return "without a value in this run"
    if len(different) > 2:
        return "different from one place to another"
    return " or ".join(different)
