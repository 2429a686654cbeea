"""Reads what one pyproject.toml says about its project and the packages that it requires."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from typing import Annotated

from packaging.requirements import InvalidRequirement, Requirement
from packaging.utils import canonicalize_name
from pydantic import BeforeValidator, Field

from control_plane.discover.files import Files, Shape
from control_plane.discover.paths import joined
from control_plane.errors import InputError, clip
from control_plane.model.base import parse
from control_plane.model.discovery import DEV, Part
from control_plane.model.location import Location

MANIFEST = "pyproject.toml"
LOCK = "uv.lock"
PYTEST_PLUGINS = "pytest11"  # The group of entry points that pytest loads.


class PackageSource(Shape):
    """One entry of `tool.uv.sources`."""

    workspace: bool | str = False  # Text is the folder of another workspace.
    path: str = ""


def _as_list(value: object) -> object:
    return value if isinstance(value, list) else [value]


class WorkspaceTable(Shape):
    members: list[str] = []
    exclude: list[str] = []


class _UvTable(Shape):
    managed: bool = True
    workspace: WorkspaceTable | None = None
    sources: dict[str, Annotated[list[PackageSource], BeforeValidator(_as_list)]] = Field(default_factory=dict)
    dev_dependencies: list[str] = Field(default_factory=list, alias="dev-dependencies")
    override_dependencies: list[str | dict[str, object]] = Field(default_factory=list, alias="override-dependencies")
    extra_build_dependencies: dict[str, list[str | dict[str, object]]] = Field(
        default={}, alias="extra-build-dependencies"
    )


class _ToolTable(Shape):
    uv: _UvTable = Field(default_factory=_UvTable)


class _ProjectTable(Shape):
    name: str = Field(min_length=1)
    dynamic: list[str] = []
    dependencies: list[str] = []
    optional_dependencies: dict[str, list[str]] = Field(default_factory=dict, alias="optional-dependencies")
    entry_points: dict[str, object] = Field(default_factory=dict, alias="entry-points")


class _BuildTable(Shape):
    requires: list[str] = []


class _Document(Shape):
    project: _ProjectTable | None = None
    build_system: _BuildTable = Field(default_factory=_BuildTable, alias="build-system")
    dependency_groups: dict[str, list[str | dict[str, object]]] = Field(default_factory=dict, alias="dependency-groups")
    tool: _ToolTable = Field(default_factory=_ToolTable)


@dataclass(frozen=True, kw_only=True)
class Need:
    """One requirement that a part of a project has. Its names are normalised."""

    user: Part
    name: str
    extras: tuple[str, ...]
    url: str
    at: Location


@dataclass(frozen=True, kw_only=True)
class Project:
    """A folder with a pyproject.toml."""

    folder: str
    manifest: str
    name: str = ""  # As it is written. It is empty if there is no [project] table.
    is_readable: bool = True  # If it is not, its folder stands in for its name.
    is_managed: bool = True
    is_dynamic: bool = True  # Whether only its build backend knows some of its requirements.
    is_pytest_plugin: bool = False
    workspace: WorkspaceTable | None = None
    sources: dict[str, list[PackageSource]]  # By normalised name.
    needs: tuple[Need, ...] = ()
    overrides: tuple[Need, ...] = ()
    extra_build_needs: tuple[Need, ...] = ()  # The `user` of each is the name of the package that is built.


def read_project(files: Files, folder: str) -> Project:
    """Return the project in a folder. Raise InputError if its manifest cannot be read."""
    manifest = joined(folder, MANIFEST)
    document = parse(_Document, files.toml(manifest), manifest)
    uv = document.tool.uv
    uv_at = Location(file=manifest, keys=("tool", "uv"))
    return Project(
        folder=folder,
        manifest=manifest,
        name=document.project.name if document.project else "",
        is_managed=uv.managed,
        is_dynamic=_is_dynamic(document.project),
        is_pytest_plugin=document.project is not None and PYTEST_PLUGINS in document.project.entry_points,
        workspace=uv.workspace,
        sources={canonicalize_name(name): sources for name, sources in uv.sources.items()},
        needs=tuple(_own_needs(document, folder, Location(file=manifest))),
        overrides=tuple(_needs(Part(folder), uv.override_dependencies, uv_at.child("override-dependencies"))),
        extra_build_needs=tuple(_extra_build_needs(uv, uv_at.child("extra-build-dependencies"))),
    )


def _is_dynamic(table: _ProjectTable | None) -> bool:
    if table is None:
        return True
    return "dependencies" in table.dynamic or "optional-dependencies" in table.dynamic


def _own_needs(document: _Document, folder: str, at: Location) -> Iterator[Need]:
    if document.project:
        yield from _needs(Part(folder), document.project.dependencies, at.child("project", "dependencies"))
        for extra, entries in document.project.optional_dependencies.items():
            part = Part(folder, canonicalize_name(extra))
            yield from _needs(part, entries, at.child("project", "optional-dependencies", extra))
    yield from _needs(Part(folder), document.build_system.requires, at.child("build-system", "requires"))

    # All groups are one part, so `include-group` adds nothing to it.
    dev = Part(folder, DEV)
    for group, group_entries in document.dependency_groups.items():
        yield from _needs(dev, group_entries, at.child("dependency-groups", group))
    yield from _needs(dev, document.tool.uv.dev_dependencies, at.child("tool", "uv", "dev-dependencies"))


def _extra_build_needs(uv: _UvTable, at: Location) -> Iterator[Need]:
    for name, entries in uv.extra_build_dependencies.items():
        texts = [entry.get("requirement") if isinstance(entry, dict) else entry for entry in entries]
        yield from _needs(Part(canonicalize_name(name)), texts, at.child(name))


def _needs(user: Part, entries: Iterable[object], at: Location) -> Iterator[Need]:
    """Yield a need for each entry that is text."""
    for index, entry in enumerate(entries):
        if not isinstance(entry, str):
            continue
        requirement = parse_requirement(entry)
        if requirement is None:
            raise InputError(f"{at.child(index)}: {clip(entry, 80)!r} is not a valid requirement")
        yield Need(
            user=user,
            name=canonicalize_name(requirement.name),
            extras=tuple(sorted(canonicalize_name(extra) for extra in requirement.extras)),
            url=requirement.url or "",
            at=at.child(index),
        )


@lru_cache(maxsize=8192)
def parse_requirement(text: str) -> Requirement | None:
    """Return a requirement, or None if the text is not one. Its marker is left out, since no edge depends on it."""
    try:
        return Requirement(text.partition(";")[0].strip())
    except InvalidRequirement:
        return None
