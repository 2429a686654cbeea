"""Asks git about commits. It never looks at the working tree."""

import os
import re
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from control_plane.common.environment import Environment
from control_plane.common.secrets import hide_secrets
from control_plane.errors import ServiceError, clip

TIMEOUT_SECONDS = 60
GITLINK = "160000"
SYMLINK = "120000"
# git runs this in a shell, where printf is built in. So the token is in no process's arguments.
_CREDENTIAL_HELPER = r"""!answer() {
  if [ "$1" = get ]; then printf 'username=x-access-token\npassword=%s\n' "$CONTROL_PLANE_GIT_TOKEN"; fi
}; answer"""


@dataclass(frozen=True, kw_only=True)
class Commit:
    sha: str
    parents: list[str]
    subject: str = ""


@dataclass(frozen=True, kw_only=True)
class Diff:
    paths: list[str]
    submodules: list[str]
    base: str = ""  # Set only if the paths are the exact difference between it and what is checked out.
    whole: bool = True  # False if it leaves out earlier entries of a merge queue.
    added: list[str] | None = None
    deleted: list[str] | None = None

    def as_facts(self) -> dict[str, Any]:
        return {
            "changed_paths": self.paths,
            "changed_submodules": self.submodules,
            "added_paths": self.added,
            "deleted_paths": self.deleted,
        }

    def including(self, other: "Diff") -> "Diff":
        def both(ours: list[str] | None, theirs: list[str] | None) -> list[str] | None:
            return None if ours is None or theirs is None else sorted({*ours, *theirs})

        return replace(
            self,
            paths=sorted({*self.paths, *other.paths}),
            submodules=sorted({*self.submodules, *other.submodules}),
            added=both(self.added, other.added),
            deleted=both(self.deleted, other.deleted),
        )


def read_diff(entries: Sequence[tuple[str, str]], base: str = "") -> Diff:
    """Each entry is a header of `git diff-tree`, which starts with two modes and ends in a status, and a path."""
    return Diff(
        paths=[path for _, path in entries],
        submodules=[path for header, path in entries if GITLINK in (header[1:7], header[8:14])],
        base=base,
        added=[path for header, path in entries if header[-1] == "A"],
        deleted=[path for header, path in entries if header[-1] == "D"],
    )


def enclosing_repository(folder: Path) -> Path | None:
    folder = folder.resolve()
    return next((parent for parent in (folder, *folder.parents) if os.path.exists(parent / ".git")), None)


def is_sha(text: str) -> bool:
    return bool(re.fullmatch("[0-9a-f]{40}|[0-9a-f]{64}", text)) and bool(text.strip("0"))


def _credentials(environment: Environment) -> tuple[list[str], dict[str, str]]:
    """Return the options and variables with which git gives a run's token to that run's server, and to no other.

    git asks a helper only when a server demands credentials, and picks it by that server's address, after redirects.
    """
    server = environment.server_url.strip().rstrip("/")
    token = environment.token
    if not re.fullmatch(r"https?://[\w.\[\]:-]+", server) or not re.fullmatch(r"[!-~]+", token):
        return [], {}
    setting = f"credential.{server}.helper"
    # The empty value turns the machine's own helpers off, since they would store the token.
    return ["-c", f"{setting}=", "-c", f"{setting}={_CREDENTIAL_HELPER}"], {"CONTROL_PLANE_GIT_TOKEN": token}


