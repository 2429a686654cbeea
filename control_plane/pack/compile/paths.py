"""Compiles what paths mean: `ignore`, the components' patterns, submodules and workflows."""

from collections.abc import Collection, Iterable, Iterator, Mapping

from control_plane.errors import clip, unknown
from control_plane.model.bumps import BackReference
from control_plane.model.catalog import COMPONENTS, PLATFORMS, STAGES, Catalog, Setting
from control_plane.model.expressions import RUN
from control_plane.model.facts import EVENTS, REPOSITORY
from control_plane.model.nodes import Node as GraphNode
from control_plane.model.nodes import NodeKind
from control_plane.model.paths import ACTION_FILES, Owner, Paths, Pattern
from control_plane.model.program import Bump, Job, Workflow
from control_plane.model.values import as_list, regex
from control_plane.pack.compile.names import Names
from control_plane.pack.compile.patterns import compile_pattern
from control_plane.pack.compile.values import value
from control_plane.pack.read.node import Node
from control_plane.pack.read.schema import BACK_REFERENCE, SUBMODULE, WORKFLOW


def read_paths(root: Node, components: Catalog, jobs: Iterable[Job]) -> Paths:
    owners = []
    for name, record in components.records.items():
        if texts := as_list(record.values.get("paths", ())):
            patterns = _patterns(texts, root, (COMPONENTS, name, "paths"))
            owners.append(
                Owner(name=name, patterns=patterns, at=record.at, statuses=as_list(record.values.get("status", ())))
            )
    workflows = root["workflows"].table()
    return Paths(
        ignore=_patterns([item.text() for item in root["ignore"].added()], root, ("ignore",)),
        owners=tuple(owners),
        submodules={
            folder: _source(node.expanded("repository")) for folder, node in root["submodules"].table().items()
        },
        entry_workflows=tuple(workflows),
        known_workflows=tuple(item.text() for node in workflows.values() for item in node["calls"].added()),
        job_files=tuple(path for job in jobs for path in _job_files(job)),
        push_base=root["push_base"].text("last-success"),
    )


def _job_files(job: Job) -> Iterator[str]:
    """The repository's own workflow that a group calls, and its own actions that the steps use."""
    for step in (job.steps, *job.steps.get("steps", ())):
        if (uses := step.get("uses", "").partition(" ")[0]).startswith("./"):
            yield from [uses[2:]] if uses.strip("./") else ACTION_FILES


def _patterns(texts: Iterable[str], root: Node, path: tuple[str, ...]) -> tuple[Pattern, ...]:
    patterns: list[Pattern] = []
    for text in texts:
        try:
            patterns += compile_pattern(text)
            if patterns[0].negated:
                raise ValueError("A pattern with ! takes paths out of those before it, so it cannot come first.")
        except ValueError as error:
            node = root
            for key in path:
                node = node[key] or node
            node = next((item for item in node.items() if item.value == text), node)
            node.fail(f"The pattern {clip(text)!r} cannot be used. {error}")
    return tuple(patterns)


def read_affects(
    root: Node, catalogs: Mapping[str, Catalog], jobs: Collection[str]
) -> dict[str, tuple[GraphNode, ...]]:
    """For each component, the stages and job groups that it leads to."""
    stages, found = catalogs[STAGES].records, {}
    for name in stages.keys() & set(jobs):
        root[STAGES][name].fail("A job group has this name too. Rename one of them.")
    for name, record in catalogs[COMPONENTS].records.items():
        ends = [GraphNode(NodeKind.REBUILD, stage) for stage in as_list(record.values.get("stage", ()))]
        for end in as_list(record.values.get("affects", ())):
            if end not in stages and end not in jobs:
                node = root[COMPONENTS][name]
                (node["affects"] or node).fail(unknown("stage or job group", end, [*stages, *jobs]))
            ends.append(GraphNode(NodeKind.STAGE if end in stages else NodeKind.JOB, end))
        if ends:
            found[name] = tuple(ends)
    return found


def harmless_components(root: Node) -> list[str]:
    """Return the components that say, by `affects = []`, that no job depends on them."""
    written = {name: node["affects"] for name, node in root[COMPONENTS].table().items() if node.is_table}
    return [name for name, affects in written.items() if affects and not affects.added()]


