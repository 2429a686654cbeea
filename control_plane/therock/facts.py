"""Turns TheRock's topology and runner overrides into facts."""

from pathlib import Path
from typing import Any

from control_plane.engine.catalog import Targets
from control_plane.engine.facts import Facts
from control_plane.engine.rules import Rules, Runner, Stage
from control_plane.engine.model import parse
from control_plane.errors import InputError
from control_plane.sources.files import read_data
from control_plane.therock.topology import read_topology

_RUNNER_FILES = ("runner-config-v2.json", "runner-config.json")


def checkout_facts(rules: Rules, facts: Facts, root: Path, warnings: list[str]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    if facts.checkout is None and facts.stages is None and (topology := read_topology(root, rules)):
        found["stages"] = {name: _stage(rules, name, topology.stages) for name in topology.stages}
    if folder := facts.inputs.get("ci_config_path"):
        # The folder's contents become facts, so that the run can be replayed without it.
        found["inputs"] = {name: value for name, value in facts.inputs.items() if name != "ci_config_path"}
        path = next((path for name in _RUNNER_FILES if _exists(path := root / folder / name)), None)
        try:
            found |= _runner_overrides(rules, read_data(path), str(path)) if path else {}
        except InputError as error:
            warnings.append(f"the runner overrides are ignored, and the pack's runners used: {error}")
    return found


def _exists(path: Path) -> bool:
    try:
        return path.exists()
    except (OSError, ValueError):
        return False


def _stage(rules: Rules, name: str, stages: dict[str, Stage]) -> Stage:
    """The topology does not say where a stage is built, so the pack's word stands for those it knows."""
    if (known := rules.stages.get(name)) is None:
        return stages[name]
    needs = [other for other in stages if other in known.needs or other in stages[name].needs]
    return stages[name].model_copy(update={"platforms": known.platforms, "needs": needs})


def _runner_overrides(rules: Rules, data: Any, where: str) -> dict[str, Any]:
    def section(value: Any, name: str) -> dict[str, Any]:
        if not isinstance(value, dict):
            raise InputError(f"{where}: {name} must be an object")
        return {
            key: item for key, item in value.items() if not key.startswith("_comment") and item is not None
        }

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
            for spelling, value in (
                section(keys, platform).items() if platform in targets.entries[target] else ()
            ):
                if (key := spelling.replace("-", "_")) in targets.defaults and "runs_on" in key:
                    targets.checked(key, value, f"{where}: {word}.{platform}.{spelling}")
                    overrides.setdefault(target, {}).setdefault(platform, {})[key] = value
    return {"pools": pools, "overrides": overrides}
