"""Explains a target."""

from control_plane.model.catalog import TARGETS
from control_plane.model.location import ALL_LABELS, Location
from control_plane.model.phases import Decision, TargetChoice
from control_plane.model.trace import Where
from control_plane.planning.planner import Evaluation
from control_plane.planning.request.declared_labels import declared_name
from control_plane.planning.select_targets import replacing_input
from control_plane.report.document import Block, Heading, Table, count, listed, without_repeats
from control_plane.report.explain.answer import Answer, Line
from control_plane.report.explain.checklist import rules_section, skip_rules_section
from control_plane.report.explain.decisions import reason_lines
from control_plane.report.explain.drops import choice_of, drop_checks, drop_reason, is_wanted
from control_plane.report.explain.evidence import deciding_check, tried, tried_in_table
from control_plane.report.explain.proofs import proof_sections
from control_plane.report.explain.run import Run
from control_plane.report.explain.suggestions import Focus, what_would_change
from control_plane.report.reasons import fact_in_words
from control_plane.report.what_if.search import Finding


def explain_target(run: Run, target: str) -> Answer:
    """Say whether each platform selects a target, and which rows it has in the end."""
    summary = []
    details: list[Block] = []
    if run.skip:
        summary += reason_lines(run, run.skip)
        details += skip_rules_section(run)
    else:
        details += _rows_section(run, target)
        details += proof_sections(run.evaluation, lambda row: row.target == target)
        details += skip_rules_section(run)
        for platform in _platforms(run, target):
            summary += [Line(platform, reason) for reason in _reasons(run, platform, target)]
            details += _rules(run, platform, target)
    return Answer(
        verdict=target_verdict(run.evaluation, target),
        summary=summary,
        suggestions=_suggestions(run, target),
        details=details,
    )


def target_verdict(evaluation: Evaluation, target: str) -> str:
    """Say on which platforms a target runs. One that is selected may still lose all its rows."""
    selected = [choice for choice in _choices(evaluation, target) if choice.selected]
    if evaluation.outline.policy.skip or not selected:
        return "not in this run"
    platforms_with_rows: set[str] = set()
    for decision in evaluation.reused.jobs.values():
        platforms_with_rows.update(row.platform for row in decision.rows if row.target == target)
    platforms_with_passed = {row.platform for row in evaluation.optimized.passed.left_out if row.target == target}

    platforms_by_state: dict[tuple[str, str], list[str]] = {}  # By the words before and after the platforms.
    for choice in selected:
        lacking = _lacking(choice)
        if choice.platform in platforms_with_passed - platforms_with_rows:
            state = ("has already passed on ", "")
        elif choice.platform not in platforms_with_rows:
            state = ("selected on ", ", but no job has a row for it")
        elif lacking:
            state = ("runs on ", f" with no {' or '.join(lacking)}")
        else:
            state = ("runs on ", "")
        platforms_by_state.setdefault(state, []).append(choice.platform)

    parts = []
    for (before, after), platforms in platforms_by_state.items():
        parts.append(before + " and ".join(platforms) + after)
    return "; ".join(parts)


def _platforms(run: Run, target: str) -> tuple[str, ...]:
    return run.settings.catalogs[TARGETS].entries[target].platforms


def _choices(evaluation: Evaluation, target: str) -> list[TargetChoice]:
    return [choice for choice in evaluation.outline.targets.choices if choice.target == target]


def _lacking(choice: TargetChoice) -> list[str]:
    """Return the reported facts that are empty for a target, in words."""
    return [fact_in_words(name) for name, value in choice.facts.items() if not value]


def _suggestions(run: Run, target: str) -> list[str]:
    def question(evaluation: Evaluation) -> Finding:
        verdict = target_verdict(evaluation, target)
        skip = evaluation.outline.policy.skip
        if skip:
            return Finding(verdict, skip.reason)
        return Finding(verdict, [(choice.reason, choice.reasons) for choice in _choices(evaluation, target)])

    platforms = _platforms(run, target)
    lacking = []
    for choice in _choices(run.evaluation, target):
        lacking += _lacking(choice)
    if_missed = ""
    if lacking:
        if_missed = f"No label or input was found that gives it a {' or '.join(without_repeats(lacking))}"
        if len(platforms) > 1:
            if_missed += " on every platform"
    goal = f"runs on {' and '.join(platforms)}"
    return what_would_change(run, question, Focus(subject=target), goal, if_missed)


