"""Reads the GPU families, the build variants and the build runners from amdgpu_family_matrix.py."""

from collections.abc import Collection, Mapping
from typing import Annotated

from pydantic import Field, StrictBool, StrictInt

from control_plane.discover.files import Files
from control_plane.discover.protocol import Catalogs, Found
from control_plane.discover.therock import amdgpu_targets
from control_plane.discover.therock.entries import PLATFORMS, Name, Platform, Text, entry_from
from control_plane.discover.therock.python_tables import PythonTables, Row
from control_plane.errors import InputError
from control_plane.model.catalog import CatalogEntry, pool_key
from control_plane.model.key_paths import KeyPath
from control_plane.model.location import Location
from control_plane.model.values import Pool, Value

SOURCE = "build_tools/github_actions/amdgpu_family_matrix.py"

_TABLE_PREFIX = "amdgpu_family_info_matrix_"
_BUILT_ON = {
    f"{_TABLE_PREFIX}presubmit": ("pull_request", "push", "schedule"),
    f"{_TABLE_PREFIX}postsubmit": ("push", "schedule"),
    f"{_TABLE_PREFIX}nightly": ("schedule",),
}
_VARIANTS = "all_build_variants"
_BUILD_RUNNERS = "BUILD_RUNNER_LABELS"
_POOLS = ("default", "sanitizer")


class _Runner(Row):
    label: Annotated[Text, Field(min_length=1)]
    count: Annotated[StrictInt, Field(ge=0)] | None = None
    weight: Annotated[float, Field(ge=0, strict=True, allow_inf_nan=False)] | None = None


class _Family(Row):
    """A family on one platform. The pack's keys have the names of these fields."""

    family: Name
    build_variants: tuple[Name, ...]
    fetch_gfx_targets: tuple[Text, ...] = Field(alias="fetch-gfx-targets")
    test_runs_on: Text = Field(alias="test-runs-on")
    test_runs_on_labels: list[_Runner] = Field([], alias="test-runs-on-labels")
    test_runs_on_sandbox: Text = Field("", alias="test-runs-on-sandbox")
    test_runs_on_multi_gpu: Text = Field("", alias="test-runs-on-multi-gpu")
    test_runs_on_multi_gpu_labels: list[_Runner] = Field([], alias="test-runs-on-multi-gpu-labels")
    test_runs_on_kernel: dict[Name, Text] = Field({}, alias="test-runs-on-kernel")
    benchmark_runs_on: Text = Field("", alias="benchmark-runs-on")
    test_labels_for_family: tuple[Text, ...] = ()
    sanity_check_only_for_family: StrictBool = False
    bypass_tests_for_releases: StrictBool = False
    run_full_tests_only: StrictBool = Field(False, alias="run-full-tests-only")
    nightly_check_only_for_family: StrictBool = False
    submodule_bump_tests_only: StrictBool = False


class _Variant(Row):
    build_variant_label: Name
    build_variant_suffix: Text = ""
    build_variant_cmake_preset: Text


_Families = dict[Name, Annotated[dict[Platform, _Family], Field(min_length=1)]]


def read(files: Files, known: Catalogs) -> Found:
    """Return the catalogs `targets`, `variants` and `platforms`."""
    doubts = []
    try:
        build_targets = amdgpu_targets.targets_by_family(files)
    except InputError as error:  # The families are still worth more than the snapshot's.
        build_targets = {}
        doubts.append(str(error))
    reader = _FamilyTables(PythonTables(files, SOURCE), build_targets)
    catalogs = {"targets": reader.families(), "variants": reader.variants(), "platforms": reader.platforms()}
    return Found(catalogs=catalogs, doubts=[*doubts, *reader.doubts])


