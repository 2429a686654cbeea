"""Finds the steps of a workflow that filter changed paths, and tells whether a copy of their filters still holds."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import yaml

from control_plane.actions.expressions import ExpressionError, parse
from control_plane.actions.guards import split_condition
from control_plane.actions.workflow_file import action_of, child, entries, one_or_many, scalar, scalars, steps_of
from control_plane.common.files import read_text
from control_plane.errors import InputError
from control_plane.gather.checkout.workflows import read_yaml
from control_plane.model.digests import digest_of

PATHS_FILTER = "dorny/paths-filter"
CHANGED_FILES = "tj-actions/changed-files"
CHECKOUT = "actions/checkout"
SUBMODULES_FILE = ".gitmodules"

_DIGEST_LENGTH = 12


def inputs_of(step: yaml.Node) -> dict[str, str]:
    """Return a step's inputs as an action reads them: by names in lower case, and with no space around a value."""
    return {name.lower(): value.strip() for name, value in scalars(step, "with").items()}


def filter_steps(job: yaml.Node | None) -> list[yaml.Node]:
    return [step for step in steps_of(job) if action_of(step) in (PATHS_FILTER, CHANGED_FILES)]


def filter_file(step: yaml.Node) -> str:
    """Return the file that a step reads its named filters from, or empty text if they stand in the workflow."""
    inputs = inputs_of(step)
    if action_of(step) == CHANGED_FILES:
        return inputs.get("files_yaml_from_source_file", "")
    filters = inputs.get("filters", "")
    return "" if "\n" in filters or ":" in filters else filters


def read_filter_file(root: Path, name: str) -> str | None:
    """Return the text of a file of filters, or None if the checkout has no such file that can be read."""
    try:
        if (root / name).resolve().is_relative_to(root.resolve()):
            return read_text(root / name)
    except (InputError, OSError, ValueError):
        pass
    return None


def digest_of_file(root: Path, file: str) -> str:
    """Return the digest of an adopted workflow's filters, or empty text if the file cannot be read."""
    try:
        document = read_yaml(root / file)
        conditions = {}
        for job_id, job in entries(document, "jobs").items():
            condition = split_condition(scalar(job, "if"))
            if condition.group:
                conditions[job_id] = condition.own
        return digest_of_filters(document, conditions, root)
    except (InputError, ExpressionError):
        return ""


def digest_of_filters(document: yaml.Node | None, conditions: Mapping[str, str], root: Path) -> str:
    """Hash all that decides which jobs the filters keep from starting. `conditions` has each adopted job's own `if`.

    Neither the edit that adopts the workflow nor a new version of an action changes the result.
    """
    parts: dict[str, Any] = {"pull_request": one_or_many(document, "on", "pull_request", "types")}
    for job_id, condition in conditions.items():
        needs = [need.lower() for need in one_or_many(document, "jobs", job_id, "needs")]
        parts[f"job {job_id}"] = [_without_brackets(condition).split(), sorted(set(needs) - {"setup"})]
    for job_id, job in entries(document, "jobs").items():
        if filter_steps(job):
            steps = [step for step in steps_of(job) if action_of(step) in (PATHS_FILTER, CHANGED_FILES, CHECKOUT)]
            parts[f"filters {job_id}"] = [
                scalars(job, "outputs"),
                scalar(job, "continue-on-error"),
                bool(child(job, "strategy")),
                [_settings_of(step, root) for step in steps],
            ]
    return digest_of(parts)[:_DIGEST_LENGTH]


def _settings_of(step: yaml.Node, root: Path) -> list[Any]:
    settings: list[Any] = [action_of(step), inputs_of(step)]
    settings += [scalar(step, key) for key in ("id", "if", "continue-on-error")]
    if filter_file(step):
        settings.append((read_filter_file(root, filter_file(step)) or "").splitlines())
    if action_of(step) == CHANGED_FILES:
        settings.append((root / SUBMODULES_FILE).exists())
    return settings


def _without_brackets(condition: str) -> str:
    """Return a condition without the brackets around all of it, which a guard may have made necessary."""
    condition = condition.strip()
    if not condition.startswith("(") or not condition.endswith(")"):
        return condition
    try:
        parse(condition[1:-1])
    except ExpressionError:
        return condition  # As in `(a) && (b)`.
    return _without_brackets(condition[1:-1])
