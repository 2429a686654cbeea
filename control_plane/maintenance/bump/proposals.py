"""Works out the steps that bring a line of automated pull requests up to date. Pure.

Every step can be recognised afterwards from GitHub's state alone, so a run that dies between any two of them
is finished by the next.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

CLOSING_MARK = "<!-- control-plane: superseded -->"


@dataclass(frozen=True, kw_only=True)
class Description:
    """What a pull request says, and the lines that show it beforehand."""

    body: str
    preview: Sequence[str] = ()


@dataclass(frozen=True, kw_only=True)
class Proposal:
    """A pull request that should exist."""

    branch: str
    title: str  # Also the commit's message.
    describe: Callable[[], Description]  # It may make requests, so it is called only for a pull request to open.
    base: str
    parent: str
    tree: Sequence[Mapping[str, str]]


@dataclass(frozen=True)
class Pull:
    number: int
    branch: str
    own: bool
    why_stale: str = ""  # Empty unless it is to be closed.
    labels: Sequence[str] = ()
    commented: bool = False


@dataclass(frozen=True)
class Branch:
    own: bool  # It holds the one commit that bump made and nothing else, so deleting it loses no work.
    message: str = ""
    tip: str = ""
    start: str = ""  # The commit of the base branch that it grew from.


@dataclass
class State:
    repository: str
    wanted: Proposal | None
    labels: Sequence[str] = ()
    pulls: list[Pull] = field(default_factory=list)
    branches: dict[str, Branch] = field(default_factory=dict)
    declined: int = 0  # A closed pull request that made the wanted proposal.
    notes: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Step:
    action: Literal["comment", "close", "delete-branch", "create-branch", "open", "label"]
    description: str
    branch: str
    number: int = 0  # Zero for the pull request that an earlier step opens.
    labels: Sequence[str] = ()
    text: str = ""  # That of a comment.


def steps(state: State) -> tuple[list[Step], list[str]]:
    """The steps in order, and notes on what is left alone."""
    notes = list(state.notes)
    todo, in_use = _pull_steps(state, notes)
    return todo + _branch_steps(state, in_use, notes), notes


def _pull_steps(state: State, notes: list[str]) -> tuple[list[Step], set[str]]:
    """The steps for open pull requests, and the branches of those that stay open."""
    todo, in_use = [], set()
    for pull in state.pulls:
        name, branch = f"#{pull.number}", state.branches.get(pull.branch)
        if not pull.own:
            notes.append(f"{name} ({pull.branch}) was opened by someone else, and is left alone")
        elif not pull.why_stale:
            notes.append(f"{name} ({pull.branch}) stays open")
            if missing := [label for label in state.labels if label.lower() not in map(str.lower, pull.labels)]:
                todo.append(Step("label", f"label {name} {', '.join(missing)}", pull.branch, pull.number, missing))
        elif branch and not branch.own:
            notes.append(f"{name} is stale, but someone else has committed to {pull.branch}; both are left alone")
        else:
            if not pull.commented:
                todo.append(Step("comment", f"say why {name} is closed", pull.branch, pull.number, text=pull.why_stale))
            todo.append(Step("close", f"close {name} ({pull.branch})", pull.branch, pull.number))
            continue
        in_use.add(pull.branch)
    return todo, in_use


def _branch_steps(state: State, in_use: set[str], notes: list[str]) -> list[Step]:
    """The steps that delete leftover branches and open the wanted pull request."""
    todo, wanted = [], state.wanted
    if wanted and state.declined and wanted.branch not in in_use:
        notes.append(f"#{state.declined} proposed the same and was closed, so it is not opened again")
        wanted = None
    ready = False
    for name, branch in state.branches.items():
        if name in in_use:
            continue
        if not branch.own:
            notes.append(f"the branch {name} has work that bump did not make, and is left alone")
            in_use.add(name)
        elif wanted and (name, branch.message) == (wanted.branch, wanted.title):
            ready = True
        else:
            todo.append(Step("delete-branch", f"delete the branch {name}", name))

    if wanted and wanted.branch not in in_use:
        todo += [] if ready else [Step("create-branch", f"create the branch {wanted.branch}", wanted.branch)]
        todo.append(Step("open", f"open {wanted.title!r}", wanted.branch))
        if state.labels:
            todo.append(Step("label", f"label it {', '.join(state.labels)}", wanted.branch, labels=state.labels))
    return todo
