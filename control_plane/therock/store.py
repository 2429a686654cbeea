"""Tells from TheRock's file names which stages a run's store holds."""

import re
from collections import defaultdict
from pathlib import Path

from control_plane.engine.run import Run
from control_plane.engine.values import as_list
from control_plane.errors import ServiceError
from control_plane.therock.topology import FILE, read_topology

_ARCHIVE = re.compile(r"(.+)_(?:lib|run|dev|dbg|doc|test)_(.+?)(?:[:-]xnack[+-])?\.tar\.(?:zst|xz)")


def stages_in_store(root: Path, names: list[str], platform: str, run: Run) -> dict[str, list[str]]:
    """Each stage whose artifacts are all there, with the families that it has device files for."""
    if (topology := read_topology(root, run.rules)) is None:
        raise ServiceError(f"the checkout has no {FILE} to say which files a stage makes")
    present: dict[str, set[str]] = defaultdict(set)
    for name in names:
        if found := _ARCHIVE.fullmatch(name):
            present[found[1]].add(found[2])
    stages = {}
    for stage, artifacts in topology.artifacts.items():
        made = [artifact for artifact in artifacts if platform in artifact.platforms]
        if not made or not all("generic" in present[artifact.name] for artifact in made):
            continue
        # Not every artifact is built for every family, so any device file of the stage will do.
        specific = [artifact.name for artifact in made if artifact.per_target]
        devices = {device for name in specific for device in present[name]}
        stages[stage] = [
            family
            for family in run.targets.on(platform)
            if not specific or devices & _device_names(run, family, platform)
        ]
    return stages


def _device_names(run: Run, family: str, platform: str) -> set[str]:
    return {run.targets.name(family, platform), *as_list(run.targets.entries[family][platform]["build_targets"])}
