"""The gathered facts that the keys of rows are made from: the tested tree, and what the workflow's jobs read."""

from dataclasses import dataclass
from enum import StrEnum

from control_plane.model.base import Model


class PartKind(StrEnum):
    """Which of the tracked paths a part of the tree holds. A path can be in several parts."""

    EVERYTHING = "everything"  # Those that affect every row: the pack, the workflow, and the paths of no component.
    RELEVANT = "relevant"  # All that are not ignored.
    IGNORED = "ignored"
    COMPONENT = "component"
    JOB = "job"  # The workflows, actions and scripts that one job group runs.
    STAGE = "stage"  # The sources of one stage.


@dataclass(frozen=True, order=True)
class TreePart:
    """Some tracked paths, which all affect the same rows."""

    kind: PartKind
    name: str = ""


# By the kind and the name of each part that has paths, one text. In a tree, that is a hash of the paths and content.
ByPart = dict[PartKind, dict[str, str]]


def text_of(texts: ByPart, part: TreePart) -> str:
    """Return the text of one part, which is empty if the part has no paths."""
    return texts.get(part.kind, {}).get(part.name, "")


class WorkflowJob(Model):
    """A job of the running workflow that does a group's work."""

    name: str  # As the file has it, with its expressions. Without a `name`, it is the job's id.
    takes_rows: bool = False  # Its matrix is the group's rows.
    stage: str = ""  # Set if it takes only the rows of this stage.
    has_own_matrix: bool = False
    calls_workflow: bool = False
    count: int = 1  # The jobs that GitHub lists for one row, or 0 if that is not known beforehand.


class GroupFacts(Model):
    """How the running workflow does one job group."""

    jobs: list[WorkflowJob] = []
    event_reads: dict[str, str] = {}  # Each thing that those jobs read from the event, with a hash of its value.
    outputs: list[str] = []  # The pack's outputs that they read.
    doubt: str = ""  # Why all that they depend on cannot be told.
    outside_effect: str = ""  # Why they may read or change something outside the run, as a deployment does.
    # These two are for an adopted workflow.
    takes_from: list[str] = []  # The groups whose success, outputs or artifacts they take.
    cannot_start: bool = False  # Their own conditions skip them in this run, unless some job fails.


class KeyFacts(Model):
    """What keys are made from, besides the plan's own values."""

    trees: dict[str, ByPart] = {}  # By workflow, since that decides which paths are whose.
    groups: dict[str, GroupFacts] = {}
    can_wait: bool = False  # The workflow has a job that runs `wait`.
    caller_commit: str = ""  # The caller's commit that this run builds.
    build_options: list[str] = []  # What a caller asks for that changes how stages are built.
    error: str = ""  # Why no row has a key.
