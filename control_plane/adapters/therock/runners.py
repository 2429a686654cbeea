"""Reads the runner overrides in CI_CONFIG_PATH."""

import os
from pathlib import Path
from typing import Any

from control_plane.common.files import read_data
from control_plane.errors import InputError
from control_plane.model.base import parse
from control_plane.model.catalog import PLATFORMS, TargetNames, pool_key
from control_plane.model.facts import Facts
from control_plane.model.program import Program
from control_plane.model.runner import Runner

CONFIG_INPUT = "ci_config_path"
_FILE_NAMES = ("runner-config-v2.json", "runner-config.json")  # The first that exists is read.


def runner_facts(rules: Program, facts: Facts, root: Path, warnings: list[str]) -> dict[str, Any]:
    """Return the folder's contents as facts, and the inputs without its name, so that a replay does not need it."""
    inputs = dict(facts.inputs)
    path = _config_file(root / inputs.pop(CONFIG_INPUT))
    if path is None:
        return {"inputs": inputs}
    try:
        config = _RunnerConfig(rules, path)
        return {"inputs": inputs, "pools": config.pools(), "overrides": config.target_runners()}
    except InputError as error:
        warnings.append(f"the runner overrides are ignored, and the pack's runners used: {error}")
        return {"inputs": inputs}


def _config_file(folder: Path) -> Path | None:
    for name in _FILE_NAMES:
        if os.path.exists(folder / name):
            return folder / name
    return None


class _RunnerConfig:
    """One file of overrides. Platforms, pools, targets and keys that the pack does not have are passed over."""

    def __init__(self, rules: Program, path: Path) -> None:
        self._rules = rules
        self._path = path
        self._data = self._members(read_data(path), "the file")

    def pools(self) -> dict[str, dict[str, list[Runner]]]:
        """Return the build runners, by platform and pool."""
        found = {}
        for platform, pools in self._section("build_runners").items():
            runners = self._pools_of(platform, pools)
            if runners:
                found[platform] = runners
        return found

    def _pools_of(self, platform: str, pools: Any) -> dict[str, list[Runner]]:
        entry = self._rules.catalogs[PLATFORMS].entries.get(platform)
        if entry is None:
            return {}
        found = {}
        for name, runners in self._members(pools, platform).items():
            if pool_key(name) not in entry.values:
                continue
            if not isinstance(runners, list):
                raise InputError(f"{self._path}: build_runners.{platform}.{name} must be a list of runners")
            found[name] = [parse(Runner, runner, str(self._path)) for runner in runners]
        return found

    def target_runners(self) -> dict[str, dict[str, dict[str, Any]]]:
        """Return the keys that name test runners, by target and platform."""
        targets = self._rules.targets
        names = TargetNames(targets, self._rules.selection.names, self._rules.selection.noun)
        found: dict[str, dict[str, dict[str, Any]]] = {}
        for spelling, platforms in self._section("gpu_runner_labels").items():
            target = names.find(spelling)
            if not target:
                continue
            for platform, keys in self._members(platforms, spelling).items():
                if platform not in targets.entries[target].platforms:
                    continue
                runner_keys = self._runner_keys(self._members(keys, platform), f"{spelling}.{platform}")
                if runner_keys:
                    by_platform = found.setdefault(target, {})
                    by_platform.setdefault(platform, {}).update(runner_keys)
        return found

    def _runner_keys(self, keys: dict[str, Any], place: str) -> dict[str, Any]:
        targets = self._rules.targets
        found = {}
        for spelling, value in keys.items():
            key = spelling.replace("-", "_")
            if key in targets.keys and "runs_on" in key:
                targets.checked(key, value, f"{self._path}: {place}.{spelling}")
                found[key] = value
        return found

    def _section(self, name: str) -> dict[str, Any]:
        return self._members(self._data.get(name, {}), name)

    def _members(self, value: Any, name: str) -> dict[str, Any]:
        """Return an object's members, without comments and nulls."""
        if not isinstance(value, dict):
            raise InputError(f"{self._path}: {name} must be an object")
        return {key: item for key, item in value.items() if not key.startswith("_comment") and item is not None}
