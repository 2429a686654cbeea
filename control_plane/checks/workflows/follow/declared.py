"""Compares what one workflow passes with what another declares."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import yaml

from control_plane.actions.workflow_file import scalar
from control_plane.checks.workflows.follow.workflow import without_case
from control_plane.errors import unknown


@dataclass(frozen=True, kw_only=True)
class Declared:
    """The inputs or the secrets of a workflow. GitHub compares their names without case."""

    owner: str  # The workflow, as a message names it.
    noun: str
    keys: Mapping[str, yaml.Node]

    def undeclared(self, given: Iterable[str]) -> dict[str, str]:
        """Return a message for each given key that the workflow does not declare."""
        declared = without_case(self.keys)
        extra = [key for key in given if key.lower() not in declared]
        return {key: f"{self.owner} does not declare this: {unknown(self.noun, key, self.keys)}" for key in extra}

    def left_out(self, given: Iterable[str]) -> list[str]:
        """Return a message for each required key that is not given."""
        passed = {key.lower() for key in given}
        required = [key for key, node in self.keys.items() if scalar(node, "required").lower() == "true"]
        missing = [key for key in required if key.lower() not in passed]
        return [f"{self.owner} requires the {self.noun} {key}; pass it" for key in missing]
