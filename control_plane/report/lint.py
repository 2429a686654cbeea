"""Mistakes in a pack that still loads."""

import gc
from collections.abc import Iterator, Sequence

from packaging.specifiers import InvalidSpecifier, SpecifierSet

from control_plane.adapters.base import Adapter
from control_plane.clients.tracked_files import Files
from control_plane.errors import InputError
from control_plane.model.expressions import Condition, Rule, Test
from control_plane.model.facts import DIFF_EVENTS, EVENTS, RunFacts
from control_plane.model.program import Finding, Program
from control_plane.model.trace import Trace
from control_plane.model.values import regex
from control_plane.pack.own_files import OwnFiles
from control_plane.planning.planner import Planner
from control_plane.report.dead_patterns import dead_patterns
from control_plane.report.doubt import skips_in_doubt
from control_plane.report.misspelt import misspelt
from control_plane.report.never_true import never_true
from control_plane.report.outputs import plan_outputs
from control_plane.report.unread import unread
from control_plane.report.written_rules import (
    added_by_compiler,
    every_notice,
    every_rule,
    every_table,
    options,
    rule_lists,
)

_USUAL_EVENTS = (*DIFF_EVENTS, "schedule", "workflow_dispatch")


def lint(program: Program, own: OwnFiles, files: Files, adapter: Adapter) -> list[Finding]:
    """`files` are those of the checkout, on which path patterns are tried."""
    found = [
        *_shadowed_rules(program, own),
        *_broken_regular_expressions(program),
        *_broken_constraints(program),
        *dead_patterns(program, own, files),
        *skips_in_doubt(program),
        *_unplannable_events(program),
        *unread(program, own, adapter.inputs),
        *misspelt(program, own),
        *_skips_of_every_run(program),
        *never_true(program, own, files),
    ]
    return list(dict.fromkeys(found))


def _skips_of_every_run(program: Program) -> Iterator[Finding]:
    for rule in (skip.rule for skip in program.skips):
        if rule.when is None and not rule.unless:
            yield Finding(rule.at, "it has no condition, so it skips every run; add `when` or `unless`", "warning")


def _shadowed_rules(program: Program, own: OwnFiles) -> Iterator[Finding]:
    tables = (table for _, table in every_table(program) if table and not table[0].loop)
    added = added_by_compiler(program)
    for listed in (*rule_lists(program), *([entry.rule for entry in table if entry.rule] for table in tables)):
        rules = [rule for rule in listed if rule.at]
        for index, rule in enumerate(rules):
            if rule.at in added or not (earlier := next((r for r in rules[:index] if _shadows(r, rule)), None)):
                continue
            # A child changes what it inherits by putting a rule first.
            if own.has(rule.at) or not (earlier.when or earlier.unless):
                first = earlier.at.rpartition(".toml: ")[2]
                yield Finding(rule.at, f"shadowed: {first} always applies first; reorder them, or remove one")
            elif own.has(earlier.at):
                yield Finding(earlier.at, f"it takes the place of the inherited {rule.at}", "note")


def _shadows(earlier: Rule, later: Rule) -> bool:
    if later.at == earlier.at or later.when == () or (earlier.unless and earlier.unless != later.unless):
        return False
    always: Condition = ((),)
    wide, narrow = (always if rule.when is None else rule.when for rule in (earlier, later))
    return all(any(_implies(clause, other) for other in wide) for clause in narrow)


def _implies(narrow: Sequence[Test], wide: Sequence[Test]) -> bool:
    return all(any(own.slot == test.slot and options(own) <= options(test) for own in narrow) for test in wide)


def _broken_regular_expressions(program: Program) -> Iterator[Finding]:
    settings = (*program.inputs.values(), *(label.setting for label in program.labels.values()))
    found = [(setting.at, setting.pattern) for setting in settings]
    for at, table in every_table(program):
        found += [(entry.rule.at if entry.rule else at, entry.edits.extract) for entry in table if entry.edits]
    for name, kept in program.retention.items():
        found.append((f"retention.{name}", str(kept.get("dated_tags", "")) if isinstance(kept, dict) else ""))
    for at, pattern in found:
        try:
            regex(pattern)
        except InputError as error:
            yield Finding(at, str(error))


def _broken_constraints(program: Program) -> Iterator[Finding]:
    for rule in every_rule(program):
        for wanted in (test.wanted for test in rule.tests() if test.is_version and isinstance(test.wanted, str)):
            try:
                SpecifierSet(wanted)
            except InvalidSpecifier:
                yield Finding(rule.at, f"{wanted!r} is not a version constraint such as >=3.11")


def _unplannable_events(program: Program) -> Iterator[Finding]:
    """A pack need not plan an event that it does not expect, and may refuse one that needs more to go on."""
    declared = [(event, name) for name, workflow in program.workflows.items() for event in workflow.on]
    tests = [test for rule in every_rule(program) for test in rule.tests() if test.slot == "event"]
    named = {*_USUAL_EVENTS, *(option for test in tests for option in options(test))}
    # One event stands for all those that no rule names.
    rare = [event for event in EVENTS if event in named] + [event for event in EVENTS if event not in named][:1]
    runs = [*((event, "") for event in _USUAL_EVENTS), *declared, *((event, "") for event in rare)]
    refusals = {notice.rule.at for notice in every_notice(program) if notice.is_error}
    planner, failures = Planner(program), dict[str, Finding]()
    for event, workflow in dict.fromkeys(runs):
        facts = RunFacts(event=event, workflow=workflow)
        if not (error := _failure(planner, facts)):
            continue
        gc.collect()  # A run that was refused for its size leaves that much behind, in cycles.
        _failure(planner, facts, trace := Trace(only=()))
        refusal = min(refusals & trace.applied, default="")
        expected = event in ("pull_request", "push") if refusal else bool(workflow) or event in _USUAL_EVENTS
        message = f"a plain {event}{workflow and f' in {workflow}'} cannot be planned: {error}"
        if error not in failures or (expected and failures[error].severity == "note"):
            failures[error] = Finding(refusal or "inputs", message, "problem" if expected else "note")
    yield from failures.values()


def _failure(planner: Planner, facts: RunFacts, trace: Trace | None = None) -> str:
    try:
        plan_outputs(planner.evaluate(facts, trace))
    except InputError as error:
        return str(error)
    return ""
