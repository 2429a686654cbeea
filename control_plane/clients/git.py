"""Asks git about commits. It never looks at the working tree."""

import os
import re
import subprocess
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from control_plane.errors import ServiceError, clip

TIMEOUT_SECONDS = 60
GITLINK = "160000"


class Commit(NamedTuple):
    sha: str
    parents: list[str]


class Diff(NamedTuple):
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

        return self._replace(
            paths=sorted({*self.paths, *other.paths}),
            submodules=sorted({*self.submodules, *other.submodules}),
            added=both(self.added, other.added),
            deleted=both(self.deleted, other.deleted),
        )


def read_diff(entries: Sequence[tuple[str, str]], base: str = "") -> Diff:
    """Each entry is a header of `git diff-tree`, which starts with two modes and ends in a status, and a path."""
    return Diff(
        [path for _, path in entries],
        [path for header, path in entries if GITLINK in (header[1:7], header[8:14])],
        base,
        added=[path for header, path in entries if header[-1] == "A"],
        deleted=[path for header, path in entries if header[-1] == "D"],
    )


def enclosing_repository(folder: Path) -> Path | None:
    folder = folder.resolve()
    return next((parent for parent in (folder, *folder.parents) if os.path.exists(parent / ".git")), None)


def is_sha(text: str) -> bool:
    return bool(re.fullmatch("[0-9a-f]{40}|[0-9a-f]{64}", text)) and bool(text.strip("0"))


class Git:
    def __init__(self, root: Path) -> None:
        self._root = root

    def run(self, *arguments: str, stdin: str = "") -> str:
        try:
            done = subprocess.run(
                ["git", "-C", str(self._root), *arguments],
                input=stdin.encode(errors="replace"),
                capture_output=True,
                env=os.environ | {"GIT_TERMINAL_PROMPT": "0", "LC_ALL": "C"},
                timeout=TIMEOUT_SECONDS,
            )
        except subprocess.TimeoutExpired:
            raise ServiceError(f"git {arguments[0]} took over {TIMEOUT_SECONDS} seconds") from None
        except OSError as error:
            raise ServiceError(f"git cannot be started: {error.strerror}") from None
        if done.returncode:
            lines = done.stderr.decode(errors="replace").strip().splitlines() or ["no answer"]
            # A remote's address can hold a token.
            cause = re.sub(r"//[^/@\s]*@", "//", lines[0].removeprefix("fatal: "))
            raise ServiceError(f"git {arguments[0]}: {clip(cause)}")
        return done.stdout.decode(errors="replace")

    def commit(self, name: str) -> Commit | None:
        """A commit with its true parents, which a shallow clone hides from other commands."""
        answer = self.run("cat-file", "--batch", stdin=f"{name}^{{commit}}\n") if name.isprintable() else ""
        header, *lines = answer.partition("\n\n")[0].split("\n")
        if not re.fullmatch(r"[0-9a-f]+ commit \d+", header):
            return None
        return Commit(header.split()[0], [line[7:] for line in lines if line.startswith("parent ")])

    def diff(self, base: str, head: str) -> Diff:
        listing = self.run("diff-tree", "-r", "-z", "--no-renames", "--ignore-submodules=none", base, head)
        fields = listing.split("\0")
        return read_diff(list(zip(fields[0::2], fields[1::2], strict=False)), base)

    def pin(self, commit: str, folder: str) -> str:
        """The commit that a submodule points at, or "" if the folder is no submodule."""
        entry = self.run("ls-tree", "--full-tree", commit, "--", folder).split()
        return entry[2] if entry[:1] == [GITLINK] else ""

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

    def ensure(self, sha: str) -> None:
        """Fetches a missing commit, leaving a full clone full."""
        if self.commit(sha) is None:
            depth = ["--depth=1"] if self.is_shallow() else []
            self.run("fetch", "--quiet", "--no-tags", "--no-recurse-submodules", *depth, "origin", sha)
