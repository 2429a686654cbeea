"""Compiles what turns a job group on and off: its `switch` and its own condition."""

from dataclasses import replace

from control_plane.model.expressions import Condition, Expression, Ref, Rule, Template, Test
from control_plane.model.given import FROM_PATHS, input_slot
from control_plane.model.program import Switch
from control_plane.model.states import JobState
from control_plane.model.values import Value
from control_plane.model.wording import describe_rule
from control_plane.pack.compile.conditions import known_values, rule
from control_plane.pack.compile.names import Names
from control_plane.pack.compile.symbols import Symbols
from control_plane.pack.compile.values import value
from control_plane.pack.read.node import Node
from control_plane.pack.read.schema import RULE, SWITCH

_STATES: dict[str, JobState] = {"off": JobState.FORBIDDEN, "prebuilt": JobState.PREBUILT, "on": JobState.REQUIRED}


def read_switches(names: Names, job: Node) -> tuple[Switch, ...]:
    node = job["switch"]
    node.section(SWITCH)
    switches = [
        Switch(rule=_rule(names, item), state=state) for key, state in _STATES.items() for item in node[key].items()
    ]
    own, on_demand = rule(names, job), job["on_demand"].boolean()
    condition = job["when"] or job["unless"]
    # A group that only labels ask for is off without them.
    exceptions, default = _default(names, node["default"], bool(condition) or on_demand or not node["on"])
    switches += [Switch(rule=exception, state=JobState.OFF) for exception in exceptions]
    if default is not True:
        switches.append(_off(names, node, default))
    if condition:
        return (
            *switches,
            Switch(rule=replace(own, at=condition.at), state=JobState.ON),
            *_otherwise(names.symbols, own, on_demand),
        )
    if on_demand:
        return (
            *switches,
            Switch(rule=replace(own, why=own.why or "nothing in this run needs it"), state=JobState.ON_DEMAND),
        )
    if isinstance(default, Ref):
        return (
            *switches,
            Switch(rule=replace(own, why=own.why or f"{_spelt(names, default)} is true"), state=JobState.ON),
        )
    return (*switches, Switch(rule=own, state=JobState.FOLLOWS)) if own.why else tuple(switches)


def _rule(names: Names, node: Node) -> Rule:
    """A label stands for the rule that tests for it."""
    if node.is_table:
        return rule(names, node, RULE)
    label = node.choice("label", sorted(known_values(names, names.symbols["labels"]) or ()))
    return Rule(at=node.at, when=((Test(slot="labels", wanted=label),),))


def _default(names: Names, node: Node, unsaid: bool) -> tuple[list[Rule], bool | Ref]:
    """The rules under which the default is false, and what it is otherwise."""
    if not node:
        return [], unsaid
    *exceptions, last = value(names, node).table
    is_plain = not any(entry.edits or entry.loop for entry in (*exceptions, last))
    if not is_plain or not isinstance(last.value, bool | Ref) or any(entry.value is not False for entry in exceptions):
        node.fail('It must be true, false or a fact such as "{build_docs}". Entries with value = false may come first.')
    return [entry.rule for entry in exceptions if entry.rule], last.value


def _spelt(names: Names, default: Ref) -> str:
    name = names.symbols[default.slot].name
    return name.upper() if default.slot == input_slot(name) else name


def _off(names: Names, switch: Node, default: bool | Ref) -> Switch:
    labels = " or ".join(item.value for item in switch["on"].items() if not item.is_table)
    at = (switch["default"] or switch).at
    if not isinstance(default, Ref):
        return Switch(
            rule=Rule(at=at, why="off by default" + f"; add the label {labels}" * bool(labels)), state=JobState.OFF
        )
    why = f"{_spelt(names, default)} is false" + f"; set it, or add the label {labels}" * bool(labels)
    return Switch(rule=Rule(at=at, why=why, when=((Test(slot=default.slot, wanted=False),),)), state=JobState.OFF)


def _otherwise(symbols: Symbols, own: Rule, on_demand: bool) -> list[Switch]:
    """A group that only the changed paths keep from running still runs for a group that needs it."""

    def is_about_paths(test: Test) -> bool:
        return bool(symbols[test.slot].reads & FROM_PATHS)

    def other_tests(condition: Condition) -> Condition:
        return tuple(tuple(test for test in clause if not is_about_paths(test)) for clause in condition)

    condition = describe_rule(own, symbols.facts, lambda wanted: _shown(symbols, wanted))
    why = f"it runs {'' if own.when is None else 'only if '}{condition}"
    if on_demand:
        return [
            Switch(
                rule=Rule(at=own.at.child("on_demand"), why=f"nothing in this run needs it, and otherwise {why}"),
                state=JobState.ON_DEMAND,
            )
        ]
    switches = [Switch(rule=Rule(at=own.at, why=why), state=JobState.FORBIDDEN)]
    if any(map(is_about_paths, own.tests())):
        unless = tuple(clause for clause in own.unless if not any(map(is_about_paths, clause)))
        when = None if own.when is None else other_tests(own.when)
        switches.insert(0, Switch(rule=Rule(at=own.at, why=why, when=when, unless=unless), state=JobState.UNAFFECTED))
    return switches


def _shown(symbols: Symbols, wanted: Expression) -> Value:
    """What a test asks for, with the names of facts in place of their values."""
    if isinstance(wanted, Ref):
        return symbols[wanted.slot].name
    if isinstance(wanted, Template):
        return "".join(f"<{symbols[part].name}>" if n % 2 else part for n, part in enumerate(wanted.parts))
    return tuple(_shown(symbols, item) for item in wanted) if type(wanted) is tuple else wanted