class _FamilyTables:
    def __init__(self, tables: PythonTables, build_targets: Mapping[str, tuple[str, ...]]) -> None:
        self._tables = tables
        self._build_targets = build_targets
        self.doubts: list[str] = []

    def families(self) -> dict[str, CatalogEntry]:
        """Return the families. As in TheRock, one in several tables is built as the first says, and is as the last."""
        built_on: dict[str, tuple[str, ...]] = {}
        entries = {}
        for table, triggers in _BUILT_ON.items():
            for name, platforms in self._tables.read(table, _Families).items():
                built_on.setdefault(name, triggers)
                values: dict[str, dict[str, Value]] = {}
                for platform, family in platforms.items():
                    values[platform] = self._family_values(family, (table, name, platform))
                    values[platform]["built_on"] = built_on[name]
                entries[name] = entry_from(values, self._tables.at(table, name))
        if not entries:
            raise InputError(f"{SOURCE}: its tables have no family")
        self.doubts += self._tables.unknown_tables([name for name in self._tables.names if _TABLE_PREFIX in name])
        return entries

    def _family_values(self, family: _Family, keys: KeyPath) -> dict[str, Value]:
        self.doubts += self._tables.unknown_keys(keys, family)
        values: dict[str, Value] = {"build_variants": family.build_variants}
        for key, field in _Family.model_fields.items():
            value = getattr(family, key)
            if value and isinstance(value, list):
                values[key] = self._pool(value, (*keys, field.alias or key))
            elif value:
                values[key] = value
        if family.family in self._build_targets:
            values["build_targets"] = self._build_targets[family.family]
        elif self._build_targets:  # Otherwise one doubt speaks for all families.
            problem = f"no plain call in {amdgpu_targets.FILE} gives the targets of {family.family}"
            self.doubts.append(self._tables.message((*keys, "family"), problem))

        # A gate becomes `tested_on`, which a pack can replace. If there are two, the second stays as it is.
        if values.pop("nightly_check_only_for_family", False):
            values["tested_on"] = ("schedule", "dispatch")
        elif values.pop("submodule_bump_tests_only", False):
            values["tested_on"] = ("dispatch", "submodule-bump")
        return values

    def variants(self) -> dict[str, CatalogEntry]:
        """Return the variants. Each exists on every platform, so that a run can say why one builds nothing there."""
        table = self._tables.read(_VARIANTS, dict[Platform, dict[Name, _Variant]])
        values: dict[str, dict[str, dict[str, Value]]] = {}
        places: dict[str, Location] = {}
        for platform, variants in table.items():
            for name, variant in variants.items():
                keys = (_VARIANTS, platform, name)
                places.setdefault(name, self._tables.at(*keys))
                self.doubts += self._tables.unknown_keys(keys, variant)
                if variant.build_variant_label != name:
                    self.doubts.append(self._tables.message(keys, "its label differs from its name"))
                values.setdefault(name, {})[platform] = _variant_values(name, variant, variants)

        entries = {}
        for name, by_platform in values.items():
            if by_platform.get("windows", {}).get("sanitizer"):
                by_platform["windows"]["on_windows"] = True
            first = next(iter(by_platform.values()))
            everywhere: dict[str, dict[str, Value]] = {
                platform: by_platform.get(platform, first) for platform in PLATFORMS
            }
            entries[name] = entry_from(everywhere, places[name])
        return entries

    def platforms(self) -> dict[str, CatalogEntry]:
        """Return each platform's pools of build runners. Without a pool of their own, sanitizers use the default."""
        table = self._tables.read(_BUILD_RUNNERS, dict[Platform, dict[Name, list[_Runner]]])
        entries: dict[str, CatalogEntry] = {}
        for platform in PLATFORMS:
            pools = table.get(platform, {})
            if not pools.get("default"):
                raise InputError(self._tables.message((_BUILD_RUNNERS, platform), "it has no default runners"))
            values: dict[str, Value] = {}
            for name, runners in pools.items():
                keys = (_BUILD_RUNNERS, platform, name)
                if name in _POOLS:
                    values[pool_key(name)] = self._pool(runners, keys)
                else:
                    self.doubts.append(self._tables.message(keys, "this pool is unknown, so no build runs on it"))
            at = self._tables.at(_BUILD_RUNNERS, platform)
            entries[platform] = CatalogEntry(values=values, platforms=PLATFORMS, at=at)
        return entries

    def _pool(self, runners: list[_Runner], keys: KeyPath) -> Pool:
        for index, runner in enumerate(runners):
            self.doubts += self._tables.unknown_keys((*keys, index), runner)
        members = [runner.model_dump(include=set(_Runner.model_fields), exclude_none=True) for runner in runners]
        if len(members) == 1 and not Pool(members):
            return Pool([{"label": runners[0].label}])  # TheRock takes a lone runner whatever it weighs.
        return Pool(members)


def _variant_values(name: str, variant: _Variant, variants: Collection[str]) -> dict[str, Value]:
    """Return a variant's keys. The usual suffix and preset are left out, so that one that is `like` it gets its own."""
    suffix = variant.build_variant_suffix
    preset = variant.build_variant_cmake_preset
    base = suffix or "release"
    if base not in variants:
        base = name
    values: dict[str, Value] = {"base": base}
    usual_suffix = ""
    usual_preset = ""
    if "san" in name:  # This is how TheRock tells a sanitizer.
        values["sanitizer"] = True
        usual_suffix = base
        usual_preset = f"linux-release-{name}"
    if suffix != usual_suffix:
        values["suffix"] = suffix
    if preset != usual_preset:
        values["preset"] = preset
    return values
