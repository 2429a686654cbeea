"""Evaluates `listed_as`: the pattern that a pack gives for the names of a row's jobs."""

from control_plane.model.phases import Context, Outline, Row
from control_plane.model.program import Program
from control_plane.model.values import text
from control_plane.planning.evaluate.scope import Scopes


def stated_names(program: Program, context: Context, outline: Outline) -> dict[Row, str]:
    """Return the pattern of each row that has one."""
    scopes = Scopes(program, context, outline.targets.selected)
    patterns = {}
    for group, decision in outline.jobs.items():
        slot = program.jobs[group].listed_as
        for row in decision.rows if slot else ():
            pattern = text(scopes.of_row(row)[slot])
            if pattern:
                patterns[row] = pattern
    return patterns
