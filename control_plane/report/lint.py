"""Mistakes in a pack that still loads: rules that can never apply, and patterns that cannot be used."""

from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase

from packaging.specifiers import InvalidSpecifier, SpecifierSet

from control_plane.clients.tracked_files import checkout_files
from control_plane.errors import InputError
from control_plane.model.facts import EVENTS, Facts
from control_plane.model.program import Clause, Entry, Program, Rule
from control_plane.model.values import as_list, regex
from control_plane.planning.planner import Planner
from control_plane.report.dead_patterns import dead_patterns

Findings = Iterator[tuple[str, str]]  # A place in the pack, and what is wrong there.


def ordered_lists(rules: Program) -> Iterator[Sequence[Rule]]:
    """Every list of rules in which the first that applies wins."""
    yield from (rules.skip, rules.catalog.default or [], rules.catalog.add, rules.catalog.drop)
    yield rules.pruning or []
    yield rules.reuse.mode if rules.reuse else []
    for tables in (rules.per_run, rules.per_platform, rules.per_target):
        yield from tables.values()
    for job in rules.jobs.values():
        yield job.decide
        yield job.drop
        yield from job.per_row.values()
        yield from (artifact.url for artifact in job.produces.values())


def lint(rules: Program) -> Findings:
    """Path patterns are also tried on the files of the current folder's checkout, if there is one."""
    yield from _shadowed_rules(rules)
    yield from _unusable_expressions(rules)
    yield from dead_patterns(rules, checkout_files())
    yield from _shadowed_owners(rules)
    yield from _skips_in_doubt(rules)
    yield from _unplannable_events(rules)


def _shadowed_rules(rules: Program) -> Findings:
    for listed in ordered_lists(rules):
        for index, rule in enumerate(listed):
            if earlier := next((other for other in listed[:index] if _shadows(other, rule)), None):
                first = earlier.at.rpartition(".toml: ")[2]
                yield rule.at, f"shadowed: {first} always applies first; reorder them, or remove one"


def _unusable_expressions(rules: Program) -> Findings:
    for entry in (rule for listed in ordered_lists(rules) for rule in listed if isinstance(rule, Entry)):
        yield from _pattern(entry.at, entry.extract)
    for name, spec in rules.inputs.items():
        yield from _pattern(f"inputs.{name}", spec.pattern)
    for name, table in rules.retention.items():
        yield from _pattern(f"retention.{name}", str(table.get("dated_tags", "")) if isinstance(table, dict) else "")
    for line in (line for job in rules.jobs.values() for line in job.lines.values()):
        for specifier in line.requires.values():
            try:
                SpecifierSet(specifier)
            except InvalidSpecifier:
                yield line.at, f"{specifier!r} is not a version constraint such as >=3.11"


def _unplannable_events(rules: Program) -> Findings:
    planner, failures = Planner(rules), {}
    for event in EVENTS:
        try:
            planner.evaluate(Facts(event=event))
        except InputError as error:
            failures[str(error)] = event
    yield from (("inputs", f"a plain {event} cannot be planned: {error}") for error, event in failures.items())


def every_rule(rules: Program) -> list[Rule]:
    lines = [line for job in rules.jobs.values() for line in job.lines.values()]
    return [*(rule for listed in ordered_lists(rules) for rule in listed), *rules.warn, *lines]


def unreached(rules: Program, applied: set[str]) -> list[Rule]:
    return [r for r in every_rule(rules) if r.at and r.at not in applied and not getattr(r, "error", "")]


def _skips_in_doubt(rules: Program) -> Findings:
    """An unknown diff matches every path set, so a rule that removes work on a match would apply to it."""
    removers: list[Rule] = [*rules.skip, *rules.catalog.drop]
    for job in rules.jobs.values():
        removers += [*job.drop, *(choice for choice in job.decide if choice.action in ("off", "forbid"))]
    for rule in removers:
        excused = any(clause.get("changed") or "paths_known" in clause for clause in rule.unless or ())
        if not excused and any(clause.get("changed") and "paths_known" not in clause for clause in rule.when or ()):
            fix = "name the sets that need the work in `unless`, or use paths.ignore"
            yield rule.at, f"it removes work if any one path matches, and if the diff is unknown; {fix}"


def _pattern(at: str, pattern: str) -> Findings:
    try:
        regex(pattern)
    except InputError as error:
        yield at, str(error)


def _shadows(earlier: Rule, later: Rule) -> bool:
    if later.when == [] or (earlier.unless and earlier.unless != later.unless):
        return False
    always: list[Clause] = [{}]
    wide, narrow = (always if rule.when is None else rule.when for rule in (earlier, later))
    return all(any(_implies(clause, other) for other in wide) for clause in narrow)


def _implies(narrow: Clause, wide: Clause) -> bool:
    return all(name in narrow and {*as_list(narrow[name])} <= {*as_list(wanted)} for name, wanted in wide.items())


def _shadowed_owners(rules: Program) -> Findings:
    seen = list(rules.paths.ignore)
    for index, owner in enumerate(rules.paths.owners):
        for pattern in owner.paths:
            if wider := next((other for other in seen if fnmatchcase(pattern, other)), ""):
                yield (f"paths.owners[{index}]", f"shadowed: {wider} takes every path of {pattern} first; reorder them")
        seen += owner.paths
