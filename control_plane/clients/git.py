"""Asks git about commits, and about the files that it tracks."""

import io
import os
import re
import subprocess
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from control_plane.common.environment import Environment
from control_plane.common.secrets import hide_secrets
from control_plane.errors import ServiceError, clip

TIMEOUT_SECONDS = 60
GITLINK = "160000"
SYMLINK = "120000"
_WHOLE_CHECKOUT = ("-z", "--full-name", "--", ":/")  # Options of `git ls-files`.
_FETCH_OPTIONS = ("--quiet", "--no-tags", "--no-recurse-submodules")
_LEFT_OUT_OF_CHECKOUT = "S"  # These two are tags of `git ls-files -t`.
_DELETED = "R"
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
class TrackedEntry:
    """A file, symbolic link or submodule in git's index."""

    mode: str
    sha: str
    path: str  # From the repository's root.


@dataclass(frozen=True, kw_only=True)
class Diff:
    """The paths that a change touches. `added` and `deleted` are None where that is not known."""

    paths: list[str]
    submodules: list[str]
    whole: bool = True  # False if it leaves out earlier entries of a merge queue.
    added: list[str] | None = None
    deleted: list[str] | None = None
    commits: tuple[tuple[str, str], ...] = ()  # Each base and head that git compared, if git gave all the paths.

    def as_facts(self) -> dict[str, Any]:
        return {
            "changed_paths": self.paths,
            "changed_submodules": self.submodules,
            "added_paths": self.added,
            "deleted_paths": self.deleted,
        }

    def including(self, other: "Diff") -> "Diff":
        """Return this diff with the paths of another."""
        return replace(
            self,
            paths=sorted({*self.paths, *other.paths}),
            submodules=sorted({*self.submodules, *other.submodules}),
            added=_union_if_known(self.added, other.added),
            deleted=_union_if_known(self.deleted, other.deleted),
            commits=self.commits + other.commits if self.commits and other.commits else (),
        )


def _union_if_known(ours: list[str] | None, theirs: list[str] | None) -> list[str] | None:
    if ours is None or theirs is None:
        return None
    return sorted({*ours, *theirs})


def read_diff(entries: Sequence[tuple[str, str]]) -> Diff:
    """Read the output of `git diff-tree`, as pairs of a header and a path."""
    paths = []
    submodules = []
    added = []
    deleted = []
    for header, path in entries:
        old_mode, new_mode, *_, status = header.removeprefix(":").split()
        paths.append(path)
        if GITLINK in (old_mode, new_mode):
            submodules.append(path)
        if status == "A":
            added.append(path)
        elif status == "D":
            deleted.append(path)
    return Diff(paths=paths, submodules=submodules, added=added, deleted=deleted)


def enclosing_repository(folder: Path) -> Path | None:
    """Return the root of the checkout that holds a folder, if there is one."""
    folder = folder.resolve()
    for candidate in (folder, *folder.parents):
        if os.path.exists(candidate / ".git"):
            return candidate
    return None


