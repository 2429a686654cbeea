"""Sorts the keys of a root manifest, and those above a lock's packages, by whom they concern.

Only the keys that are listed here may narrow a run. Any other goes to every member.
"""

from dataclasses import dataclass, field
from typing import Any

from packaging.utils import canonicalize_name

from control_plane.discover.protocol import EVERY_MEMBER
from control_plane.discover.uv.lock import Lock
from control_plane.discover.uv.manifest import parse_requirement
from control_plane.model.discovery import Part
from control_plane.model.key_paths import dotted

Keys = tuple[str, ...]

# Each key of these tables is judged on its own.
_OPENED_IN_MANIFEST = {
    (),
    ("project",),
    ("project", "optional-dependencies"),
    ("tool",),
    ("tool", "hatch"),
    ("tool", "uv"),
    ("tool", "uv", "sources"),
    ("tool", "uv", "workspace"),
}
_ROOT_BUILD_KEYS = {
    ("build-system",),
    ("tool", "hatch", "build"),
    ("tool", "hatch", "metadata"),
    ("tool", "hatch", "version"),
    ("tool", "setuptools"),
    ("tool", "uv", "build-backend"),
}
_MEMBER_LISTS = {("tool", "uv", "workspace", "members"), ("tool", "uv", "workspace", "exclude")}
_REQUIREMENT_LISTS = {("tool", "uv", "constraint-dependencies"), ("tool", "uv", "override-dependencies")}

_OPENED_IN_LOCK = {(), ("manifest",), ("manifest", "dependency-groups"), ("options",)}
_SHOWN_BY_PACKAGES = {("package",), ("revision",), ("resolution-markers",), ("manifest", "members")}
_LOCKED_REQUIREMENT_LISTS = {("manifest", "constraints"), ("manifest", "overrides")}


@dataclass(frozen=True)
class Settings:
    """The content of each setting, by the name that is shown for it."""

    by_part: dict[Part, dict[str, object]] = field(default_factory=dict)
    by_package: dict[str, dict[str, list[object]]] = field(default_factory=dict)
    tools: set[str] = field(default_factory=set)  # The packages that a root with no [project] table requires.

    def add(self, part: Part, name: str, content: object) -> None:
        self.by_part.setdefault(part, {})[name] = content

    def add_for_package(self, package: str, name: str, content: object) -> None:
        contents = self.by_package.setdefault(canonicalize_name(package), {})
        contents.setdefault(name, []).append(content)


def root_settings(manifest: dict[str, Any], root: str, settings: Settings) -> None:
    """Add the keys of a root manifest."""
    root_project = Part(root) if "project" in manifest else EVERY_MEMBER
    for keys, value in _entries(manifest, _OPENED_IN_MANIFEST).items():
        name = dotted(keys)
        if keys in _MEMBER_LISTS:
            continue  # The members that these yield are compared, and not their spelling.
        if keys in _REQUIREMENT_LISTS and isinstance(value, list):
            _add_requirements(name, value, settings)
        elif keys[:-1] == ("tool", "uv", "sources"):
            settings.add_for_package(keys[-1], f"the source of {canonicalize_name(keys[-1])}", value)
        elif keys[:-1] == ("project", "optional-dependencies"):
            settings.add(Part(root, canonicalize_name(keys[-1])), name, value)
        elif keys in _ROOT_BUILD_KEYS or (keys[0] == "project" and keys != ("project", "requires-python")):
            settings.add(root_project, name, value)
        else:
            settings.add(EVERY_MEMBER, name, value)


def _add_requirements(list_name: str, entries: list[object], settings: Settings) -> None:
    others = []
    for entry in entries:
        requirement = parse_requirement(entry) if isinstance(entry, str) else None
        if requirement is None:
            others.append(entry)
        else:
            package = canonicalize_name(requirement.name)
            settings.add_for_package(package, f"{package} in {list_name}", entry)
    if others:
        settings.add(EVERY_MEMBER, list_name, others)


def lock_settings(lock: Lock, settings: Settings) -> None:
    """Add the keys that a lock has besides its packages."""
    entries = _entries(lock.data, _OPENED_IN_LOCK)
    if ("options", "exclude-newer-span") in entries:
        entries.pop(("options", "exclude-newer"), None)  # It is only the time of locking, less the span.

    for keys, value in entries.items():
        name = f"the lock's {dotted(keys)}"
        if keys in _SHOWN_BY_PACKAGES:
            continue
        packages = _packages_named(value)
        if keys in _LOCKED_REQUIREMENT_LISTS and packages is not None:
            for package, entry in zip(packages, value, strict=True):
                settings.add_for_package(package, f"{package} in {name}", entry)
            continue
        settings.add(EVERY_MEMBER, name, value)
        if keys == ("manifest", "requirements") or keys[:-1] == ("manifest", "dependency-groups"):
            settings.tools.update(packages or ())


def _packages_named(entries: object) -> list[str] | None:
    """Return the name in each of a lock's requirements, or None if this is no list of them."""
    if not isinstance(entries, list):
        return None
    names = []
    for entry in entries:
        if not isinstance(entry, dict) or not isinstance(entry.get("name"), str):
            return None
        names.append(entry["name"])
    return names


def _entries(value: object, opened: set[Keys], keys: Keys = ()) -> dict[Keys, Any]:
    """Return each value by its keys, going into the tables that are `opened`."""
    if keys not in opened or not isinstance(value, dict):
        return {keys: value}
    entries = {}
    for key, inner in value.items():
        entries.update(_entries(inner, opened, (*keys, key)))
    return entries
