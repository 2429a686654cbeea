"""Everything that a plan depends on besides the rules."""

import datetime
import json
import re
from collections.abc import Callable
from typing import Any, Literal, Self

from pydantic import ConfigDict, Field, ValidationInfo, field_validator

from control_plane.errors import InputError, clip, unknown
from control_plane.model.base import Model
from control_plane.model.discovery import ManifestChanges
from control_plane.model.evidence import Evidence
from control_plane.model.key_facts import KeyFacts
from control_plane.model.runner import Runner

PULL_REQUEST_EVENTS = ("pull_request", "pull_request_target")
MERGE_QUEUE = "merge_group"
FORCE_LABEL = "ci:force"  # In every pack, it makes a run use no proof.
DIFF_EVENTS = (*PULL_REQUEST_EVENTS, "push", MERGE_QUEUE)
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


def _event(event: str) -> str:
    name = event.strip().lower()
    if name not in EVENTS:
        raise ValueError(unknown("event", event, EVENTS))
    return name


def _labels(labels: list[str]) -> list[str]:
    if len(labels) > MAX_LABELS:
        raise ValueError(f"there are more than {MAX_LABELS} labels; remove some")
    if any(len(label) > MAX_LABEL_LENGTH for label in labels):
        raise ValueError(f"a label is longer than {MAX_LABEL_LENGTH} characters; shorten it")
    return sorted({_unicode(label).strip().lower() for label in labels} - {""})


def _inputs(inputs: dict[str, Any]) -> dict[str, str]:
    texts = {}
    for name, value in inputs.items():
        text = _as_text(name, value)
        if len(text) > MAX_INPUT_LENGTH:
            raise ValueError(f"{name} is longer than {MAX_INPUT_LENGTH} characters; shorten it")
        usual_name = name.strip().lower().replace("-", "_")
        texts[usual_name] = text.strip()
    return {_unicode(name): _unicode(text) for name, text in sorted(texts.items()) if text}


def _as_text(name: str, value: object) -> str:
    """Spell an input as the environment would give it."""
    items = value if isinstance(value, list) else [value]
    if any(isinstance(item, float) for item in items):
        raise ValueError(f"put {name} in quotes: as a number, 3.10 cannot be told from 3.1")
    if value is None:
        return ""
    if isinstance(value, str):
        return value
    if isinstance(value, list):
        return ",".join(map(str, value))
    return json.dumps(value, default=str)


def _workflow(workflow: str) -> str:
    name = workflow.strip().replace("\\", "/").rpartition("/")[2]
    if workflow.strip() and not name.lower().endswith((".yml", ".yaml")):
        raise ValueError(f"must be a workflow's file name, such as ci.yml, not {clip(workflow, 80)!r}")
    return _unicode(name)


def _unicode(text: str) -> str:
    try:
        text.encode()
    except UnicodeEncodeError:
        raise ValueError("it holds bytes that are not UTF-8; remove them") from None
    return text


def _shaped(text: str, pattern: str, shape: str) -> str:
    text = text.strip()
    if not re.fullmatch(pattern, text, re.ASCII):
        raise ValueError(f"must be {shape}, not {clip(text, 80)!r}")
    return text


def _utc_date(value: object) -> str:
    try:
        moment = datetime.datetime.fromisoformat(str(value).strip())
        if moment.tzinfo:
            moment = moment.astimezone(datetime.UTC)
        return moment.date().isoformat()
    except (ValueError, OverflowError):
        raise ValueError(f"must be a date as YYYY-MM-DD, not {clip(str(value), 80)!r}") from None


# Each takes a value of its key's type and gives its one usual spelling, or raises ValueError.
USUAL_FORMS: dict[str, Callable[[Any], Any]] = {
    "event": _event,
    "labels": _labels,
    "inputs": _inputs,
    "workflow": _workflow,
    "repository": lambda text: _shaped(text, f"({REPOSITORY})?", "OWNER/NAME"),
    "run_id": lambda text: _shaped(text, r"\d{1,20}", "a number"),
    "sha": lambda text: _shaped(text.lower(), r"[0-9a-f]{7,64}", "a commit id in hexadecimal"),
    "date": _utc_date,
    **dict.fromkeys(("head_ref", "base_ref", "actor", "tag"), _unicode),
}


class Stage(Model):
    """A part of the build that can be copied from an earlier run."""

    model_config = ConfigDict(strict=True)

    needs: list[str] = []
    per_target: bool = False
    platforms: list[str] = []
    sources: list[str] = []
    files: list[str] = []


