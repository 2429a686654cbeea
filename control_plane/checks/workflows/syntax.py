"""Finds expressions that GitHub cannot read. It then starts no job of the workflow."""

from collections.abc import Iterator

from control_plane.actions.expressions import (
    ExpressionError,
    pieces,
)
from control_plane.checks.findings import Finding
from control_plane.checks.workflows.subject import CheckedWorkflow


def check(checked: CheckedWorkflow) -> Iterator[Finding]:
    for text in checked.workflow.texts():
        try:
            pieces(text.template)
        except ExpressionError as error:
            yield checked.finding(text.node, str(error))
