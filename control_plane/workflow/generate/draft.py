"""The files of a new pack: a built-in one's, and for the starter, components drafted from the repository."""

import json
import re
from collections.abc import Iterable
from pathlib import Path, PurePosixPath

from control_plane.clients.git import Git
from control_plane.errors import ServiceError
from control_plane.pack.read.folders import built_in_packs
from control_plane.report.schemas import rules_schema

SCHEMA = "rules.schema.json"
MAX_COMPONENTS = 100
_COLLECTIONS = ("apps", "components", "crates", "libs", "modules", "packages", "plugins", "projects", "services")
_NOT_CODE = ("docs", "node_modules", "__pycache__", "venv")
_COMPONENTS = """\
# The parts of the repository, drafted from its folders. A change outside all of them affects every one.
# Say what each is built from, as in needs = ["core"]. Until then, a change to one does not affect the others.

[components]
{lines}

# One row for each affected component. It only prints: put your own command in its place.
# A single job can wait for its component too, with when = {{ affected = "{first}" }}.

[jobs.check]
matrix.component = "{{affected}}"
run = 'echo "check $COMPONENT"'
"""


def copied_files(pack: Path) -> dict[str, str]:
    """A built-in pack with its fixtures, by path. Its TOML files name the schema, for editors."""
    found = {path.relative_to(pack).as_posix(): path for path in sorted(pack.rglob("*")) if path.is_file()}
    if pack.name == "therock":  # In a checkout its fixtures are at the top. In a wheel they are in its folder.
        top = built_in_packs().parent
        found |= {path.relative_to(top).as_posix(): path for path in sorted(top.glob("fixtures/**/*.*"))}
    files = {name: path.read_text("utf-8") for name, path in found.items() if not name.startswith("workflows/")}
    return {name: _with_schema(name, text) for name, text in files.items()} | {
        SCHEMA: json.dumps(rules_schema(), indent=2) + "\n"
    }


def _with_schema(name: str, text: str) -> str:
    return f"#:schema ./{SCHEMA}\n{text}" if re.fullmatch(r"[^/]+\.toml", name) else text


def drafted_files(root: Path, pack: Path, workflow: str) -> dict[str, str]:
    """What the starter pack, at `pack`, gains from a look at the repository."""
    files = {}
    if components := _components(root, pack):
        lines = "\n".join(f'{name} = {{ paths = ["{folder}/**"] }}' for name, folder in components.items())
        files["components.toml"] = _COMPONENTS.format(lines=lines, first=next(iter(components)))
    branch = _default_branch(root)
    if branch not in ("main", "master") and re.fullmatch(r"[\w./-]+", branch):
        files["workflows.toml"] = f'[workflows."{workflow}".on]\npull_request = {{}}\npush.branches = ["{branch}"]\n'
    return {name: _with_schema(name, text) for name, text in files.items()}


def _default_branch(root: Path) -> str:
    """Only a clone knows it. Elsewhere it is taken to be the current branch, unless a usual one is there."""
    if not (root / ".git").exists():
        return ""
    return Git(root).default_branch() or _git(root, "symbolic-ref", "--short", "HEAD").strip()


def _git(root: Path, *arguments: str) -> str:
    try:
        return Git(root).run(*arguments) if (root / ".git").exists() else ""
    except ServiceError:
        return ""


def _components(root: Path, pack: Path) -> dict[str, str]:
    """Each component's name and folder. A folder that is passed over belongs to none, which runs more."""
    listed = _git(root, "ls-files", "-z", "--cached", "--others", "--exclude-standard").split("\0")[:-1]
    paths = listed or (
        [] if (root / ".git").exists() else [p.relative_to(root).as_posix() for p in root.glob("[!.]*/*")]
    )
    # What an interrupted `init` left is no part of the project.
    own = [
        path
        for path in paths
        if pack == root or not ((root / path).is_relative_to(pack) or root / path in pack.parents)
    ]
    starts = {PurePosixPath(path).parts[:2] for path in own}
    folders = _usable(root, pack, ("/".join(parts if parts[0] in _COLLECTIONS else parts[:1]) for parts in starts))
    if len(folders) > MAX_COMPONENTS:
        folders = _usable(root, pack, (parts[0] for parts in starts))[:MAX_COMPONENTS]
    components: dict[str, str] = {}
    for folder in folders:
        names = (re.sub(r"[/.]", "-", own.lower()) for own in (folder.rpartition("/")[2], folder, f"{folder}-folder"))
        if name := next((name for name in names if name not in (*components, "keys", "all", "none")), ""):
            components[name] = folder
    return components


def _usable(root: Path, pack: Path, folders: Iterable[str]) -> list[str]:
    plain = (own for own in set(folders) if re.fullmatch(r"[A-Za-z][\w.-]*(/[A-Za-z][\w.-]*)?", own, re.ASCII))
    return sorted(own for own in plain if own not in _NOT_CODE and (root / own).is_dir() and root / own != pack)
