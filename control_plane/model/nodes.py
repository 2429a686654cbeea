"""The nodes of the graph through which a change is followed."""

from dataclasses import dataclass
from enum import StrEnum


class NodeKind(StrEnum):
    """What it means that a change reaches a node."""

    EVERYTHING = "everything"  # Anything may differ.
    COMPONENT = "component"
    STAGE = "stage"  # Anything that the stage makes may differ, so the stages that need it are affected too.
    REBUILD = "rebuild"  # The stage must be built. What else is affected follows from the components.
    JOB = "job"  # The job group's own steps may differ, or what it needs.
    RESULT = "result"  # What the job group leaves for others may differ.


STAGE_KINDS = (NodeKind.STAGE, NodeKind.REBUILD)


@dataclass(frozen=True)
class Node:
    """A component, a stage or a job group, and the way in which a change reaches it."""

    kind: NodeKind
    name: str
    part: str = ""  # Of a component, if the change reaches only that.


EVERYTHING = Node(NodeKind.EVERYTHING, "")
