"""Rebuilds the `github` context from the runner's variables and the event's file. It never holds the token."""

from typing import Any

from control_plane.common.environment import Environment
from control_plane.common.files import parse_json, read_text

# The runner sets GITHUB_NAME for each of these properties.
RUNNER_VARIABLES = (
    *("actor", "actor_id", "triggering_actor", "event_name", "api_url", "graphql_url", "server_url"),
    *("sha", "ref", "ref_name", "ref_protected", "ref_type", "base_ref", "head_ref"),
    *("repository", "repository_id", "repository_owner", "repository_owner_id", "retention_days"),
    *("run_attempt", "run_id", "run_number", "workflow", "workflow_ref", "workflow_sha"),
)
_OF_ONE_ATTEMPT = ("run_attempt", "triggering_actor")


def github_context(environment: Environment) -> dict[str, Any]:
    """Return the properties of `github` that the environment gives."""
    github: dict[str, Any] = {}
    for key in RUNNER_VARIABLES:
        variable = f"GITHUB_{key.upper()}"
        if variable in environment.variables:
            github[key] = environment.variables[variable]
    if "ref_protected" in github:
        github["ref_protected"] = github["ref_protected"] == "true"
    if environment.event_path:
        github["event"] = parse_json(read_text(environment.event_path), environment.event_path, lists_paths=True)
    return github


def lasting_github_context(environment: Environment) -> dict[str, Any]:
    """Return those that a re-run of failed jobs, which keeps the plan, cannot change."""
    return {key: value for key, value in github_context(environment).items() if key not in _OF_ONE_ATTEMPT}
