"""Makes the files of a new pack: a built-in one's and, for the starter, components drafted from the repository."""

import json
import re
from collections.abc import Collection, Mapping
from pathlib import Path, PurePosixPath

from control_plane.clients.git import Git
from control_plane.errors import ServiceError
from control_plane.pack.read.folders import built_in_packs
from control_plane.report.schemas import rules_schema
from control_plane.workflow.generate.triggers import USUAL_DEFAULT_BRANCHES

SCHEMA = "rules.schema.json"
WORKSPACE_TEMPLATES = "workspace"  # The folder of the starter that holds the rules for a repository with a workspace.
MAX_COMPONENTS = 100
# Each folder inside one of these is a component.
_COLLECTIONS = ("apps", "components", "crates", "libs", "modules", "packages", "plugins", "projects", "services")
_NOT_CODE = ("docs", "node_modules", "__pycache__", "venv")
_RESERVED_NAMES = ("keys", "all", "none")
_PLAIN_FOLDER = re.compile(r"[A-Za-z][\w.-]*(/[A-Za-z][\w.-]*)?", re.ASCII)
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
    """Return the text of each file of a built-in pack and its fixtures, by path."""
    paths = {}
    for path in sorted(pack.rglob("*")):
        if path.is_file():
            paths[path.relative_to(pack).as_posix()] = path
    if pack.name == "therock":  # In a checkout its fixtures are at the top. In a wheel they are in its folder.
        top = built_in_packs().parent
        for path in sorted(top.glob("fixtures/**/*.*")):
            paths[path.relative_to(top).as_posix()] = path

    files = {}
    for name, path in paths.items():
        if not name.startswith(("workflows/", f"{WORKSPACE_TEMPLATES}/")):
            files[name] = path.read_text("utf-8")
    return files


def with_schema(files: Mapping[str, str]) -> dict[str, str]:
    """Add the schema to a pack's files, and start each rule file with the line that tells editors where it is."""
    result = dict(files)
    for name, text in files.items():
        if "/" not in name and name.endswith(".toml"):
            result[name] = f"#:schema ./{SCHEMA}\n{text}"
    result[SCHEMA] = json.dumps(rules_schema(), indent=2) + "\n"
    return result


def drafted_components(root: Path, pack: Path) -> dict[str, str]:
    """Return the components that the starter pack, in the folder `pack`, gains from the repository's folders."""
    components = _named(_component_folders(root, pack))
    if not components:
        return {}
    lines = [f'{name} = {{ paths = ["{folder}/**"] }}' for name, folder in components.items()]
    return {"components.toml": _COMPONENTS.format(lines="\n".join(lines), first=next(iter(components)))}


def drafted_triggers(root: Path, workflow: str) -> dict[str, str]:
    """Return the file that names the default branch, unless that is a usual one."""
    branch = _default_branch(root)
    if branch in USUAL_DEFAULT_BRANCHES or not re.fullmatch(r"[\w./-]+", branch):
        return {}
    return {"workflows.toml": f'[workflows."{workflow}".on]\npull_request = {{}}\npush.branches = ["{branch}"]\n'}


def _default_branch(root: Path) -> str:
    """Return the default branch. Only a clone knows it, so elsewhere it is a usual one or else the current one."""
    if not _is_repository(root):
        return ""
    return Git(root).default_branch() or _ask_git(root, "symbolic-ref", "--short", "HEAD").strip()


def _component_folders(root: Path, pack: Path) -> list[str]:
    """Return the folders that become components. One that is passed over belongs to none, which runs more."""
    top_folders = set()
    inner_folders = set()  # The same, with each collection replaced by the folders in it.
    for path in _project_paths(root, pack):
        parts = PurePosixPath(path).parts
        depth = 2 if parts[0] in _COLLECTIONS else 1
        top_folders.add(parts[0])
        inner_folders.add("/".join(parts[:depth]))

    folders = _usable(root, pack, inner_folders)
    if len(folders) > MAX_COMPONENTS:
        return _usable(root, pack, top_folders)[:MAX_COMPONENTS]
    return folders


def _project_paths(root: Path, pack: Path) -> list[str]:
    """List the project's paths, or outside a repository those two levels deep."""
    if _is_repository(root):
        listed = _ask_git(root, "ls-files", "-z", "--cached", "--others", "--exclude-standard")
        paths = listed.split("\0")[:-1]
    else:
        paths = [path.relative_to(root).as_posix() for path in root.glob("[!.]*/*")]
    if pack == root:
        return paths
    # What an interrupted `init` left is no part of the project.
    return [path for path in paths if not _is_in_or_above(root / path, pack)]


def _is_in_or_above(path: Path, folder: Path) -> bool:
    return path.is_relative_to(folder) or folder.is_relative_to(path)


def _usable(root: Path, pack: Path, folders: Collection[str]) -> list[str]:
    """Keep the folders that may hold code, and whose names need no quoting."""
    usable = []
    for folder in sorted(folders):
        if folder in _NOT_CODE or not _PLAIN_FOLDER.fullmatch(folder):
            continue
        if (root / folder).is_dir() and root / folder != pack:
            usable.append(folder)
    return usable


def _named(folders: list[str]) -> dict[str, str]:
    """Give each folder the shortest free name, and return the folders by name."""
    components: dict[str, str] = {}
    for folder in folders:
        for candidate in (folder.rpartition("/")[2], folder, f"{folder}-folder"):
            name = re.sub(r"[/.]", "-", candidate.lower())
            if name not in components and name not in _RESERVED_NAMES:
                components[name] = folder
                break
    return components


def _is_repository(root: Path) -> bool:
    return (root / ".git").exists()


def _ask_git(root: Path, *arguments: str) -> str:
    """Return what git prints, or empty text if it fails."""
    try:
        return Git(root).run(*arguments)
    except ServiceError:
        return ""
