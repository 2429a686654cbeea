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
    """An open pull request. `own` says that bump opened it."""

    number: int
    branch: str
    own: bool
    why_stale: str = ""  # Empty unless it is to be closed.
    labels: Sequence[str] = ()
    commented: bool = False


@dataclass(frozen=True)
class Branch:
    """A branch that is named like those which bump makes."""

    own: bool  # It holds the one commit that bump made and nothing else, so deleting it loses no work.
    message: str = ""
    tip: str = ""
    start: str = ""  # The commit of the base branch that it grew from.


@dataclass(kw_only=True)
class State:
    """What one repository has of a line of pull requests, and the one that it should have."""

    repository: str
    wanted: Proposal | None = None
    labels: Sequence[str] = ()
    pulls: list[Pull] = field(default_factory=list)
    branches: dict[str, Branch] = field(default_factory=dict)
    declined: int = 0  # A closed pull request that made the wanted proposal.
    notes: list[str] = field(default_factory=list)


@dataclass(frozen=True, kw_only=True)
class Step:
    """One write to GitHub."""

    action: Literal["comment", "close", "delete-branch", "create-branch", "open", "label"]
    description: str
    branch: str
    number: int = 0  # Zero for the pull request that an earlier step opens.
    labels: Sequence[str] = ()
    text: str = ""  # That of a comment.


def steps(state: State) -> tuple[list[Step], list[str]]:
    """Return the steps in order, and notes on what is left alone."""
    reconciler = _Reconciler(state)
    for pull in state.pulls:
        reconciler.settle_pull(pull)
    wanted = reconciler.still_wanted()
    for name, branch in state.branches.items():
        reconciler.settle_branch(name, branch, wanted)
    if wanted:
        reconciler.open(wanted)
    return reconciler.steps, reconciler.notes


class _Reconciler:
    """Collects the steps, and remembers which branches must stay."""

    def __init__(self, state: State) -> None:
        self.steps: list[Step] = []
        self.notes = list(state.notes)
        self._state = state
        self._branches_in_use: set[str] = set()
        self._wanted_branch_exists = False

    def settle_pull(self, pull: Pull) -> None:
        """Close an open pull request if it is stale and all bump's own. Otherwise keep it, and its branch."""
        branch = self._state.branches.get(pull.branch)
        if not pull.own:
            self.notes.append(f"#{pull.number} ({pull.branch}) was opened by someone else, and is left alone")
        elif not pull.why_stale:
            self.notes.append(f"#{pull.number} ({pull.branch}) stays open")
            self._add_missing_labels(pull)
        elif branch and not branch.own:
            obstacle = f"someone else has committed to {pull.branch}"
            self.notes.append(f"#{pull.number} is stale, but {obstacle}; both are left alone")
        else:
            self._close(pull)
            return
        self._branches_in_use.add(pull.branch)

    def _add_missing_labels(self, pull: Pull) -> None:
        present = {label.lower() for label in pull.labels}
        missing = [label for label in self._state.labels if label.lower() not in present]
        if missing:
            what = f"label #{pull.number} {', '.join(missing)}"
            step = Step(action="label", description=what, branch=pull.branch, number=pull.number, labels=missing)
            self.steps.append(step)

    def _close(self, pull: Pull) -> None:
        if not pull.commented:
            what = f"say why #{pull.number} is closed"
            step = Step(action="comment", description=what, branch=pull.branch, number=pull.number, text=pull.why_stale)
            self.steps.append(step)
        what = f"close #{pull.number} ({pull.branch})"
        self.steps.append(Step(action="close", description=what, branch=pull.branch, number=pull.number))

    def still_wanted(self) -> Proposal | None:
        """Return the wanted pull request, unless someone closed the same one before."""
        wanted = self._state.wanted
        if wanted and self._state.declined and wanted.branch not in self._branches_in_use:
            self.notes.append(f"#{self._state.declined} proposed the same and was closed, so it is not opened again")
            return None
        return wanted

    def settle_branch(self, name: str, branch: Branch, wanted: Proposal | None) -> None:
        """Delete a branch that no pull request uses, unless it has other work or is the one to open."""
        if name in self._branches_in_use:
            return
        if not branch.own:
            self.notes.append(f"the branch {name} has work that bump did not make, and is left alone")
            self._branches_in_use.add(name)
        elif wanted and name == wanted.branch and branch.message == wanted.title:
            self._wanted_branch_exists = True
        else:
            self.steps.append(Step(action="delete-branch", description=f"delete the branch {name}", branch=name))

    def open(self, wanted: Proposal) -> None:
        """Open the wanted pull request, unless its branch is in use."""
        branch = wanted.branch
        if branch in self._branches_in_use:
            return
        if not self._wanted_branch_exists:
            self.steps.append(Step(action="create-branch", description=f"create the branch {branch}", branch=branch))
        self.steps.append(Step(action="open", description=f"open {wanted.title!r}", branch=branch))
        labels = self._state.labels
        if labels:
            what = f"label it {', '.join(labels)}"
            self.steps.append(Step(action="label", description=what, branch=branch, labels=labels))
