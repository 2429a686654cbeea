"""Reads JAX's release lines and Python versions from configure_jax_release_matrix.py."""

from collections.abc import Collection
from typing import Literal

from control_plane.discover.files import Files
from control_plane.discover.protocol import Catalogs, Found
from control_plane.discover.therock.entries import PLATFORMS, Name, Text
from control_plane.discover.therock.frameworks import Python, python_versions, unknown_tables
from control_plane.discover.therock.python_tables import PythonTables, Row
from control_plane.errors import InputError
from control_plane.model.catalog import CatalogEntry
from control_plane.model.values import Value

SOURCE = "build_tools/github_actions/configure_jax_release_matrix.py"

_LINES = "JAX_REF_CONFIGS"
_REFS = {"ci": "CI_JAX_REFS", "release": "RELEASE_JAX_REFS"}
_PREFIX = "rocm-jaxlib-v"


class _Line(Row):
    jax_ref: Name
    jax_repository: Name
    gfx_arch: Text
    exclude_python_versions: list[Python] = []


def read(files: Files, known: Catalogs) -> Found:
    """Return the catalogs `jax` and `jax_python_versions`, and the entry `packages` of `jax_sources`."""
    tables = PythonTables(files, SOURCE)
    lines = tables.read(_LINES, dict[Name, _Line])
    if not lines:
        raise InputError(tables.message((_LINES,), "it has no release line"))
    built_for = _built_for(tables, lines)
    pythons = python_versions(tables, ("linux",))
    mentioned_pythons = set(pythons)
    for line in lines.values():
        mentioned_pythons.update(line.exclude_python_versions)

    newest_key, newest = list(lines.items())[-1]
    source: dict[str, Value] = {"repository": newest.jax_repository, "gfx_arch": newest.gfx_arch}
    packages = CatalogEntry(values=source, platforms=PLATFORMS, at=tables.at(_LINES, newest_key))
    entries = {}
    doubts = []
    for key, line in lines.items():
        doubts += tables.unknown_keys((_LINES, key), line)
        name = line.jax_ref.removeprefix(_PREFIX)
        if not name or name in entries:
            raise InputError(tables.message((_LINES, key, "jax_ref"), "it must name a line of its own"))
        values = _differences(line, newest)
        values["built_for"] = tuple(built_for[key])
        values["python"] = _constraint(line.exclude_python_versions, mentioned_pythons)
        entries[name] = CatalogEntry(values=values, platforms=PLATFORMS, at=tables.at(_LINES, key))
    catalogs = {"jax": entries, "jax_sources": {"packages": packages}, "jax_python_versions": pythons}
    return Found(catalogs=catalogs, doubts=doubts + unknown_tables(tables))


def _built_for(tables: PythonTables, lines: Collection[str]) -> dict[str, list[str]]:
    """Return the kinds of run that build each line."""
    kinds: dict[str, list[str]] = {key: [] for key in lines}
    for kind, table in _REFS.items():
        refs = tables.read(table, dict[Literal["linux"], list[Name]])
        for key in dict.fromkeys(refs.get("linux", [])):
            if key not in lines:
                raise InputError(tables.message((table, "linux"), f"{_LINES} has no {key}"))
            kinds[key].append(kind)
    return kinds


def _differences(line: _Line, usual: _Line) -> dict[str, Value]:
    """Return the keys in which a line differs from what its name and its source say."""
    values: dict[str, Value] = {}
    if not line.jax_ref.startswith(_PREFIX):
        values["ref"] = line.jax_ref
    if line.jax_repository != usual.jax_repository:
        values["repository"] = line.jax_repository
    if line.gfx_arch != usual.gfx_arch:
        values["gfx_arch"] = line.gfx_arch
    return values


def _constraint(excluded: Collection[str], mentioned: Collection[str]) -> str:
    """Return a constraint that allows the oldest Python that the script mentions and all later, but for the excluded.

    A constraint cannot tell 3.14t from 3.14, so to exclude only the first excludes neither.
    """
    excluded_minors = {_minor(version) for version in excluded if not version.endswith("t")}
    for version in mentioned:
        if version not in excluded:
            excluded_minors.discard(_minor(version))
    oldest = min(map(_minor, mentioned), default=0)
    while oldest in excluded_minors:
        oldest += 1
    gaps = [f"!=3.{minor}" for minor in sorted(excluded_minors) if minor > oldest]
    return ",".join([f">=3.{oldest}", *gaps])


def _minor(version: str) -> int:
    return int(version.removeprefix("3.").removesuffix("t"))
