"""Compiles rules: `when`, `unless` and `why`."""

from collections.abc import Iterator

from control_plane.errors import clip, unknown
from control_plane.model.catalog import TARGETS
from control_plane.model.expressions import Condition, Expression, Rule, Test
from control_plane.model.given import RUN_FACTS
from control_plane.model.values import regex, text
from control_plane.pack.compile.hidden_members import refuse_unknown_entry
from control_plane.pack.compile.kinds import known_values
from control_plane.pack.compile.names import Names
from control_plane.pack.compile.templates import compile_expression, compile_text
from control_plane.pack.read.node import Node
from control_plane.pack.read.schema import RULE, Section

SATISFIES = "satisfies"
_ONE_CONSTRAINT = r"\s*[<>=!~]=?=?\s*[\w.*+!-]+\s*"
_CONSTRAINTS = rf"{_ONE_CONSTRAINT}(,{_ONE_CONSTRAINT})*"
_NOUN_FOR_VALUE = {"changed": "component", "affected": "component", "labels": "label"}


def compile_rules(names: Names, node: Node) -> tuple[Rule, ...]:
    """Compile a list of rules, the child's first."""
    return tuple(compile_rule(names, item, RULE) for item in node.items())


def compile_rule(names: Names, node: Node, section: Section | None = None) -> Rule:
    """Compile the rule that a table holds. With a section, the table may have only that section's keys."""
    if section:
        node.section(section)
    why = compile_text(names, node["why"])
    when = _compile_condition(names, node["when"])
    unless = _compile_condition(names, node["unless"])
    return Rule(at=node.at, why=why, when=when or None, unless=unless)


def is_set(slot: str) -> Condition:
    """Return the condition that a fact is true, or not empty."""
    return ((Test(slot=slot, wanted=True),),)


def _compile_condition(names: Names, node: Node) -> Condition:
    if not node:
        return ()
    clauses = node.own_items()
    for clause in clauses or [node]:
        if not clause.is_table or not clause.value:
            clause.fail('A condition is a table of facts and values, such as { event = "push" }, or a list of them.')
    return tuple(tuple(_compile_tests(names, clause, [])) for clause in clauses)


def _compile_tests(names: Names, node: Node, outer_keys: list[str]) -> Iterator[Test]:
    """Yield the tests of one clause. TOML reads `target.tier = "x"` as a table in a table, so keys are joined again."""
    for key, item in node.table().items():
        keys = [*outer_keys, key]
        if key == SATISFIES and outer_keys:
            slot = names.resolve(".".join(outer_keys), item)
            yield Test(slot=slot, wanted=_compile_constraint(names, item), is_version=True)
        elif item.is_table and item.value:
            yield from _compile_tests(names, item, keys)
        else:
            yield _compile_test(names, item, ".".join(keys))


def _compile_test(names: Names, node: Node, name: str) -> Test:
    slot = names.resolve(name, node)
    wanted = compile_expression(names, node)
    if wanted == ():
        node.fail("An empty list matches nothing. Give a value, or write false to test that the fact is not set.")
    if names.symbols[slot].kind.chunk and type(wanted) is not bool:
        node.fail(f"The items of {name} are chunks. Test the list from which they were cut.")
    if type(wanted) is int:
        wanted = text(wanted)
    options = wanted if isinstance(wanted, tuple) else [wanted]
    for option in options:
        if type(option) is str and option:
            _check_is_known(names, node, slot, option)
            _check_spelling(node, slot, option)
    return Test(slot=slot, wanted=wanted)


def _compile_constraint(names: Names, node: Node) -> Expression:
    wanted = compile_text(names, node)
    if isinstance(wanted, str) and not regex(_CONSTRAINTS).fullmatch(wanted):
        node.fail(f"{clip(wanted, 60)!r} is not a version constraint such as >=3.11.")
    return wanted


def _check_is_known(names: Names, node: Node, slot: str, wanted: str) -> None:
    """Refuse a test for a value that the fact can never have."""
    fact = names.symbols[slot]
    known = known_values(names.symbols, fact.kind)
    if known is None or wanted in known:
        return
    noun = _NOUN_FOR_VALUE.get(slot, f"value of {fact.name}")
    message = unknown(noun, wanted, sorted(known))
    if slot == "labels":
        message += " A label must be declared under [labels], in lower case."
    elif fact.kind.catalog == TARGETS:
        message += " Write the name of its catalog entry."
    refuse_unknown_entry(node, message, catalog=fact.kind.catalog, name=wanted)


def _check_spelling(node: Node, slot: str, wanted: str) -> None:
    """Refuse the ways to write a branch, a workflow or a wildcard that GitHub knows and that would never match here."""
    if slot in ("base_ref", "head_ref", "tag") and wanted.startswith(("refs/heads/", "refs/tags/")):
        name = wanted.split("/", 2)[2]
        node.fail(f"{slot} is the name alone. Write {name!r}.")
    if slot == "workflow" and not regex(r"[^/]+\.ya?ml").fullmatch(wanted):
        node.fail("workflow is the name of its file, such as ci.yml, with no folder.")
    if "*" in wanted and slot in RUN_FACTS:
        node.fail(f"Conditions have no wildcards. Define a fact that `extract`s that part of {slot}, and test it.")