def is_sha(text: str) -> bool:
    """Say whether a text is a commit's full hash. All zeros is how GitHub says that there is no commit."""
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
        """Work in `root`. With a run's `environment`, git can fetch from that run's repository, even a private one."""
        self._root = root
        # Every command gets these, because in a partial clone any of them may fetch.
        self._options, self._variables = _credentials(environment or Environment())

    def run(self, *arguments: str, stdin: str = "") -> str:
        """Run a git command, and return its output. Raise ServiceError if it fails."""
        return self._output(arguments, stdin).decode(errors="replace")

    def _output(
        self,
        arguments: Sequence[str],
        stdin: str,
        *,
        settings: Sequence[str] = (),
        good_statuses: Collection[int] = (0,),
    ) -> bytes:
        try:
            done = subprocess.run(
                ["git", "-C", str(self._root), *self._options, *settings, *arguments],
                input=stdin.encode(errors="replace"),
                capture_output=True,
                env=os.environ | self._variables | {"GIT_TERMINAL_PROMPT": "0", "LC_ALL": "C"},
                timeout=TIMEOUT_SECONDS,
            )
        except subprocess.TimeoutExpired:
            raise ServiceError(f"git {arguments[0]} took over {TIMEOUT_SECONDS} seconds") from None
        except OSError as error:
            raise ServiceError(f"git cannot be started: {error.strerror}") from None
        if done.returncode not in good_statuses:
            lines = done.stderr.decode(errors="replace").strip().splitlines() or ["no answer"]
            cause = hide_secrets(lines[0].removeprefix("fatal: "))  # It becomes a warning, which is part of the plan.
            raise ServiceError(f"git {arguments[0]}: {clip(cause)}")
        return done.stdout

    def commit(self, name: str) -> Commit | None:
        """Return a commit with its true parents, which a shallow clone hides from other commands."""
        if not name.isprintable():
            return None
        answer = self.run("cat-file", "--batch", stdin=f"{name}^{{commit}}\n")
        fields, _, message = answer.partition("\n\n")
        header, *lines = fields.split("\n")
        if not re.fullmatch(r"[0-9a-f]+ commit \d+", header):
            return None
        parents = [line.removeprefix("parent ") for line in lines if line.startswith("parent ")]
        return Commit(sha=header.split()[0], parents=parents, subject=message.partition("\n")[0])

    def diff(self, base: str, head: str) -> Diff:
        listing = self.run("diff-tree", "-r", "-z", "--no-renames", "--ignore-submodules=none", base, head)
        fields = listing.split("\0")
        headers = fields[0::2]
        paths = fields[1::2]
        diff = read_diff(list(zip(headers, paths, strict=False)))
        return replace(diff, commits=((base, head),))

    def pin(self, commit: str, folder: str) -> str:
        """Return the commit that a submodule points at, or empty text if the folder is no submodule."""
        entry = self.run("ls-tree", "--full-tree", commit, "--", folder)
        if not entry.startswith(GITLINK):
            return ""
        _mode, _kind, sha, *_ = entry.split()
        return sha

    def tracked_entries(self, mode: str = "") -> list[TrackedEntry]:
        """List the index of the whole checkout, or only its entries of one mode."""
        entries = []
        for line in self.run("ls-files", "--stage", *_WHOLE_CHECKOUT).split("\0"):
            if line and line.startswith(mode):
                details, _, path = line.partition("\t")
                entry_mode, sha, _stage = details.split()
                entries.append(TrackedEntry(mode=entry_mode, sha=sha, path=path))
        return entries

    def tree_entries(self, commit: str) -> dict[str, str]:
        """Return each path of a commit, with a line that holds its mode, its object id and the path itself."""
        entries: dict[str, str] = {}
        for line in self.run("ls-tree", "-r", "-z", "--full-tree", commit).split("\0")[:-1]:
            path = line.partition("\t")[2]
            # Names that are not UTF-8 can read alike.
            entries[path] = entries.get(path, "") + line
        return entries

    def contents(self, commit: str, paths: Sequence[str]) -> dict[str, bytes]:
        """Return the content of those of the paths that are files in a commit. Symbolic links are followed."""
        wanted = [path for path in paths if path.isprintable()]
        if wanted and self._is_partial:
            self._fetch_contents(commit, wanted)
        request = "".join(f"{commit}:{path}\n" for path in wanted)
        answer = io.BytesIO(self._output(["cat-file", "--batch", "--follow-symlinks"], request))
        contents = {}
        for path in wanted:
            *description, size = answer.readline().split()
            if not size.isdigit():  # The object is missing, and nothing follows.
                continue
            content = answer.read(int(size))
            answer.readline()
            if description[-1] == b"blob":
                contents[path] = content
        return contents

    @cached_property
    def _is_partial(self) -> bool:
        """Tell whether the clone fetches files only when they are read, as a sparse one of actions/checkout does."""
        return self._answer("config", "--bool", "--get", "remote.origin.promisor") == "true"

    def _fetch_contents(self, commit: str, paths: Sequence[str]) -> None:
        """Fetch those of some files that a partial clone lacks. Left to itself, git makes a request for each."""
        entries = self.tree_entries(commit)
        wanted = {entries[path].split()[2] for path in paths if path in entries}
        objects = self.run("rev-list", "--objects", "--no-object-names", "--missing=print", f"{commit}^{{tree}}")
        missing = wanted.intersection(line[1:] for line in objects.split() if line.startswith("?"))
        if missing:
            fetch = ["fetch", *_FETCH_OPTIONS, "--filter=blob:none", "--no-write-fetch-head", "--stdin", "origin"]
            # If the server learns which commits the clone has, it takes their files for sent.
            self._output(fetch, "\n".join(missing), settings=["-c", "fetch.negotiationAlgorithm=noop"])

    def working_paths(self) -> dict[str, bool]:
        """Return each path that git tracks or would track, and whether it is checked out. Leave out deleted ones."""
        listing = self.run(
            "ls-files", "-t", "--cached", "--deleted", "--others", "--exclude-standard", *_WHOLE_CHECKOUT
        )
        paths = {}
        for line in listing.split("\0")[:-1]:
            tag, _, path = line.partition(" ")
            paths[path.rstrip("/")] = tag != _LEFT_OUT_OF_CHECKOUT
            if tag == _DELETED:  # This line follows the one that lists the file as tracked.
                del paths[path]
        return paths

    def untracked_paths(self) -> list[str]:
        """List the files of the whole checkout that git neither tracks nor ignores. A nested clone is one path."""
        listing = self.run("ls-files", "--others", "--exclude-standard", *_WHOLE_CHECKOUT)
        return [path.rstrip("/") for path in listing.split("\0") if path]

    def links(self) -> dict[str, str]:
        """Return each symbolic link that git tracks, with its target. A sparse checkout need not hold the link."""
        links = self.tracked_entries(SYMLINK)
        if not links:
            return {}
        blobs = "".join(f"{link.sha}\n" for link in links)
        answer = self.run("cat-file", "--batch=link %(objectname)", stdin=blobs)
        targets = re.split(r"(?m)^link [0-9a-f]{40,64}\n", answer)[1:]
        if len(targets) != len(links):
            raise ServiceError("git cat-file: the clone lacks the target of a symbolic link")
        return {link.path: target.removesuffix("\n") for link, target in zip(links, targets, strict=True)}

    def merge_base(self, one: str, other: str) -> str:
        try:
            return self.run("merge-base", one, other).strip()
        except ServiceError:
            raise ServiceError(f"git has no common ancestor of {one[:12]} and {other[:12]}") from None

    def is_ancestor(self, older: str, newer: str) -> bool:
        """Say whether `newer` holds `older`. The answer is also no where the clone cannot tell."""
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
        for name in ("main", "master"):
            refs = [f"refs/heads/{name}", f"refs/remotes/origin/{name}"]
            present = self._answer("for-each-ref", "--format=%(refname)", *refs).split()
            if set(refs) & set(present):
                return name
        return ""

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
        self.run("fetch", *_FETCH_OPTIONS, *limit, "origin", name)
