"""Checks that every name in a pack refers to something, so that a typo cannot silently skip work."""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping

from control_plane.errors import unknown
from control_plane.model.catalog import TARGETS, Catalog
from control_plane.model.facts import EVENTS
from control_plane.model.graph import Cycle, Graph
from control_plane.model.key_paths import KeyPath
from control_plane.model.program import spellings
from control_plane.pack.format1.catalogs import BadTarget, lower_labels, lower_targets
from control_plane.pack.format1.schema import RUN_FACTS, Entry, Job, Rule, Rules, names_in, texts_of

STAGE = "stage:"
Problems = Iterator[tuple[KeyPath, str]]
Tables = Mapping[str, list[Entry]]

RESERVED_OUTPUTS = ("plan", "plan_fingerprint", "plan_changed")
MAX_DEPTH = 50


def facts_used(rule: Rule) -> Iterator[str]:
    templates = [rule.why]
    for clause in rule.clauses():
        yield from clause
        templates += [item for wanted in clause.values() for item in texts_of(wanted)]
    if isinstance(rule, Entry):
        templates += [*texts_of(rule.value), rule.url, rule.each_target, rule.warn, rule.error]
    for template in templates:
        yield from names_in(template)


def problems(rules: Rules) -> list[tuple[KeyPath, str]]:
    """Each mistake with its place. Later checks rely on earlier ones, so the first kind found ends it."""
    try:
        targets = lower_targets(rules)
    except BadTarget as error:
        return [(error.path, error.message)]
    return list(_references(rules, targets)) or list(_NameCheck(rules, targets).run())


def _among(path: KeyPath, kind: str, names: Iterable[str], known: Collection[str]) -> Problems:
    return ((path, unknown(kind, name, known)) for name in names if name and name not in known)


def _patterns(path: KeyPath, patterns: Iterable[str]) -> Problems:
    """Other tools' spellings, which here would quietly match too little."""
    for pattern in patterns:
        mistakes = (
            ("**/" in pattern, f"there is no **/, and * crosses /, so write {_without_globstars(pattern)}"),
            (pattern.endswith("/"), "end it in /* for everything in the folder"),
            (pattern.startswith(("/", "./")), "start it at the repository's root, without / or ./"),
            (pattern.startswith("!"), "there is no negation, so list only what should match"),
            ("{" in pattern and "," in pattern, "there are no braces, so write a pattern for each alternative"),
            ("\\" in pattern, "separate folders with /"),
        )
        yield from ((path, f"the pattern {pattern!r}: {fix}") for made, fix in mistakes if made)


def _without_globstars(pattern: str) -> str:
    """`**/` stands for no folder or for whole folders, which takes two patterns. A bare * matches part of a name."""
    first, *rest = re.sub(r"(\*\*/)+", "**/", pattern).replace("**/*.", "*.").split("**/")
    if len(rest) > 2:
        return "one pattern with */ and one with nothing for each **/"
    spellings = [first]
    for part in rest:
        spellings = [start + folders + part for start in spellings for folders in ("", "*/")]
    return " and ".join(repr(re.sub(r"\*+", "*", spelling)) for spelling in spellings)


def _acyclic(path: KeyPath, graph: Mapping[str, list[str]], kind: str) -> Problems:
    if strange := [(name, need) for name, needs in graph.items() for need in needs if need not in graph]:
        yield from (((*path, name), f"it needs an {unknown(kind, need, graph)}") for name, need in strange)
        return
    try:
        order = Graph(graph).order()
    except Cycle as cycle:
        yield (*path, str(cycle.nodes[0])), f"a cycle: {kind} {cycle}; remove one of these links"
        return
    depth: dict[str, int] = {}
    for name in order:
        depth[name] = 1 + max((depth[need] for need in graph[name]), default=0)
        if depth[name] > MAX_DEPTH:
            yield (*path, name), f"more than {MAX_DEPTH} links deep; shorten the chain"
            return


def _references(rules: Rules, targets: Catalog) -> Problems:
    yield from _spelling_of_names(rules, targets)
    yield from _graphs(rules)


def _spelling_of_names(rules: Rules, targets: Catalog) -> Problems:
    if not rules.jobs:
        yield ("jobs",), "the pack has no job group; add a [jobs.NAME] table"
    outputs = [*RESERVED_OUTPUTS, *rules.outputs, *rules.jobs, *(f"{group}_matrix" for group in rules.jobs)]
    for section, names in (("jobs", rules.jobs), ("outputs", rules.outputs), ("inputs", rules.inputs)):
        for name in names:
            if not re.fullmatch(
                r"[a-z_][a-z0-9_]{0,89}" if section == "inputs" else r"[A-Za-z_][\w-]{0,89}", name, re.A
            ):
                yield ((section, name), "use a name of lower-case letters, digits and _, starting with a letter")
            elif section != "inputs" and outputs.count(name) > 1:
                yield (section, name), "another output has this name; choose a different one"
    for name, spec in rules.inputs.items():
        yield from _among(("inputs", name), "platform", [spec.platform], rules.platforms)
        yield from _among(("inputs", name), "job group", [spec.job or "?" * (spec.type == "lines")], rules.jobs)
    maps = [key for key, default in targets.keys.items() if default.type == "map"]
    for name, label in rules.labels.items():
        yield from _among(("labels", name), "map-valued target key", [label.picks], maps)
        if name != name.strip().lower() or "*" in name[:-1]:
            yield ("labels", name), "write labels in lower case, with a * only at the end"
        elif name.endswith("*") != bool(label.fact or label.adds_target):
            yield (("labels", name), "a name that ends in * needs `fact` or `adds_target`, and only such a name")
    yield from _among(("catalog",), "target key", [rules.catalog.name_key, rules.catalog.alias_key], targets.keys)
    yield from _among(("pools",), "platform", rules.pools, rules.platforms)


