"""Explains a component."""

from control_plane.model.catalog import COMPONENTS, STAGES, TARGETS
from control_plane.model.nodes import Node, NodeKind
from control_plane.model.values import as_list
from control_plane.planning.planner import Evaluation
from control_plane.report.document import Bullets, Heading, listed, singular
from control_plane.report.explain.answer import Answer, Line
from control_plane.report.explain.chains import reach_section, why_affected
from control_plane.report.explain.decisions import GROUP_PHRASES, stage_verdict
from control_plane.report.explain.kinds.entries import fact_lines
from control_plane.report.explain.run import Run
from control_plane.report.explain.suggestions import Focus, what_would_change
from control_plane.report.explain.uses import entry_verdict, uses, uses_section
from control_plane.report.what_if.search import Finding


def explain_component(run: Run, name: str) -> Answer:
    """Say how the change reaches a component, and what follows from that."""
    evaluation = run.evaluation
    node = Node(NodeKind.COMPONENT, name)
    details = reach_section(run, node)
    consequences = _groups_and_stages(run, name) + _entries_it_lists(run, name)
    if consequences:
        details += [Heading("What it leads to, and what this run does with that"), Bullets(consequences)]
    details += uses_section(uses(evaluation, COMPONENTS, name))

    def question(other: Evaluation) -> Finding:
        if name in other.impact.affected:
            return Finding("it is affected")
        return Finding("it is not affected")

    suggestions = None
    if evaluation.change.known:
        suggestions = what_would_change(run, question, Focus(subject=name, nodes=(node,), only_paths=True))
    summary = _summary(run, name)
    return Answer(verdict=_verdict(evaluation, name), summary=summary, suggestions=suggestions, details=details)


def _verdict(evaluation: Evaluation, name: str) -> str:
    changed_itself = {*evaluation.change.touched, *(member.component for member in evaluation.change.members)}
    if name in evaluation.impact.changed and name in changed_itself:
        return "changed"
    if name in evaluation.impact.changed:
        return "counted as changed"
    if name in evaluation.impact.affected:
        return "affected"
    return "not affected"


def _summary(run: Run, name: str) -> list[Line]:
    catalog = run.settings.catalogs[COMPONENTS]
    component = catalog.entries[name]
    graph = run.program.discovery.with_links(catalog.graph(["needs"]))
    why = "no changed path is in it, or in what it needs"
    if name in run.evaluation.impact.affected:
        why = why_affected(run.evaluation, name)
    return [
        Line("Why", why),
        Line("Paths", listed(as_list(component.values.get("paths", ())), 4)),
        Line("Except", listed(as_list(component.values.get("except", ())))),
        Line("Needs", listed(graph.edges[name])),
        Line("Needed by", listed(graph.reversed().neighbours([name]))),
        *fact_lines(run, COMPONENTS, name),
        Line("Defined", run.file_and_line(component.at)),
    ]


def _groups_and_stages(run: Run, name: str) -> list[str]:
    """Say what the run does with each job group and stage that the component affects directly."""
    reused = run.evaluation.reused
    lines = []
    for node in run.program.affects.get(name, ()):
        if node.kind in (NodeKind.JOB, NodeKind.RESULT):
            lines.append(f"the job group {node.name} {GROUP_PHRASES[reused.jobs[node.name].action]}")
        elif node.name in reused.stages:
            lines.append(f"the stage {node.name} is {stage_verdict(reused.stages[node.name])}")
    return lines


def _entries_it_lists(run: Run, name: str) -> list[str]:
    """Say what the run does with each entry of the pack's own catalogs, such as a test, that the component lists."""
    components = run.settings.catalogs[COMPONENTS]
    lines = []
    for key, setting in components.keys.items():
        if setting.catalog in ("", COMPONENTS, STAGES, TARGETS) or setting.catalog_key:
            continue
        for entry in as_list(components.entries[name].values.get(key, ())):
            line = f"the {singular(setting.catalog)} {entry} {entry_verdict(run.evaluation, setting.catalog, entry)}"
            if key != setting.catalog:
                line += f" ({key})"
            lines.append(line)
    return lines
