"""Compiles a pack into a Program. Every name is resolved here, or the pack does not load."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial

from control_plane.errors import InputError, clip
from control_plane.model.catalog import COMPONENTS, STAGES, TARGETS, Catalog
from control_plane.model.discovery import Discovery, Source
from control_plane.model.expressions import RUN, TARGET
from control_plane.model.program import UNNAMED_REPOSITORY, Job, Program
from control_plane.pack.compile.affected_groups import with_affected_groups
from control_plane.pack.compile.catalogs import read_catalogs
from control_plane.pack.compile.discover import read_sources
from control_plane.pack.compile.durations import read_durations
from control_plane.pack.compile.facts import PackFacts
from control_plane.pack.compile.found_entries import FoundEntries
from control_plane.pack.compile.gone_entries import without_gone_entries
from control_plane.pack.compile.hidden_members import compile_with_hidden_members
from control_plane.pack.compile.inputs import read_inputs
from control_plane.pack.compile.jobs import read_jobs
from control_plane.pack.compile.labels import label_prefixes, read_labels, with_opt_ins
from control_plane.pack.compile.names import Names
from control_plane.pack.compile.new_names import check_new_names
from control_plane.pack.compile.outputs import check_job_outputs, read_links, read_outputs
from control_plane.pack.compile.paths import harmless_components, read_affects, read_paths
from control_plane.pack.compile.private import check_private_names, written_name
from control_plane.pack.compile.reads import with_reads
from control_plane.pack.compile.retention import read_retention
from control_plane.pack.compile.reuse import read_pruning, read_reuse, read_yes_or_no
from control_plane.pack.compile.run_rules import read_notices, read_selection, read_skips
from control_plane.pack.compile.strays import with_strays
from control_plane.pack.compile.submodules import read_bumps, read_repository
from control_plane.pack.compile.watched import (
    with_jobless_owners,
    with_key_components,
    with_unprunable_jobs,
    with_used_files,
    with_watchers,
)
from control_plane.pack.compile.workflows import read_workflows
from control_plane.pack.read.folders import File, built_in_packs, with_parents
from control_plane.pack.read.node import Node, top_of
from control_plane.pack.read.replace import refuse_unknown_replaced, remove_replaced, replaced_path
from control_plane.pack.read.schema import PACK
from control_plane.pack.read.subfolders import refuse_rules_in_subfolders

Discover = Callable[[tuple[Source, ...]], Discovery]


def compile_pack(own: list[File], discover: Discover) -> tuple[Program, list[File]]:
    """Return the program of a pack's own files, and all the files that went into it."""
    files = with_parents(own, built_in_packs())
    refuse_rules_in_subfolders(files)
    not_inherited = remove_replaced(files)
    root = top_of(files)
    discovery = discover(read_sources(root))
    compile_with = partial(_compile_with, root=root, not_inherited=not_inherited)
    try:
        return compile_with_hidden_members(compile_with, discovery, root), files
    except InputError as error:
        if not discovery.snapshot or discovery.catalogs == discovery.snapshot:
            raise
        # If the pack compiles with its snapshot, the fault is in what the checkout's tables now say.
        doubt = (
            f"the checkout's tables do not fit the pack, so the snapshot stands in for them: {clip(str(error), 400)}"
        )
    stand_in = replace(discovery, catalogs=discovery.snapshot, doubts=(*discovery.doubts, doubt))
    return compile_with(stand_in), files


def _compile_with(discovery: Discovery, root: Node, not_inherited: list[Node]) -> Program:
    found = FoundEntries(discovery, [replaced_path(item) for item in root["replace"].items()])
    refuse_unknown_replaced(item for item in not_inherited if replaced_path(item) not in found.were_replaced)
    catalogs = read_catalogs(root, found)
    discovery = replace(discovery, doubts=tuple(dict.fromkeys([*discovery.doubts, *found.doubts])))
    return without_gone_entries(_compile(root, catalogs, discovery), found, root)


def _compile(root: Node, catalogs: dict[str, Catalog], discovery: Discovery) -> Program:
    _check_top(root, catalogs)
    labels = read_labels(root["labels"], catalogs)
    inputs = read_inputs(root["inputs"], catalogs, labels)

    facts = PackFacts(catalogs)
    facts.add_inputs(root["inputs"], inputs)
    facts.add_labels(root["labels"], labels)
    facts.add_facts(root["facts"])
    names = facts.names
    symbols = names.symbols

    jobs, artifacts = read_jobs(names, root["jobs"])
    _check_jobs(root, catalogs, jobs)
    affects = read_affects(root, catalogs, jobs)
    names_after_planning = Names(symbols, {}, TARGET, outer=names, jobs=jobs)
    paths = read_paths(root, catalogs[COMPONENTS], jobs.values(), discovery)
    program = Program(
        facts={},  # More are defined below. `with_reads` adds them all.
        catalogs=catalogs,
        jobs=jobs,
        paths=replace(paths, filters=facts.filters),
        names={written_name(name): slot for name, slot in names.slots.items()},
        repository=read_repository(root["repository"]) or UNNAMED_REPOSITORY,
        adapter=root["adapter"].text(),
        discovery=with_strays(discovery, root, catalogs[COMPONENTS]),
        inputs=inputs,
        labels=labels,
        label_prefixes=label_prefixes(labels),
        checkout=facts.checkout,
        selection=read_selection(names, root["select"], catalogs[TARGETS]),
        skips=read_skips(names.inner(RUN), root["skip"]),
        notices=read_notices(names, root),
        artifacts=artifacts,
        affects=with_watchers(affects, jobs, symbols),
        outputs=read_outputs(names, root["outputs"], jobs),
        step_outputs=read_outputs(names_after_planning, root["step_outputs"], jobs),
        links=read_links(names, root["links"]),
        reuse=read_reuse(names, root),
        pruning=read_pruning(names, root["pruning"]),
        skip_passed=read_yes_or_no(names, root["skip_passed"]),
        batch_pushes=read_yes_or_no(names, root["batch_pushes"]),
        workflows=read_workflows(names, root["workflows"], inputs, jobs),
        durations=read_durations(root, jobs),
        bump=read_bumps(root["submodules"]),
        retention=read_retention(root["retention"]),
    )
    check_new_names(root, program)

    program = with_affected_groups(program, affects, symbols)
    program = with_opt_ins(program)
    program = with_unprunable_jobs(program, affects, symbols)
    program = with_jobless_owners(program, affects, harmless_components(root), symbols)
    program = with_used_files(program, symbols)
    program = with_key_components(program, affects, symbols)
    return with_reads(program, symbols)


def _check_top(root: Node, catalogs: Mapping[str, Catalog]) -> None:
    root.section(PACK, catalogs)
    check_private_names(root, catalogs)
    for key in ("format", "extends"):
        if root[key]:
            root[key].own()  # Only one file of a pack may state it.


def _check_jobs(root: Node, catalogs: Mapping[str, Catalog], jobs: Mapping[str, Job]) -> None:
    if not jobs:
        root.fail('The pack has no job group. Add one, such as jobs.test.run = "make test".')
    check_job_outputs(root["jobs"], jobs)
    builds_stages = any(job.stage for job in jobs.values())
    if catalogs[STAGES].entries and not builds_stages:
        root[STAGES].fail('No job group builds the stages. Give one the matrix { stage = "stages" }.')