def _graphs(rules: Rules) -> Problems:
    nodes = [*rules.jobs, *(STAGE + name for name in rules.stages)]
    yield from _patterns(("paths", "ignore"), rules.paths.ignore)
    for name, patterns in rules.paths.sets.items():
        yield from _patterns(("paths", "sets", name), patterns)
    for index, owner in enumerate(rules.paths.owners):
        yield from _patterns(("paths", "owners", index), owner.paths)
        yield from _among(("paths", "owners", index), "stage or job group", owner.affects, nodes)
    for name, stage in rules.stages.items():
        yield from _among(("stages", name), "platform", stage.platforms, rules.platforms)
    yield from _acyclic(("stages",), {name: stage.needs for name, stage in rules.stages.items()}, "stage")
    if rules.stages and not any(job.per == "stage" for job in rules.jobs.values()):
        yield ("stages",), 'no job group builds the stages; give one per = "stage"'
    yield from _acyclic(("jobs",), rules.graph(), "job group")
    makers = rules.artifacts()
    for group, job in rules.jobs.items():
        yield from _job_references(rules, group, job, makers)


def _job_references(rules: Rules, group: str, job: Job, makers: Mapping[str, tuple[str, object]]) -> Problems:
    path = ("jobs", group)
    consumed = job.consumed()
    for consumes in (job.consumes, *(line.consumes for line in job.lines.values())):
        for key, name in consumes.items():
            if name not in makers:
                yield path, f"no job group produces what {key} consumes: {unknown('artifact', name, makers)}"
            elif consumed[key] != name:
                yield path, f"{key} consumes both {name} and {consumed[key]}; use a key for each"
    for name in job.produces:
        if makers[name][0] != group:
            yield (*path, "produces", name), f"{makers[name][0]} produces this too; rename one"
    if not job.keys:
        yield path, "a row needs at least one key; list facts in `keys`"
    yield from _among((*path, "keys"), "row key", [*consumed, *job.named_by], job.keys)
    yield from _among((*path, "supplied"), "consumed key", job.supplied, consumed)
    checker = rules.jobs.get(job.verified_by)
    if checker and (not job.rows_from or checker.rows_from != job.rows_from):
        yield path, f"this group and {job.verified_by} must have the same `rows_from`"
    if job.per == "run" and not job.rows_from and any(line.per_target for line in job.lines.values()):
        yield path, 'a per_target line needs per = "platform" on its group'


