"""Reads BUILD_TOPOLOGY.toml: the stages, what each needs, and the artifacts that they leave.

Its source sets are not read. They say what a stage clones, and the CMake files say what it builds from that.
"""

from collections.abc import Iterable, Mapping
from typing import Annotated

from pydantic import Field

from control_plane.discover.files import Files, Shape
from control_plane.discover.protocol import Catalogs, Found
from control_plane.discover.therock.entries import PLATFORMS
from control_plane.errors import InputError
from control_plane.model.base import parse
from control_plane.model.catalog import STAGES, CatalogEntry
from control_plane.model.graph import Cycle, Graph
from control_plane.model.location import Location
from control_plane.model.values import Value, as_list

SOURCE = "BUILD_TOPOLOGY.toml"
ARTIFACTS = "topology_artifacts"


class _Stage(Shape):
    artifact_groups: list[str] = []
    type: str = ""


class _Group(Shape):
    artifact_group_deps: list[str] = []
    disable_platforms: list[str] = []


class _Artifact(Shape):
    artifact_group: str = ""
    artifact_deps: list[str] = []
    test_artifacts: list[str] = []
    type: str = ""
    platform: str = ""
    disable_platforms: list[str] = []
    disable_platforms_if_flags_not_set: dict[str, object] = {}


class _Topology(Shape):
    build_stages: dict[Annotated[str, Field(pattern=r"^[\w.-]+$")], _Stage] = Field(min_length=1)
    artifact_groups: dict[str, _Group] = {}
    artifacts: dict[str, _Artifact] = {}

    def group(self, name: str) -> _Group:
        return self.artifact_groups.get(name) or _Group()

    def stages_of(self, groups: Iterable[str]) -> list[str]:
        wanted = set(groups)
        return [name for name, stage in self.build_stages.items() if wanted.intersection(stage.artifact_groups)]


def read(files: Files, known: Catalogs) -> Found:
    """Return the stages, each on the platforms of its artifacts, and the artifacts."""
    topology = parse(_Topology, files.toml(SOURCE), SOURCE)
    artifacts = _artifacts(topology)
    stages = {name: _stage(topology, name, artifacts) for name in topology.build_stages}
    try:
        Graph({name: as_list(stage.values["needs"]) for name, stage in stages.items()}).order()
    except Cycle as cycle:
        raise InputError(f"{SOURCE}: its stages form a cycle: {cycle}") from None
    return Found(catalogs={STAGES: stages, ARTIFACTS: artifacts})


def _artifacts(topology: _Topology) -> dict[str, CatalogEntry]:
    """Return each artifact, on the platforms where it may be built. It is sure to be built on those of `always_on`."""
    test_artifacts = {name for artifact in topology.artifacts.values() for name in artifact.test_artifacts}
    entries = {}
    for name, artifact in topology.artifacts.items():
        disabled = {*artifact.disable_platforms, *topology.group(artifact.artifact_group).disable_platforms}
        enabled = [platform for platform in PLATFORMS if platform not in disabled]
        platforms = tuple(platform for platform in enabled if artifact.platform in ("", platform))
        behind_flags = artifact.disable_platforms_if_flags_not_set
        values: dict[str, Value] = {
            "stage": tuple(topology.stages_of([artifact.artifact_group])),
            "per_target": artifact.type == "target-specific",
            "is_test": name.endswith("tests") or name in test_artifacts,
            "always_on": tuple(platform for platform in platforms if platform not in behind_flags),
        }
        entries[name] = CatalogEntry(values=values, platforms=platforms)
    return entries


def _stage(topology: _Topology, name: str, artifacts: Mapping[str, CatalogEntry]) -> CatalogEntry:
    stage = topology.build_stages[name]
    needed_groups: list[str] = []
    for group in map(topology.group, stage.artifact_groups):
        needed_groups += group.artifact_group_deps

    platforms: set[str] = set()
    for artifact_name, artifact in topology.artifacts.items():
        if artifact.artifact_group not in stage.artifact_groups:
            continue
        platforms.update(artifacts[artifact_name].platforms)
        for need in artifact.artifact_deps:
            needed_groups.append(topology.artifacts.get(need, _Artifact()).artifact_group)

    values: dict[str, Value] = {
        "needs": tuple(other for other in topology.stages_of(needed_groups) if other != name),
        "per_target": stage.type == "per-arch",
    }
    at = Location(file=SOURCE, keys=("build_stages", name))
    return CatalogEntry(values=values, platforms=tuple(sorted(platforms)), at=at)
