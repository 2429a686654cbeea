"""Compiles the rules about a whole run: which targets it takes, and when it is skipped, refused or warned."""

from control_plane.model.catalog import TARGETS, Catalog
from control_plane.model.expressions import Rule
from control_plane.model.program import Notice, Selection, Skip
from control_plane.pack.compile.conditions import compile_rule, compile_rules
from control_plane.pack.compile.names import Names
from control_plane.pack.compile.symbols import slots_in
from control_plane.pack.read.node import Node
from control_plane.pack.read.schema import RULE, SELECT, SKIP


def read_selection(names: Names, node: Node, targets: Catalog) -> Selection:
    node.section(SELECT)
    if node and not targets.entries:
        node.fail("The pack has no targets to select. Add a table [targets], or remove this one.")
    default = _compile_target_rules(names, node["default"])
    add = _compile_target_rules(names, node["add"])
    drop = _compile_target_rules(names, node["drop"])
    name_keys = tuple(item.choice("key of targets", targets.keys) for item in node["names"].own_items())
    report = {}
    for item in node["report"].added():
        report[item.text()] = names.inner().resolve(item.text(), item)
    return Selection(
        noun=node["noun"].text("target"),
        names=name_keys,
        default=default if node["default"] else None,
        add=add,
        drop=drop,
        report=report,
    )


def _compile_target_rules(names: Names, node: Node) -> tuple[Rule, ...]:
    rules = compile_rules(names.inner(), node)
    if TARGETS in names.symbols.reads(slots_in(rules)):
        node.fail("These rules choose the targets, so they cannot use a fact that depends on `targets`.")
    return rules


def read_skips(names: Names, node: Node) -> tuple[Skip, ...]:
    skips = []
    for item in node.items():
        rule = compile_rule(names, item, SKIP)
        skips.append(Skip(rule=rule, fails_gate=item["fails_gate"].boolean()))
    return tuple(skips)


def read_notices(names: Names, root: Node) -> tuple[Notice, ...]:
    """Return the pack's errors and warnings. Each is tried at the deepest level of the facts that it uses."""
    notices = []
    for key in ("error", "warn"):
        for node in root[key].items():
            rule_names = names.inner()
            rule = compile_rule(rule_names, node, RULE)
            notices.append(Notice(rule=rule, level=rule_names.needed, is_error=key == "error"))
    return tuple(notices)
