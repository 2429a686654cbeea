"""Loads a pack of format 1: merges its files, checks it as that format always did, and lowers it to a Program."""

from collections.abc import Iterator
from pathlib import Path

from pydantic import ValidationError

from control_plane.errors import InputError, suggestion, unknown
from control_plane.model.base import complaints
from control_plane.model.expressions import PLATFORM, RUN, TARGET, Entry, Rule
from control_plane.model.graph import Graph
from control_plane.model.key_paths import KeyPath, dotted
from control_plane.model.program import (
    Artifact,
    Bump,
    CheckoutValue,
    Finding,
    Notice,
    Output,
    Program,
    Reuse,
    Selection,
    Skip,
)
from control_plane.pack.folders import File, with_parents
from control_plane.pack.format1 import schema
from control_plane.pack.format1.adapter_outputs import adapter_outputs
from control_plane.pack.format1.catalogs import lower_catalogs, lower_input, lower_labels
from control_plane.pack.format1.facts import PackFacts
from control_plane.pack.format1.jobs import JobLowering
from control_plane.pack.format1.merge import merge
from control_plane.pack.format1.paths import lower_affects, lower_paths, shadowed_owners
from control_plane.pack.format1.validate import problems
from control_plane.pack.places import place_of_key
from control_plane.pack.symbols import Circular, Symbols, with_reads

RELEASED_PACKS = Path(__file__).with_name("packs")  # A format-1 child could use every name of these, so they stay.
ADAPTERS = ("therock",)
_NOTE = "This pack is of rules format 1, which keeps working. docs/upgrading.md shows how to move it to format 2."


def compile_pack(own: list[File]) -> tuple[Program, list[File]]:
    """The program, and all the files that went into it."""
    files = with_parents(own, RELEASED_PACKS)
    data, lost = merge(files)
    try:
        rules = schema.Rules.model_validate(data)
    except ValidationError as error:
        raise _report(files, [(path, _with_hint(path, text)) for path, text in complaints(error)]) from None
    if rules.adapter not in ("", *ADAPTERS):
        raise _report(files, [(("adapter",), unknown("adapter", rules.adapter, ADAPTERS))])
    if found := problems(rules):
        raise _report(files, found)
    try:
        program = _lower(rules)
    except Circular:
        raise _report(files, [((), "its facts form a cycle, or too long a chain; shorten it")]) from None
    return program._replace(findings=(Finding("format", _NOTE, "note"), *lost, *program.findings)), files


def _lower(rules: schema.Rules) -> Program:
    symbols = Symbols(lower_catalogs(rules), max_depth=150)
    facts = PackFacts(rules, symbols)
    run, lowered = facts.at(RUN), dict[str, JobLowering]()
    for group in Graph(rules.graph()).order():
        lowered[group] = JobLowering(rules, facts, group, lowered)
    jobs = {group: lowering.job() for group, lowering in lowered.items()}
    step_outputs, lacking = adapter_outputs(rules, facts, jobs) if rules.adapter else ({}, [])
    warnings = (*run.rules(rules.warn), *(Rule("adapter", finding.message) for finding in lacking))
    program = Program(
        facts={},
        catalogs=symbols.catalogs,
        jobs=jobs,
        paths=lower_paths(rules),
        names=facts.own[TARGET] | facts.own[PLATFORM] | facts.own[RUN],
        repository=rules.repository,
        adapter=rules.adapter,
        inputs={name: lower_input(name, spec, rules) for name, spec in rules.inputs.items()},
        labels=lower_labels(rules),
        label_prefixes=tuple(rules.label_prefixes),
        checkout={name: CheckoutValue(spec.file, spec.key, spec.default) for name, spec in rules.checkout.items()},
        selection=_selection(rules.catalog, facts),
        skips=tuple(map(Skip, run.rules(rules.skip))),
        notices=tuple(Notice(rule, RUN) for rule in warnings),
        artifacts={name: _artifact(group, artifact) for name, (group, artifact) in rules.artifacts().items()},
        affects=lower_affects(rules),
        outputs={name: Output(run.table_of_text(text), f"outputs.{name}") for name, text in rules.outputs.items()},
        step_outputs=step_outputs,
        links={title: facts.at(PLATFORM).text(url, is_url=True) for title, url in rules.links.items()},
        reuse=_reuse(rules, rules.reuse, facts) if rules.reuse else None,
        pruning=run.table(rules.pruning or ()),
        prunes_platforms=False,
        bump={path: Bump(**spec.model_dump())._replace(labels=tuple(spec.labels)) for path, spec in rules.bump.items()},
        retention=rules.retention,
        findings=(*lacking, *shadowed_owners(rules), *(f for job in lowered.values() for f in job.findings())),
    )
    return with_reads(program, symbols)


def _selection(catalog: schema.Catalog, facts: PackFacts) -> Selection:
    target = facts.at(TARGET)
    return Selection(
        noun=catalog.noun,
        names=(catalog.name_key, catalog.alias_key),
        default=None if catalog.default is None else target.rules(catalog.default),
        add=target.rules(catalog.add),
        drop=target.rules(catalog.drop),
        report={name: target.slot(name) for name in catalog.report},
    )


def _artifact(group: str, own: schema.Artifact) -> Artifact:
    return Artifact(
        group, own.kind == "index", own.output, own.keyed_by, own.fallback, tuple(own.packages), own.version_key
    )


def _reuse(rules: schema.Rules, reuse: schema.Reuse, facts: PackFacts) -> Reuse:
    run, platform, target = (facts.at(level) for level in (RUN, PLATFORM, TARGET))
    of_run = reuse.model_dump(exclude={"mode", "bucket_url", "prefix"})
    return Reuse(
        mode=run.table(reuse.mode),
        settings={key: (Entry(run.value(text)),) for key, text in of_run.items()},
        bucket_url=platform.text(reuse.bucket_url, is_url=True),
        prefix=platform.text(reuse.prefix),
        files={n: tuple(target.text(file.replace("{stage}", n)) for file in s.files) for n, s in rules.stages.items()},
    )


def _report(files: list[File], found: list[tuple[KeyPath, str]]) -> InputError:
    def lines() -> Iterator[str]:
        for path, message in distinct[:10]:
            yield f"{place_of_key([file.path for file in files], path)}: {dotted(path)}: {message}"
        yield from [f"and {len(distinct) - 10} more"] * (len(distinct) > 10)

    distinct = list(dict.fromkeys(found))
    return InputError(*lines())


def _with_hint(path: KeyPath, message: str) -> str:
    if message != "unknown key":
        return message
    keys = schema.keys_at(path[:-1])
    if len(path) > 1 and path[-1] in schema.Rules.model_fields and path[-1] not in schema.Job.model_fields:
        return "unknown key here; it belongs at the top of the file, before any [table]"
    newer = " If this pack is meant for format 2, start it with format = 2."
    return f"unknown key{suggestion(str(path[-1]), keys) or '.'} The keys here are: {', '.join(keys)}.{newer}"
