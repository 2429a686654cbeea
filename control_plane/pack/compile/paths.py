"""Compiles what changed paths mean: `ignore`, the components' patterns, and what each component affects."""

from collections.abc import Collection, Iterable, Mapping

from control_plane.actions.parallel_steps import single_steps
from control_plane.errors import clip, unknown
from control_plane.model.catalog import COMPONENTS, STAGES, Catalog
from control_plane.model.discovery import Discovery
from control_plane.model.nodes import Node as GraphNode
from control_plane.model.nodes import NodeKind
from control_plane.model.paths import ACTION_FILES, FileStatus, Owner, Paths, Pattern, PushBase
from control_plane.model.program import Job
from control_plane.model.values import as_list
from control_plane.pack.compile.excepted import read_excepted
from control_plane.pack.compile.patterns import compile_pattern
from control_plane.pack.compile.submodules import read_submodule_sources
from control_plane.pack.read.node import Node

Affects = Mapping[str, tuple[GraphNode, ...]]  # For each component, the stages and job groups that it leads to.


def read_paths(root: Node, components: Catalog, jobs: Iterable[Job], discovery: Discovery) -> Paths:
    owners = _read_owners(root[COMPONENTS], components, discovery)
    ignore = compile_patterns(root["ignore"].added_texts(), root["ignore"])
    workflows = root["workflows"].table()
    called_workflows: list[str] = []
    for workflow in workflows.values():
        called_workflows += workflow["calls"].added_texts()
    job_files = []
    for job in jobs:
        job_files += _files_used_by(job)
    return Paths(
        ignore=ignore,
        owners=owners,
        submodules=read_submodule_sources(root["submodules"]),
        entry_workflows=tuple(workflows),
        known_workflows=tuple(called_workflows),
        job_files=tuple(job_files),
        push_base=PushBase(root["push_base"].text(PushBase.LAST_SUCCESS)),
    )


def _read_owners(table: Node, components: Catalog, discovery: Discovery) -> tuple[Owner, ...]:
    """Return the components that have paths."""
    owners = []
    for name, entry in components.entries.items():
        texts = as_list(entry.values.get("paths", ()))
        excepted = read_excepted(table[name], components, discovery)
        if not texts:
            continue
        node = table[name]["paths"] or table[name]  # It may have its paths from a component that it is `like`.
        statuses = tuple(FileStatus(word) for word in as_list(entry.values.get("status", ())))
        patterns = compile_patterns(texts, node)
        owners.append(Owner(name=name, patterns=patterns, at=entry.at, statuses=statuses, excepted=excepted))
    return tuple(owners)


def _files_used_by(job: Job) -> list[str]:
    """Return the repository's own workflow that a group calls, and its own actions that the group's steps use."""
    files: list[str] = []
    for job_or_step in [job.steps, *single_steps(job.steps.get("steps", ()))]:
        uses = job_or_step.get("uses", "").partition(" ")[0]
        if not uses.startswith("./"):
            continue
        is_root_action = not uses.strip("./")
        if is_root_action:
            files += ACTION_FILES
        else:
            files.append(uses.removeprefix("./"))
    return files


def compile_patterns(texts: Iterable[str], node: Node) -> tuple[Pattern, ...]:
    """Compile a list of patterns, and refuse a bad one at its place under the node."""
    patterns: list[Pattern] = []
    for text in texts:
        try:
            patterns += compile_pattern(text)
            if patterns[0].negated:
                raise ValueError("A pattern with ! takes paths out of those before it, so it cannot come first.")
        except ValueError as error:
            written = next((item for item in node.items() if item.value == text), node)
            written.fail(f"The pattern {clip(text)!r} cannot be used. {error}")
    return tuple(patterns)


def read_affects(root: Node, catalogs: Mapping[str, Catalog], jobs: Collection[str]) -> Affects:
    """Return what each component's `stage` and `affects` lead to."""
    stages = catalogs[STAGES].entries
    for name in stages:
        if name in jobs:
            root[STAGES][name].fail("A job group has this name too. Rename one of them.")

    found = {}
    for component, entry in catalogs[COMPONENTS].entries.items():
        ends = []
        for name in as_list(entry.values.get("stage", ())):
            ends.append(GraphNode(NodeKind.REBUILD, name))
        for name in as_list(entry.values.get("affects", ())):
            if name in stages:
                ends.append(GraphNode(NodeKind.STAGE, name))
            elif name in jobs:
                ends.append(GraphNode(NodeKind.JOB, name))
            else:
                node = root[COMPONENTS][component]
                written = node["affects"] or node
                written.fail(unknown("stage or job group", name, [*stages, *jobs]))
        if ends:
            found[component] = tuple(ends)
    return found


def harmless_components(root: Node) -> list[str]:
    """Return the components that say, by `affects = []`, that no job depends on them."""
    harmless = []
    for name, component in root[COMPONENTS].table().items():
        affects = component["affects"]
        if affects and not affects.items():
            harmless.append(name)
    return harmless
