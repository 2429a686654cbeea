"""The one model of a lock."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple


class Edge(NamedTuple):
    """A dependency as it was resolved."""

    name: str  # The name under which it is imported.
    key: str  # That of a locked package.


@dataclass(frozen=True, kw_only=True)
class Locked:
    """A package as it is installed, or a link to a folder."""

    name: str
    version: str = ""
    content: object = None  # Its checksum, its origin and its conditions.
    edges: Collection[Edge] = ()
    path: str = ""  # The folder or archive in the repository that it is installed from, if any.


@dataclass(frozen=True, kw_only=True)
class Lock:
    """What a lock says. A package's key is shown to people, and holds nothing that moves when others change."""

    packages: Mapping[str, Locked]
    projects: Mapping[str, Collection[Edge]]  # The dependencies of each folder that the lock covers.
    for_all: Mapping[str, Any] = field(default_factory=dict)  # Its settings, by a name for each.
    for_root: Any = None  # What it repeats from the manifests. Only an install shows whether that fits.
    unclaimed: Collection[str] = ()  # The keys of packages that are installed, though it does not say for whom.


def link_key(path: str) -> str:
    """Return the key of a link to a folder."""
    return f"the folder {path}"


def without(table: Mapping[str, Any], keys: Collection[str]) -> dict[str, Any]:
    """Return a table less some keys. Whatever a later version of a tool adds is thus still compared."""
    return {key: value for key, value in table.items() if key not in keys}
