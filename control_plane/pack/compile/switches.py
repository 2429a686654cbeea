"""Compiles what turns a job group on and off: its `switch` and its own condition."""

from dataclasses import dataclass, replace

from control_plane.model.expressions import Expression, Ref, Rule, Template, Test
from control_plane.model.given import FROM_PATHS, input_slot
from control_plane.model.program import Switch
from control_plane.model.states import JobState
from control_plane.model.values import Value
from control_plane.model.wording import describe_rule
from control_plane.pack.compile.conditions import compile_rule
from control_plane.pack.compile.names import Names
from control_plane.pack.compile.symbols import Symbols
from control_plane.pack.compile.values import compile_value
from control_plane.pack.read.node import Node
from control_plane.pack.read.schema import RULE, SWITCH

_STATE_OF_KEY = {"off": JobState.FORBIDDEN, "prebuilt": JobState.PREBUILT, "on": JobState.REQUIRED}
_NOT_NEEDED = "nothing in this run needs it"


@dataclass(frozen=True, kw_only=True)
class _Default:
    """Whether a group is on when no rule of its `switch` applies."""

    value: bool | Ref
    exceptions: tuple[Rule, ...] = ()  # If one of these applies, the group is off all the same.


def read_switches(names: Names, job: Node) -> tuple[Switch, ...]:
    """Return a group's switches in the order in which they are tried."""
    node = job["switch"]
    node.section(SWITCH)
    switches = []
    for key, state in _STATE_OF_KEY.items():
        for item in node[key].items():
            switches.append(Switch(rule=_compile_label_or_rule(names, item), state=state))

    rule = compile_rule(names, job)
    on_demand = job["on_demand"].boolean()
    condition = job["when"] or job["unless"]
    if node["default"]:
        default = _compile_default(names, node["default"])
    else:
        only_when_switched_on = bool(node["on"]) and not condition and not on_demand
        default = _Default(value=not only_when_switched_on)

    for exception in default.exceptions:
        switches.append(Switch(rule=exception, state=JobState.OFF))
    if default.value is not True:
        switches.append(_off_by_default(names.symbols, node, default))

    if condition:
        switches.append(Switch(rule=replace(rule, at=condition.at), state=JobState.ON))
        switches += _if_condition_fails(names.symbols, rule, on_demand)
    elif on_demand:
        why = rule.why or _NOT_NEEDED
        switches.append(Switch(rule=replace(rule, why=why), state=JobState.ON_DEMAND))
    elif isinstance(default.value, Ref):
        why = rule.why or f"{_name_for_users(names.symbols, default.value)} is true"
        switches.append(Switch(rule=replace(rule, why=why), state=JobState.ON))
    elif rule.why:
        switches.append(Switch(rule=rule, state=JobState.FOLLOWS))
    return tuple(switches)


def _compile_label_or_rule(names: Names, node: Node) -> Rule:
    if node.is_table:
        return compile_rule(names, node, RULE)
    declared = names.symbols["labels"].kind.values or ()
    has_label = Test(slot="labels", wanted=node.choice("label", sorted(declared)))
    return Rule(at=node.at, when=((has_label,),))


def _compile_default(names: Names, node: Node) -> _Default:
    table = compile_value(names, node).table
    *earlier, last = table
    has_extras = any(entry.edits or entry.loop for entry in table)
    earlier_are_false = all(entry.value is False for entry in earlier)
    if has_extras or not earlier_are_false or not isinstance(last.value, bool | Ref):
        node.fail('It must be true, false or a fact such as "{build_docs}". Entries with value = false may come first.')
    exceptions = tuple(entry.rule for entry in earlier if entry.rule)
    return _Default(value=last.value, exceptions=exceptions)


def _off_by_default(symbols: Symbols, switch: Node, default: _Default) -> Switch:
    """Return the switch that keeps a group off, with a reason that says how to turn it on."""
    labels = " or ".join(item.text() for item in switch["on"].items() if not item.is_table)
    at = (switch["default"] or switch).at
    if not isinstance(default.value, Ref):
        why = "off by default"
        if labels:
            why += f"; add the label {labels}"
        return Switch(rule=Rule(at=at, why=why), state=JobState.OFF)

    why = f"{_name_for_users(symbols, default.value)} is false"
    if labels:
        why += f"; set it, or add the label {labels}"
    is_false = Test(slot=default.value.slot, wanted=False)
    return Switch(rule=Rule(at=at, why=why, when=((is_false,),)), state=JobState.OFF)


def _if_condition_fails(symbols: Symbols, rule: Rule, on_demand: bool) -> list[Switch]:
    """Return the switches that apply when a group's own condition does not hold."""
    words = describe_rule(rule, symbols.facts, lambda wanted: _with_fact_names(symbols, wanted))
    why = f"it runs {words}" if rule.when is None else f"it runs only if {words}"
    if on_demand:
        unneeded = Rule(at=rule.at.child("on_demand"), why=f"{_NOT_NEEDED}, and otherwise {why}")
        return [Switch(rule=unneeded, state=JobState.ON_DEMAND)]

    switches = []
    if any(_is_about_paths(symbols, test) for test in rule.tests()):
        # A group that only the changed paths keep from running still runs for a group that needs it.
        but_for_paths = replace(_without_path_tests(symbols, rule), why=why)
        switches.append(Switch(rule=but_for_paths, state=JobState.UNAFFECTED))
    switches.append(Switch(rule=Rule(at=rule.at, why=why), state=JobState.FORBIDDEN))
    return switches


def _without_path_tests(symbols: Symbols, rule: Rule) -> Rule:
    """Return the rule as it would be if the changed paths never stood in its way."""
    unless = []
    for clause in rule.unless:
        if not any(_is_about_paths(symbols, test) for test in clause):
            unless.append(clause)
    when = []
    for clause in rule.when or ():
        when.append(tuple(test for test in clause if not _is_about_paths(symbols, test)))
    return replace(rule, when=tuple(when) or None, unless=tuple(unless))


def _is_about_paths(symbols: Symbols, test: Test) -> bool:
    return not symbols[test.slot].reads.isdisjoint(FROM_PATHS)


def _name_for_users(symbols: Symbols, fact: Ref) -> str:
    """Return a fact's name or, for an input, that of its environment variable."""
    name = symbols[fact.slot].name
    if fact.slot == input_slot(name):
        return name.upper()
    return name


def _with_fact_names(symbols: Symbols, wanted: Expression) -> Value:
    """Return what a test asks for, with the names of facts in place of their values."""
    if isinstance(wanted, Ref):
        return symbols[wanted.slot].name
    if isinstance(wanted, Template):
        parts = list(wanted.parts)
        parts[1::2] = [f"<{symbols[slot].name}>" for slot in parts[1::2]]
        return "".join(parts)
    if isinstance(wanted, tuple):
        return tuple(_with_fact_names(symbols, item) for item in wanted)
    literal: Value = wanted
    return literal
