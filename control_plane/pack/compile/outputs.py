"""Compiles what a pack gives besides rows: outputs, links, the settings of reuse, and durations."""

from collections.abc import Collection, Mapping

from control_plane.errors import unknown
from control_plane.model.catalog import PLATFORMS, STAGES
from control_plane.model.expressions import PLATFORM, RUN, TARGET, Entry, Expression, Ref, Table
from control_plane.model.program import NOTE, Duration, Output, Reuse
from control_plane.model.values import as_list
from control_plane.pack.compile.conditions import template
from control_plane.pack.compile.matrix import check_name
from control_plane.pack.compile.names import Names
from control_plane.pack.compile.values import value
from control_plane.pack.read.node import Node
from control_plane.pack.read.schema import REUSE

RESERVED_OUTPUTS = ("plan", "plan_fingerprint", "plan_changed", "idle")
_REUSE_DEFAULTS: dict[str, Expression] = {
    **dict.fromkeys(("stages", "run_id", "rebuild", "workflow", "variant", "workflow_variant"), ""),
    "repository": Ref("repository"),
    "branch": Ref("base_ref"),
    "max_age_hours": "72",
    "commit_history": "50",
}


def read_outputs(names: Names, node: Node, jobs: Collection[str]) -> dict[str, Output]:
    taken, outputs = {*RESERVED_OUTPUTS, *jobs, *(f"{group}_matrix" for group in jobs)}, {}
    for spelling, item in node.table().items():
        for_each = "{platform}" in spelling
        table = value(names.inner(PLATFORM if for_each else RUN), item, ("json", "optional")).table
        for platform in names.symbols.catalogs[PLATFORMS].records if for_each else [""]:
            check_name(name := spelling.replace("{platform}", platform), item, "an output")
            if name in taken or name in outputs:
                item.fail(f"Another output is called {name}. Choose a different name.")
            outputs[name] = Output(table=table, at=item.at, platform=platform, in_fingerprint=not name.endswith(NOTE))
    return outputs


def read_links(names: Names, node: Node) -> dict[str, Expression]:
    inner = names.inner(PLATFORM)
    return {title: template(inner, url, url.text(), may_be_url=True) for title, url in node.table().items()}


def read_mode(names: Names, node: Node, modes: tuple[str, ...]) -> Table:
    if not node:
        return ()
    compiled = value(names.inner(RUN), node)
    for mode in sorted((compiled.kind.values or frozenset()) - {*modes}):
        node.fail(unknown("mode", mode, modes))
    return compiled.table


def read_reuse(names: Names, root: Node) -> Reuse | None:
    if not (node := root["reuse"]):
        return None
    given, stages = node.section(REUSE), names.symbols.catalogs[STAGES].records
    mode = node.required("mode", "apply, report, manual or off.")
    settings = {key: (Entry(value=default),) for key, default in _REUSE_DEFAULTS.items()}
    for key in given.keys() & settings.keys():
        compiled = value(names.inner(RUN), given[key])
        for limit in sorted(compiled.kind.values or ()) if key in ("max_age_hours", "commit_history") else ():
            if limit and not limit.isdecimal():
                given[key].fail(f"It must be a whole number, not {limit}.")
        settings[key] = compiled.table  # type: ignore[assignment]
        for name in (compiled.kind.values or frozenset()) - {*stages, ""} if key in ("stages", "rebuild") else ():
            given[key].fail(unknown("stage", name, stages))

    def of_platform(key: str) -> Expression:
        table = value(names.inner(PLATFORM), given[key]).table if key in given else None
        return Ref(names.symbols.define(f"reuse:{key}", key, PLATFORM, table)) if table else ""

    files = {
        stage: tuple(
            template(names.inner(TARGET), root[STAGES][stage], t) for t in as_list(own.values.get("files", ()))
        )
        for stage, own in stages.items()
    }
    modes = read_mode(names, mode, ("apply", "report", "manual", "off"))
    return Reuse(
        mode=modes, settings=settings, bucket_url=of_platform("bucket_url"), prefix=of_platform("prefix"), files=files
    )


def read_durations(root: Node, jobs: Collection[str]) -> Mapping[str, tuple[Duration, ...]]:
    """A group has one number, or a number for each set of words that its jobs' names may hold."""
    found: dict[str, list[Duration]] = {}
    for key, assumed in (("minutes", False), ("assumed_minutes", True)):
        for group, node in root[key].table().items():
            if group not in jobs:
                node.fail(unknown("job group", group, jobs))
            for words, item in node.expanded("*").table().items():
                if type(minutes := item.value) not in (int, float) or not 0 <= minutes < 1_000_000:
                    item.fail("It must be a number of minutes, from 0 up. Put a name that has a dot in it in quotes.")
                found.setdefault(group, []).append(
                    Duration(words=frozenset(words.lower().split()) - {"*"}, minutes=minutes, assumed=assumed)
                )
    return {group: tuple(durations) for group, durations in found.items()}
