"""Compiles the ways to save work: `pruning`, `skip_passed`, and the `reuse` of stages from an earlier run."""

from collections.abc import Collection

from control_plane.errors import unknown
from control_plane.model.catalog import STAGES
from control_plane.model.expressions import PLATFORM, RUN, TARGET, Entry, Expression, Ref, Table
from control_plane.model.program import Reuse
from control_plane.model.values import as_list
from control_plane.pack.compile.names import Names
from control_plane.pack.compile.templates import compile_template
from control_plane.pack.compile.values import compile_value
from control_plane.pack.read.node import Node
from control_plane.pack.read.schema import REUSE

_DEFAULTS: dict[str, Expression] = {
    "stages": "",
    "run_id": "",
    "rebuild": "",
    "workflow": "",
    "variant": "",
    "workflow_variant": "",
    "repository": Ref("repository"),
    "branch": Ref("base_ref"),
    "max_age_hours": "72",
    "commit_history": "50",
    "several_runs": False,
    "wait_minutes": "0",
}
_NUMBER_KEYS = ("max_age_hours", "commit_history", "wait_minutes")
_STAGE_KEYS = ("stages", "rebuild")


def read_pruning(names: Names, node: Node) -> Table:
    if not node:
        return ()
    return _compile_mode(names, node, ("apply", "report", "off"))


def read_yes_or_no(names: Names, node: Node) -> Table:
    """Compile a value of the run that is `true` or `false`."""
    if not node:
        return ()
    compiled = compile_value(names.inner(RUN), node)
    for word in sorted(compiled.kind.values or ()):
        if word not in ("true", "false"):
            node.fail(f"It must be true or false, not {word!r}.")
    return compiled.table


def read_reuse(names: Names, root: Node) -> Reuse | None:
    node = root["reuse"]
    if not node:
        return None
    node.section(REUSE)
    mode = node.required("mode", "apply, report, manual or off.")
    settings = {key: _compile_setting(names, node[key]) for key in _DEFAULTS}
    files = _compile_stage_files(names, root[STAGES])
    return Reuse(
        mode=_compile_mode(names, mode, ("apply", "report", "manual", "off")),
        settings=settings,
        bucket_url=_compile_for_each_platform(names, node["bucket_url"]),
        prefix=_compile_for_each_platform(names, node["prefix"]),
        files=files,
    )


def _compile_mode(names: Names, node: Node, modes: Collection[str]) -> Table:
    compiled = compile_value(names.inner(RUN), node)
    for mode in sorted(compiled.kind.values or ()):
        if mode not in modes:
            node.fail(unknown("mode", mode, modes))
    return compiled.table


def _compile_setting(names: Names, node: Node) -> Table:
    if not node:
        return (Entry(value=_DEFAULTS[node.name]),)
    if node.name == "several_runs":
        return read_yes_or_no(names, node)
    compiled = compile_value(names.inner(RUN), node)
    stages = names.symbols.catalogs[STAGES].entries
    for value in sorted(filter(None, compiled.kind.values or ())):
        if node.name in _NUMBER_KEYS and not value.isdecimal():
            node.fail(f"It must be a whole number, not {value}.")
        if node.name in _STAGE_KEYS and value not in stages:
            node.fail(unknown("stage", value, stages))
    return compiled.table


def _compile_for_each_platform(names: Names, node: Node) -> Expression:
    if not node:
        return ""
    compiled = compile_value(names.inner(PLATFORM), node)
    return Ref(names.symbols.define(f"reuse:{node.name}", node.name, PLATFORM, compiled.table))


def _compile_stage_files(names: Names, stages: Node) -> dict[str, tuple[Expression, ...]]:
    """Return, for each stage, the files that an earlier run must have left for the stage to be copied."""
    target_names = names.inner(TARGET)
    files = {}
    for stage, catalog_entry in names.symbols.catalogs[STAGES].entries.items():
        written = as_list(catalog_entry.values.get("files", ()))
        files[stage] = tuple(compile_template(target_names, stages[stage], name) for name in written)
    return files
