"""Explains an entry of one of a pack's own catalogs, such as a test."""

from control_plane.model.catalog import COMPONENTS
from control_plane.model.nodes import Node, NodeKind
from control_plane.model.trace import Check, Where
from control_plane.model.values import Value, as_list
from control_plane.planning.impact import chain_to
from control_plane.planning.planner import Evaluation
from control_plane.report.document import Block, Heading, Table, listed
from control_plane.report.explain.answer import Answer, Line
from control_plane.report.explain.chains import reach_section, what_changed
from control_plane.report.explain.checklist import rules_section, skip_rules_section
from control_plane.report.explain.decisions import reason_lines
from control_plane.report.explain.drops import is_wanted
from control_plane.report.explain.evidence import deciding_check, shown
from control_plane.report.explain.kinds.facts import places_alike, values_by_place, with_reason
from control_plane.report.explain.run import Run, on_places
from control_plane.report.explain.suggestions import Focus, what_would_change
from control_plane.report.explain.uses import can_use, entry_verdict, uses, uses_section
from control_plane.report.reasons import plainly
from control_plane.report.what_if.search import Finding

_MAX_RULES_OF_A_GROUP = 3


def explain_entry(catalog: str, run: Run, name: str) -> Answer:
    """Say which job groups run a catalog entry, and which rules and components ask for it."""
    groups = [group for group, job in run.program.jobs.items() if can_use(run.program, job, catalog)]
    listing = _components_listing(run, catalog, name)
    summary = _summary(run, catalog, name, groups)

    details = skip_rules_section(run)
    if not run.skip:
        details += _components_section(run, name, listing)
        details += uses_section(uses(run.evaluation, catalog, name))
        for group in groups:
            details += _rules_about_entry(run, name, group)
    values = run.settings.catalogs[catalog].entries[name].values
    if run.all_rules and values:
        rows = [[key, shown(value)] for key, value in values.items()]
        details += [Heading("Its keys"), Table(["key", "value"], rows)]
    if not groups:
        return Answer(verdict="no job group goes through its catalog", summary=summary, details=details)

    def question(evaluation: Evaluation) -> Finding:
        reasons = [evaluation.reused.jobs[group].reason for group in groups]
        return Finding(f"it {entry_verdict(evaluation, catalog, name)}", reasons)

    nodes = tuple(Node(NodeKind.COMPONENT, component) for component in listing)
    return Answer(
        verdict=entry_verdict(run.evaluation, catalog, name),
        summary=summary,
        suggestions=what_would_change(run, question, Focus(subject=name, nodes=nodes)),
        details=details,
    )


def fact_lines(run: Run, catalog: str, name: str) -> list[Line]:
    """Say, for each of the pack's facts that hold entries of this catalog, whether it holds this one."""
    platforms = run.settings.catalogs[catalog].entries[name].platforms
    lines = []
    for fact, slot in run.public_facts().items():
        if run.program.facts[slot].kind.catalog != catalog:
            continue
        places_by_words = _what_fact_says(run, slot, name, platforms)
        for words, places in places_by_words.items():
            if len(places_by_words) > 1:
                lines.append(Line("Fact", f"{fact}{on_places(places)} {words}"))
            else:
                lines.append(Line("Fact", f"{fact} {words}"))
    return lines


def _what_fact_says(run: Run, slot: str, name: str, platforms: tuple[str, ...]) -> dict[str, list[Where]]:
    """Return each thing that a fact says of the entry, with the places on these platforms where it says so."""
    values = values_by_place(run, slot)
    places_by_words: dict[str, list[Where]] = {}
    for places in places_alike(run, slot):
        example = places[0]
        has_reason = deciding_check(run, slot, example) is not None
        words = with_reason(run, slot, example, _membership(values[example], name, has_reason=has_reason))
        for where in places:
            if where.platform in ("", *platforms):
                places_by_words.setdefault(words, []).append(where)
    return places_by_words


def _membership(value: Value, name: str, *, has_reason: bool) -> str:
    """Say whether a fact's value holds the entry."""
    if not isinstance(value, tuple):
        return f"is {shown(value)}"
    if not value:
        return "is an empty list"
    if name in value:
        return "has it"
    if has_reason:  # A rule's reason is about what the list holds, so it reads well only after some of that.
        return f"has only {listed(as_list(value), 3)}"
    return "lacks it"


