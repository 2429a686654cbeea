"""Observes the branches and pull requests that a repository has of one series of bumps.

A bump moves a submodule, or an upstream's pin, to a newer commit. A pull request is `own` if bump opened it.
A branch is `own` if it holds only bump's work and nothing rests on it, so that bump may delete it.
"""

import re
from collections.abc import Callable, Sequence, Set
from dataclasses import dataclass, replace

from control_plane.maintenance.bump.answers import PullRequest
from control_plane.maintenance.bump.proposals import Branch, Pull, State
from control_plane.maintenance.bump.repository import Repository

_DELETED_BRANCH = Branch(own=False)


@dataclass(frozen=True)
class Series:
    """Pull requests that follow one another, from branches named `prefix` and the short id of the new commit."""

    prefix: str
    base: str
    base_tip: str
    # Given a pull request and its branch, which has no commits if it is gone: why to close it, or empty text.
    why_stale: Callable[[PullRequest, Branch], str]
    # Given a branch's name, merge base, tip and changed paths: whether it changes only what bump would.
    is_untouched: Callable[[str, str, str, Sequence[str]], bool]

    def has(self, branch: str) -> bool:
        """Tell whether a branch is named like one of this series."""
        return bool(re.fullmatch(re.escape(self.prefix) + "[0-9a-f]{7}", branch))


def observe(repository: Repository, state: State, series: Series) -> State:
    """Fill in the state's branches and pull requests, and return it."""
    for name, tip in repository.branch_tips(series.prefix).items():
        if series.has(name):
            state.branches[name] = _observe_branch(repository, series, name, tip)

    for pull in _open_pulls(repository, state.branches.keys()):
        base = pull.base.ref
        if base in state.branches:  # Deleting that branch would close this pull request.
            state.branches[base] = replace(state.branches[base], own=False)
        is_from_fork = not repository.holds_branch_of(pull)
        if series.has(pull.head.ref) and not is_from_fork:
            branch = state.branches.get(pull.head.ref, _DELETED_BRANCH)
            state.pulls.append(_observe_pull(repository, series, pull, branch))

    if state.wanted:
        name = state.wanted.branch
        state.declined = _declined_pull(repository, series, name, state.branches.get(name, _DELETED_BRANCH))
    return state


def _observe_branch(repository: Repository, series: Series, name: str, tip: str) -> Branch:
    comparison = repository.compare(series.base_tip, tip)
    start = comparison.merge_base
    if comparison.total == len(comparison.commits) == 1:
        commit = comparison.commits[0]
        # A person may use the token's account too, so the author alone proves nothing.
        if repository.identity.made(commit) and series.is_untouched(name, start, tip, comparison.paths):
            return Branch(own=True, message=commit.commit.message.strip(), tip=tip, start=start)
    return Branch(own=False, tip=tip, start=start)


def _open_pulls(repository: Repository, branches: Set[str]) -> list[PullRequest]:
    """Return each open pull request once.

    If one opens or closes between two pages, GitHub's list repeats or skips one. So each branch that seems to have no
    pull request is asked about by itself.
    """
    pulls = repository.open_pulls()
    listed_branches = {pull.head.ref for pull in pulls if repository.holds_branch_of(pull)}
    for name in sorted(branches - listed_branches):
        pulls += repository.pulls_from(name, "open")
    by_number = {pull.number: pull for pull in pulls}
    return list(by_number.values())


def _observe_pull(repository: Repository, series: Series, pull: PullRequest, branch: Branch) -> Pull:
    is_own = repository.identity.is_account(pull.user) and pull.base.ref == series.base
    why_stale = series.why_stale(pull, branch) if is_own else ""
    return Pull(
        number=pull.number,
        branch=pull.head.ref,
        own=is_own,
        why_stale=why_stale,
        labels=[label.name for label in pull.labels],
        commented=bool(why_stale) and repository.has_closing_comment(pull.number),
    )


def _declined_pull(repository: Repository, series: Series, name: str, branch: Branch) -> int:
    """Return the number of a pull request from this branch that is not stale and that a person closed, or 0."""
    for pull in repository.pulls_from(name, "closed"):
        # A merged one is stale, since its pin has moved. bump leaves a comment on each one that it closes itself.
        if not series.why_stale(pull, branch) and not repository.has_closing_comment(pull.number):
            return pull.number
    return 0
