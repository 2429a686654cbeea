"""Works out where a generated workflow finds this Action."""

import json
import re
from importlib.metadata import PackageNotFoundError, distribution
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

from control_plane.clients.git import Git, is_sha
from control_plane.errors import InputError, ServiceError

UNKNOWN = "your-org/control-plane@" + "0" * 40
NO_ADDRESS = (
    "this package was not installed from GitHub, so the workflow cannot know where the Action is; "
    "run `control-plane workflow --action OWNER/REPO@COMMIT --output FILE`"
)
_ADDRESS = re.compile(r"\./[\w./-]*|\w[\w.-]*/[\w./-]+@[\w./-]+", re.ASCII)
_ON_GITHUB = r"(?:[\w+]+://[^/]*github[^/]*/|[^/]*github[^/]*:)(?P<repository>[\w.-]+/[\w.-]+?)"
_ARCHIVE_URL = re.compile(_ON_GITHUB + r"/archive/(?:refs/\w+/)?(?P<ref>[\w./-]+?)\.(?:zip|tar\.gz)")
_CLONE_URL = re.compile(_ON_GITHUB + r"(?:\.git)?/?")


def choose_address(given: str | None, committed: str = "") -> str:
    """Return the address that was given, or else that in the committed file, or else where this package came from."""
    if given is not None:
        if not _ADDRESS.fullmatch(given):
            raise InputError(f"--action {given!r}: write OWNER/REPO@COMMIT, or ./FOLDER for a copy in the repository")
        return given
    if _ADDRESS.fullmatch(committed):
        return committed
    return _installed_from() or UNKNOWN


def _installed_from() -> str:
    """Return the repository and commit that pip installed this package from, or empty text if not from GitHub."""
    try:
        source = json.loads(distribution("control-plane").read_text("direct_url.json") or "{}")
    except (PackageNotFoundError, ValueError):
        return ""
    url = source.get("url", "")
    commit = source.get("vcs_info", {}).get("commit_id", "")

    archive = _ARCHIVE_URL.fullmatch(url)
    if archive:
        return f"{archive['repository']}@{archive['ref']}"
    if url.startswith("file:") and "archive_info" not in source:
        folder = Path(url2pathname(urlsplit(url).path))
        return _address_of_clone(folder, commit)
    return _address(url, commit)


def _address_of_clone(folder: Path, commit: str) -> str:
    """Return the address of a clone's origin, at the given commit or else at its own."""
    if not (folder / ".git").exists():
        return ""
    git = Git(folder)
    try:
        url = git.run("config", "--get", "remote.origin.url").strip()
        commit = commit or git.run("rev-parse", "HEAD").strip()
    except ServiceError:
        return ""
    return _address(url, commit)


def _address(url: str, commit: str) -> str:
    found = _CLONE_URL.fullmatch(url)
    if not found or not is_sha(commit):
        return ""
    return f"{found['repository']}@{commit}"
