"""Everything that a plan depends on besides the rules."""

import datetime
import json
import re
from typing import Any, Literal

from pydantic import ConfigDict, Field, field_validator

from control_plane.errors import clip, unknown
from control_plane.model.base import Model, parse

PULL_REQUEST_EVENTS = ("pull_request", "pull_request_target")
DIFF_EVENTS = (*PULL_REQUEST_EVENTS, "push", "merge_group")
EVENTS = (
    *DIFF_EVENTS,
    *("branch_protection_rule", "check_run", "check_suite", "create", "delete", "deployment", "deployment_status"),
    *("discussion", "discussion_comment", "dynamic", "fork", "gollum", "image_version", "issue_comment", "issues"),
    *("label", "milestone", "page_build", "project", "project_card", "project_column", "public"),
    *("pull_request_review", "pull_request_review_comment", "registry_package", "release", "repository_dispatch"),
    *("status", "watch", "workflow_call", "workflow_run", "schedule", "workflow_dispatch"),
)
NO_COMMIT = "0" * 40
REPOSITORY = r"[\w-][\w.-]*/(?!\.+$)[\w.-]+"

MAX_LABELS = 1000
MAX_LABEL_LENGTH = 1000
MAX_PATHS = 2_000_000
MAX_INPUT_LENGTH = 65_535

_SHAPES = {
    "repository": (f"({REPOSITORY})?", "OWNER/NAME"),
    "run_id": (r"\d{1,20}", "a number"),
    "sha": (r"[0-9a-f]{7,64}", "a commit id in hexadecimal"),
}


class Runner(Model):
    """A member of a pool. It weighs `count` if that is given, else `weight`."""

    model_config = ConfigDict(extra="ignore", allow_inf_nan=False)

    label: str = Field(min_length=1)
    count: int | None = Field(default=None, ge=0)
    weight: float | None = Field(default=None, ge=0)


class Stage(Model):
    """A part of the build that can be copied from an earlier run."""

    model_config = ConfigDict(strict=True)

    needs: list[str] = []
    per_target: bool = False
    platforms: list[str] = []
    sources: list[str] = []
    files: list[str] = []


class Baseline(Model):
    """What was found out about one earlier run. None stands for what could not be, or was not, listed."""

    run_id: str
    sha: str
    event: str = "push"
    repository: str
    variant: str = ""
    age_hours: float
    ancestor: bool
    changed_paths: list[str] | None = None
    failed_stages: list[str] = []
    missing: dict[str, dict[str, str]] = {}  # Platform to stage to a file that the store lacks.
    stored: dict[str, dict[str, list[str]]] | None = None  # Platform to stage to targets.


class Facts(Model):
    """One run, as the planner sees it. docs/formats.md describes each key."""

    model_config = ConfigDict(coerce_numbers_to_str=True)

    schema_version: Literal[1] = 1
    event: str = Field(json_schema_extra={"examples": list(EVENTS)})
    labels: list[str] = Field(default=[], max_length=MAX_LABELS)
    changed_paths: list[str] | None = Field(default=None, max_length=MAX_PATHS)
    added_paths: list[str] | None = None  # These two are parts of changed_paths. A rename is one of each.
    deleted_paths: list[str] | None = None
    inputs: dict[str, Any] = {}
    repository: str = ""
    fork: bool = False
    draft: bool = False
    actor: str = ""
    tag: str = ""
    head_ref: str = ""
    base_ref: str = ""
    run_id: str = "0"
    sha: str = NO_COMMIT
    date: str = "1970-01-01"
    workflow: str = ""  # The file name of the running workflow.
    pack_paths: list[str] = []  # The files and folders of the repository that hold the pack in use.
    changed_submodules: list[str] | None = None
    workflows: list[str] | None = None
    checkout: dict[str, str] | None = None
    stages: dict[str, Stage] | None = None
    component_needs: dict[str, list[str]] = {}  # Edges that the checkout has and the pack lacks.
    overrides: dict[str, dict[str, dict[str, Any]]] = {}
    pools: dict[str, dict[str, list[Runner]]] = {}
    baselines: list[Baseline] | None = None
    baseline_error: str = ""
    assume_baseline: bool = False
    warnings: list[str] = []

    @field_validator("event")
    @classmethod
    def _known_event(cls, event: str) -> str:
        if (name := event.strip().lower()) not in EVENTS:
            raise ValueError(unknown("event", event, EVENTS))
        return name

    @field_validator("labels")
    @classmethod
    def _canonical_labels(cls, labels: list[str]) -> list[str]:
        if any(len(label) > MAX_LABEL_LENGTH for label in labels):
            raise ValueError(f"a label is longer than {MAX_LABEL_LENGTH} characters; shorten it")
        return sorted({label.strip().lower() for label in labels} - {""})

    @field_validator("inputs")
    @classmethod
    def _inputs_as_text(cls, inputs: dict[str, Any]) -> dict[str, str]:
        texts = {name.strip().lower().replace("-", "_"): _as_text(name, v) for name, v in inputs.items()}
        return {name: text for name, text in sorted(texts.items()) if text}

    @field_validator("workflow")
    @classmethod
    def _file_name(cls, workflow: str) -> str:
        name = workflow.strip().replace("\\", "/").rpartition("/")[2]
        if workflow.strip() and not name.lower().endswith((".yml", ".yaml")):
            raise ValueError(f"must be a workflow's file name, such as ci.yml, not {clip(workflow, 80)!r}")
        return name

    @field_validator("labels", "inputs", "head_ref", "base_ref", "actor", "tag", "workflow")
    @classmethod
    def _unicode(cls, value: object) -> object:
        try:
            json.dumps(value, ensure_ascii=False).encode()
        except UnicodeEncodeError:
            raise ValueError("it holds bytes that are not UTF-8; remove them") from None
        return value

    @field_validator("repository", "run_id", "sha")
    @classmethod
    def _well_formed(cls, text: str, info: Any) -> str:
        pattern, shape = _SHAPES[info.field_name]
        text = text.strip().lower() if info.field_name == "sha" else text.strip()
        if not re.fullmatch(pattern, text, re.ASCII):
            raise ValueError(f"must be {shape}, not {clip(text, 80)!r}")
        return text

    @field_validator("date", mode="before")
    @classmethod
    def _utc_date(cls, value: object) -> str:
        try:
            moment = datetime.datetime.fromisoformat(str(value).strip())
            return (moment.astimezone(datetime.UTC) if moment.tzinfo else moment).date().isoformat()
        except (ValueError, OverflowError):
            raise ValueError(f"must be a date as YYYY-MM-DD, not {clip(str(value), 80)!r}") from None

    def changing(self, **changes: Any) -> "Facts":
        """A validated copy with some facts replaced."""
        kept = {name: getattr(self, name) for name in Facts.model_fields}
        return parse(Facts, kept | changes, "facts")


def _as_text(name: str, value: object) -> str:
    """An input as the environment would give it."""
    if isinstance(value, float) or (isinstance(value, list) and any(isinstance(v, float) for v in value)):
        raise ValueError(f"put {name} in quotes: as a number, 3.10 cannot be told from 3.1")
    if isinstance(value, list):
        text = ",".join(map(str, value))
    else:
        text = value if isinstance(value, str) else "" if value is None else json.dumps(value, default=str)
    if len(text) > MAX_INPUT_LENGTH:
        raise ValueError(f"{name} is longer than {MAX_INPUT_LENGTH} characters; shorten it")
    return text.strip()
