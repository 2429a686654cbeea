"""Takes bump's steps. These are all the writes that bump makes to GitHub."""

from collections.abc import Sequence
from typing import Any
from urllib.parse import quote

from control_plane.clients.github import Answer, RateLimited
from control_plane.clients.github_models import GitObject, Label
from control_plane.errors import ServiceError
from control_plane.maintenance.bump.proposals import CLOSING_MARK, Proposal, State, Step
from control_plane.maintenance.bump.repository import Repository


class _OpenedPullRequest(Answer):
    number: int


class Writer:
    """Takes the steps that were worked out for one state of a repository."""

    def __init__(self, repository: Repository, state: State) -> None:
        self._repository = repository
        self._state = state
        self._opened_number = 0  # That of the pull request which an earlier step opened.

    def obstacle(self, step: Step) -> str:
        """Read again what a closing or deleting step relies on. Return why not to take it, or empty text."""
        if step.action not in ("comment", "close", "delete-branch"):
            return ""
        pulls = self._repository.open_pulls_onto(step.branch)
        if step.action == "delete-branch":
            pulls += self._repository.pulls_from(step.branch, "open")
        if pulls:
            return f"#{pulls[0].number} is open and uses it"

        # The tip is read last, since GitHub's REST API has no "delete only if unchanged".
        observed = self._state.branches.get(step.branch)
        observed_tip = observed.tip if observed else ""
        if self._repository.find_tip(step.branch) != observed_tip:
            return "it changed while bump was running"
        return ""

    def take(self, step: Step) -> None:
        number = step.number or self._opened_number
        wanted = self._state.wanted
        if step.action == "comment":
            self._write("POST", f"issues/{number}/comments", "pull-requests", body=f"{step.text}\n\n{CLOSING_MARK}")
        elif step.action == "close":
            self._write("PATCH", f"pulls/{number}", "pull-requests", state="closed")
        elif step.action == "delete-branch":
            self._write("DELETE", f"git/refs/heads/{quote(step.branch)}", "contents")
        elif step.action == "label":
            self._add_labels(number, step.labels)
        elif step.action == "create-branch" and wanted:
            self._create_branch(wanted)
        elif step.action == "open" and wanted:
            self._opened_number = self._open(wanted)

    def _write(self, method: str, path: str, permission: str, /, **body: Any) -> Any:
        return self._repository.api.write(method, f"{self._repository.url}/{path}", permission, **body)

    def _create_branch(self, wanted: Proposal) -> None:
        permission = "contents"
        if any(entry["path"].startswith(".github/workflows/") for entry in wanted.tree):
            permission = "contents: write, or workflows"

        # Without base_tree, the commit would delete every other file.
        base_tree = self._repository.git_commit(wanted.parent).tree.sha
        answer = self._write("POST", "git/trees", permission, base_tree=base_tree, tree=list(wanted.tree))
        tree = GitObject.read(answer, "a tree")

        fields: dict[str, Any] = {"message": wanted.title, "tree": tree.sha, "parents": [wanted.parent]}
        identity = self._repository.identity
        if identity.email:
            person = {"name": identity.name, "email": identity.email}
            fields |= {"author": person, "committer": person}
        answer = self._write("POST", "git/commits", permission, **fields)
        commit = GitObject.read(answer, "a commit")

        self._write("POST", "git/refs", permission, ref=f"refs/heads/{wanted.branch}", sha=commit.sha)

    def _open(self, wanted: Proposal) -> int:
        fields = {"title": wanted.title, "body": wanted.describe().body, "head": wanted.branch, "base": wanted.base}
        answer = self._write("POST", "pulls", "pull-requests", **fields)
        return _OpenedPullRequest.read(answer, "a pull request").number

    def _add_labels(self, number: int, labels: Sequence[str]) -> None:
        """Add labels. GitHub refuses them all if one is new and the token may not create it, so the rest go alone."""
        path = f"issues/{number}/labels"
        try:
            self._write("POST", path, "pull-requests", labels=list(labels))
        except ServiceError as error:
            if error.status not in (403, 422) or isinstance(error, RateLimited):
                raise
            known = [label for label in labels if self._label_exists(label)]
            new = [label for label in labels if label not in known]
            if not new:
                raise
            if known:
                self._write("POST", path, "pull-requests", labels=known)
            raise ServiceError(
                f"#{number} lacks {', '.join(new)}: {self._repository.name} has no such label, "
                "and the token may not create one. "
                "Create the label, or grant the token the permission issues: write; the next run then adds it"
            ) from None

    def _label_exists(self, label: str) -> bool:
        path = f"{self._repository.url}/labels/{quote(label, safe='')}"
        return self._repository.api.find(Label, path) is not None
