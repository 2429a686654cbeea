"""The files that a complete run leaves in TheRock's store, from the list of what its CMake provides."""

import tomllib
from pathlib import Path

from support.running import RULES

ARTIFACTS = tomllib.loads(Path(__file__).with_name("artifacts.toml").read_text())


def run_files(checkout, run_id, whole=False):
    """Keys below the bucket, for the artifacts in the checkout's topology.

    Unless `whole`, optional artifacts are left out, and each other has only its test component and one more.
    """
    listed = tomllib.loads((checkout / "BUILD_TOPOLOGY.toml").read_text())["artifacts"]
    devices = RULES.targets.values_of("build_targets")
    devices = [device + ":xnack+" * (device == "gfx942") for device in devices]
    keys = [f"{run_id}-{platform}/logs/index.html" for platform in RULES.platforms]
    for name, artifact in (item for made in ARTIFACTS.values() for item in made.items()):
        parts = artifact["components"].split()
        if name not in listed or (artifact.get("optional") and not whole):
            continue
        if not whole:
            parts = [part for part in parts if part in ("lib" if "lib" in parts else parts[0], "test")]
        keys += [
            f"{run_id}-{platform}/{name}_{part}_{target}.tar.zst"
            for platform in RULES.platforms
            if artifact.get("on", platform) == platform
            for part in parts
            for target in ["generic", *(devices if artifact.get("devices") else ())]
        ]
    return keys


def topology():
    """A BUILD_TOPOLOGY.toml with every stage and artifact, whether or not it has files."""
    lines = []
    for stage, made in ARTIFACTS.items():
        kind = "per-arch" if RULES.stages.value(stage, "per_target") else "generic"
        lines.append(f'build_stages.{stage} = {{ artifact_groups = ["{stage}"], type = "{kind}" }}')
        lines.append(f"artifact_groups.{stage}.artifact_group_deps = {list(RULES.stages.value(stage, 'needs'))}")
        for name, artifact in made.items():
            kind = "target-specific" if artifact.get("devices") else "target-neutral"
            platform = f', platform = "{artifact["on"]}"' if "on" in artifact else ""
            lines.append(f'artifacts.{name} = {{ artifact_group = "{stage}", type = "{kind}"{platform} }}')
    return "\n".join(lines)
