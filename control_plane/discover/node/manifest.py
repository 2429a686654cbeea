"""Reads a package.json."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated, Any

from pydantic import BeforeValidator, Field

from control_plane.discover.files import Files, Shape
from control_plane.discover.paths import joined
from control_plane.model.base import parse
from control_plane.model.location import Location

MANIFEST = "package.json"
DEPENDENCY_TABLES = ("dependencies", "devDependencies", "optionalDependencies", "peerDependencies")
_NO_TEST = "no test specified"  # From the script that `npm init` writes, which only fails.


def _table_or_nothing(value: object) -> object:
    """Read null, an empty list and a YAML key with no value as an empty table, as the package managers do."""
    return value or {}


MAY_BE_BLANK = BeforeValidator(_table_or_nothing)
Specifiers = Annotated[dict[str, str], MAY_BE_BLANK]  # By the name under which each package is imported.
Table = Annotated[dict[str, Any], MAY_BE_BLANK]


class DependencyTables(Shape):
    """The dependencies of a manifest, which some locks repeat."""

    dependencies: Specifiers = Field(default_factory=dict)
    devDependencies: Specifiers = Field(default_factory=dict)
    optionalDependencies: Specifiers = Field(default_factory=dict)
    peerDependencies: Specifiers = Field(default_factory=dict)


class _PackageJson(DependencyTables):
    name: str | None = None
    scripts: Table = Field(default_factory=dict)


@dataclass(frozen=True, kw_only=True)
class Dependency:
    """One line of a manifest's dependencies. A dev dependency counts like any other, since bundlers compile it in."""

    name: str
    specifier: str
    at: Location


@dataclass(frozen=True, kw_only=True)
class Manifest:
    """What a package says of itself."""

    folder: str
    name: str = ""
    dependencies: tuple[Dependency, ...] = ()
    test_script: str = ""  # Empty if it has no real one.

    @property
    def path(self) -> str:
        return joined(self.folder, MANIFEST)


def read_manifest(files: Files, folder: str) -> Manifest:
    """Return the manifest in a folder."""
    path = joined(folder, MANIFEST)
    written = parse(_PackageJson, files.json(path), path)
    return Manifest(
        folder=folder,
        name=written.name or "",
        dependencies=tuple(_dependencies(written, path)),
        test_script=_test_script(written),
    )


def _test_script(written: _PackageJson) -> str:
    script = written.scripts.get("test")
    if not isinstance(script, str) or _NO_TEST in script:
        return ""
    return script.strip()


def _dependencies(written: _PackageJson, path: str) -> Iterator[Dependency]:
    for table in DEPENDENCY_TABLES:
        for name, specifier in getattr(written, table).items():
            yield Dependency(name=name, specifier=specifier, at=Location(file=path, keys=(table, name)))
