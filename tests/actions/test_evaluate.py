"""The evaluator of expressions, held to GitHub's own."""

import json
import random

import pytest
from support.judge import Judge, Refused

from control_plane.actions.evaluate import CannotTell, PartlyKnown, Scope, Unknown, evaluate, holds
from control_plane.actions.expressions import parse

TEXTS = [
    *("", " ", "a", "A", "ab", "main", "refs/heads/MAIN", "true", "false", "null", "it's", "É", "é", "ß", "SS"),
    *("0", "1", " 1 ", "1.0", "-1", "1e1", "0x1f", "1_0", "NaN", "inf", "Infinity", "1 2", "(1)", "İ", "I"),
    *("{0}", "{1}-{0}", "{{0}}", "{{{0}}}", "{", "}", "[1]", '["a", "B"]', '{"A": [true]}', '"a"'),
]
NUMBERS = ["0", "1", "-1", "2", "1.5", "10", "31", "0.1", "1e30"]
KEYS = ["ref", "REF", "event", "labels", "name", "draft", "number", "nothing", "missing", "a", "result", "outputs"]
CONTEXTS = {
    "github": {
        "ref": "refs/heads/main",
        "event": {"draft": False, "number": 10, "nothing": None, "labels": [{"name": "A"}, {"Name": "é"}, {}, [1], 2]},
    },
    "needs": {"a": {"result": "success", "outputs": {"a": "true", "number": "1"}}, "b": {"result": "skipped"}},
}
PATHS = ["github", "github.event", "github.event.labels", "github.event.labels.*", "needs.*", "needs.a.outputs"]
ARGUMENTS = {
    **dict.fromkeys(["contains", "startsWith", "endsWith"], (2,)),
    "format": (1, 2, 3),
    "join": (1, 2),
    "toJSON": (1,),
    "fromJSON": (1,),
    "case": (3, 5),
    "success": (0,),
}


def random_expression(rng, depth):
    def inner():
        return random_expression(rng, depth - 1)

    kind = rng.choice(["text", "text", "word", "path"] + ["not", "operator", "operator", "call", "call", "key"] * depth)
    if kind == "text":
        return "'" + rng.choice(TEXTS).replace("'", "''") + "'"
    if kind == "word":
        return rng.choice([*NUMBERS, "true", "false", "null"])
    if kind == "path":
        return ".".join([rng.choice(PATHS), *rng.choices([*KEYS, "*"], k=rng.randint(0, 2))])
    if kind == "key":
        return f"{rng.choice(PATHS)}[{inner()}]"
    if kind == "not":
        return f"!({inner()})"
    if kind == "operator":
        return f"({inner()} {rng.choice(['==', '!=', '<', '<=', '>', '>=', '&&', '||'])} {inner()})"
    function = rng.choice(list(ARGUMENTS))
    return f"{function}({', '.join(inner() for _ in range(rng.choice(ARGUMENTS[function])))})"


def with_unknowns(rng, value):
    if rng.random() < 0.15:
        return Unknown("hidden")
    if isinstance(value, list):
        return [with_unknowns(rng, item) for item in value]
    if not isinstance(value, dict):
        return value
    if rng.random() < 0.3:
        return PartlyKnown(name="part", known={key.lower(): value[key] for key in value if rng.random() < 0.7})
    return {key: with_unknowns(rng, item) for key, item in value.items()}


def comparable(value):
    """Tell true from 1, but not 1 from 1.0."""
    return json.dumps(json.loads(json.dumps(value), parse_int=float))


@pytest.fixture(scope="module")
def judge():
    with Judge() as judge:
        yield judge


@pytest.mark.parametrize("seed", range(2))
def test_each_value_is_githubs_own(judge, seed):
    rng = random.Random(seed)
    scope = Scope(contexts=CONTEXTS, statuses={"success": True})
    answered = 0
    for _ in range(1500):
        source = random_expression(rng, rng.randint(1, 3))
        try:
            expected = judge.evaluate(source, CONTEXTS, {"success": True})
            found = evaluate(parse(source), scope)
        except (Refused, CannotTell):
            continue
        assert comparable(found) == comparable(expected), source
        answered += 1
    assert answered > 1200


def test_a_condition_with_unknown_parts_gives_githubs_answer_or_none(judge):
    rng = random.Random(0)
    answers = []
    for _ in range(1500):
        source = random_expression(rng, rng.randint(1, 3))
        contexts = {name: with_unknowns(rng, value) for name, value in CONTEXTS.items()}
        try:
            expected = judge.evaluate(f"!!({source})", CONTEXTS, {"success": True})
            answers.append(holds(parse(source), Scope(contexts=contexts, statuses={"success": True})))
        except (Refused, CannotTell):
            continue
        assert answers[-1] == expected, source
    assert answers.count(True) > 200
    assert answers.count(False) > 200


def test_an_unknown_part_matters_only_if_the_others_leave_the_answer_open():
    scope = Scope(contexts={"vars": PartlyKnown(name="vars", known={"off": ""})}, statuses={})
    assert not holds(parse("vars.OTHER && vars.OFF"), scope)
    assert holds(parse("vars.OTHER || !vars.OFF"), scope)
    with pytest.raises(CannotTell, match=r"vars\.other is not known"):
        holds(parse("vars.OTHER || vars.OFF"), scope)


@pytest.mark.parametrize("source", ["fromJSON('')", "format('{1}', 0)", "case(1, 2, 3)", "contains(1)", "env.A"])
def test_what_github_cannot_evaluate_has_no_value(judge, source):
    with pytest.raises(Refused):
        judge.evaluate(source, {})
    with pytest.raises(CannotTell):
        evaluate(parse(source), Scope(contexts={}, statuses={}))
