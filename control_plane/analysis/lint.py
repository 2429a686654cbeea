"""Mistakes in a pack that still loads: rules that can never apply, and patterns that cannot be used."""

from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase

from packaging.specifiers import InvalidSpecifier, SpecifierSet

from control_plane.engine.facts import EVENTS, Facts
from control_plane.engine.planner import Planner
from control_plane.engine.rules import Clause, Entry, Rule, Rules
from control_plane.engine.values import as_list, regex
from control_plane.errors import InputError

Findings = Iterator[tuple[str, str]]  # A place in the pack, and what is wrong there.


def ordered_lists(rules: Rules) -> Iterator[Sequence[Rule]]:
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


def lint(rules: Rules) -> Findings:
    for listed in ordered_lists(rules):
        for index, rule in enumerate(listed):
            if earlier := next((other for other in listed[:index] if _shadows(other, rule)), None):
                first = earlier.at.rpartition(".toml: ")[2]
                yield rule.at, f"shadowed: {first} always applies first; reorder them, or remove one"
            if isinstance(rule, Entry):
                yield from _pattern(rule.at, rule.extract)
    for name, spec in rules.inputs.items():
        yield from _pattern(f"inputs.{name}", spec.pattern)
    for line in (line for job in rules.jobs.values() for line in job.lines.values()):
        for specifier in line.requires.values():
            try:
                SpecifierSet(specifier)
            except InvalidSpecifier:
                yield line.at, f"{specifier!r} is not a version constraint such as >=3.11"
    yield from _shadowed_owners(rules)
    planner, failures = Planner(rules), {}
    for event in EVENTS:
        try:
            planner.outcome(Facts(event=event))
        except InputError as error:
            failures[str(error)] = event
    yield from (("inputs", f"a plain {event} cannot be planned: {error}") for error, event in failures.items())


def unreached(rules: Rules, applied: set[str]) -> list[Rule]:
    lines = [line for job in rules.jobs.values() for line in job.lines.values()]
    every = [*(rule for listed in ordered_lists(rules) for rule in listed), *rules.warn, *lines]
    return [rule for rule in every if rule.at and rule.at not in applied and not getattr(rule, "error", "")]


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


def _shadowed_owners(rules: Rules) -> Findings:
    seen = list(rules.paths.ignore)
    for index, owner in enumerate(rules.paths.owners):
        for pattern in owner.paths:
            if wider := next((other for other in seen if fnmatchcase(pattern, other)), ""):
                yield (f"paths.owners[{index}]", f"shadowed: {wider} takes every path of {pattern} first; reorder them")
        seen += owner.paths
