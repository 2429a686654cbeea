"""Where a workflow finds this Action."""

import json
import re
from pathlib import Path
from urllib.parse import urlsplit

from control_plane.clients.git import Git, is_sha
from control_plane.errors import InputError, ServiceError

UNKNOWN = "your-org/control-plane@" + "0" * 40
NO_ADDRESS = (
    "this package was not installed from GitHub, so the workflow cannot know where the Action is; "
    "run `control-plane workflow --action OWNER/REPO@COMMIT --output FILE`"
)
_ADDRESS = re.compile(r"\./[\w./-]*|\w[\w.-]*/[\w./-]+@[\w./-]+", re.ASCII)
_REPOSITORY = r"(?:[\w+]+://[^/]*github[^/]*/|[^/]*github[^/]*:)([\w.-]+/[\w.-]+?)"


def choose_address(given: str | None, committed: str = "") -> str:
    """Without `given`, a workflow that was generated earlier keeps its address, whoever writes it again."""
    if given is not None and not _ADDRESS.fullmatch(given):
        raise InputError(f"--action {given!r}: write OWNER/REPO@COMMIT, or ./FOLDER for a copy in the repository")
    kept = committed if _ADDRESS.fullmatch(committed) else ""
    return given or kept or _installed_from() or UNKNOWN


def _installed_from() -> str:
    """The repository and commit that pip installed this package from, or empty text if they are not on GitHub."""
    from importlib.metadata import PackageNotFoundError, distribution
    from urllib.request import url2pathname

    try:
        source = json.loads(distribution("control-plane").read_text("direct_url.json") or "{}")
    except (PackageNotFoundError, ValueError):
        return ""
    url, commit = source.get("url", ""), source.get("vcs_info", {}).get("commit_id", "")
    if archive := re.fullmatch(_REPOSITORY + r"/archive/(?:refs/\w+/)?([\w./-]+?)\.(?:zip|tar\.gz)", url):
        return f"{archive[1]}@{archive[2]}"
    if url.startswith("file:") and "archive_info" not in source:
        url, commit = _clone(Path(url2pathname(urlsplit(url).path)), commit)
    found = re.fullmatch(_REPOSITORY + r"(?:\.git)?/?", url)
    return f"{found[1]}@{commit}" if found and is_sha(commit) else ""


def _clone(folder: Path, commit: str) -> tuple[str, str]:
    """Where a clone came from, and its commit."""
    if not (folder / ".git").exists():
        return "", ""
    git = Git(folder)
    try:
        return git.run("config", "--get", "remote.origin.url").strip(), commit or git.run("rev-parse", "HEAD").strip()
    except ServiceError:
        return "", ""
