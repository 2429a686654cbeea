"""A value of the wrong type does not load, whichever key of the schema holds it."""

import copy
import datetime
import json
import tomllib
from pathlib import Path

import pytest
from support.packs import pack
from support.running import write

from control_plane import InputError, load_rules
from control_plane.model.key_paths import dotted
from control_plane.pack.read.schema import SECTIONS

EVERY_KEY = tomllib.loads(Path(__file__).with_name("every_key.toml").read_text())
DATE = datetime.date(2026, 1, 2)
WRONG = {
    "text": [True, 1, ["a"], {}],
    "texts": [True, 1, [1], {}],
    "boolean": ["true", 0, [], {}],
    "number": [True, "2", 2.0, [2], {}],
    "minutes": [True, "2", [2]],
    "condition": [True, "push", ["push"], [], {}],
    "value": [1.5, [True]],
    "runner": [1.5, [True], {"group": 1}, {"labels": []}],
    "any": [1.5, [1.5]],
}


@pytest.fixture
def without_line_numbers(monkeypatch):
    """Finding the line of a mistake takes most of the time of a refusal."""
    monkeypatch.setattr("control_plane.pack.read.node.line_in", lambda file, _: file)


def places(value, kind, path):
    """Yield the path and the schema's type of everything in a value, with the section and key that declare it."""
    if kind[0] in "{[":
        for name, inner in value.items() if isinstance(value, dict) else enumerate(value):
            if name != "keys":
                yield (*path, name), kind[1:-1], None
                yield from places(inner, kind[1:-1], (*path, name))
    elif kind == "value" and isinstance(value, list):
        for index, entry in enumerate(value):
            yield from places(entry, "entry", (*path, index))
    elif isinstance(value, dict) and (kind in SECTIONS or kind == "value"):
        section = "entry" if kind == "value" else kind
        for name, key in SECTIONS[section].keys.items():
            if name in value:
                yield (*path, name), key.type, (section, name)
                yield from places(value[name], key.type, (*path, name))


PLACES = list(places(EVERY_KEY, "pack", ()))


def wrong_values(kind):
    if kind in WRONG:
        return WRONG[kind]
    if kind[0] == "[":
        return [True, "a", [1]]
    if kind in SECTIONS and SECTIONS[kind].shorthand:
        return [1.5, [1.5]]
    return [True, "a", []]


def toml(value):
    if isinstance(value, dict):
        return "{" + ", ".join(f"{json.dumps(key)} = {toml(inner)}" for key, inner in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(toml, value)) + "]"
    return str(value) if value is DATE else json.dumps(value)


def refusal(path, value):
    """Load the pack with one value changed, and return the error."""
    data = table = dict(EVERY_KEY)
    for key in path[:-1]:
        table[key] = copy.copy(table[key])
        table = table[key]
    table[path[-1]] = value
    write("parent/pack.toml", "format = 2\nignore = ['a']")
    write("pack/pack.toml", "\n".join(f"{key} = {toml(inner)}" for key, inner in data.items()))
    try:
        load_rules("pack")
    except InputError as error:
        return str(error)
    return ""


def test_the_sample_loads_and_has_every_key():
    assert refusal(("format",), 2) == ""
    declared = {(name, key) for name, section in SECTIONS.items() for key in section.keys}
    assert declared - {key for _, _, key in PLACES} == set()


@pytest.mark.usefixtures("without_line_numbers")
@pytest.mark.parametrize("top", EVERY_KEY)
def test_a_wrong_type_is_refused_at_its_key(top):
    missed = []
    for path, kind, _ in PLACES:
        for value in [*wrong_values(kind), DATE] if path[0] == top else ():
            message = refusal(path, value)
            if dotted(path) not in message:
                missed.append(f"{dotted(path)} = {toml(value)}: {message or 'loads'}")
    assert not missed, "\n".join(missed)


@pytest.mark.parametrize(
    ("rules", "message"),
    [
        ("retention.a = { rolling_tag = 'n', days = true }", "retention.a.days: It must be a whole number, not true"),
        ("retention.a = { rolling_tag = 'n', days = 0 }", "retention.a.days: It must be from 1 to"),
        ("reuse = { mode = 'off', max_age_hours = true }", "reuse.max_age_hours: It must be a whole number, not true"),
        ("reuse = { mode = 'off', commit_history = -1 }", "reuse.commit_history: It must be a whole number"),
        ("inputs.n = { type = 'number', default = true }", "inputs.n.default: It does not fit"),
        ("suites = { keys.shards = 1, unit.shards = true }", "suites.unit.shards: It must be a whole number"),
        ("suites = { keys.slow = false, unit.slow = 1 }", "suites.unit.slow: It must be true or false"),
    ],
)
def test_numbers_and_booleans_do_not_stand_for_each_other(rules, message):
    with pytest.raises(InputError, match=f"pack.toml:3: {message}"):
        pack(f"jobs.a = {{}}\n{rules}")


@pytest.mark.parametrize(
    ("runners", "message"),
    [
        ("[{ label = 'a', count = -1 }]", "The count of a must be a number, and not below 0."),
        ("[{ label = 'a' }, { label = 'b', count = true }]", "The count of b must be a number"),
        ("[{ label = 'a', weight = inf }]", "The weight of a must be a number"),
        ("[{ label = 'a', weight = '1' }]", "The weight of a must be a number"),
        ("[{ label = '', count = -1 }]", "It must be a list of runners, each with a label"),
        ("[{ count = -1 }]", "It must be a list of runners, each with a label"),
        ("['a']", "It must be a list of runners, each with a label"),
        ("[{ label = 'a', wieght = 1 }]", "A runner has no key 'wieght'. Its keys are: label, count, weight."),
    ],
)
def test_a_wrong_runner_is_refused(runners, message):
    with pytest.raises(InputError, match=f"pack.toml:4: pools.a.runners: {message}"):
        pack(f"jobs.a = {{}}\npools.keys.runners.type = 'runners'\npools.a.runners = {runners}")
