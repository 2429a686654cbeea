"""Reads what the scripts of PyTorch's and JAX's matrices have in common."""

from collections.abc import Iterable, Mapping
from typing import Annotated

from pydantic import Field

from control_plane.discover.therock.entries import PLATFORMS, Platform, entry_from
from control_plane.discover.therock.python_tables import PythonTables
from control_plane.model.catalog import CatalogEntry
from control_plane.model.location import Location
from control_plane.model.values import Value

Python = Annotated[str, Field(strict=True, pattern=r"^3\.[0-9]{1,2}t?$")]

_RELEASE_PYTHONS = "RELEASE_PYTHON_VERSIONS"
_CI_PYTHONS = "CI_PYTHON_VERSIONS"
_HARMLESS_TABLES = ("RELEASE_TYPES", "_BUILD_TOOLS_DIR")  # The script only checks its arguments against the first.


class BuiltFor:
    """Collects the kinds of run that build each version of something, on each platform."""

    def __init__(self) -> None:
        self._kinds: dict[str, dict[str, list[str]]] = {}
        self._places: dict[str, Location] = {}

    def add(self, kind: str, versions: Mapping[Platform, Iterable[str]], at: Location) -> None:
        """Note that a kind of run builds these versions, as the table at this place says."""
        for platform, names in versions.items():
            for name in dict.fromkeys(names):
                self._places.setdefault(name, at)
                self._kinds.setdefault(name, {}).setdefault(platform, []).append(kind)

    @property
    def places(self) -> Mapping[str, Location]:
        """Return each version in the order of its first mention, with the place of that."""
        return self._places

    def values(self, name: str, platform: str) -> dict[str, Value]:
        """Return a version's `built_for` on one platform."""
        return {"built_for": tuple(sorted(self._kinds.get(name, {}).get(platform, [])))}


def python_versions(tables: PythonTables, platforms: tuple[Platform, ...] = PLATFORMS) -> dict[str, CatalogEntry]:
    """Return the Python versions that a framework is built with, by default."""
    for_releases = tables.read(_RELEASE_PYTHONS, list[Python])
    for_ci = tables.read(_CI_PYTHONS, dict[Platform, list[Python]])
    built_for = BuiltFor()
    built_for.add("release", dict.fromkeys(platforms, for_releases), tables.at(_RELEASE_PYTHONS))
    built_for.add("ci", for_ci, tables.at(_CI_PYTHONS))
    entries = {}
    for name, at in built_for.places.items():
        entries[name] = entry_from({platform: built_for.values(name, platform) for platform in platforms}, at)
    return entries


def unknown_tables(tables: PythonTables) -> list[str]:
    """Return a doubt for each table that was not read. All that these scripts hold bears on the rows."""
    return tables.unknown_tables([name for name in tables.names if name.isupper() and name not in _HARMLESS_TABLES])
