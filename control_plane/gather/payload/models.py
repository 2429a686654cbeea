"""The parts of GitHub's event payloads that the planner reads, with GitHub's own names.

Every field has a default, because people trim the payloads that they keep as fixtures.
"""

from typing import Any

from pydantic import ConfigDict, Field, model_validator

from control_plane.model.base import Model


class _Part(Model):
    model_config = ConfigDict(extra="ignore")

    @model_validator(mode="before")
    @classmethod
    def _without_nulls(cls, data: Any) -> Any:
        """Let a null mean the same as a missing key."""
        if not isinstance(data, dict):
            return data
        return {key: value for key, value in data.items() if value is not None}


class _Account(_Part):
    login: str = ""


class _Label(_Part):
    name: str = ""


class _Repository(_Part):
    full_name: str = ""
    default_branch: str = ""


class _Branch(_Part):
    """One side of a pull request."""

    ref: str = ""
    sha: str = ""
    repo: _Repository = Field(default_factory=_Repository)  # It is null once a fork is deleted.


class _PullRequest(_Part):
    number: int = 0
    state: str = ""
    draft: bool = False
    merged: bool = False
    changed_files: int = 0
    labels: list[_Label] = Field(default=[], fail_fast=True)
    user: _Account = Field(default_factory=_Account)
    base: _Branch = Field(default_factory=_Branch)
    head: _Branch = Field(default_factory=_Branch)


class _EarlierValue(_Part):
    value: str = Field(default="", alias="from")


class _BaseChange(_Part):
    sha: _EarlierValue = Field(default_factory=_EarlierValue)


class _Changes(_Part):
    """What an `edited` event changed."""

    base: _BaseChange | None = None


class _MergeGroup(_Part):
    base_ref: str = ""
    base_sha: str = ""
    head_ref: str = ""
    head_sha: str = ""


class _WorkflowRun(_Part):
    head_repository: _Repository | None = None


class _Release(_Part):
    tag_name: str = ""


class Event(_Part):
    """What the payload of any event may hold."""

    action: str = ""
    repository: _Repository = Field(default_factory=_Repository)
    sender: _Account = Field(default_factory=_Account)


class PullRequestEvent(Event):
    """An event about a pull request, or about a review of one."""

    pull_request: _PullRequest
    number: int = 0
    label: _Label = Field(default_factory=_Label)
    changes: _Changes = Field(default_factory=_Changes)


class MergeGroupEvent(Event):
    merge_group: _MergeGroup


class RefEvent(Event):
    """A push, a dispatch, or the creation of a branch or tag."""

    ref: str = ""
    ref_type: str = ""
    before: str = ""
    after: str = ""


class WorkflowRunEvent(Event):
    workflow_run: _WorkflowRun = Field(default_factory=_WorkflowRun)


class ReleaseEvent(Event):
    release: _Release = Field(default_factory=_Release)
