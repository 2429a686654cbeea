"""Holds what the edit of a workflow and the draft of its rules tell each other."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

import yaml


@dataclass(frozen=True, kw_only=True)
class AdoptedJob:
    """A job that has a guard, and so a job group."""

    id: str
    group: str
    node: yaml.Node
    condition: str = ""  # Its own `if`, without the guard and without `${{ }}`.
    needs: tuple[str, ...] = ()  # The groups without whose success it does not start.
    after: tuple[str, ...] = ()  # The groups that it only waits for.
    required: bool = True
    is_new: bool = True  # The pack does not have its group yet.


@dataclass(frozen=True, kw_only=True)
class AdoptedWorkflow:
    name: str  # Its file's name in .github/workflows.
    document: yaml.Node  # As it was before the edit.
    jobs: tuple[AdoptedJob, ...]
    is_new: bool = True  # It has no setup job yet.
    why_path_filters_stay: str = ""  # If set, `on.paths` and `paths-ignore` must not become rules.


@dataclass(frozen=True, kw_only=True)
class DraftedRules:
    files: Mapping[Path, str] = field(default_factory=dict)  # The whole text of each file that is new or changes.
    moved_filters: tuple[str, ...] = ()  # The events whose `paths` or `paths-ignore` the rules now stand for.
    changed: tuple[str, ...] = ()  # Sentences for the report: what became a rule.
    kept: tuple[str, ...] = ()  # Sentences for the report: what stays as it is, and why.
