"""Tells from TheRock's file names what a run's store lacks of each stage."""

import re
from collections.abc import Mapping

from control_plane.model.catalog import TARGETS, CatalogEntry
from control_plane.model.values import as_list
from control_plane.planning.outputs.results import Results
from control_plane.planning.outputs.stores import stage_files

_ARCHIVE = re.compile(
    r"(?P<artifact>.+)_(?P<part>lib|run|dev|dbg|doc|test)_(?P<target>.+?)(?:[:-]xnack[+-])?\.tar\.(?:zst|xz)"
)
_ANY_TARGET = "generic"


class Store:
    """One platform's folder of one run."""

    def __init__(self, run: Results, artifacts: Mapping[str, CatalogEntry], platform: str, names: list[str]) -> None:
        self._run = run
        self._artifacts = artifacts
        self._platform = platform
        self._stored_targets = _stored_targets(artifacts, names)

    def lacks(self, stage: str, family: str) -> str:
        """Return a file that the stage should have left for this family and did not, or empty text if there is none."""
        artifacts = self._required(stage)
        if not artifacts:
            return f"any {self._platform} artifact"
        for artifact in artifacts:
            stored = self._stored_targets.get(artifact, set())
            if _ANY_TARGET not in stored:
                return self._file_name(artifact, _ANY_TARGET)
            if self._artifacts[artifact].values["per_target"] and family:
                devices = self._devices(family)
                if stored.isdisjoint(devices):
                    return self._file_name(artifact, devices[0])
        return ""

    def _required(self, stage: str) -> list[str]:
        """Return the stage's artifacts that the pack names, since some have no files. If it names none, return all."""
        made_here = []
        for name, artifact in self._artifacts.items():
            if stage in as_list(artifact.values["stage"]) and self._platform in as_list(artifact.values["always_on"]):
                made_here.append(name)
        names = stage_files(self._run, stage, self._platform, "")
        named = [artifact for artifact in made_here if artifact in names]
        return named or made_here

    def _devices(self, family: str) -> list[str]:
        """Return the names under which a family's files may be stored."""
        settings = self._run.context.settings
        devices = settings.catalogs[TARGETS].value(family, "build_targets", self._platform)
        return [*as_list(devices), settings.names.name(family, self._platform)]

    def _file_name(self, artifact: str, target: str) -> str:
        part = "test" if self._artifacts[artifact].values["is_test"] else "lib"
        return f"{artifact}_{part}_{target}.tar.zst"


def _stored_targets(artifacts: Mapping[str, CatalogEntry], file_names: list[str]) -> dict[str, set[str]]:
    """Return the targets for which each artifact is stored. Its tests alone do not count, unless it is all tests."""
    test_artifacts = {name for name, artifact in artifacts.items() if artifact.values["is_test"]}
    stored: dict[str, set[str]] = {}
    for name in file_names:
        archive = _ARCHIVE.fullmatch(name)
        if archive and (archive["part"] != "test" or archive["artifact"] in test_artifacts):
            stored.setdefault(archive["artifact"], set()).add(archive["target"])
    return stored
