"""Reads the yarn.lock of Yarn 2 and later, which is YAML."""

from collections.abc import Mapping
from dataclasses import replace
from urllib.parse import parse_qs, unquote

from pydantic import Field, RootModel

from control_plane.discover.files import Files, Shape
from control_plane.discover.node.locks.model import Edge, Lock, Locked, link_key, without
from control_plane.discover.node.locks.yarn_entries import Request, Resolver
from control_plane.discover.node.settings import Settings
from control_plane.discover.node.specifiers import PATH_PROTOCOLS, patched_package, split_name
from control_plane.discover.paths import folder_of, joined
from control_plane.errors import InputError, clip
from control_plane.model.base import parse
from control_plane.model.graph import Graph

METADATA = "__metadata"
_VERSIONS = range(4, 11)
_BUILT_IN_PATCH = "builtin<"


class _Metadata(Shape):
    version: int


class _Entry(Shape):
    resolution: str
    version: str = ""
    dependencies: dict[str, str] = Field(default_factory=dict)


class _Entries(RootModel[dict[str, _Entry]], defer_build=True):
    pass


def read_berry_lock(files: Files, path: str, settings: Settings) -> Lock:
    """Return the lock. A member is an entry like any other there, and becomes a project and a link to it."""
    documents = files.yaml_documents(path)
    if len(documents) != 1 or not isinstance(documents[0], dict):
        raise InputError(f"{path}: it is not one table of packages")
    data = documents[0]
    version = parse(_Metadata, data.get(METADATA), f"{path}: {METADATA}").version
    if version not in _VERSIONS:
        known = f"{_VERSIONS[0]} to {_VERSIONS[-1]}"
        raise InputError(f"{path}: its version is {clip(str(version))}, and only {known} are read")
    entries = parse(_Entries, without(data, [METADATA]), path).root
    root = folder_of(path)

    requests = []
    for descriptors, entry in entries.items():
        for descriptor in descriptors.split(", "):
            requests += _requests(descriptor, _key(entry.resolution, root), root)
    resolver = Resolver(requests, settings)

    packages = {}
    projects = {}
    repeated = {}
    for descriptors, entry in entries.items():
        name, reference = split_name(entry.resolution)
        key = _key(entry.resolution, root)
        edges = resolver.edges(key, name, entry.dependencies.items())
        locked = Locked(name=name, path=_local_path(reference, root))
        if reference.startswith("workspace:"):
            packages[key] = locked
            projects[locked.path] = edges
            repeated[key] = data[descriptors]
        else:
            content = without(data[descriptors], ["dependencies"])
            packages[key] = replace(locked, version=entry.version, content=content, edges=edges)

    packages |= _with_patched_sources(entries, packages, root)
    return Lock(
        packages=packages,
        projects=projects,
        for_all={METADATA: data[METADATA]},
        for_root=repeated,
        unclaimed=_unclaimed(packages, projects),
    )


def _key(resolution: str, root: str) -> str:
    name, reference = split_name(resolution)
    if reference.startswith("workspace:"):
        return link_key(_local_path(reference, root))
    return f"{name} {reference.removeprefix('npm:')}"


def _asker(reference: str) -> str:
    """Return the resolution of the package that a reference's relative path starts from, or empty text."""
    parameters = reference.partition("::")[2]
    if not parameters:
        return ""
    return parse_qs(parameters).get("locator", [""])[0]


def _requests(descriptor: str, key: str, root: str) -> list[Request]:
    name, reference = split_name(descriptor)
    asker = _asker(reference)
    written = reference.partition("::")[0]
    requests = [Request(name=name, range=written, key=key, asker=_key(asker, root) if asker else "")]
    if written.startswith("patch:") and _BUILT_IN_PATCH in written:  # Yarn patches some packages unasked.
        requests += _requests(patched_package(written), key, root)
    return requests


def _local_path(reference: str, root: str) -> str:
    """Return the folder or archive that a reference names, or empty text if it is not in the repository."""
    protocol, _, rest = reference.partition(":")
    if protocol == "workspace":
        return joined(root, rest)
    if protocol not in PATH_PROTOCOLS:
        return ""
    asker = _asker(reference)
    start = _local_path(split_name(asker)[1], root) if asker else root
    relative = unquote(rest.partition("::")[0].partition("#")[0])
    return joined(start, relative) if start else ""


def _with_patched_sources(
    entries: Mapping[str, _Entry], packages: Mapping[str, Locked], root: str
) -> dict[str, Locked]:
    """Return each patched package with an edge to the one that it is made from."""
    patched = {}
    for entry in entries.values():
        name, reference = split_name(entry.resolution)
        if not reference.startswith("patch:"):
            continue
        key = _key(entry.resolution, root)
        source = _key(patched_package(reference), root)
        if source in packages:
            patched[key] = replace(packages[key], edges=[*packages[key].edges, Edge(name, source)])
    return patched


def _unclaimed(packages: Mapping[str, Locked], projects: Mapping[str, list[Edge]]) -> list[str]:
    """Return the packages that no project reaches. Yarn adds some to well-known packages, and does not write where."""
    graph = Graph({key: [edge.key for edge in locked.edges] for key, locked in packages.items()})
    reached = graph.closure(edge.key for edges in projects.values() for edge in edges)
    return [key for key, locked in packages.items() if key not in reached and locked.content is not None]
