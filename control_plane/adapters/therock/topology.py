"""Reads BUILD_TOPOLOGY.toml: stages, what they are built from, and the artifacts they leave."""

import re
import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from control_plane.clients.git import Git
from control_plane.common.files import read_data
from control_plane.errors import InputError, ServiceError
from control_plane.model.catalog import Catalog
from control_plane.model.facts import Stage
from control_plane.model.values import as_list

FILE = "BUILD_TOPOLOGY.toml"

_Table = dict[str, Any]


@dataclass(frozen=True, kw_only=True)
class Artifact:
    name: str
    per_target: bool
    platforms: list[str]
    is_test: bool


@dataclass(frozen=True, kw_only=True)
class Topology:
    stages: dict[str, Stage]
    artifacts: dict[str, list[Artifact]]  # By stage.
    source_sets: dict[str, list[list[str]]]  # By stage, the submodules of each set that it clones.


def read_topology(root: Path, platforms: Sequence[str]) -> Topology | None:
    """Return the checkout's topology, or None if it has no such file."""
    path = root / FILE
    if not path.is_file():
        return None
    data = read_data(path)
    submodule_paths = _submodule_paths(root)
    try:
        topology = _TopologyFile(data, submodule_paths, platforms).topology()
    except (AttributeError, TypeError, ValueError):
        raise InputError(f"{path}: a stage, group or artifact is not a table of names and lists; correct it") from None
    if not topology.stages:
        raise InputError(f"{path}: it has no [build_stages.NAME] table; add one")
    return topology


def checkout_stages(topology: Topology, known: Catalog) -> dict[str, Stage]:
    """Return the topology's stages. It does not say where each is built, so those that the pack knows take its word."""
    stages = dict(topology.stages)
    for name, stage in topology.stages.items():
        if name not in known.entries:
            continue
        needed = {*stage.needs, *as_list(known.value(name, "needs"))}
        needs = [other for other in stages if other in needed]
        stages[name] = stage.model_copy(update={"platforms": list(known.entries[name].platforms), "needs": needs})
    return stages


class _TopologyFile:
    """The file's tables. A stage lists groups, and each artifact names its group."""

    def __init__(self, data: _Table, submodule_paths: dict[str, str], platforms: Sequence[str]) -> None:
        self._stages: dict[str, _Table] = data.get("build_stages", {})
        self._groups: dict[str, _Table] = data.get("artifact_groups", {})
        self._artifacts: dict[str, _Table] = data.get("artifacts", {})
        self._source_sets: dict[str, _Table] = data.get("source_sets", {})
        self._submodule_paths = submodule_paths
        self._platforms = platforms

        self._stage_of_group: dict[str, str] = {}
        for name, stage in self._stages.items():
            for group in stage.get("artifact_groups", ()):
                self._stage_of_group[group] = name
        self._stage_of_artifact: dict[str, str | None] = {}
        self._test_artifacts: set[str] = set()
        for name, artifact in self._artifacts.items():
            self._stage_of_artifact[name] = self._stage_of_group.get(artifact.get("artifact_group", ""))
            self._test_artifacts.update(artifact.get("test_artifacts", ()))

    def topology(self) -> Topology:
        topology = Topology(stages={}, artifacts={}, source_sets={})
        for name, stage in self._stages.items():
            if not re.fullmatch(r"[\w.-]+", name):
                raise ValueError(name)
            artifacts = [self._artifact(key) for key, maker in self._stage_of_artifact.items() if maker == name]
            source_sets = self._source_sets_of(name)
            topology.artifacts[name] = artifacts
            topology.source_sets[name] = source_sets
            topology.stages[name] = Stage(
                needs=self._needs(name, artifacts),
                per_target=stage.get("type") == "per-arch",
                platforms=self._platforms_of_any(artifacts),
                sources=sorted(set().union(*source_sets)),
            )
        return topology

    def _groups_of(self, stage: str) -> list[_Table]:
        names = self._stages[stage].get("artifact_groups", ())
        return [self._groups.get(name, {}) for name in names]

    def _needs(self, stage: str, artifacts: list[Artifact]) -> list[str]:
        """Return the other stages that make what a stage's groups and artifacts depend on."""
        needed = set()
        for group in self._groups_of(stage):
            for other in group.get("artifact_group_deps", ()):
                needed.add(self._stage_of_group.get(other))
        for artifact in artifacts:
            for other in self._artifacts[artifact.name].get("artifact_deps", ()):
                needed.add(self._stage_of_artifact.get(other))
        return [name for name in self._stages if name in needed and name != stage]

    def _source_sets_of(self, stage: str) -> list[list[str]]:
        found = []
        for group in self._groups_of(stage):
            for name in group.get("source_sets", ()):
                submodules = self._source_sets.get(name, {}).get("submodules", ())
                if submodules:
                    found.append([str(self._submodule_paths.get(key, key)) for key in submodules])
        return found

    def _artifact(self, name: str) -> Artifact:
        table = self._artifacts[name]
        return Artifact(
            name=name,
            per_target=table.get("type") == "target-specific",
            platforms=self._platforms_of(table),
            is_test=name.endswith("tests") or name in self._test_artifacts,
        )

    def _platforms_of(self, artifact: _Table) -> list[str]:
        """Return the platforms on which an artifact is sure to be built. Where a build flag decides, it is not."""
        group = self._groups.get(artifact.get("artifact_group", ""), {})
        disabled = {
            *artifact.get("disable_platforms", ()),
            *artifact.get("disable_platforms_if_flags_not_set", ()),
            *group.get("disable_platforms", ()),
        }
        enabled = [name for name in self._platforms if name not in disabled]
        if "platform" in artifact:
            return [name for name in enabled if name == artifact["platform"]]
        return enabled

    def _platforms_of_any(self, artifacts: list[Artifact]) -> list[str]:
        used: set[str] = set()
        for artifact in artifacts:
            used.update(artifact.platforms)
        return [name for name in self._platforms if name in used]


def _submodule_paths(root: Path) -> dict[str, str]:
    """Return each submodule's path by its name. Without git, return none, so that each is taken to lie at its name."""
    file = root / ".gitmodules"
    if not file.is_file() or not shutil.which("git"):
        return {}
    try:
        listing = Git(root).run("config", "--file", str(file.absolute()), "--null", "--list")
    except ServiceError as error:
        raise InputError(f"{file} cannot be read ({error}); correct it") from None
    return dict(re.findall(r"(?:^|\0)submodule\.([^\0\n]+)\.path\n([^\0]*)", listing))
