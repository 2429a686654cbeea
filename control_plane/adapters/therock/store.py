"""Tells from TheRock's file names what a run's store lacks of each stage."""

import re

from control_plane.adapters.therock.topology import Artifact, Topology
from control_plane.model.catalog import TARGETS
from control_plane.model.values import as_list
from control_plane.planning.outputs.results import Results
from control_plane.planning.outputs.stores import stage_files

_ARCHIVE = re.compile(r"(.+)_(lib|run|dev|dbg|doc|test)_(.+?)(?:[:-]xnack[+-])?\.tar\.(?:zst|xz)")


class Store:
    """One platform's folder of one run."""

    def __init__(self, run: Results, topology: Topology, platform: str, names: list[str]) -> None:
        self._run, self._topology, self._platform = run, topology, platform
        archives = [found.groups() for found in map(_ARCHIVE.fullmatch, names) if found]
        tests = {artifact.name for made in topology.artifacts.values() for artifact in made if artifact.is_test}
        self._present = {(name, target) for name, part, target in archives if part != "test" or name in tests}

    def lacks(self, stage: str, family: str) -> str:
        """A file that the stage should have left for this family and did not, or "" if there is none."""
        if not (artifacts := self._required(stage)):
            return f"any {self._platform} artifact"
        for artifact in artifacts:
            if (artifact.name, "generic") not in self._present:
                return _file_name(artifact, "generic")
            devices = self._devices(family) if artifact.per_target and family else []
            if devices and not any((artifact.name, device) in self._present for device in devices):
                return _file_name(artifact, devices[0])
        return ""

    def _required(self, stage: str) -> list[Artifact]:
        """The topology also lists artifacts that have no files, so all of them count only if the pack names none."""
        made = [
            artifact for artifact in self._topology.artifacts.get(stage, ()) if self._platform in artifact.platforms
        ]
        named = stage_files(self._run, stage, self._platform, "")
        return [artifact for artifact in made if artifact.name in named] or made

    def _devices(self, family: str) -> list[str]:
        settings = self._run.context.settings
        devices = settings.catalogs[TARGETS].value(family, "build_targets", self._platform)
        return [*as_list(devices), settings.names.name(family, self._platform)]


def _file_name(artifact: Artifact, target: str) -> str:
    return f"{artifact.name}_{'test' if artifact.is_test else 'lib'}_{target}.tar.zst"
