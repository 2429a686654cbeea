"""Draws the components that a change affects, as a part of a Mermaid flowchart."""

import re

from control_plane.errors import clip
from control_plane.model.catalog import COMPONENTS
from control_plane.model.nodes import EVERYTHING, NodeKind
from control_plane.planning.planner import Evaluation
from control_plane.report.document import count

MAX_COMPONENTS = 100  # Mermaid refuses more than 500 arrows, and each component has one.

_STYLE = "  classDef changed fill:#fff8c5,stroke:#9a6700,color:#000"


def affected_components(evaluation: Evaluation) -> list[str]:
    """Return the lines that draw each affected component, with an arrow from the one through which it is reached."""
    if not evaluation.impact.affected:
        return []
    if EVERYTHING in evaluation.starts:
        total = len(evaluation.context.settings.catalogs[COMPONENTS].entries)
        caption = f"{count(total, 'component')}: all that there are<br>{_as_text(str(evaluation.starts[EVERYTHING]))}"
        return _framed([f'all_components["{caption}"]:::changed'])

    reached_from = _reached_from(evaluation)
    shown = list(reached_from)[:MAX_COMPONENTS]
    node_ids = {name: f"component_{position}" for position, name in enumerate(shown)}
    lines = []
    for name in shown:
        style = "run" if reached_from[name] else "changed"
        lines.append(f'{node_ids[name]}["{_as_text(name)}"]:::{style}')
    for name in shown:
        if reached_from[name] in node_ids:
            lines.append(f"{node_ids[reached_from[name]]} --> {node_ids[name]}")
    hidden = len(evaluation.impact.affected) - len(shown)
    if hidden:
        lines.append(f'more_components["{count(hidden, "more component")}"]:::run')
    return _framed(lines)


def _reached_from(evaluation: Evaluation) -> dict[str, str]:
    """Return the affected components, nearest first. Each has the one before it, or empty text if it changed itself."""
    reached_from: dict[str, str] = {}
    for reached in evaluation.impact.reached.values():
        for node, previous in reached.items():
            if node.kind is NodeKind.COMPONENT:
                reached_from.setdefault(node.name, previous.name if previous else "")
    return reached_from


def _framed(lines: list[str]) -> list[str]:
    indented = [f"    {line}" for line in lines]
    return ['  subgraph affected_components["Affected components"]', *indented, "  end", _STYLE]


def _as_text(words: str) -> str:
    """Spell each character that could mean something to Mermaid by its number."""
    return re.sub(r"[^\w ./,-]", lambda found: f"#{ord(found[0])};", clip(words))
