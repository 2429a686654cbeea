"""The adapter that a pack names with `adapter = "therock"`."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from control_plane.adapters.base import Adapter, Lacks
from control_plane.adapters.therock.drift import find_pack_drift
from control_plane.adapters.therock.patches import patched_paths
from control_plane.adapters.therock.runners import CONFIG_INPUT, runner_facts
from control_plane.adapters.therock.store import Store
from control_plane.discover.therock import topology
from control_plane.errors import ServiceError
from control_plane.model.facts import Facts
from control_plane.planning.outputs.results import Results


class ProjectAdapter(Adapter):
    inputs = (CONFIG_INPUT,)

    def run_facts(self, facts: Facts, workspace: Path, warnings: list[str]) -> dict[str, Any]:
        folder = facts.inputs.get(CONFIG_INPUT)
        if folder is None:
            return {}
        root = self.root if os.path.exists(self.root / folder) else workspace
        return runner_facts(self.program, facts, root, warnings)

    def store(self, baseline: Results, platform: str, names: list[str]) -> Lacks:
        discovery = self.program.discovery
        if topology.SOURCE in discovery.missing_files:  # The snapshot may be too old to vouch for a stage.
            raise ServiceError(f"the checkout has no {topology.SOURCE} to say which files a stage makes")
        return Store(baseline, discovery.catalogs[topology.ARTIFACTS], platform, names).lacks

    def build_options(self, call: Mapping[str, Any]) -> list[str]:
        # These only say where a project's sources are.
        options = str(call.get("extra_cmake_options") or "").split()
        return [option for option in options if not option.startswith("-DTHEROCK_USE_EXTERNAL_")]

    def patched_paths(self, caller: str) -> list[str] | None:
        return patched_paths(self.root, caller.partition("/")[2].lower())

    def pack_drift(self) -> dict[str, list[str]]:
        return find_pack_drift(self.program, self.root)
