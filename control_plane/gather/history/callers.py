"""Finds out how a caller's sources in an earlier run differ from those that this run builds."""

from urllib.parse import quote

from control_plane.clients.git import is_sha
from control_plane.clients.github import GitHub
from control_plane.clients.github_models import Content
from control_plane.common.environment import Environment
from control_plane.errors import CutOff, ServiceError
from control_plane.gather.changes.github_changes import between
from control_plane.gather.checkout.facts import Checkout
from control_plane.planning.request.inputs import Call

# These say how the caller calls. A run of the called project has the caller as a submodule, and never reads them.
CALLING_FILES = (".github/workflows/", ".github/actions/")


def built_commit(call: Call, environment: Environment) -> str:
    """Return the caller's commit that this run builds. A branch gives none: it may move before a job checks it out."""
    ref = call.ref
    if not ref and environment.repository.lower() == call.repository.lower():
        ref = environment.sha
    if not is_sha(ref.lower()):
        return ""
    return ref.lower()


class CallerSources:
    """Compares other commits of the caller with the one that this run builds. None means that they cannot be."""

    def __init__(self, api: GitHub, repository: str, commit: str, folder: str, checkout: Checkout) -> None:
        self.repository = repository
        self.commit = commit
        self._api = api
        self._folder = folder  # Where the called project has the caller as a submodule.
        self._checkout = checkout
        self._paths: dict[str, list[str] | None] = {commit: []}

    def since(self, commit: str) -> list[str] | None:
        """Return the caller's paths that have changed since one of its commits."""
        if not (self.commit and commit):
            return None
        if commit not in self._paths:
            try:
                self._paths[commit] = between(self._api, self.repository, commit, self.commit).paths
            except ServiceError as error:
                # GitHub answers 404 for a commit that is gone, and for two with no common history.
                if not isinstance(error, CutOff) and error.status != 404:
                    raise
                self._paths[commit] = None
        return self._paths[commit]

    def since_own_pin(self) -> list[str] | None:
        """Return the caller's paths that differ from what the called project builds as it is checked out."""
        return self._since_patched(self._checkout.git.pin("HEAD", self._folder))

    def since_pin(self, project: str, commit: str) -> list[str] | None:
        """Return the caller's paths that differ from what the called project built at another of its commits."""
        if not self.commit:
            return None
        found = self._api.find(Content, f"/repos/{project}/contents/{quote(self._folder)}", ref=commit)
        return self._since_patched(found.pinned_commit if found else "")

    def _since_patched(self, pin: str) -> list[str] | None:
        """Return the paths that differ from a pinned commit with the patches that the called project applies."""
        paths = self.since(pin)
        patched = self._checkout.adapter.patched_paths(self.repository)
        if paths is None or patched is None:
            return None
        return sorted(path for path in {*paths, *patched} if not path.startswith(CALLING_FILES))
