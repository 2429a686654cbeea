"""Reads a Cargo.lock of version 1 to 4 into a graph that does not depend on how the file spells it."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any
from urllib.parse import unquote

from control_plane.discover.files import Files, Shape
from control_plane.errors import InputError, clip
from control_plane.model.base import parse

LOCK = "Cargo.lock"
_NEWEST_VERSION = 4
_KNOWN_KEYS = ("version", "package", "root", "metadata", "patch")
_REFERENCE = re.compile(r"(?P<name>\S+)(?: (?P<version>\S+))?(?: \((?P<source>.+)\))?")


class _Entry(Shape):
    name: str
    version: str
    source: str = ""
    checksum: str = ""
    dependencies: list[str] = []
    replace: str = ""


class _LockFile(Shape):
    package: list[_Entry] = []
    root: _Entry | None = None  # In the oldest locks, one of the members.
    metadata: dict[str, Any] = {}  # In version 1, it has the checksums.


@dataclass(frozen=True, kw_only=True)
class Locked:
    """One package of a lock."""

    name: str
    version: str
    source: str  # Empty for a crate that was found by its path.
    checksum: str


class Lock:
    """The packages of a lock, each with those that it uses."""

    def __init__(self, files: Files, path: str) -> None:
        self.path = path
        data = files.toml(path)
        _check_format(data, path)
        lock_file = parse(_LockFile, data, path)
        entries = [*lock_file.package, lock_file.root] if lock_file.root else lock_file.package
        packages = [_locked(entry, lock_file) for entry in entries]

        self._by_name: dict[str, list[Locked]] = {}
        for package in packages:
            self._by_name.setdefault(package.name, []).append(package)
        self.uses: dict[Locked, list[Locked]] = {}
        for package, entry in zip(packages, entries, strict=True):
            references = [*entry.dependencies, entry.replace] if entry.replace else entry.dependencies
            self.uses.setdefault(package, []).extend(self._resolve_all(references))

    def local_packages(self, name: str) -> list[Locked]:
        """Return the packages of this name that were found by their paths."""
        return [package for package in self._by_name.get(name, []) if not package.source]

    def used_by_local(self, name: str) -> list[Locked]:
        """Return what the local crate of this name uses directly."""
        return [used for package in self.local_packages(name) for used in self.uses[package]]

    def _resolve_all(self, references: Iterable[str]) -> list[Locked]:
        packages = []
        for reference in references:
            matches = self._resolve(reference)
            if not matches:
                raise InputError(f"{self.path}: it refers to {clip(reference)}, and has no such package")
            packages += matches
        return packages

    def _resolve(self, reference: str) -> list[Locked]:
        """Return the packages that a reference can mean. It has a version and source only where needed."""
        parts = _REFERENCE.fullmatch(reference)
        if parts is None:
            return []
        namesakes = self._by_name.get(parts["name"], [])
        if not parts["version"]:
            return namesakes
        matches = [package for package in namesakes if package.version == parts["version"]]
        if parts["source"]:
            source = _without_commit(unquote(parts["source"]))
            return [package for package in matches if _without_commit(package.source) == source]
        local_matches = [package for package in matches if not package.source]
        return local_matches or matches


def _check_format(data: dict[str, Any], path: str) -> None:
    version = data.get("version", 1)  # Versions 1 and 2 do not state theirs.
    if version not in range(1, _NEWEST_VERSION + 1):
        raise InputError(f"{path}: its version is {clip(repr(version))}, and only 1 to {_NEWEST_VERSION} are known")
    for key in data:
        if key not in _KNOWN_KEYS:
            raise InputError(f"{path}: it has the unknown key {clip(key)}")


def _locked(entry: _Entry, lock_file: _LockFile) -> Locked:
    checksum = entry.checksum or lock_file.metadata.get(f"checksum {entry.name} {entry.version} ({entry.source})", "")
    if checksum == "<none>":
        checksum = ""
    # Version 4 percent-encodes the name of a branch, which earlier ones did not.
    return Locked(name=entry.name, version=entry.version, source=unquote(entry.source), checksum=str(checksum))


def _without_commit(source: str) -> str:
    return source.partition("#")[0]