class Baseline(Model):
    """An earlier run as a fixture states it: by what has changed since, and not by keys. None means unknown."""

    run_id: str
    sha: str
    event: str = "push"
    repository: str
    variant: str = ""
    age_hours: float
    ancestor: bool
    changed_paths: list[str] | None = None
    caller_paths: list[str] | None = None  # The caller's own paths that differ between that run and this one.
    objection: str = ""  # What else the look-up found against it.
    failed_stages: list[str] = []
    missing: dict[str, dict[str, str]] = {}  # Platform to stage to a file that the store lacks.
    stored: dict[str, dict[str, list[str]]] | None = None  # Platform to stage to targets.


class Facts(Model):
    """One run, as the planner sees it. docs/reference/formats.md describes each key."""

    model_config = ConfigDict(coerce_numbers_to_str=True)

    schema_version: Literal[1] = 1
    event: str = Field(json_schema_extra={"examples": list(EVENTS)})
    labels: list[str] = Field(default=[], max_length=MAX_LABELS)
    labels_unknown: bool = False  # Those of a merge group's pull requests could not be read.
    changed_paths: list[str] | None = Field(default=None, max_length=MAX_PATHS)
    added_paths: list[str] | None = None  # These two are parts of changed_paths. A rename is one of each.
    deleted_paths: list[str] | None = None
    paths_cut_off: bool = False  # The paths are unknown because there were too many to list.
    manifest_changes: ManifestChanges | None = None  # Without them, a changed lock affects every member.
    inputs: dict[str, Any] = {}
    repository: str = ""
    fork: bool = False
    draft: bool = False
    pr_number: int = 0
    pr_state: Literal["open", "closed", "merged"] = "open"  # It stays open for a workflow that listens for `closed`.
    forced: bool = False  # The Action's input `force` is set.
    actor: str = ""
    tag: str = ""
    head_ref: str = ""
    base_ref: str = ""
    run_id: str = "0"
    sha: str = NO_COMMIT
    date: str = "1970-01-01"
    workflow: str = ""  # The file name of the running workflow.
    workflow_jobs: list[str] | None = None  # The ids of its jobs, where the plan needs to know them.
    pack_paths: list[str] = []  # The files and folders of the repository that hold the pack in use.
    changed_submodules: list[str] | None = None
    workflows: list[str] | None = None
    other_workflows: list[str] = []  # Those of `workflows` that the running one does not reach.
    used_paths: dict[str, list[str]] = {}  # By job group, the workflows, local actions and scripts that it runs.
    checkout: dict[str, str] | None = None
    stages: dict[str, Stage] | None = None
    component_files: dict[str, list[str]] | None = None  # Enough of them to give each name that the pack extracts.
    component_needs: dict[str, list[str]] = {}  # Further edges. Only a fixture has these, or `stages`.
    overrides: dict[str, dict[str, dict[str, Any]]] = {}
    pools: dict[str, dict[str, list[Runner]]] = {}
    setup_job: str = ""  # A pattern for the name of the job that plans.
    key_facts: KeyFacts | None = None
    evidence: Evidence | None = None
    baselines: list[Baseline] | None = None
    baseline_error: str = ""
    assume_baseline: bool = False
    warnings: list[str] = []

    @field_validator(*USUAL_FORMS.keys() - {"date"})
    @classmethod
    def _usual_form(cls, value: object, info: ValidationInfo) -> object:
        return USUAL_FORMS[str(info.field_name)](value)

    @field_validator("date", mode="before")  # TOML has dates of its own.
    @classmethod
    def _usual_date(cls, value: object) -> object:
        return USUAL_FORMS["date"](value)

    def changing(self, where: str = "facts", /, **changes: Any) -> Self:
        """Return a copy with some keys replaced, each in its usual form. `where` names their source in an error."""
        for name, value in changes.items():
            if name not in USUAL_FORMS:
                continue
            try:
                changes[name] = USUAL_FORMS[name](value)
            except ValueError as error:
                raise InputError(f"{where}: {name}: {error}") from None
        return self.model_copy(update=changes)

    def as_fixture(self) -> dict[str, Any]:
        """Return the gathered facts that differ from their defaults, ready for JSON."""
        return self.model_dump(mode="json", include=set(Facts.model_fields), exclude_defaults=True)
