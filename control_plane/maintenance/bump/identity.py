"""Tells bump's own pull requests and commits from those of people."""

from dataclasses import dataclass

from control_plane.maintenance.bump.answers import Commit, User

_SIGNING_ACCOUNT = "web-flow"  # GitHub commits as this account when it signs an App's commit.


@dataclass(frozen=True, kw_only=True)
class Identity:
    """Who bump is: the accounts that open its pull requests, and the name in its commits if it is not the account's."""

    logins: frozenset[str]  # In lower case.
    name: str = ""
    email: str = ""

    def is_account(self, user: User | None) -> bool:
        return user is not None and user.login.lower() in self.logins

    def made(self, commit: Commit) -> bool:
        """Say whether bump is both a commit's author and its committer. A person who amends one becomes the latter."""
        signatures = (commit.commit.author, commit.commit.committer)
        if self.email and all(signature and signature.email.lower() == self.email.lower() for signature in signatures):
            return True
        is_signed = commit.committer is not None and commit.committer.login == _SIGNING_ACCOUNT
        return self.is_account(commit.author) and (is_signed or self.is_account(commit.committer))
