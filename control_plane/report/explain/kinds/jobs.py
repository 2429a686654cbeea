"""Explains a job group."""

from collections.abc import Sequence

from control_plane.model import reasons
from control_plane.model.nodes import Node, NodeKind
from control_plane.model.states import Action, SavingMode
from control_plane.model.values import as_list
from control_plane.planning.planner import Evaluation
from control_plane.report.document import Block, Heading, Table, listed, without_repeats
from control_plane.report.explain.answer import Answer, Line
from control_plane.report.explain.chains import reach_of_each, reach_section, what_changed
from control_plane.report.explain.decisions import (
    GROUP_PHRASES,
    GROUP_VERDICTS,
    cost_words,
    deciding_rules,
    reason_lines,
    tried_switches,
)
from control_plane.report.explain.drops import dropped_rows_section
from control_plane.report.explain.evidence import COMPONENT_LISTS
from control_plane.report.explain.proofs import proof_sections
from control_plane.report.explain.run import Run
from control_plane.report.explain.suggestions import Focus, what_would_change
from control_plane.report.proofs import has_passed
from control_plane.report.reasons import plainly
from control_plane.report.what_if.search import Finding


def explain_job(run: Run, group: str) -> Answer:
    """Say whether a job group runs, with which rows, and what it needs."""
    job = run.program.jobs[group]
    decision = run.evaluation.reused.jobs[group]
    planned = run.evaluation.plan.jobs[group]
    row_names = [job.row_name(row) for row in planned.matrix]
    summary = [
        *reason_lines(run, decision),
        Line("What", job.help),
        Line("Rows", listed([name for name in row_names if name], 6)),
        Line("Cost", cost_words(planned.cost)),
    ]
    if not job.is_required:
        summary.append(Line("Gate", "It is not required, so the gate neither waits for it nor fails by it."))
    summary += [Line("Note", str(note)) for note in decision.notes]

    components = _components_in_conditions(run, group)
    details = proof_sections(run.evaluation, lambda row: row.group == group)
    details += deciding_rules(run, decision, group)
    if not run.skip:
        details += _reach(run, group, components)
        details += dropped_rows_section(run, group, decision)
        details += _producers(run, group)
        details += _decisions_of(run, job.after, "What it waits for, if that runs")
    return Answer(
        verdict="prebuilt, since it has already passed" if has_passed(decision) else GROUP_VERDICTS[decision.action],
        summary=summary,
        suggestions=_suggestions(run, group, components),
        details=details,
    )


def _suggestions(run: Run, group: str, components: list[str]) -> list[str]:
    has_passed_rows = any(row.group == group for row in run.evaluation.optimized.passed.left_out)

    def question(evaluation: Evaluation) -> Finding:
        decision = evaluation.reused.jobs[group]
        passed = [row for row in evaluation.optimized.passed.left_out if row.group == group]
        if decision.rows and passed:
            return Finding("it runs the rows that have not passed", decision.reason)
        if decision.rows and has_passed_rows:
            return Finding("it runs all its rows", decision.reason)
        return Finding(f"it {GROUP_PHRASES[decision.action]}", decision.reason)

    nodes = [Node(NodeKind.COMPONENT, name) for name in components]
    if run.program.pruning:
        nodes.append(Node(NodeKind.RESULT, group))
    focus = Focus(nodes=tuple(nodes), deciding_rule=lambda evaluation: evaluation.reused.jobs[group].at)
    if has_passed_rows:
        return what_would_change(run, question, focus, goal="it runs all its rows")
    if run.evaluation.reused.jobs[group].action == Action.SKIP:
        return what_would_change(run, question, focus, goal="it runs")
    return what_would_change(run, question, focus)


def _components_in_conditions(run: Run, group: str) -> list[str]:
    """Return the components that the group's own conditions ask about."""
    components: list[str] = []
    for check in tried_switches(run, group):
        for result in check.tests:
            if result.test.slot in COMPONENT_LISTS and not isinstance(result.wanted, bool):
                components += as_list(result.wanted)
    return without_repeats(components)


def _reach(run: Run, group: str, components: list[str]) -> list[Block]:
    """Show how the change reaches the group, if its conditions or pruning make that matter."""
    evaluation = run.evaluation
    decision = evaluation.reused.jobs[group]
    loop = run.program.jobs[group].component_loop
    if loop and decision.rows:
        return reach_of_each(run, [name for row in decision.rows for name in as_list(row.bound[loop])])
    if loop and decision.reason.sentence == reasons.NO_ROWS:
        return [Heading("The change gives it no row"), f"  {what_changed(run)}"]
    for component in components:
        if component in evaluation.impact.affected:
            last_step = f"so {group} runs" if decision.action == Action.RUN else ""
            return reach_section(run, Node(NodeKind.COMPONENT, component), last_step)

    pruning = evaluation.outline.policy.pruning
    is_pruned = group in evaluation.pruned.groups
    survives_pruning = pruning == SavingMode.APPLY and bool(decision.rows)
    if not is_pruned and not survives_pruning:
        return []
    blocks = reach_section(run, Node(NodeKind.RESULT, group))
    if is_pruned and pruning == SavingMode.REPORT:
        blocks.append("  It would be skipped if pruning were on.")
    if not is_pruned and group not in evaluation.impact.jobs:
        blocks.append("  It is not pruned, because it is asked for or a group that runs needs it.")
    return blocks


def _producers(run: Run, group: str) -> list[Block]:
    """Tabulate the groups that this one needs or, if it has no rows, could need."""
    jobs = run.evaluation.reused.jobs
    producers = list(jobs[group].needs)
    if not jobs[group].rows:
        producers = list(run.program.producers().edges[group])
    return _decisions_of(run, producers, "What it needs")


def _decisions_of(run: Run, groups: Sequence[str], heading: str) -> list[Block]:
    if not groups:
        return []
    jobs = run.evaluation.reused.jobs
    rows = [[name, jobs[name].action, plainly(jobs[name].reason)] for name in groups]
    return [Heading(heading), Table(["job group", "action", "why"], rows)]
