"""Compiles a pack's outputs and links."""

from collections.abc import Collection

from control_plane.model.expressions import PLATFORM, RUN, Expression
from control_plane.model.program import Output
from control_plane.pack.compile.names import Names, check_name
from control_plane.pack.compile.templates import compile_text
from control_plane.pack.compile.values import compile_value
from control_plane.pack.read.node import Node

RESERVED_OUTPUTS = ("plan", "plan_fingerprint", "plan_changed", "idle", "newest_run")
_NOTE = "_note"  # The ending of a step output that is for people to read.


def check_job_outputs(table: Node, jobs: Collection[str]) -> None:
    """Refuse a job group whose name is that of an output, since each group has an output of its own name."""
    taken = _fixed_outputs(jobs)
    for group in jobs:
        if group in taken:
            table[group].fail(_is_taken(group))


def read_outputs(names: Names, table: Node, jobs: Collection[str]) -> dict[str, Output]:
    """Compile `outputs` or `step_outputs`. A name with `{platform}` in it makes an output for each platform."""
    taken = _fixed_outputs(jobs).union(jobs)
    outputs = {}
    for written_name, node in table.table().items():
        level = RUN
        platforms: tuple[str, ...] = ("",)
        if "{platform}" in written_name:
            level = PLATFORM
            platforms = names.symbols.platforms
        value = compile_value(names.inner(level), node, ("json", "optional"))

        for platform in platforms:
            name = written_name.replace("{platform}", platform)
            check_name(name, node, "an output")
            if name in taken:
                node.fail(_is_taken(name))
            taken.add(name)
            is_note = name.endswith(_NOTE)
            outputs[name] = Output(table=value.table, at=node.at, platform=platform, is_note=is_note)
    return outputs


def read_links(names: Names, table: Node) -> dict[str, Expression]:
    platform_names = names.inner(PLATFORM)
    return {title: compile_text(platform_names, url, may_be_url=True) for title, url in table.table().items()}


def _fixed_outputs(jobs: Collection[str]) -> set[str]:
    matrices = {f"{group}_matrix" for group in jobs}
    return matrices.union(RESERVED_OUTPUTS)


def _is_taken(name: str) -> str:
    return f"Another output is called {name}. Choose a different name."