class _NameCheck:
    """Facts are visible from their level inwards: run, platform, target, row."""

    def __init__(self, rules: Rules, targets: Catalog) -> None:
        self._rules = rules
        label_facts = dict.fromkeys(label.fact for label in rules.labels.values() if label.fact)
        self._run = [*RUN_FACTS, *rules.inputs, *rules.checkout, *label_facts, *rules.per_run]
        self._platform = [*self._run, "platform", *rules.per_platform]
        self._target = [*self._platform, "target", *targets.keys, *rules.per_target]
        self._pools = {name for pools in rules.pools.values() for name in pools}
        self._values: dict[str, Collection[str]] = {
            "event": EVENTS,
            "platform": rules.platforms,
            "changed": rules.paths.sets,
            "labels": spellings(lower_labels(rules), {TARGETS: targets}),
            **{name: ["", *s.choices] for name, s in rules.inputs.items() if s.choices and s.type != "labels"},
        }

    def run(self) -> Problems:
        rules = self._rules
        levels = {"per_run": self._run, "per_platform": self._platform, "per_target": self._target}
        for section, known in levels.items():
            for name in getattr(rules, section):
                if self._target.count(name) > 1:
                    yield (section, name), "another fact has this name; choose a different one"
            yield from self._tables((section,), getattr(rules, section), set(known))
        for name in rules.inputs:
            if self._target.count(name) > 1:
                yield ("inputs", name), "another fact has this name; choose a different one"
        yield from self._sections(set(self._run), set(self._platform), set(self._target))

    def _sections(self, run: set[str], platform: set[str], target: set[str]) -> Problems:
        rules = self._rules
        yield from self._rules_in(("skip",), rules.skip, run)
        yield from self._rules_in(("warn",), rules.warn, run)
        for name in ("default", "add", "drop"):
            yield from self._rules_in(("catalog", name), getattr(rules.catalog, name) or [], target)
        yield from self._known(("catalog", "report"), rules.catalog.report, target)
        yield from self._templates(("outputs",), rules.outputs.values(), run)
        yield from self._templates(("links",), rules.links.values(), platform)
        if rules.pruning is not None:
            yield from self._table(("pruning",), rules.pruning, run)
        if reuse := rules.reuse:
            yield from self._table(("reuse", "mode"), reuse.mode, run)
            for key, template in reuse:
                if key != "mode":
                    known_here = platform if key in ("bucket_url", "prefix") else run
                    yield from self._templates(("reuse", key), [template], known_here)
        for name, stage in rules.stages.items():
            yield from self._templates(("stages", name), stage.files, target | {"stage"})
        for group, job in rules.jobs.items():
            yield from self._job(group, job, run)

    def _row_facts(self, job: Job) -> set[str]:
        known = {"line", "verified", *job.each, *job.per_row, *job.consumed()}
        known.update(key for line in job.lines.values() for key in line.set)
        if job.rows_from:
            source = self._rules.jobs[job.rows_from]
            known |= self._row_facts(source) - (set(source.per_row) - set(source.keys) - set(self._target))
        if job.per in ("target", "stage") or any(line.per_target for line in job.lines.values()):
            known.update(self._target, ["stage"] * (job.per == "stage"))
        return known.union(self._platform if job.per == "platform" else self._run)

    def _job(self, group: str, job: Job, run: set[str]) -> Problems:
        path, known = ("jobs", group), self._row_facts(job)
        yield from self._rules_in((*path, "decide"), job.decide, run)
        yield from self._rules_in((*path, "drop"), job.drop, known)
        yield from self._tables((*path, "per_row"), job.per_row, known)
        yield from self._known((*path, "keys"), job.keys, known)
        yield from self._templates((*path, "each"), job.each.values(), known)
        yield from self._templates((*path, "supplied"), job.supplied.values(), known)
        for name, line in job.lines.items():
            yield from self._rule((*path, "lines", name), line, known)
            yield from self._templates((*path, "lines", name), line.set.values(), known)
            yield from self._known((*path, "lines", name), line.requires, known)
        makers = self._rules.artifacts()
        for name in job.consumed().values():
            producer, artifact = makers[name]
            yield from self._table(("jobs", producer, "produces", name, "url"), artifact.url, known)
            yield from _among((*path, "keys"), f"row key (for {name})", [artifact.keyed_by], job.keys)

    def _tables(self, path: KeyPath, tables: Tables, known: set[str]) -> Problems:
        uses = {}
        for name, table in tables.items():
            yield from self._table((*path, name), table, known)
            uses[name] = [fact for entry in table for fact in facts_used(entry) if fact in tables]
        yield from _acyclic(path, uses, "fact")

    def _table(self, path: KeyPath, table: list[Entry], known: set[str]) -> Problems:
        if not table:
            yield path, "a table needs at least one entry"
        for index, entry in enumerate(table):
            here = (*path, index)
            if sum(map(bool, (entry.value != "", entry.url, entry.pool, entry.each_target))) > 1:
                yield here, "give only one of value, url, pool and each_target"
            if (entry.each_target or entry.pool) and "platform" not in known:
                yield here, "each_target and pool work per platform, per target or per row"
            yield from _among(here, "pool", [entry.pool], self._pools)
            if entry.each_target and len(table) > 1:
                yield here, "each_target must be the only entry of its table"
            elif entry is table[-1] and not entry.each_target and (entry.when is not None or entry.unless):
                yield here, "the last entry is the default; add one without `when` or `unless`"
            yield from self._rule(here, entry, known.union(self._target) if entry.each_target else known)

    def _rules_in(self, path: KeyPath, rules: Iterable[Rule], known: set[str]) -> Problems:
        for index, rule in enumerate(rules):
            yield from self._rule((*path, index), rule, known)

    def _rule(self, path: KeyPath, rule: Rule, known: set[str]) -> Problems:
        yield from self._known(path, facts_used(rule), known)
        for clause in rule.clauses():
            for name, wanted in clause.items():
                if name in self._values and not isinstance(wanted, bool):
                    literal = (option for option in texts_of(wanted) if "{" not in option)
                    yield from _among(path, f"value of {name}", literal, self._values[name])
                elif name in RUN_FACTS and any("*" in option for option in texts_of(wanted)):
                    yield path, f"conditions have no wildcards; `extract` that part of {name} in a table, and test that"

    def _templates(self, path: KeyPath, values: Iterable[object], known: set[str]) -> Problems:
        return self._known(path, (n for v in values for item in texts_of(v) for n in names_in(item)), known)

    def _known(self, path: KeyPath, names: Iterable[str], known: set[str]) -> Problems:
        for name in names:
            if name in known:
                continue
            if name in self._target:
                level = "platform" if name in self._platform else "target"
                yield path, f"the fact {name!r} has a value per {level}, so it cannot be used here"
            else:
                yield path, unknown("fact", name, sorted(known))
