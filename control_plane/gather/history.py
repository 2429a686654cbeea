"""Fixtures from the local repository: a branch, or a range of commits."""

import datetime
import re
from pathlib import Path
from typing import Any

from control_plane.clients.git import Git, read_diff
from control_plane.errors import InputError, ServiceError


def repository_root(option: str) -> Path:
    try:
        return Path(Git(Path()).run("rev-parse", "--show-toplevel").rstrip("\n"))
    except ServiceError as error:
        raise InputError(f"{option} needs a git checkout; run it inside one ({error})") from None


def current_branch(folder: Path) -> str:
    try:
        return Git(folder).run("branch", "--show-current").strip()
    except ServiceError:
        return ""


def branch_facts(base: str) -> tuple[Path, dict[str, Any]]:
    """What a pull request from HEAD into `base` would change."""
    root = repository_root("--base")
    git = Git(root)
    head, target = git.commit("HEAD"), git.commit(base)
    if head is None or target is None:
        raise InputError(f"--base: git does not know {base if head else 'HEAD'!r}; name a branch or fetch it")
    try:
        diff = git.diff(git.merge_base(target.sha, head.sha), head.sha)
    except ServiceError as error:
        raise InputError(f"--base: {error}; in a shallow clone, run `git fetch --unshallow`") from None
    untracked = f"--untracked-files={'no' if diff.paths else 'normal'}"
    dirty = git.run("--no-optional-locks", "status", "--porcelain", untracked, "--ignore-submodules=dirty")
    return root, {
        "id": head.sha[:12],
        "event": "pull_request",
        "sha": head.sha,
        "head_ref": current_branch(root) or None,
        "base_ref": _base_branch(git, base) or None,
        **diff.as_facts(),
        "warnings": ["uncommitted changes are not part of this plan; commit them first"] if dirty else [],
    }


def _base_branch(git: Git, base: str) -> str:
    """Return the branch that `base` names, as release~2 does. A commit, a tag and HEAD~2 name none."""
    name = re.split("[~^]", base, maxsplit=1)[0]
    return "" if name in ("HEAD", "@") else git.branch_named(name)


def commit_facts(root: Path, commits: str) -> list[dict[str, Any]]:
    """Each first-parent commit of a range, oldest first, as the pull request that brought it."""
    git = Git(root)
    try:
        options = ("--first-parent", "--reverse", "--parents", "--timestamp", "--end-of-options")
        listing = [line.split() for line in git.run("rev-list", *options, commits, "--").splitlines()]
    except ServiceError as error:
        raise InputError(f"--commits: {error}; give a range such as main~100..main") from None
    if not listing:
        raise InputError(f"--commits: {commits} holds no commit; write the older end first, as in main~100..main")
    found: dict[str, dict[str, Any]] = {}
    for seconds, sha, *_ in listing:
        date = datetime.datetime.fromtimestamp(int(seconds), datetime.UTC).date().isoformat()
        found[sha] = {"id": sha[:12], "event": "pull_request", "sha": sha, "date": date}
    # A root commit, or the edge of a shallow clone, has no known diff.
    entries: dict[str, list[tuple[str, str]]] = {sha: [] for _, sha, *parents in listing if parents}
    pairs = "".join(f"{sha} {parents[0]}\n" for _, sha, *parents in listing if parents)
    output = git.run("diff-tree", "--stdin", "-r", "-z", "--no-renames", "--ignore-submodules=none", stdin=pairs)
    fields = iter(output.split("\0")[:-1])
    current: list[tuple[str, str]] = []
    for field in fields:
        if field.startswith(":"):
            current.append((field, next(fields)))
        else:
            current = entries[field]
    return [data | (read_diff(entries[sha]).as_facts() if sha in entries else {}) for sha, data in found.items()]
