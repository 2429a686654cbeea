"""Reads the runner overrides in CI_CONFIG_PATH."""

import os
from pathlib import Path
from typing import Any

from control_plane.common.files import read_data
from control_plane.errors import InputError
from control_plane.model.base import parse
from control_plane.model.catalog import PLATFORMS, TargetNames, pool_key
from control_plane.model.facts import Facts, Runner
from control_plane.model.program import Program

_RUNNER_FILES = ("runner-config-v2.json", "runner-config.json")


def runner_facts(rules: Program, facts: Facts, root: Path, warnings: list[str]) -> dict[str, Any]:
    """The folder's contents take the place of its name, so that the run can be replayed without it."""
    inputs = dict(facts.inputs)
    folder = root / inputs.pop("ci_config_path")
    path = next((folder / name for name in _RUNNER_FILES if os.path.exists(folder / name)), None)
    try:
        return {"inputs": inputs} | (_runner_overrides(rules, read_data(path), str(path)) if path else {})
    except InputError as error:
        warnings.append(f"the runner overrides are ignored, and the pack's runners used: {error}")
        return {"inputs": inputs}


def _runner_overrides(rules: Program, data: Any, where: str) -> dict[str, Any]:
    config = _section(data, "the file", where)
    return {"pools": _pools(rules, config, where), "overrides": _target_runners(rules, config, where)}


def _section(value: Any, name: str, where: str) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise InputError(f"{where}: {name} must be an object")
    return {key: item for key, item in value.items() if not key.startswith("_comment") and item is not None}


def _pools(rules: Program, config: dict[str, Any], where: str) -> dict[str, dict[str, list[Runner]]]:
    pools: dict[str, dict[str, list[Runner]]] = {}
    platforms = rules.catalogs[PLATFORMS].records
    for platform, named in _section(config.get("build_runners", {}), "build_runners", where).items():
        for name, runners in _section(named, platform, where).items() if platform in platforms else ():
            if pool_key(name) in platforms[platform].values:
                if not isinstance(runners, list):
                    raise InputError(f"{where}: build_runners.{platform}.{name} must be a list of runners")
                pools.setdefault(platform, {})[name] = [parse(Runner, runner, where) for runner in runners]
    return pools


def _target_runners(rules: Program, config: dict[str, Any], where: str) -> dict[str, dict[str, dict[str, Any]]]:
    overrides: dict[str, dict[str, dict[str, Any]]] = {}
    targets, names = rules.targets, TargetNames(rules.targets, rules.selection.names, rules.selection.noun)
    for word, platforms in _section(config.get("gpu_runner_labels", {}), "gpu_runner_labels", where).items():
        target = names.find(word)
        for platform, keys in _section(platforms, word, where).items() if target else ():
            is_known = platform in targets.records[target].platforms
            for spelling, value in _section(keys, platform, where).items() if is_known else ():
                if (key := spelling.replace("-", "_")) in targets.keys and "runs_on" in key:
                    targets.checked(key, value, f"{where}: {word}.{platform}.{spelling}")
                    overrides.setdefault(target, {}).setdefault(platform, {})[key] = value
    return overrides
