"""The facts of a real pull request."""

import re
from dataclasses import replace
from typing import Any

from control_plane.clients.github import GitHub
from control_plane.common.environment import Environment
from control_plane.errors import CutOff, InputError, ServiceError, clip
from control_plane.gather.changes.diffs import UNKNOWN_DIFF
from control_plane.gather.changes.github_changes import Whole, api_diff
from control_plane.gather.event.payload import read_payload
from control_plane.model.facts import REPOSITORY
from control_plane.model.program import Program


def pull_request_facts(reference: str, rules: Program, environment: Environment) -> dict[str, Any]:
    pattern = rf"(?:(?:https?://)?([\w.:-]+)/)?({REPOSITORY})(?:#|/pull/)(\d{{1,12}})(?:[/?#].*)?"
    if not (found := re.fullmatch(pattern, reference.strip(), re.ASCII)):
        raise InputError(f"--pr {clip(reference, 80)!r}: give OWNER/REPO#N or the pull request's URL")
    host, repository, number = found[1], found[2], int(found[found.re.groups])
    if host and host.lower().removeprefix("www.") != "github.com" and not environment.api_url:
        raise InputError(f"--pr: {host} is not github.com; set GITHUB_API_URL to its API")
    api = GitHub(environment)
    if (answer := api.find(Whole, f"/repos/{repository}/pulls/{number}")) is None:
        fix = f"the token in {api.variable} may not read it" if api.variable else "it is private and needs GITHUB_TOKEN"
        raise ServiceError(f"{repository}#{number} was not found: either there is no such pull request, or {fix}")
    try:
        payload = read_payload("pull_request", {"pull_request": answer.model_extra}, "GitHub's answer")
    except InputError as error:
        raise ServiceError(str(error)) from None
    if not payload.head_sha:
        raise ServiceError(f"GitHub's answer for {repository}#{number} has a missing or malformed field: head.sha")
    payload = replace(payload, number=number)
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
