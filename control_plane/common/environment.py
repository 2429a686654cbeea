"""Reads the environment variables that control-plane uses into one value. An entry point does that once."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True, kw_only=True)
class Environment:
    """What the environment says about this process and its run. A variable that is not set gives empty text."""

    # The run, as GitHub Actions describes it.
    in_actions: bool = False
    event_name: str = ""
    event_path: str = ""
    workspace: str = ""
    repository: str = ""
    actor: str = ""
    sha: str = ""
    ref: str = ""
    ref_name: str = ""
    base_ref: str = ""
    workflow_ref: str = ""
    workflow_sha: str = ""
    job: str = ""
    run_id: str = ""
    run_attempt: str = ""
    output_file: str = ""
    summary_file: str = ""

    # How to reach GitHub.
    server_url: str = ""
    api_url: str = ""
    token: str = field(default="", repr=False)

    # The settings of control-plane itself.
    rules: str = ""
    adopted_workflow: str = ""  # The path of the adopted workflow that the step stands in.
    records_folder: str = ""
    shadow_outputs: str = field(default="", repr=False)  # Another script's outputs, as JSON.
    condition_values: str = field(default="", repr=False)  # What the gate is handed of `inputs` and `vars`.
    force: str = ""
    debug: bool = False

    # Every variable, for those that the rules or an option name: a pack's inputs, and other tokens.
    variables: Mapping[str, str] = field(default_factory=dict, repr=False)

    @property
    def is_rerun(self) -> bool:
        return self.run_attempt not in ("", "1")

    @property
    def attempt_number(self) -> int:
        if re.fullmatch(r"[0-9]{1,6}", self.run_attempt):
            return int(self.run_attempt)
        return 1


def read_environment(variables: Mapping[str, str]) -> Environment:
    """Return what the variables say. Later changes to them have no effect on the result."""
    return Environment(
        in_actions=variables.get("GITHUB_ACTIONS") == "true",
        event_name=variables.get("GITHUB_EVENT_NAME", "").strip().lower(),
        event_path=variables.get("GITHUB_EVENT_PATH", ""),
        workspace=variables.get("GITHUB_WORKSPACE", ""),
        repository=variables.get("GITHUB_REPOSITORY", ""),
        actor=variables.get("GITHUB_ACTOR", ""),
        sha=variables.get("GITHUB_SHA", ""),
        ref=variables.get("GITHUB_REF", ""),
        ref_name=variables.get("GITHUB_REF_NAME", ""),
        base_ref=variables.get("GITHUB_BASE_REF", ""),
        workflow_ref=variables.get("GITHUB_WORKFLOW_REF", ""),
        workflow_sha=variables.get("GITHUB_WORKFLOW_SHA", ""),
        job=variables.get("GITHUB_JOB", ""),
        run_id=variables.get("GITHUB_RUN_ID", ""),
        run_attempt=variables.get("GITHUB_RUN_ATTEMPT", ""),
        output_file=variables.get("GITHUB_OUTPUT", ""),
        summary_file=variables.get("GITHUB_STEP_SUMMARY", ""),
        server_url=variables.get("GITHUB_SERVER_URL", ""),
        api_url=variables.get("GITHUB_API_URL", ""),
        token=variables.get("GITHUB_TOKEN", "").strip(),
        rules=variables.get("CONTROL_PLANE_RULES", ""),
        adopted_workflow=variables.get("CONTROL_PLANE_WORKFLOW", "").strip(),
        records_folder=variables.get("CONTROL_PLANE_RECORDS", ""),
        shadow_outputs=variables.get("CONTROL_PLANE_SHADOW", ""),
        condition_values=variables.get("CONTROL_PLANE_VALUES", ""),
        force=variables.get("CONTROL_PLANE_FORCE", "").strip(),
        debug=bool(variables.get("CONTROL_PLANE_DEBUG")),
        variables=dict(variables),
    )