class Git:
    def __init__(self, root: Path, environment: Environment | None = None) -> None:
        """With a run's `environment`, git can fetch from that run's repository even if it is private."""
        self._root = root
        # Every command gets these, because in a partial clone any of them may fetch.
        self._options, self._variables = _credentials(environment or Environment())

    def run(self, *arguments: str, stdin: str = "") -> str:
        try:
            done = subprocess.run(
                ["git", "-C", str(self._root), *self._options, *arguments],
                input=stdin.encode(errors="replace"),
                capture_output=True,
                env=os.environ | self._variables | {"GIT_TERMINAL_PROMPT": "0", "LC_ALL": "C"},
                timeout=TIMEOUT_SECONDS,
            )
        except subprocess.TimeoutExpired:
            raise ServiceError(f"git {arguments[0]} took over {TIMEOUT_SECONDS} seconds") from None
        except OSError as error:
            raise ServiceError(f"git cannot be started: {error.strerror}") from None
        if done.returncode:
            lines = done.stderr.decode(errors="replace").strip().splitlines() or ["no answer"]
            cause = hide_secrets(lines[0].removeprefix("fatal: "))  # It becomes a warning, which is part of the plan.
            raise ServiceError(f"git {arguments[0]}: {clip(cause)}")
        return done.stdout.decode(errors="replace")

    def commit(self, name: str) -> Commit | None:
        """A commit with its true parents, which a shallow clone hides from other commands."""
        answer = self.run("cat-file", "--batch", stdin=f"{name}^{{commit}}\n") if name.isprintable() else ""
        fields, _, message = answer.partition("\n\n")
        header, *lines = fields.split("\n")
        if not re.fullmatch(r"[0-9a-f]+ commit \d+", header):
            return None
        parents = [line.removeprefix("parent ") for line in lines if line.startswith("parent ")]
        return Commit(sha=header.split()[0], parents=parents, subject=message.partition("\n")[0])

    def diff(self, base: str, head: str) -> Diff:
        listing = self.run("diff-tree", "-r", "-z", "--no-renames", "--ignore-submodules=none", base, head)
        fields = listing.split("\0")
        return read_diff(list(zip(fields[0::2], fields[1::2], strict=False)), base)

    def pin(self, commit: str, folder: str) -> str:
        """The commit that a submodule points at, or "" if the folder is no submodule."""
        entry = self.run("ls-tree", "--full-tree", commit, "--", folder).split()
        return entry[2] if entry[:1] == [GITLINK] else ""

    def links(self) -> dict[str, str]:
        """Return each symbolic link that git tracks, with its target. A sparse checkout need not hold the link."""
        listing = self.run("ls-files", "--stage", "-z", "--full-name", "--", ":/").split("\0")
        entries = [entry.partition("\t") for entry in listing if entry.startswith(SYMLINK)]
        if not entries:
            return {}
        blobs = "".join(f"{details.split()[1]}\n" for details, _, _ in entries)
        answer = self.run("cat-file", "--batch=link %(objectname)", stdin=blobs)
        targets = re.split(r"(?m)^link [0-9a-f]{40,64}\n", answer)[1:]
        if len(targets) != len(entries):
            raise ServiceError("git cat-file: the clone lacks the target of a symbolic link")
        return {path: target.removesuffix("\n") for (_, _, path), target in zip(entries, targets, strict=True)}

    def merge_base(self, one: str, other: str) -> str:
        try:
            return self.run("merge-base", one, other).strip()
        except ServiceError:
            raise ServiceError(f"git has no common ancestor of {one[:12]} and {other[:12]}") from None

    def is_ancestor(self, older: str, newer: str) -> bool:
        """False also where the clone cannot tell."""
        try:
            return self.merge_base(older, newer) == older
        except ServiceError:
            return False

    def is_shallow(self) -> bool:
        return self.run("rev-parse", "--is-shallow-repository").strip() == "true"

    def branch_tip(self, branch: str) -> str:
        """Return the commit at which the clone last saw a branch, or empty text if it lacks that branch."""
        for name in (f"refs/remotes/origin/{branch}", f"refs/heads/{branch}"):
            commit = self.commit(name)
            if commit:
                return commit.sha
        return ""

    def branch_named(self, name: str) -> str:
        """Return the branch that a name such as origin/main stands for, or empty text if it is no branch."""
        full_name = self._answer("rev-parse", "--verify", "--symbolic-full-name", "--end-of-options", name)
        found = re.fullmatch(r"refs/(?:heads|remotes/[^/]+)/(.+)", full_name)
        return found[1] if found else ""

    def default_branch(self) -> str:
        """Return the remote's default branch, else a branch with a usual name, else empty text."""
        known = self._answer("symbolic-ref", "refs/remotes/origin/HEAD")
        if known:
            return known.removeprefix("refs/remotes/origin/")
        usual = [f"refs/{place}/{name}" for name in ("main", "master") for place in ("heads", "remotes/origin")]
        present = self._answer("for-each-ref", "--format=%(refname)", *usual).split()
        return next((ref.rpartition("/")[2] for ref in usual if ref in present), "")

    def origin_repository(self) -> str:
        """Return the OWNER/NAME that the clone came from, or empty text if that is not on a server."""
        address = self._answer("config", "--get", "remote.origin.url")
        found = re.fullmatch(r"(?:\w+://[^/]+/|[^/]+:)([\w-][\w.-]*/[\w.-]+?)(?:\.git)?/?", address, re.ASCII)
        return found[1] if found else ""

    def _answer(self, *arguments: str) -> str:
        """Return a command's output, or empty text if it fails, as it does outside a repository."""
        try:
            return self.run(*arguments).strip()
        except ServiceError:
            return ""

    def ensure(self, sha: str) -> None:
        """Fetch a commit if the clone lacks it."""
        if self.commit(sha) is None:
            self._fetch(sha, depth=1)

    def fetch_branch(self, branch: str, *, depth: int) -> str:
        """Fetch a branch as it is now, and return its tip."""
        self._fetch(f"refs/heads/{branch}", depth=depth)
        return self.run("rev-parse", "FETCH_HEAD").strip()

    def _fetch(self, name: str, *, depth: int) -> None:
        limit = [f"--depth={depth}"] if self.is_shallow() else []  # A full clone stays full.
        self.run("fetch", "--quiet", "--no-tags", "--no-recurse-submodules", *limit, "origin", name)
