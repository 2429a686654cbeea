"""Compiles a pack into a Program. Every name is resolved here, or the pack does not load."""

from collections.abc import Iterator
from dataclasses import replace

from control_plane.model.catalog import COMPONENTS, STAGES, TARGETS
from control_plane.model.expressions import RUN, TARGET
from control_plane.model.program import Notice, Program, Selection, Skip
from control_plane.model.retention import Retention
from control_plane.pack.compile.affected_groups import with_affected_groups
from control_plane.pack.compile.catalogs import read_catalogs
from control_plane.pack.compile.conditions import checked_regex, rule, rules
from control_plane.pack.compile.facts import declare_facts
from control_plane.pack.compile.jobs import read_jobs
from control_plane.pack.compile.names import Names
from control_plane.pack.compile.new_names import check_new_names
from control_plane.pack.compile.outputs import (
    RESERVED_OUTPUTS,
    read_durations,
    read_links,
    read_mode,
    read_outputs,
    read_reuse,
)
from control_plane.pack.compile.paths import (
    harmless_components,
    read_affects,
    read_bumps,
    read_paths,
    read_workflows,
    repository,
)
from control_plane.pack.compile.private import check_private_names
from control_plane.pack.compile.settings import read_inputs, read_labels
from control_plane.pack.compile.symbols import slots_in, with_reads
from control_plane.pack.compile.watched import with_idle_owners, with_unprunable_jobs, with_used_files, with_watchers
from control_plane.pack.read.folders import File, built_in_packs, with_parents
from control_plane.pack.read.node import Node, root_of
from control_plane.pack.read.schema import PACK, RETENTION, RULE, SELECT, SKIP

MAX_DAYS = 36_500


def compile_pack(own: list[File]) -> tuple[Program, list[File]]:
    """The program, and all the files that went into it."""
    files = with_parents(own, built_in_packs())
    root = root_of(files)
    catalogs = read_catalogs(root)
    root.section(PACK, catalogs)
    check_private_names(root, catalogs)
    for stated_once in filter(None, (root["format"], root["extends"])):
        stated_once.own()
    labels = read_labels(root["labels"], catalogs)
    inputs = read_inputs(root["inputs"], catalogs, labels)
    names, checkout = declare_facts(root, catalogs, inputs, labels)
    jobs, artifacts = read_jobs(names, root["jobs"])
    if not jobs:
        root.fail('The pack has no job group. Add one, such as jobs.test.run = "make test".')
    for group in jobs.keys() & {*RESERVED_OUTPUTS, *(f"{other}_matrix" for other in jobs)}:
        root["jobs"][group].fail(f"Another output is called {group}. Choose a different name.")
    if catalogs[STAGES].records and not any(job.stage for job in jobs.values()):
        root[STAGES].fail('No job group builds the stages. Give one the matrix { stage = "stages" }.')
    declared = read_affects(root, catalogs, jobs)
    program = Program(
        facts={},
        catalogs=catalogs,
        jobs=jobs,
        paths=read_paths(root, catalogs[COMPONENTS], jobs.values()),
        names={name.partition("#")[0]: slot for name, slot in names.slots.items()},
        repository=repository(root["repository"]) or Program.repository,
        adapter=root["adapter"].text(),
        inputs=inputs,
        labels=labels,
        label_prefixes=tuple({name[: name.index(":") + 1]: None for name in labels if ":" in name}),
        checkout=checkout,
        selection=_selection(names, root["select"]),
        skips=tuple(
            Skip(rule=rule(names.inner(RUN), n, SKIP), fails_gate=n["fails_gate"].boolean())
            for n in root["skip"].items()
        ),
        notices=tuple(_notices(names, root)),
        artifacts=artifacts,
        affects=with_watchers(declared, jobs, names.symbols),
        outputs=read_outputs(names, root["outputs"], jobs),
        step_outputs=read_outputs(Names(names.symbols, {}, TARGET, names, jobs), root["step_outputs"], jobs),
        links=read_links(names, root["links"]),
        reuse=read_reuse(names, root),
        pruning=read_mode(names, root["pruning"], ("apply", "report", "off")),
        workflows=read_workflows(names, root["workflows"], inputs, jobs),
        durations=read_durations(root, jobs),
        bump=read_bumps(root["submodules"]),
        retention={name: _retention(node) for name, node in root["retention"].table().items()},
    )
    check_new_names(root, program)
    program = with_affected_groups(program, declared, names.symbols)
    program = with_unprunable_jobs(_with_opt_ins(program), declared, names.symbols)
    program = with_idle_owners(program, declared, harmless_components(root), names.symbols)
    program = with_used_files(program, names.symbols)
    return with_reads(program, names.symbols), files


def _selection(names: Names, node: Node) -> Selection:
    node.section(SELECT)
    targets = names.symbols.catalogs[TARGETS]
    if node and not targets.records:
        node.fail("The pack has no targets to select. Add a table [targets], or remove this one.")
    lists = {key: rules(names.inner(), node[key]) for key in ("default", "add", "drop")}
    for key, own in lists.items():
        if TARGETS in names.symbols.reads(slots_in(own)):
            node[key].fail("These rules choose the targets, so they cannot use a fact that depends on `targets`.")
    return Selection(
        noun=node["noun"].text("target"),
        names=tuple(item.choice("key of targets", targets.keys) for item in node["names"].own_items()),
        default=lists["default"] if node["default"] else None,
        add=lists["add"],
        drop=lists["drop"],
        report={item.text(): names.inner().resolve(item.text(), item) for item in node["report"].added()},
    )


def _notices(names: Names, root: Node) -> Iterator[Notice]:
    for key in ("error", "warn"):
        for node in root[key].items():
            inner = names.inner()
            yield Notice(rule=rule(inner, node, RULE), level=inner.needed, is_error=key == "error")


def _retention(node: Node) -> Retention:
    node.section(RETENTION)
    days = node.required("days", "how long the releases are kept.")
    if not 1 <= days.number() <= MAX_DAYS:
        days.must_be(f"from 1 to {MAX_DAYS:,}")
    retention = Retention(
        rolling_tag=node["rolling_tag"].text(),
        dated_tags=checked_regex(node["dated_tags"]),
        days=days.number(),
    )
    if not retention.rolling_tag and not retention.dated_tags:
        node.fail("It covers no release. Give it rolling_tag, dated_tags or both.")
    return retention


def _with_opt_ins(program: Program) -> Program:
    """A label asks for work if it turns a group on, adds targets or keeps a run from being skipped."""
    asking = [own.rule for job in program.jobs.values() for own in job.switches if own.state in ("required", "on")]
    clauses = [clause for own in (*asking, *program.selection.add) for clause in own.when or ()]
    clauses += [clause for skip in program.skips for clause in skip.rule.unless]
    wanted = [test.wanted for clause in clauses for test in clause if test.slot == "labels"]
    asked = {name for own in wanted for name in (own if type(own) is tuple else [own])}
    labels = {name: replace(label, opt_in=label.opt_in or name in asked) for name, label in program.labels.items()}
    return replace(program, labels=labels)