def _reasons(run: Run, platform: str, target: str) -> list[str]:
    """Say why a target is selected on a platform or is not, and why each reported fact has its value."""
    choice = choice_of(run, platform, target)
    if choice is None:
        return [f"not selected: {_why_never_chosen(run, platform, target)}"]
    verdict = "selected" if choice.selected else "left out"
    lines = [run.cite(f"{verdict}: {choice.reason}", _location_of(run, choice))]

    for name, value in choice.facts.items():
        words = f"{name} is {value}" if value else f"no {fact_in_words(name)}"
        if name in choice.reasons:
            words += f": {choice.reasons[name]}"
        slot = run.program.selection.report[name]
        check = deciding_check(run, slot, Where(platform=platform, target=target))
        at = check.rule.at if check else run.program.facts[slot].at
        lines.append(run.cite(words, at))
    return lines


def _location_of(run: Run, choice: TargetChoice) -> Location:
    """Return the rule that decided about a target, or the declaration of the label that added it."""
    if choice.at != ALL_LABELS:
        return choice.at
    label = run.settings.labels.added[choice.target, choice.platform]
    name = declared_name(run.program, run.settings.names, label)
    return run.program.labels[name].setting.at


def _why_never_chosen(run: Run, platform: str, target: str) -> str:
    replacing = replacing_input(run.program, run.settings, platform)
    if replacing:
        at = run.program.inputs[replacing].at
        return run.cite(f"{replacing.upper()} replaces the defaults, and does not name it", at)
    entry = run.settings.catalogs[TARGETS].entries[target]
    default_rules = run.program.selection.default
    if entry.only_when_named or not default_rules:
        return run.cite("it is selected only when a label or an input names it", entry.at)
    return run.cite(f"it is not a default on {run.facts.event}, and nothing adds it", default_rules[0].at)


def _rules(run: Run, platform: str, target: str) -> list[Block]:
    """Show the rules that keep a target out, or that leave one of its reported facts empty."""
    selection = run.program.selection
    choice = choice_of(run, platform, target)
    where = Where(platform=platform, target=target)
    default_rules = selection.default or ()
    if choice is None and not run.all_rules:
        checks = tried(run, default_rules, where)
        return rules_section(run, f"Is it a default on {platform}?", checks, show_unapplied=True)

    checks = []
    if run.all_rules:
        checks += tried(run, [*default_rules, *selection.add], where)
    checks += tried(run, selection.drop, where)
    blocks = rules_section(run, f"Is it selected on {platform}?", checks)
    if choice is None:
        return blocks
    for name, value in choice.facts.items():
        if run.all_rules or not value:
            table = run.program.facts[selection.report[name]].table
            blocks += rules_section(run, f"Its {name} on {platform}", tried_in_table(run, table, where))
    return blocks


def _rows_section(run: Run, target: str) -> list[Block]:
    rows = []
    for group in run.evaluation.reused.jobs:
        for platform in run.program.platforms:
            fate = _fate_of_rows(run, group, platform, target)
            if fate:
                rows.append([group, platform, fate])
    if not rows:
        return []
    return [Heading("Its rows"), Table(["job group", "platform", "rows"], rows)]


def _fate_of_rows(run: Run, group: str, platform: str, target: str) -> str:
    """Say how many of a group's rows for the target run, are saved, and were dropped."""
    before_savings = run.evaluation.outline.jobs[group]
    running = _count_rows(run.evaluation.reused.jobs[group], platform, target)
    passed_rows = run.evaluation.optimized.passed.left_out
    passed = len([row for row in passed_rows if (row.group, row.platform, row.target) == (group, platform, target)])
    saved = _count_rows(before_savings, platform, target) - running - passed
    drop_reasons = []
    if is_wanted(before_savings):
        for check in drop_checks(run, group):
            if check.where.platform == platform and check.where.target == target:
                drop_reasons.append(drop_reason(run, check))

    parts = []
    if running:
        parts.append(count(running, "row"))
    if passed:
        parts.append(f"{passed} already passed")
    if saved > 0:
        parts.append(f"{saved} pruned or prebuilt")
    if drop_reasons:
        parts.append(f"{len(drop_reasons)} dropped ({listed(without_repeats(drop_reasons), 2)})")
    return ", ".join(parts)


def _count_rows(decision: Decision, platform: str, target: str) -> int:
    return len([row for row in decision.rows if row.platform == platform and row.target == target])
