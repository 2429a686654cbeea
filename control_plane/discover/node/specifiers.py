"""Reads the text that says which package a dependency means, such as `^1.2.0` or `workspace:../base`."""

import re
from dataclasses import dataclass
from urllib.parse import unquote

from control_plane.discover.paths import joined

PATH_PROTOCOLS = ("file", "link", "portal", "exec")
_BARE_PATH = re.compile(r"\.\.?([/\\]|$)|/|[^:]*\.(tgz|tar\.gz|tar)$")
_WORKSPACE_RANGE = re.compile(r"$|[*^~<>=]|v?\d[^/]*$|[xX]$")
_PATCH_FLAGS = re.compile(r"^.*!")  # As in `optional!builtin<compat/typescript>`.


@dataclass(frozen=True, kw_only=True)
class Target:
    """What a specifier says of the package that it means. It has a name or a path."""

    name: str = ""
    path: str = ""  # From the repository's root.
    is_local: bool = True  # If not, it may come from a registry, or be a member of that name.


def split_name(text: str) -> tuple[str, str]:
    """Split `@scope/name@rest` into the package's name and the rest, which may be empty."""
    name, _, rest = text[1:].partition("@")
    return text[:1] + name, rest


def target_of(name: str, specifier: str, *, folder: str, root: str) -> Target:
    """Return what a dependency means in the manifest of a folder. `root` is the workspace's."""
    while specifier.startswith("patch:"):
        name, specifier = split_name(patched_package(specifier))
    protocol, _, rest = specifier.partition(":")
    if protocol == "workspace":
        return _workspace_target(name, rest, folder=folder, root=root)
    if protocol in PATH_PROTOCOLS and rest:
        return Target(path=joined(folder, rest))
    if _BARE_PATH.match(specifier):
        return Target(path=joined(folder, specifier))
    if protocol == "npm" and "@" in rest[1:]:
        return Target(name=split_name(rest)[0], is_local=False)
    return Target(name=name, is_local=False)


def _workspace_target(name: str, rest: str, *, folder: str, root: str) -> Target:
    if rest.startswith("."):
        return Target(path=joined(folder, rest))
    aliased_name, aliased_range = split_name(rest)
    if aliased_range and _WORKSPACE_RANGE.match(aliased_range):
        return Target(name=aliased_name)
    if _WORKSPACE_RANGE.match(rest):
        return Target(name=name)
    return Target(path=joined(root, rest))  # Yarn names a member by its path from the root.


def patched_package(specifier: str) -> str:
    """Return what a `patch:` specifier patches, such as `typescript@npm:5.9.3`."""
    return unquote(specifier.removeprefix("patch:").partition("#")[0])


def patch_files(specifier: str, *, folder: str, root: str) -> list[str]:
    """Return the files that Yarn's `patch:` protocol names, from the repository's root."""
    paths = []
    while specifier.startswith("patch:"):
        patches = specifier.partition("#")[2]
        for patch in patches.partition("::")[0].split("&"):
            path = _PATCH_FLAGS.sub("", unquote(patch))
            if path.startswith("~/"):
                paths.append(joined(root, path.removeprefix("~/")))
            elif path and "builtin<" not in path:
                paths.append(joined(folder, path))
        specifier = split_name(patched_package(specifier))[1]
    return paths
