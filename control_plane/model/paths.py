"""Compiled path patterns, and what a pack says that paths mean."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum

from control_plane.model.location import Location

WORKFLOW_FOLDER = ".github/workflows/"
ACTION_FILES = ("action.yml", "action.yaml")
ROOT_ACTION = "./"  # In a list of the folders of actions, the one at the root. It is its action file alone.


class FileStatus(StrEnum):
    """What a change did to a file."""

    ADDED = "added"
    MODIFIED = "modified"
    DELETED = "deleted"


STATUSES = tuple(status.value for status in FileStatus)  # As a pack writes them.


class PushBase(StrEnum):
    """What a push is compared with."""

    LAST_SUCCESS = "last-success"  # The last push to the branch whose work passed.
    BEFORE = "before"  # The commit that the branch had before the push.


def places_of(name: str) -> tuple[str, ...]:
    """Return the repository's paths for a workflow's file name, or for a local action's folder, which ends in /."""
    if name == ROOT_ACTION:
        return ACTION_FILES
    if name.endswith("/"):
        return (name,)
    return (WORKFLOW_FOLDER + name,)


@dataclass(frozen=True, kw_only=True)
class Pattern:
    """One pattern. It matches `exact`, and any path under `folder` that ends in `ending` and fits `regex`.

    Most patterns name a file, a folder or an ending, and so need no regular expression.
    """

    text: str
    exact: str = ""
    folder: str | None = None  # It ends in "/", or is empty for the root. None means that only `exact` matches.
    ending: str = ""
    regex: str = ""
    reach: str = ""  # A regular expression for the further folders in which it could match something.
    negated: bool = False
    needle: str = ""  # Text that every match of `regex` holds. Looking for it is far quicker.


@dataclass(frozen=True, kw_only=True)
class Owner:
    """The paths of a component. Of its patterns, the last that matches a path decides."""

    name: str
    patterns: tuple[Pattern, ...]
    at: Location
    statuses: tuple[FileStatus, ...] = ()  # If given, only a file with one of these touches it.
    excepted: frozenset[str] = frozenset()  # It lacks the files that these owners have. None of them has any such.


@dataclass(frozen=True, kw_only=True)
class Paths:
    """What changed paths mean."""

    ignore: tuple[Pattern, ...] = ()
    owners: tuple[Owner, ...] = ()
    filters: Mapping[str, tuple[Pattern, ...]] = field(default_factory=dict)  # The facts with `paths`, by name.
    # Each one's folder, and the repository that it comes from if that is known.
    submodules: Mapping[str, str] = field(default_factory=dict)
    entry_workflows: tuple[str, ...] = ()  # If given, only these and the workflows that they call are relevant.
    known_workflows: tuple[str, ...] = ()  # What they call, for a run with no checkout.
    job_files: tuple[str, ...] = ()  # The workflows and actions that the pack names as its jobs.
    run_files: tuple[str, ...] = ()  # Those whose facts decide the run as a whole, or go into its outputs.
    jobless_owners: frozenset[str] = frozenset()  # They lead to no job, so they answer for none of their paths.
    push_base: PushBase = PushBase.LAST_SUCCESS

    def folder_of(self, repository: str) -> str:
        """Return the submodule that comes from this repository, or else from one of the same name, or empty text."""
        wanted = repository.lower()
        for folder, source in self.submodules.items():
            if source.lower() == wanted:
                return folder
        name = wanted.partition("/")[2]
        for folder, source in self.submodules.items():
            if source.lower().endswith(f"/{name}"):
                return folder
        return ""
