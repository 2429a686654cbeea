"""The files that a complete run leaves in TheRock's store, worked out apart from the planner's own reader."""

import tomllib

from support.running import RULES

COMPONENTS = ("lib", "run", "dev", "dbg", "doc", "test")


def run_files(checkout, run_id, components=("lib",), families=tuple(RULES.targets)):
    """Keys below the bucket, for both platforms."""
    topology = tomllib.loads((checkout / "BUILD_TOPOLOGY.toml").read_text())
    keys = []
    for platform in RULES.platforms:
        devices = [device for family in families for device in RULES.targets[family]["build_targets"]]
        for name, artifact in topology["artifacts"].items():
            if platform in artifact.get("disable_platforms", ()) or artifact.get("platform", platform) != platform:
                continue
            targets = ["generic", *(devices if artifact["type"] == "target-specific" else ())]
            targets = [target + ":xnack+" * (target == "gfx942") for target in targets]
            keys += [f"{run_id}-{platform}/{name}_{part}_{target}.tar.zst" for part in components for target in targets]
        keys.append(f"{run_id}-{platform}/logs/index.html")
    return keys
