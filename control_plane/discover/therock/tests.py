"""Reads the test components from fetch_test_configurations.py."""

from collections.abc import Collection
from typing import Annotated

from pydantic import Field, StrictBool, StrictInt

from control_plane.discover.files import Files
from control_plane.discover.protocol import Catalogs, Found
from control_plane.discover.therock.entries import PLATFORMS, Name, Platform, Text, entry_from, values_on
from control_plane.discover.therock.python_tables import PythonTables, Row
from control_plane.errors import InputError
from control_plane.model.catalog import CatalogEntry
from control_plane.model.values import Value, as_list

SOURCE = "build_tools/github_actions/fetch_test_configurations.py"

_TESTS = "test_matrix"
_GROUPS = "TEST_LABEL_GROUPS"
_COMMON = "_common_settings"
# These say how a job runs, which is left to TheRock's script. That overwrites `total_shards` without reading it.
_HARMLESS_KEYS = frozenset(
    {"additional_requirements_files", "container_image", "container_options", "expect_failure", "fetch_artifact_args"}
    | {"job_name", "test_script", "timeout_minutes", "total_shards"}
)


class _Test(Row):
    platform: list[Platform]
    total_shards_dict: dict[Platform, Annotated[StrictInt, Field(ge=1, le=256)]] = {}
    linux_cpu_runner: StrictBool = False
    test_runner: Text = ""
    multi_gpu: dict[Platform, list[Text]] | None = None
    include_family: dict[Platform, list[Text]] = {}
    exclude_family: dict[Platform, list[Text]] = {}


def read(files: Files, known: Catalogs) -> Found:
    """Return the catalog `tests`. A test that is turned off, by an empty list of platforms, is left out."""
    tables = PythonTables(files, SOURCE)
    tests = tables.read(_TESTS, dict[Name, _Test])
    entries = {}
    doubts = []
    for name, test in tests.items():
        doubts += tables.unknown_keys((_TESTS, name), test, _HARMLESS_KEYS)
        values = {str(platform): _values(test, platform, known) for platform in test.platform}
        if values:
            entries[name] = entry_from(values, tables.at(_TESTS, name))
    if not entries:
        raise InputError(tables.message((_TESTS,), "it has no test"))
    if tables.has(_COMMON):
        doubts += tables.unknown_keys((_COMMON,), tables.read(_COMMON, Row), _HARMLESS_KEYS)
    if tables.has(_GROUPS):
        groups = _groups(tables, entries)
        for name in groups.keys() & entries.keys():
            doubts.append(tables.message((_GROUPS, name), "a test has this name too"))
        entries = groups | entries
    return Found(catalogs={"tests": dict(sorted(entries.items()))}, doubts=doubts)


def _groups(tables: PythonTables, tests: Collection[str]) -> dict[str, CatalogEntry]:
    groups = {}
    for name, members in tables.read(_GROUPS, dict[Name, list[Name]]).items():
        existing = tuple(sorted(set(members) & set(tests)))
        if existing:
            at = tables.at(_GROUPS, name)
            groups[name] = CatalogEntry(values={"stands_for": existing}, platforms=PLATFORMS, at=at)
    return groups


def _values(test: _Test, platform: Platform, known: Catalogs) -> dict[str, Value]:
    values = _family_limits(test, platform, known)
    shards = test.total_shards_dict.get(platform, 1)
    if shards > 1:
        values["shards"] = shards
    if test.multi_gpu is not None:
        values["runner"] = "multi-gpu"
    elif test.linux_cpu_runner and platform == "linux":
        values["runner"] = "cpu"
    if test.test_runner:
        values["runs_on"] = test.test_runner
    return values


def _family_limits(test: _Test, platform: Platform, known: Catalogs) -> dict[str, Value]:
    """Return `only_for` and `not_for`. TheRock names a family by its full name, or by a target that it fetches."""
    included = set(test.include_family.get(platform, []))
    excluded = set(test.exclude_family.get(platform, []))
    if not included and not excluded and test.multi_gpu is None:
        return {}
    families = {name: entry for name, entry in known["targets"].items() if platform in entry.platforms}
    only_for = []
    not_for = []
    for name, entry in families.items():
        family = values_on(entry, platform)
        spellings = {family["family"], *as_list(family.get("fetch_gfx_targets", ()))}
        is_included = not included or bool(spellings & included)
        has_enough_gpus = test.multi_gpu is None or family["family"] in test.multi_gpu.get(platform, [])
        if is_included and has_enough_gpus:
            only_for.append(name)
        if spellings & excluded:
            not_for.append(name)

    limits: dict[str, Value] = {}
    if not only_for:
        not_for = list(families)  # An empty `only_for` would mean every family.
    elif included or test.multi_gpu is not None:
        limits["only_for"] = tuple(only_for)
    if not_for:
        limits["not_for"] = tuple(not_for)
    return limits
