"""Reads the keys of a Cargo.toml that say what a crate is built from."""

from collections.abc import Iterator, Mapping
from typing import Annotated, Any

from pydantic import AliasChoices, BeforeValidator, Field

from control_plane.discover.files import Files, Shape
from control_plane.discover.paths import joined
from control_plane.model.base import parse
from control_plane.model.key_paths import KeyPath

MANIFEST = "Cargo.toml"
DEV_TABLES = ("dev-dependencies", "dev_dependencies")


class Requirement(Shape):
    """One entry of a table of dependencies or patches."""

    path: str | None = None
    package: str = ""  # The crate's real name, if the entry's key is another.
    workspace: bool = False
    base: str = ""  # In nightly Cargo, a folder from its configuration that `path` starts from.


def as_table(requirement: object) -> object:
    """Spell out a requirement that is only a version."""
    if isinstance(requirement, str):
        return {"version": requirement}
    return requirement


Requirements = dict[str, Annotated[Requirement, BeforeValidator(as_table)]]


class DependencyTables(Shape):
    """The tables at the top of a manifest, or under one `target`. Before edition 2024, `_` could stand for `-`."""

    normal: Requirements = Field({}, alias="dependencies")
    build: Requirements = Field({}, alias="build-dependencies")
    dev: Requirements = Field({}, alias="dev-dependencies")
    build_dependencies: Requirements = {}
    dev_dependencies: Requirements = {}

    def by_name(self) -> dict[str, Requirements]:
        """Return the tables under the names that the manifest has for them."""
        return {
            "dependencies": self.normal,
            "build-dependencies": self.build,
            "build_dependencies": self.build_dependencies,
            "dev-dependencies": self.dev,
            "dev_dependencies": self.dev_dependencies,
        }


class PackageTable(Shape, extra="allow"):
    name: str = Field(min_length=1)
    workspace: str | None = None  # The folder of its workspace, if that is not the nearest one above it.

    @property
    def other_keys(self) -> Mapping[str, Any]:
        return self.model_extra or {}

    def inherited_keys(self) -> list[str]:
        """Return the keys that are taken from `workspace.package`."""
        return [key for key, value in self.other_keys.items() if is_inherited(value)]


def is_inherited(value: object) -> bool:
    """Tell whether a value only says `workspace = true`."""
    return isinstance(value, dict) and value.get("workspace") is True


class WorkspaceTable(Shape):
    members: list[str] = []
    exclude: list[str] = []
    dependencies: Requirements = {}
    package: dict[str, Any] = {}


class BuildTarget(Shape):
    path: str = ""


class Manifest(DependencyTables):
    package: PackageTable | None = Field(None, validation_alias=AliasChoices("package", "project"))
    workspace: WorkspaceTable | None = None
    target: dict[str, DependencyTables] = {}
    patch: dict[str, Requirements] = {}
    replace: Requirements = {}
    lints: dict[str, Any] = {}
    lib: BuildTarget = BuildTarget()
    bin: list[BuildTarget] = []
    example: list[BuildTarget] = []
    test: list[BuildTarget] = []
    bench: list[BuildTarget] = []

    def requirements(self) -> Iterator[tuple[KeyPath, Requirement]]:
        """Yield each dependency of every kind and platform, with its keys. The last two are its table and its name."""
        places: dict[KeyPath, DependencyTables] = {(): self}
        places |= {("target", platform): tables for platform, tables in self.target.items()}
        for place, tables in places.items():
            for table_name, table in tables.by_name().items():
                for key, requirement in table.items():
                    yield (*place, table_name, key), requirement

    def target_paths(self) -> list[str]:
        """Return the source file of each library, program, example, test and benchmark that names one."""
        targets = [self.lib, *self.bin, *self.example, *self.test, *self.bench]
        return [target.path for target in targets if target.path]


def manifest_in(folder: str) -> str:
    """Return the path of a folder's manifest."""
    return joined(folder, MANIFEST)


def read_manifest(files: Files, folder: str) -> Manifest:
    """Read the manifest of a folder."""
    path = manifest_in(folder)
    return parse(Manifest, files.toml(path), path)
