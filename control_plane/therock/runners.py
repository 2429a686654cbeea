"""Reads the runner overrides in CI_CONFIG_PATH."""

import os
from pathlib import Path
from typing import Any

from control_plane.engine.catalog import Targets
from control_plane.engine.facts import Facts
from control_plane.engine.model import parse
from control_plane.engine.rules import Rules, Runner
from control_plane.errors import InputError
from control_plane.sources.files import read_data

_RUNNER_FILES = ("runner-config-v2.json", "runner-config.json")


def runner_facts(rules: Rules, facts: Facts, root: Path, warnings: list[str]) -> dict[str, Any]:
    """The folder's contents take the place of its name, so that the run can be replayed without it."""
    inputs = dict(facts.inputs)
    folder = root / inputs.pop("ci_config_path")
    path = next((folder / name for name in _RUNNER_FILES if os.path.exists(folder / name)), None)
    try:
        return {"inputs": inputs} | (_runner_overrides(rules, read_data(path), str(path)) if path else {})
    except InputError as error:
        warnings.append(f"the runner overrides are ignored, and the pack's runners used: {error}")
        return {"inputs": inputs}


def _runner_overrides(rules: Rules, data: Any, where: str) -> dict[str, Any]:
    def section(value: Any, name: str) -> dict[str, Any]:
        if not isinstance(value, dict):
            raise InputError(f"{where}: {name} must be an object")
        return {key: item for key, item in value.items() if not key.startswith("_comment") and item is not None}

    config, targets = section(data, "the file"), Targets(rules)
    pools: dict[str, dict[str, list[Runner]]] = {}
    for platform, named in section(config.get("build_runners", {}), "build_runners").items():
        for name, runners in section(named, platform).items() if platform in rules.pools else ():
            if name in rules.pools[platform]:
                if not isinstance(runners, list):
                    raise InputError(f"{where}: build_runners.{platform}.{name} must be a list of runners")
                pools.setdefault(platform, {})[name] = [parse(Runner, runner, where) for runner in runners]
    overrides: dict[str, dict[str, dict[str, Any]]] = {}
    for word, platforms in section(config.get("gpu_runner_labels", {}), "gpu_runner_labels").items():
        target = targets.find(word)
        for platform, keys in section(platforms, word).items() if target else ():
            for spelling, value in section(keys, platform).items() if platform in targets.entries[target] else ():
                if (key := spelling.replace("-", "_")) in targets.defaults and "runs_on" in key:
                    targets.checked(key, value, f"{where}: {word}.{platform}.{spelling}")
                    overrides.setdefault(target, {}).setdefault(platform, {})[key] = value
    return {"pools": pools, "overrides": overrides}
