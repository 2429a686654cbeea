"""Holds what a step asks GitHub to start."""

import re
from dataclasses import dataclass

import yaml

Inputs = dict[str, str] | str  # Each input's text, or one expression that gives them all.

_OWN_REPOSITORY = re.compile(r"github\.(event\.)?repository\b|GITHUB_REPOSITORY\b|\{repo\}|:repo$")


@dataclass(frozen=True, kw_only=True)
class Dispatch:
    """A request to start a workflow. Its texts may hold expressions."""

    node: yaml.Node
    repository: str  # As it is written, and perhaps empty.
    workflow: str
    inputs: Inputs

    @property
    def is_to_own_repository(self) -> bool:
        """Tell whether the workflow is in the repository of the run that sends this."""
        return not self.repository or bool(_OWN_REPOSITORY.search(self.repository))
