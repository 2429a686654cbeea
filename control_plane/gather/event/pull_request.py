"""Reads the facts of a real pull request from GitHub."""

import re
from dataclasses import replace
from typing import Any

from pydantic import ConfigDict

from control_plane.clients.github import Answer, GitHub
from control_plane.clients.github_reference import HOST_PATTERN, check_host
from control_plane.common.environment import Environment
from control_plane.errors import CutOff, InputError, ServiceError, clip
from control_plane.gather.changes.diffs import UNKNOWN_DIFF
from control_plane.gather.changes.github_changes import api_diff
from control_plane.gather.payload.read import Payload, read_payload
from control_plane.model.facts import REPOSITORY
from control_plane.model.program import Program

_REFERENCE = re.compile(
    rf"{HOST_PATTERN}(?P<repository>{REPOSITORY})(?:#|/pull/)(?P<number>\d{{1,12}})(?:[/?#].*)?", re.ASCII
)


class _WholeAnswer(Answer):
    """Keeps every field, for the reader of event payloads."""

    model_config = ConfigDict(extra="allow")


def pull_request_facts(reference: str, rules: Program, environment: Environment) -> dict[str, Any]:
    """Return the facts of the pull request that OWNER/REPO#N or a URL names, as it is today."""
    found = _REFERENCE.fullmatch(reference.strip())
    if not found:
        raise InputError(f"--pr {clip(reference, 80)!r}: give OWNER/REPO#N or the pull request's URL")
    check_host("--pr", found["host"], environment)
    repository = found["repository"]
    number = int(found["number"])

    api = GitHub(environment)
    payload = _read_as_payload(api, repository, number)
    facts: dict[str, Any] = {
        "id": f"{repository}#{number}",
        "event": "pull_request",
        **payload.as_facts(),
        "repository": payload.repository or repository,
        "sha": payload.head_sha,
    }
    try:
        diff = api_diff(api, repository, "pull_request", payload, rules.paths.submodules)
    except CutOff as error:
        return facts | {"paths_cut_off": True, "warnings": [f"{UNKNOWN_DIFF}: {error}"]}
    return facts | diff.as_facts()


def _read_as_payload(api: GitHub, repository: str, number: int) -> Payload:
    """Read a pull request as if an event had brought it. The API and a payload give it in the same form."""
    answer = api.find(_WholeAnswer, f"/repos/{repository}/pulls/{number}")
    if answer is None:
        cause = "it is private and needs GITHUB_TOKEN"
        if api.variable:
            cause = f"the token in {api.variable} may not read it"
        raise ServiceError(f"{repository}#{number} was not found: either there is no such pull request, or {cause}")
    try:
        payload = read_payload("pull_request", {"pull_request": answer.model_extra}, "GitHub's answer")
    except InputError as error:
        raise ServiceError(str(error)) from None
    if not payload.head_sha:
        raise ServiceError(f"GitHub's answer for {repository}#{number} has a missing or malformed field: head.sha")
    return replace(payload, number=number)
