"""Reads the yarn.lock of Yarn 1, which has a syntax of its own and does not list the members."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from control_plane.discover.files import Files
from control_plane.discover.node.locks.model import Edge, Lock, Locked, link_key
from control_plane.discover.node.locks.yarn_entries import Request, Resolver
from control_plane.discover.node.manifest import Manifest
from control_plane.discover.node.settings import Settings
from control_plane.discover.node.specifiers import split_name, target_of
from control_plane.discover.paths import folder_of
from control_plane.errors import InputError

HEADER = "# yarn lockfile v1"
_WORD = r'"[^"]*"|[^\s",]+'
_ENTRY = re.compile(rf"(?:{_WORD})(?:, (?:{_WORD}))*:")
_TABLE = re.compile(r"  (\w+):")
_PAIR = re.compile(rf'(  |    )({_WORD}) ("[^"]*"|[^"]+)')
_DEPENDENCY_TABLES = ("dependencies", "optionalDependencies")


@dataclass(frozen=True, kw_only=True)
class _Entry:
    descriptors: list[str]
    fields: dict[str, str] = field(default_factory=dict)
    dependencies: dict[str, str] = field(default_factory=dict)


def read_classic_lock(files: Files, path: str, settings: Settings, members: Iterable[Manifest]) -> Lock:
    """Return the lock. Yarn 1 prefers a member that fits to what is locked, so its name always leads to it too."""
    root = folder_of(path)
    entries = _by_key(_parse(files.text(path), path))
    requests = []
    for key, entry in entries.items():
        for name, written_range in map(split_name, entry.descriptors):
            requests.append(Request(name=name, range=written_range, key=key))
    resolver = Resolver(requests, settings)

    members = list(members)
    packages = {link_key(member.folder): Locked(name=member.name, path=member.folder) for member in members}
    links = {member.name: link_key(member.folder) for member in members}

    def edges(name: str, dependencies: list[tuple[str, str]]) -> list[Edge]:
        to_members = [Edge(wanted, links[wanted]) for wanted, _ in dependencies if wanted in links]
        return resolver.edges(name, name, dependencies) + to_members

    for key, entry in entries.items():
        name = _package_name(entry)
        packages[key] = Locked(
            name=name,
            version=entry.fields.get("version", ""),
            content=entry.fields,
            edges=edges(name, list(entry.dependencies.items())),
            path=_local_path(entry, root),
        )
    projects = {}
    for member in members:
        projects[member.folder] = edges(member.name, [(own.name, own.specifier) for own in member.dependencies])
    return Lock(packages=packages, projects=projects)


def _parse(text: str, path: str) -> list[_Entry]:
    entries: list[_Entry] = []
    table = ""
    for number, whole_line in enumerate(text.split("\n"), start=1):
        line = whole_line.rstrip()
        if not line or line.lstrip().startswith("#"):
            continue
        if _ENTRY.fullmatch(line):
            descriptors = re.findall(_WORD, line.removesuffix(":"))
            entries.append(_Entry(descriptors=[descriptor.strip('"') for descriptor in descriptors]))
            continue
        if entries and _TABLE.fullmatch(line):
            table = line.strip(" :")
            continue
        pair = _PAIR.fullmatch(line)
        if not entries or not pair:
            raise InputError(f"{path}: line {number} is not in the syntax of Yarn 1")
        indent, name, value = (part.strip('"') for part in pair.groups())
        if indent == "  ":
            entries[-1].fields[name] = value
        elif table in _DEPENDENCY_TABLES:
            entries[-1].dependencies[name] = value
        else:
            entries[-1].fields[f"{table}.{name}"] = value
    return entries


def _by_key(entries: list[_Entry]) -> Mapping[str, _Entry]:
    by_key: dict[str, _Entry] = {}
    for entry in entries:
        key = f"{_package_name(entry)} {entry.fields.get('version', '')}"
        if key in by_key:
            key = f"{key} for {entry.descriptors[0]}"
        by_key[key] = entry
    return by_key


def _package_name(entry: _Entry) -> str:
    return split_name(entry.descriptors[0])[0]


def _local_path(entry: _Entry, root: str) -> str:
    """Return the folder or archive that an entry is installed from. The lock gives it from the workspace's root."""
    for descriptor in entry.descriptors:
        target = target_of(*split_name(descriptor), folder=root, root=root)
        if target.path:
            return target.path
    return ""