def _source(node: Node) -> str:
    node.section(SUBMODULE)
    return repository(node.required("repository", "where the submodule comes from, as OWNER/NAME."))


def repository(node: Node) -> str:
    if node and not regex(REPOSITORY).fullmatch(node.text()):
        node.must_be("a repository, written as OWNER/NAME")
    return node.text()


def read_bumps(node: Node) -> dict[str, Bump]:
    bumps = {}
    for folder, written in node.table().items():
        item = written.expanded("repository")
        if not item["branch"]:
            for other in item.table().keys() - {"repository"}:
                item[other].fail("It is for `control-plane bump`, which also needs the submodule's `branch`.")
            continue
        bumps[folder] = Bump(
            upstream=item["repository"].text(),
            branch=item["branch"].text(),
            labels=tuple(label.text() for label in item["labels"].added()),
            token_variable=item["token_variable"].text(),
            back_reference=_back_reference(item["back_reference"]),
        )
    return bumps


def _back_reference(node: Node) -> BackReference | None:
    if not node.section(BACK_REFERENCE):
        return None
    files = node.required("files", "the upstream's files in which to move pins.")
    for pattern in files.texts():
        if "*" in pattern.rpartition("/")[0]:
            files.fail(f"{clip(pattern, 80)!r} has * in a folder's name. Name each folder; a file's name may hold *.")
    if node["run_id_key"].text() and not (node["commit_key"].text() and node["workflow"].text()):
        node["run_id_key"].fail("It also needs commit_key and workflow. Add them.")
    return BackReference(
        files=tuple(files.texts()),
        commit_key=node["commit_key"].text(),
        run_id_key=node["run_id_key"].text(),
        workflow=node["workflow"].text(),
    )


def read_workflows(
    names: Names, node: Node, inputs: Mapping[str, Setting], jobs: Collection[str]
) -> dict[str, Workflow]:
    only_event, workflows = Names(names.symbols, {"event": "event"}, RUN), {}
    for name, item in node.table().items():
        if not regex(r"[\w.-]+\.ya?ml").fullmatch(name):
            item.fail('Name a workflow by its file, in quotes, as in [workflows."ci.yml"].')
        item.section(WORKFLOW)
        _check_names(item["inputs"], "input", inputs)
        _check_names(item["platform_jobs"], "platform", names.symbols.catalogs[PLATFORMS].records)
        if item["platform_groups"] and not item["platform_jobs"]:
            item["platform_groups"].fail("It says what the jobs in `platform_jobs` run. Add that key, or remove this.")
        if item["on"].is_table:
            _check_names(item["on"], "event", EVENTS)
            on = {event: own.value for event, own in item["on"].table().items()}
        else:
            on = {event.choice("event", EVENTS): {} for event in item["on"].own_items()}
        workflows[name] = Workflow(
            at=item.at,
            on=on,
            inputs={key: value(only_event, own, ("optional",)).table for key, own in item["inputs"].table().items()},
            jobs=_groups(item["jobs"], jobs) if item["jobs"] else None,
            platform_jobs={platform: job.text() for platform, job in item["platform_jobs"].table().items()},
            platform_groups=tuple(group.choice("job group", jobs) for group in item["platform_groups"].added()),
            pack=max(file.depth for file, _ in item.layers),
            is_callers=any(inputs[key].type == "caller" for key in item["inputs"].table()),
        )
    return workflows


def _groups(node: Node, jobs: Collection[str]) -> tuple[str, ...]:
    """As with patterns, the last entry that names a group decides. A list that starts with ! starts from all."""
    words = [item.choice("job group", [*jobs, *(f"!{group}" for group in jobs)]) for item in node.added()]
    has = dict.fromkeys(jobs, bool(words) and words[0].startswith("!"))
    has |= {word.removeprefix("!"): not word.startswith("!") for word in words}
    return tuple(group for group in jobs if has[group])


def _check_names(node: Node, noun: str, known: Collection[str]) -> None:
    for name, item in node.table().items():
        if name not in known:
            item.fail(unknown(noun, name, known))
