"""Reads BUILD_TOPOLOGY.toml: stages, what they are built from, and the artifacts they leave."""

import re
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
    if not (path := root / FILE).is_file():
        return None
    data, submodules = read_data(path), _submodule_paths(root)
    try:
        topology = _topology(data, submodules, platforms)
    except (AttributeError, TypeError, ValueError):
        raise InputError(f"{path}: a stage, group or artifact is not a table of names and lists; correct it") from None
    if not topology.stages:
        raise InputError(f"{path}: it has no [build_stages.NAME] table; add one")
    return topology


def checkout_stages(topology: Topology, known: Catalog) -> dict[str, Stage]:
    """The topology does not say where a stage is built, so the pack's word stands for those it knows."""
    stages = dict(topology.stages)
    for name, stage in topology.stages.items():
        if record := known.records.get(name):
            needs = [other for other in stages if other in (*as_list(known.value(name, "needs")), *stage.needs)]
            stages[name] = stage.model_copy(update={"platforms": list(record.platforms), "needs": needs})
    return stages


def _topology(data: dict[str, Any], submodules: dict[str, str], platforms: Sequence[str]) -> Topology:
    listed, groups = data.get("build_stages", {}), data.get("artifact_groups", {})
    artifacts, source_sets = data.get("artifacts", {}), data.get("source_sets", {})
    stage_of = {group: name for name, stage in listed.items() for group in stage.get("artifact_groups", ())}
    made_in = {name: stage_of.get(artifact.get("artifact_group")) for name, artifact in artifacts.items()}
    tests = {name for name in artifacts if name.endswith("tests")}
    tests |= {name for artifact in artifacts.values() for name in artifact.get("test_artifacts", ())}
    topology = Topology(stages={}, artifacts={}, source_sets={})
    for name, stage in listed.items():
        if not re.fullmatch(r"[\w.-]+", name):
            raise ValueError(name)
        own_groups = [groups.get(group, {}) for group in stage.get("artifact_groups", ())]
        own = {key: artifacts[key] for key, maker in made_in.items() if maker == name}
        needs = {stage_of.get(other) for group in own_groups for other in group.get("artifact_group_deps", ())}
        needs |= {made_in.get(other) for artifact in own.values() for other in artifact.get("artifact_deps", ())}
        sets = [source_sets.get(key, {}) for group in own_groups for key in group.get("source_sets", ())]
        made = [
            Artifact(
                name=key,
                per_target=artifact.get("type") == "target-specific",
                platforms=_platforms(artifact, groups, platforms),
                is_test=key in tests,
            )
            for key, artifact in own.items()
        ]
        topology.artifacts[name] = made
        cloned = [[str(submodules.get(key, key)) for key in each.get("submodules", ())] for each in sets]
        topology.source_sets[name] = [paths for paths in cloned if paths]
        topology.stages[name] = Stage(
            needs=[other for other in listed if other in needs and other != name],
            per_target=stage.get("type") == "per-arch",
            platforms=[p for p in platforms if any(p in artifact.platforms for artifact in made)],
            sources=sorted({path for paths in cloned for path in paths}),
        )
    return topology


def _platforms(artifact: dict[str, Any], groups: dict[str, Any], platforms: Sequence[str]) -> list[str]:
    """Where an artifact is sure to be built. One that depends on a build flag is not."""
    disabled = {
        *artifact.get("disable_platforms", ()),
        *artifact.get("disable_platforms_if_flags_not_set", ()),
        *groups.get(artifact.get("artifact_group", ""), {}).get("disable_platforms", ()),
    }
    return [name for name in platforms if name not in disabled and artifact.get("platform", name) == name]


def _submodule_paths(root: Path) -> dict[str, str]:
    """By name. Without git, a submodule is taken to lie at its name."""
    if not (root / ".gitmodules").is_file():
        return {}
    try:
        listing = Git(root).run("config", "--file", str((root / ".gitmodules").absolute()), "--null", "--list")
    except ServiceError as error:
        import shutil

        if not shutil.which("git"):
            return {}
        raise InputError(f"{root / '.gitmodules'} cannot be read ({error}); correct it") from None
    return dict(re.findall(r"(?:^|\0)submodule\.([^\0\n]+)\.path\n([^\0]*)", listing))
