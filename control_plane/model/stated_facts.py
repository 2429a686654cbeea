"""A run's facts as a fixture or a program states them, checked by pydantic."""

from typing import Any, Literal

from pydantic import ConfigDict, Field, ValidationInfo, field_validator

from control_plane.model import facts
from control_plane.model.base import Model, parse
from control_plane.model.facts import EVENTS, MAX_LABELS, MAX_PATHS, NO_COMMIT, USUAL_FORMS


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
    caller_paths: list[str] | None = None  # The caller's own paths that differ between that run and this one.
    objection: str = ""  # What else the look-up found against it.
    failed_stages: list[str] = []
    missing: dict[str, dict[str, str]] = {}  # Platform to stage to a file that the store lacks.
    stored: dict[str, dict[str, list[str]]] | None = None  # Platform to stage to targets.


class Facts(Model):
    """One run, as a fixture or a program states it. docs/formats.md describes each key."""

    model_config = ConfigDict(coerce_numbers_to_str=True)

    schema_version: Literal[1] = 1
    event: str = Field(json_schema_extra={"examples": list(EVENTS)})
    labels: list[str] = Field(default=[], max_length=MAX_LABELS)
    labels_unknown: bool = False  # Those of a merge group's pull requests could not be read.
    changed_paths: list[str] | None = Field(default=None, max_length=MAX_PATHS)
    added_paths: list[str] | None = None  # These two are parts of changed_paths. A rename is one of each.
    deleted_paths: list[str] | None = None
    paths_cut_off: bool = False  # The paths are unknown because there were too many to list.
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
    workflow_jobs: list[str] | None = None  # The ids of its jobs, where the plan needs to know them.
    pack_paths: list[str] = []  # The files and folders of the repository that hold the pack in use.
    changed_submodules: list[str] | None = None
    workflows: list[str] | None = None
    other_workflows: list[str] = []  # Those of `workflows` that the running one does not reach.
    used_paths: dict[str, list[str]] = {}  # By job group, the workflows, local actions and scripts that it runs.
    checkout: dict[str, str] | None = None
    stages: dict[str, Stage] | None = None
    component_files: dict[str, list[str]] | None = None  # Enough of them to give each name that the pack extracts.
    component_needs: dict[str, list[str]] = {}  # Edges that the checkout has and the pack lacks.
    overrides: dict[str, dict[str, dict[str, Any]]] = {}
    pools: dict[str, dict[str, list[Runner]]] = {}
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

    def changing(self, **changes: Any) -> "Facts":
        """A validated copy with some facts replaced."""
        kept = {name: getattr(self, name) for name in Facts.model_fields}
        return parse(Facts, kept | changes, "facts")

    def plain(self) -> facts.RunFacts:
        """The same facts, as the planner takes them."""
        plain = facts.RunFacts._make(map(vars(self).__getitem__, facts.RunFacts._fields))
        if not self.stages:
            return plain
        return plain._replace(stages={name: facts.Stage(**vars(stage)) for name, stage in self.stages.items()})
