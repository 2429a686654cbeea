"""Explains a record of any catalog, such as a test: which jobs run it, and which rules and components ask for it."""

from collections.abc import Iterator
from dataclasses import dataclass

from control_plane.model.catalog import COMPONENTS, PLATFORMS
from control_plane.model.nodes import Node, NodeKind
from control_plane.model.phases import Row
from control_plane.model.program import Job, Program
from control_plane.model.trace import Check
from control_plane.model.values import as_list, text
from control_plane.planning.impact import chain_to
from control_plane.planning.planner import Evaluation
from control_plane.report.document import Block, Heading, Table, count
from control_plane.report.explain.checklist import section
from control_plane.report.explain.evidence import deciding, shown
from control_plane.report.explain.facts import alike, values_of, with_reason
from control_plane.report.explain.jobs import reach, reason_lines, skip_rules, what_changed
from control_plane.report.explain.moves import Focus
from control_plane.report.explain.run import Answer, Run, listed, place_name
from control_plane.report.explain.what_if import what_would_change
from control_plane.report.summary.overview import machine_time, plainly


@dataclass(frozen=True, kw_only=True)
class Use:
    """A row that runs a record, with the GitHub jobs and the minutes that it spends on it."""

    row: Row
    jobs: int
    minutes: float


def explain_record(catalog: str, run: Run, name: str) -> Answer:
    evaluation, record = run.evaluation, run.settings.catalogs[catalog].records[name]
    groups = [group for group, job in run.program.jobs.items() if _can_use(run.program, job, catalog)]

    def question(other: Evaluation) -> tuple[str, object]:
        verdict = record_verdict(other, catalog, name)
        return f"it {verdict}", [other.reused.jobs[group].reason for group in groups]

    found = uses(evaluation, catalog, name)
    skip = evaluation.outline.policy.skip
    summary = reason_lines(run, skip) if skip else [*_idle_groups(run, groups, found), *lists_of(run, catalog, name)]
    summary += [("Exists", f"on {listed(record.platforms)} only" * (record.platforms != run.program.platforms))]
    summary += [("Defined", run.place(record.at))]
    askers = _askers(run, catalog, name)
    details = skip_rules(run)
    if not skip:
        details += [*_chain(run, name, askers), *uses_table(found), *_rules(run, name, groups)]
    if run.all_rules and record.values:
        details += [Heading("Its keys"), Table(("key", "value"), [(k, shown(v)) for k, v in record.values.items()])]
    if not groups:
        return Answer(verdict="no job group goes through its catalog", summary=summary, changes=None, details=details)
    changes = what_would_change(
        run, question, Focus(record=name, nodes=tuple(Node(NodeKind.COMPONENT, asker) for asker in askers))
    )
    return Answer(verdict=record_verdict(evaluation, catalog, name), summary=summary, changes=changes, details=details)


def record_verdict(evaluation: Evaluation, catalog: str, name: str) -> str:
    groups = list(dict.fromkeys(use.row.group for use in uses(evaluation, catalog, name)))
    return f"runs in {listed(groups, 4)}" if groups else "does not run"


def _starts_from(program: Program, job: Job, catalog: str) -> bool:
    return any(entry.loop and program.facts[entry.loop.slot].kind.catalog == catalog for entry in job.starts)


def _can_use(program: Program, job: Job, catalog: str) -> bool:
    slots = (*(axis.slot for axis in job.axes), *job.cells.values())
    if _starts_from(program, job, catalog) or any(program.facts[slot].kind.catalog == catalog for slot in slots):
        return True
    return bool(job.rows_from) and _can_use(program, program.jobs[job.rows_from], catalog)


def uses(evaluation: Evaluation, catalog: str, name: str) -> list[Use]:
    """The rows that start a job for the record, loop over it, or hold it in a cell."""
    program, found = evaluation.program, []
    for group, decision in evaluation.reused.jobs.items():
        job = program.jobs[group]
        by_start = catalog != PLATFORMS and _starts_from(program, job, catalog)
        for row in decision.rows:
            work = evaluation.costs[row].work
            if by_start:
                lead = job.row_name(evaluation.finished.cells[row])
                work = tuple(part for part in work if name in part.name.removeprefix(lead).split())
            if work if by_start else _holds(evaluation, row, catalog, name):
                found.append(
                    Use(row=row, jobs=sum(w.jobs for w in work), minutes=sum(w.jobs * (w.minutes or 0) for w in work))
                )
    return found


def _holds(evaluation: Evaluation, row: Row, catalog: str, name: str) -> bool:
    program, cells = evaluation.program, evaluation.finished.cells.get(row, {})
    values = {**row.bound, **{slot: cells[key] for key, slot in program.jobs[row.group].cells.items() if key in cells}}
    if any(program.facts[s].kind.catalog == catalog and name in text(v).split(",") for s, v in values.items()):
        return True
    if catalog == PLATFORMS and row.platform == name:
        return True
    return row.source is not None and _holds(evaluation, row.source, catalog, name)


