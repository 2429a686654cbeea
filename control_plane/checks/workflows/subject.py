"""All that a check of one workflow may look at."""

from collections.abc import Mapping
from dataclasses import dataclass

import yaml

from control_plane.checks.findings import Finding, Severity
from control_plane.checks.workflows.follow.library import Library
from control_plane.checks.workflows.follow.resolver import Resolver
from control_plane.checks.workflows.follow.sent import SentValues
from control_plane.checks.workflows.follow.workflow import Folder, Workflow
from control_plane.model.program import Program


@dataclass(frozen=True, kw_only=True)
class CheckedWorkflow:
    """One workflow file, with the pack and the other workflows under check."""

    workflow: Workflow
    branch: str  # The branch that it is for.
    rules: Program
    library: Library
    resolver: Resolver
    sent: Mapping[Folder, SentValues]  # By the repository in which a run takes place.

    def finding(self, node: yaml.Node | None, message: str, severity: Severity = Severity.PROBLEM) -> Finding:
        line = node.start_mark.line + 1 if node else 1
        return Finding(place=f"{self.workflow.path}:{line}", message=message, severity=severity)