def _summary(run: Run, catalog: str, name: str, groups: list[str]) -> list[Line]:
    entry = run.settings.catalogs[catalog].entries[name]
    lines = []
    if run.skip:
        lines += reason_lines(run, run.skip)
    else:
        if not uses(run.evaluation, catalog, name):
            lines += _groups_that_do_not_run(run, groups)
        lines += fact_lines(run, catalog, name)
    if entry.platforms != run.program.platforms:
        lines.append(Line("Exists", f"on {listed(entry.platforms)} only"))
    lines.append(Line("Defined", run.file_and_line(entry.at)))
    return lines


def _groups_that_do_not_run(run: Run, groups: list[str]) -> list[Line]:
    """Say why each of the groups does not run, unless it only takes its rows from another of them."""
    lines = []
    for group in groups:
        decision = run.evaluation.reused.jobs[group]
        if not decision.rows and run.program.jobs[group].rows_from not in groups:
            lines.append(Line("Why", run.cite(f"{group} does not run: {plainly(decision.reason)}", decision.at)))
    return lines


def _components_listing(run: Run, catalog: str, name: str) -> dict[str, str]:
    """Return the components that list the entry, each with the key under which it does."""
    components = run.settings.catalogs[COMPONENTS]
    keys = [key for key, setting in components.keys.items() if setting.catalog == catalog]
    found: dict[str, str] = {}
    for key in keys:
        for component in components.entries:
            if name in as_list(components.value(component, key)):
                found.setdefault(component, key)
    return found


def _components_section(run: Run, name: str, listing: dict[str, str]) -> list[Block]:
    """Show how the change reaches the nearest component that lists the entry, or that it reaches none."""
    if not listing:
        return []
    impact = run.evaluation.impact
    affected = [component for component in listing if component in impact.affected]
    if not affected:
        none_affected = f"  None of those that list it is affected: {listed(listing)}."
        return [Heading("Its components"), none_affected, f"  {what_changed(run)}"]

    def distance(component: str) -> int:
        chain = chain_to(impact, Node(NodeKind.COMPONENT, component))
        return len(chain) or len(impact.affected)  # With no chain, it is affected only because everything is.

    nearest = min(affected, key=distance)
    last_step = f"the component {nearest} lists {name} under {listing[nearest]}"
    return reach_section(run, Node(NodeKind.COMPONENT, nearest), last_step)


def _rules_about_entry(run: Run, name: str, group: str) -> list[Block]:
    """Show the rules that kept the entry out of a group that is on or, with all rules, any that were tried on it."""
    if not is_wanted(run.evaluation.outline.jobs[group]):
        return []
    checks_alike: dict[object, list[Check]] = {}
    for check in _checks_about_entry(run, name, group):
        ticks = tuple(result.met for result in check.tests)
        checks_alike.setdefault((check.rule.at, ticks), []).append(check)

    shown_checks = list(checks_alike.values())
    title = f"A rule of {group}"
    if not run.all_rules:
        shown_checks = shown_checks[:_MAX_RULES_OF_A_GROUP]
        title = f"What keeps it out of {group}"
    blocks = []
    for checks in shown_checks:
        places = on_places(check.where for check in checks)
        blocks += rules_section(run, title + places, checks[:1], show_unapplied=True)
    return blocks


def _checks_about_entry(run: Run, name: str, group: str) -> list[Check]:
    job = run.program.jobs[group]
    table_entries = list(job.starts)
    for axis in job.axes:
        table_entries += axis.table
    admitting = [entry.rule for entry in table_entries if entry.rule]
    dropping = [drop.rule for drop in job.drops]

    checks = []
    for rule in admitting + dropping:
        for check in run.trace.checks.get(rule.at, {}).values():
            items = check.where.row[1:]  # The first part names the loop.
            keeps_out = not check.applied if rule in admitting else check.applied
            if name in items and (keeps_out or run.all_rules):
                checks.append(check)
    return checks