def uses_table(found: list[Use]) -> list[Block]:
    by_group: dict[tuple[str, str], list[Use]] = {}
    for use in found:
        by_group.setdefault((use.row.group, use.row.platform), []).append(use)
    rows = []
    for (group, platform), own in by_group.items():
        targets, minutes = (
            list(dict.fromkeys(use.row.target for use in own if use.row.target)),
            sum(use.minutes for use in own),
        )
        cost = count(sum(use.jobs for use in own), "job") + f", {machine_time(minutes)}" * bool(minutes)
        rows.append((group, f"{platform} {listed(targets, 4)}".strip() or "-", cost))
    return [Heading("Where it runs"), Table(("job group", "on", "cost"), rows)] if rows else []


def _idle_groups(run: Run, groups: list[str], found: list[Use]) -> Iterator[tuple[str, str]]:
    """A group that takes its rows from another cannot be what keeps a record out."""
    for group in () if found else groups:
        if not (decision := run.evaluation.reused.jobs[group]).rows and run.program.jobs[group].rows_from not in groups:
            yield "Why", run.placed(f"{group} does not run: {plainly(decision.reason)}", decision.at)


def lists_of(run: Run, catalog: str, name: str) -> Iterator[tuple[str, str]]:
    """What the pack's facts about this catalog say of the record."""
    record = run.settings.catalogs[catalog].records[name]
    for fact, slot in run.public_facts().items():
        values = values_of(run, slot) if run.program.facts[slot].kind.catalog == catalog else {}
        said: dict[str, list[str]] = {}
        for places in alike(run, slot).values() if values else ():
            value = values[places[0]]
            # A rule's reason is about what the list holds, so it reads well only after some of that.
            others = f"has only {listed(as_list(value), 3)}" if deciding(run, slot, places[0]) else "lacks it"
            holds = "has it" if name in as_list(value) else others
            holds = holds if value else "is an empty list"
            words = with_reason(run, slot, places[0], holds if isinstance(value, tuple) else f"is {shown(value)}")
            for where in (where for where in places if where.platform in ("", *record.platforms)):
                said.setdefault(words, []).append(place_name(where))
        for words, names in said.items():
            yield "Fact", f"{fact}{f' on {listed(names, 4)}' * (len(said) > 1)} {words}"


def _askers(run: Run, catalog: str, name: str) -> dict[str, str]:
    """The components that name the record, each with the key under which it does."""
    components, found = run.settings.catalogs[COMPONENTS], dict[str, str]()
    for key in (key for key, setting in components.keys.items() if setting.catalog == catalog):
        for component in components.records:
            if name in as_list(components.value(component, key)):
                found.setdefault(component, key)
    return found


def _chain(run: Run, name: str, askers: dict[str, str]) -> list[Block]:
    impact = run.evaluation.impact
    if reached := [component for component in askers if component in impact.affected]:
        nearest = min(
            reached,
            key=lambda component: len(chain_to(impact, Node(NodeKind.COMPONENT, component))) or len(impact.affected),
        )
        return reach(
            run, Node(NodeKind.COMPONENT, nearest), f"the component {nearest} lists {name} under {askers[nearest]}"
        )
    lines = [f"  None of those that list it is affected: {listed(list(askers))}.", f"  {what_changed(run)}"]
    return [Heading("Its components"), *lines] if askers else []


def _rules(run: Run, name: str, groups: list[str]) -> Iterator[Block]:
    """The rules that kept the record out of a group that is on, each in one place; with all rules, any about it."""
    for group in groups:
        job, wanted = run.program.jobs[group], run.evaluation.outline.jobs[group]
        taking = [entry.rule for table in (job.starts, *(axis.table for axis in job.axes)) for entry in table]
        kept_out: dict[tuple[object, ...], list[Check]] = {}
        for rule in filter(None, (*taking, *(drop.rule for drop in job.drops))):
            for where, check in run.trace.checks.get(rule.at, {}).items() if wanted.rows or wanted.lacks_rows else ():
                if name in where.row[1:] and (run.all_rules or check.applied != (rule in taking)):
                    kept_out.setdefault((rule.at, *(test.met for test in check.tests)), []).append(check)
        for checks in list(kept_out.values())[: None if run.all_rules else 3]:
            places = listed(list(dict.fromkeys(place_name(check.where) for check in checks)), 4)
            title = f"{'A rule of' if run.all_rules else 'What keeps it out of'} {group}{places and f' on {places}'}"
            yield from section(run, title, checks[:1], needed=True)
