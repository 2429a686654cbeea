"""The adapter of a project that has no file formats of its own, which others override."""

import fnmatch
from collections.abc import Callable, Mapping
from importlib import import_module
from pathlib import Path
from typing import Any

from control_plane.model.facts import Facts
from control_plane.model.program import Program
from control_plane.planning.outputs.results import Results
from control_plane.planning.outputs.stores import stage_files

Lacks = Callable[[str, str], str]  # From a stage and a target to a file that a store lacks, or to empty text.


class Adapter:
    inputs: tuple[str, ...] = ()  # Those of the pack's inputs that it reads itself.

    def __init__(self, program: Program, root: Path) -> None:
        """`root` is the checkout, which may hold nothing of the project."""
        self.program = program
        self.root = root

    def run_facts(self, facts: Facts, workspace: Path, warnings: list[str]) -> dict[str, Any]:
        """Return the facts from files that one run's inputs name."""
        return {}

    def store(self, baseline: Results, platform: str, names: list[str]) -> Lacks:
        """Return a function that names a file which is missing among those that a baseline left for a platform."""

        def lacks(stage: str, target: str) -> str:
            patterns = stage_files(baseline, stage, platform, target)
            if not patterns:
                return f"those that stages.{stage}.files should name"
            for pattern in patterns:
                if not fnmatch.filter(names, pattern):
                    return pattern
            return ""

        return lacks

    def build_options(self, call: Mapping[str, Any]) -> list[str]:
        """Return what a caller's JSON asks for that makes its stages unlike those of the project's own runs."""
        return []

    def patched_paths(self, caller: str) -> list[str] | None:
        """Return the caller's files that the project's own runs patch, or None if that cannot be told."""
        return []

    def pack_drift(self) -> dict[str, list[str]]:
        """Return each file of the checkout that was compared with the pack, and where the two disagree."""
        return {}


def adapter_for(program: Program, root: Path) -> Adapter:
    """Return the pack's adapter, which is the class `ProjectAdapter` in the module `adapters.NAME.adapter`."""
    if not program.adapter:
        return Adapter(program, root)
    adapter: Adapter = import_module(f"{__package__}.{program.adapter}.adapter").ProjectAdapter(program, root)
    return adapter
