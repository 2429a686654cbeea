"""Tells which rows of a job group its rules dropped, and why."""

from collections import Counter

from control_plane.model.location import Location
from control_plane.model.phases import Decision, TargetChoice
from control_plane.model.trace import Check
from control_plane.report.document import Block, Bullets, Heading, count, listed
from control_plane.report.explain.checklist import rules_section
from control_plane.report.explain.run import Run, place_name
from control_plane.report.reasons import fact_in_words


def is_wanted(decision: Decision) -> bool:
    """Tell whether a group is on, so that its drop rules had a say in the plan."""
    return bool(decision.rows) or decision.lacks_rows


def drop_checks(run: Run, group: str) -> list[Check]:
    """Return a check for each row of the group that a rule dropped."""
    checks = []
    for drop in run.program.jobs[group].drops:
        by_place = run.trace.checks.get(drop.rule.at, {})
        checks += [check for check in by_place.values() if check.applied]
    return checks


def choice_of(run: Run, platform: str, target: str) -> TargetChoice | None:
    """Return the decision about a target on a platform, or None if nothing asked for it there."""
    for choice in run.evaluation.outline.targets.choices:
        if choice.platform == platform and choice.target == target:
            return choice
    return None


def drop_reason(run: Run, check: Check) -> str:
    """Say why a row was dropped. If its target lacks a reported fact, that fact's reason says more than the rule's."""
    choice = choice_of(run, check.where.platform, check.where.target)
    if choice is None:
        return check.reason
    lacking = {result.test.slot for result in check.tests if result.met and result.test.wanted is False}
    for name, slot in run.program.selection.report.items():
        if slot in lacking and name in choice.reasons:
            return f"no {fact_in_words(name)}: {choice.reasons[name]}"
    return check.reason


def dropped_rows_section(run: Run, group: str, decision: Decision) -> list[Block]:
    """Show how many rows each rule dropped and, if no row is left, the rule that dropped the last."""
    if not is_wanted(decision) and not run.all_rules:
        return []
    checks = drop_checks(run, group)
    blocks: list[Block] = []
    if checks:
        blocks += [Heading("Rows that were dropped"), Bullets(_counted(run, checks))]

    if run.all_rules:
        blocks += rules_section(run, "Its drop rules, each for one row", _one_check_of_each_rule(run, group))
    elif not decision.rows:
        deciding = [check for check in checks if check.rule.at == decision.at]
        blocks += rules_section(run, "The rule that dropped the last", deciding[-1:])
    return blocks


def _counted(run: Run, checks: list[Check]) -> list[str]:
    places_by_cause: dict[tuple[str, Location], Counter[str]] = {}
    for check in checks:
        places = places_by_cause.setdefault((drop_reason(run, check), check.rule.at), Counter())
        places[place_name(check.where)] += 1

    lines = []
    for (reason, at), places in places_by_cause.items():
        rows = count(places.total(), "row")
        if any(places):
            rows += f" of {listed(places, 4)}"
        lines.append(run.cite(f"{rows}: {reason}", at))
    return lines


def _one_check_of_each_rule(run: Run, group: str) -> list[Check]:
    """Return each drop rule as it was tried on one row, which is a row that it dropped if there is one."""
    examples = []
    for drop in run.program.jobs[group].drops:
        by_place = run.trace.checks.get(drop.rule.at)
        if by_place:
            examples.append(max(by_place.values(), key=lambda check: check.applied))
    return examples
