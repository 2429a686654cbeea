"""Reads pnpm-lock.yaml, in the formats of pnpm 8 (version 6) and of later releases (version 9)."""

from collections.abc import Iterable, Mapping
from typing import Any

from pydantic import Field

from control_plane.discover.files import Files, Shape
from control_plane.discover.node.locks.model import Edge, Lock, Locked, link_key, without
from control_plane.discover.node.specifiers import split_name
from control_plane.discover.paths import folder_of, joined
from control_plane.errors import InputError, clip
from control_plane.model.base import parse

_VERSIONS = ("6.0", "6.1", "9.0")
_IMPORTER_TABLES = ("dependencies", "devDependencies", "optionalDependencies")
# The packages show the effect of these.
_REPEATED_SETTINGS = ("catalogs", "overrides", "packageExtensionsChecksum", "patchedDependencies")
_NOT_SETTINGS = {*_IMPORTER_TABLES, *_REPEATED_SETTINGS, "importers", "packages", "snapshots", "time"}
# These follow from who uses a package, or from what its registry says today.
_NOT_CONTENT = {*_IMPORTER_TABLES, "dev", "optional", "transitivePeerDependencies", "deprecated"}


class _Header(Shape):
    lockfileVersion: str


class _Resolved(Shape):
    version: str


class _Importer(Shape):
    dependencies: dict[str, _Resolved] = Field(default_factory=dict)
    devDependencies: dict[str, _Resolved] = Field(default_factory=dict)
    optionalDependencies: dict[str, _Resolved] = Field(default_factory=dict)


class _Snapshot(Shape):
    dependencies: dict[str, str] = Field(default_factory=dict)
    optionalDependencies: dict[str, str] = Field(default_factory=dict)


class _Package(_Snapshot):
    name: str = ""
    version: str = ""


class _Lockfile(_Importer):
    """Version 6 has no snapshots. It keeps edges in `packages`, and the only project's dependencies at its top."""

    importers: dict[str, _Importer] = {}
    packages: dict[str, _Package] = {}
    snapshots: dict[str, _Snapshot] = {}


def read_pnpm_lock(files: Files, path: str) -> Lock:
    """Return the lock. If it has two documents, the first locks pnpm itself and its plug-ins, which serve everyone."""
    documents = files.yaml_documents(path)
    if not documents:
        raise InputError(f"{path}: it is empty")
    *tools, data = documents
    version = parse(_Header, data, path).lockfileVersion
    if version not in _VERSIONS:
        raise InputError(f"{path}: its lockfileVersion is {clip(version)}, and only 6 and 9 are read")

    reader = _Reader(parse(_Lockfile, data, path), data, path)
    projects = reader.projects()
    packages = reader.installed() | reader.links
    settings = without(data, _NOT_SETTINGS)
    if tools:
        settings["the first document"] = tools
    repeated = {key: data.get(key) for key in (*_REPEATED_SETTINGS, "importers")}
    return Lock(packages=packages, projects=projects, for_all=settings, for_root=repeated)


class _Reader:
    def __init__(self, lockfile: _Lockfile, data: Any, path: str) -> None:
        self._lockfile = lockfile
        self._data = data
        self._path = path
        self._root = folder_of(path)
        self._snapshots: Mapping[str, _Snapshot] = lockfile.snapshots or lockfile.packages
        self._keys = {written: _key(written) for written in self._snapshots}
        self.links: dict[str, Locked] = {}  # Those that the edges read so far lead to.

    def projects(self) -> dict[str, list[Edge]]:
        projects = {}
        for place, importer in (self._lockfile.importers or {".": self._lockfile}).items():
            folder = joined(self._root, place)
            resolved = importer.dependencies | importer.devDependencies | importer.optionalDependencies
            references = [(name, own.version) for name, own in resolved.items()]
            projects[folder] = self._edges(references, folder)
        return projects

    def installed(self) -> dict[str, Locked]:
        return {key: self._locked(written) for written, key in self._keys.items()}

    def _locked(self, written: str) -> Locked:
        bare = written.partition("(")[0]  # Peers and a patch's hash follow in brackets.
        package_key = written if written in self._lockfile.packages else bare
        package = self._lockfile.packages.get(package_key)
        if package is None:
            raise InputError(f"{self._path}: it has a snapshot of {clip(bare)}, but no such package")
        content = without(self._data["packages"][package_key], _NOT_CONTENT)
        if self._lockfile.snapshots:
            content |= without(self._data["snapshots"][written], _NOT_CONTENT)

        name, origin = split_name(bare.removeprefix("/"))
        if bare.startswith("file:"):
            origin = bare
        path = ""
        if origin.startswith("file:"):
            path = joined(self._root, origin.removeprefix("file:"))
        snapshot = self._snapshots[written]
        references = snapshot.dependencies | snapshot.optionalDependencies
        edges = self._edges(references.items(), self._root)
        return Locked(
            name=package.name or name, version=package.version or origin, content=content, edges=edges, path=path
        )

    def _edges(self, references: Iterable[tuple[str, str]], folder: str) -> list[Edge]:
        return [Edge(name, self._key_of(name, reference, folder)) for name, reference in references]

    def _key_of(self, name: str, reference: str, folder: str) -> str:
        if reference.startswith("link:"):
            path = joined(folder, reference.removeprefix("link:"))
            key = f"{name} from {link_key(path)}"
            self.links[key] = Locked(name=name, path=path)
            return key
        # An alias, and version 6 for all that is not from a registry, refer by the whole key.
        for written in (f"{name}@{reference}", f"/{name}@{reference}", reference):
            if written in self._keys:
                return self._keys[written]
        raise InputError(f"{self._path}: it refers to {clip(name)} {clip(reference)}, but has no such package")


def _key(written: str) -> str:
    name, rest = split_name(written.removeprefix("/"))
    return f"{name} {rest}".strip()
