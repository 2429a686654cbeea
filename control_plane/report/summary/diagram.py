"""Draws the job groups, and what each needs, as a Mermaid flowchart."""

import re
from collections.abc import Collection

from control_plane.planning.assemble import running_before
from control_plane.planning.estimate import total_of
from control_plane.planning.planner import Evaluation
from control_plane.report.document import count
from control_plane.report.proofs import has_passed

_STYLES = (
    "  classDef run fill:#d4f4dd,stroke:#1a7f37,color:#000",
    "  classDef prebuilt fill:#ddf4ff,stroke:#0969da,color:#000",
    "  classDef skip fill:#f6f8fa,stroke:#8c959f,color:#6e7781,stroke-dasharray:3",
)


def mermaid(evaluation: Evaluation, without: Collection[str] = ()) -> str:
    """Draw the job groups. An arrow is solid if this run uses it, and dotted if only another would."""
    jobs = evaluation.reused.jobs
    groups = [group for group in jobs if group not in without]
    node_ids = {group: _node_id(group, position) for position, group in enumerate(groups)}

    lines = ["flowchart LR"]
    for group in groups:
        decision = jobs[group]
        caption = str(decision.action)
        if has_passed(decision):
            caption = "already passed"
        elif decision.rows:
            caption = count(total_of(decision.rows, evaluation.costs).jobs, "job")
        if not evaluation.program.jobs[group].is_required:
            caption += ", not required"
        lines.append(f'  {node_ids[group]}["{group}<br>{caption}"]:::{decision.action}')

    producers = evaluation.program.producers().edges
    for group in groups:
        for producer in producers[group]:
            if producer in node_ids:
                arrow = "-->" if producer in jobs[group].needs else "-.->"
                lines.append(f"  {node_ids[producer]} {arrow} {node_ids[group]}")
        for earlier in evaluation.program.jobs[group].after:
            if earlier in node_ids and earlier not in producers[group]:
                arrow = "-->" if earlier in running_before(evaluation, group) else "-.->"
                lines.append(f"  {node_ids[earlier]} {arrow}|after| {node_ids[group]}")
    return "\n".join([*lines, *_STYLES])


def _node_id(group: str, position: int) -> str:
    """Return the group's name if it is safe as an id. Single words such as `end` mean something to Mermaid."""
    if re.fullmatch(r"\w+_\w+", group):
        return group
    return f"job_{position}"
