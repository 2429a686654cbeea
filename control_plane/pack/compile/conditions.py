"""Compiles text with facts in it, conditions and rules."""

from collections.abc import Collection, Iterator

from control_plane.errors import InputError, clip, unknown
from control_plane.model.catalog import TARGETS
from control_plane.model.expressions import Condition, Expression, Fact, Ref, Rule, Template, Test
from control_plane.model.given import RUN_FACTS
from control_plane.model.values import Url, regex, text
from control_plane.pack.compile.names import Names
from control_plane.pack.read.node import Node
from control_plane.pack.read.schema import RULE, Section

SATISFIES = "satisfies"
_BRACES = r"\{\{|\}\}|\{([A-Za-z_][\w-]*(?:\.[\w-]+)*)\}|[{}]"
_GITHUB_EXPRESSION = r"\$\{\{(\s|\w+[.(])"  # Not ${{HOME}}, which is how a pack spells ${HOME}.
_CONSTRAINT = r"\s*[<>=!~]=?=?\s*[\w.*+!-]+\s*(,\s*[<>=!~]=?=?\s*[\w.*+!-]+\s*)*"


def template(names: Names, node: Node, source: str, *, may_be_url: bool = False) -> Expression:
    """A lone `{name}` keeps the fact's type. Text that starts with a URL has its other facts percent-encoded."""
    is_url = may_be_url and source.startswith(("http://", "https://"))
    if "${{" in source and regex(_GITHUB_EXPRESSION).search(source):
        node.fail("GitHub does not fill in ${{ }} here. Use a fact, such as {sha}, or put it in the job's `env`.")
    parts, end = [""], 0
    for found in regex(_BRACES).finditer(source) if "{" in source or "}" in source else ():
        parts[-1] += source[end : found.start()]
        end = found.end()
        if found[1]:
            parts += [names.resolve(found[1], node), ""]
        elif len(found[0]) == 2:
            parts[-1] += found[0][0]
        else:
            node.fail(f"The {found[0]} in {clip(source, 60)!r} is not part of a {{name}}. Double it for a plain brace.")
    parts[-1] += source[end:]
    if len(parts) == 1:
        return Url(parts[0]) if is_url else parts[0]
    if len(parts) == 3 and not parts[0] and not parts[2]:
        return Ref(parts[1])
    return Template(parts=tuple(parts), is_url=None if may_be_url and not parts[0] else is_url)


def expression(names: Names, node: Node, *, may_be_url: bool = False) -> Expression:
    value = node.value
    if type(value) is str:
        return template(names, node, value, may_be_url=may_be_url)
    if type(value) is list:
        return tuple(template(names, item, item.text()) for item in node.own_items())
    return value if type(value) in (bool, int) else node.must_be("text, a whole number, true, false or a list of text")


def rules(names: Names, node: Node) -> tuple[Rule, ...]:
    return tuple(rule(names, item, RULE) for item in node.items())


def rule(names: Names, node: Node, section: Section | None = None) -> Rule:
    """With a section, the table may hold nothing else."""
    keys = node.section(section) if section else node.table()
    why, when, unless = keys.get("why"), keys.get("when"), keys.get("unless")
    return Rule(
        at=node.at,
        why=template(names, why, why.text()) if why else "",
        when=condition(names, when) if when else None,
        unless=condition(names, unless) if unless else (),
    )


def condition(names: Names, node: Node) -> Condition:
    clauses = node.own_items()
    for clause in clauses or [node]:
        if not clause.is_table or not clause.value:
            clause.fail('A condition is a table of facts and values, such as { event = "push" }, or a list of them.')
    return tuple(tuple(_tests(names, clause, "")) for clause in clauses)


def _tests(names: Names, node: Node, prefix: str) -> Iterator[Test]:
    """TOML reads `target.tier = "x"` as a table in a table, so those are flattened again."""
    for key, item in node.table().items():
        if key == SATISFIES and prefix:
            yield Test(slot=names.resolve(prefix[:-1], item), wanted=_constraint(names, item), is_version=True)
        elif item.is_table and item.value:
            yield from _tests(names, item, f"{prefix}{key}.")
        else:
            slot, wanted = names.resolve(prefix + key, item), expression(names, item)
            _check_wanted(names, item, slot, wanted)
            yield Test(slot=slot, wanted=text(wanted) if type(wanted) is int else wanted)


def _constraint(names: Names, node: Node) -> Expression:
    wanted = template(names, node, node.text())
    if isinstance(wanted, str) and not regex(_CONSTRAINT).fullmatch(wanted):
        node.fail(f"{clip(wanted, 60)!r} is not a version constraint such as >=3.11.")
    return wanted


def known_values(names: Names, fact: Fact) -> Collection[str] | None:
    """All that a fact can be, if the compiler can tell."""
    return names.symbols.catalogs[fact.kind.catalog].records if fact.kind.catalog else fact.kind.values


def _check_wanted(names: Names, node: Node, slot: str, wanted: Expression) -> None:
    if wanted == ():
        node.fail("An empty list matches nothing. Give a value, or write false to test that the fact is not set.")
    fact = names.symbols[slot]
    known = known_values(names, fact)
    for option in wanted if type(wanted) is tuple else [wanted]:
        if type(option) not in (str, int) or option == "":
            continue
        if known is not None and text(option) not in known:
            noun = {"changed": "component", "affected": "component", "labels": "label"}.get(slot)
            node.fail(unknown(noun or f"value of {fact.name}", text(option), sorted(known)) + _advice(slot, fact))
        if slot in ("base_ref", "head_ref", "tag") and text(option).startswith(("refs/heads/", "refs/tags/")):
            node.fail(f"{slot} is the name alone. Write {text(option).split('/', 2)[2]!r}.")
        if slot == "workflow" and not regex(r"[^/]+\.ya?ml").fullmatch(text(option)):
            node.fail("workflow is the name of its file, such as ci.yml, with no folder.")
        if "*" in text(option) and slot in RUN_FACTS:
            node.fail(f"Conditions have no wildcards. Define a fact that `extract`s that part of {slot}, and test it.")


def _advice(slot: str, fact: Fact) -> str:
    if slot == "labels":
        return " A label must be declared under [labels], in lower case."
    return " Write the name of its record." if fact.kind.catalog == TARGETS else ""


def checked_regex(node: Node) -> str:
    pattern = node.text()
    try:
        return regex(pattern).pattern
    except InputError as error:
        node.fail(str(error))
