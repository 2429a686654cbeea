"""Lists that are cut into chunks, and lists that are paired by position."""

import itertools
import json
import shlex

import pytest
from support.packs import pack, planned, rows
from support.running import cli, outcome, step_outputs

from control_plane.errors import InputError
from control_plane.planning.optimize.push_base import loses_work

TEST_JOB = """
[jobs.test]
matrix.members = { from = "affected", when.item.place = true, chunks = 256 }
row.name = { value = "{members}", as = "brief" }
row.places = { from = "members", value = "{item.place}", as = "shell" }
named_by = "name"
run = 'eval "make $PLACES"'
"""
THREE = 'components = { a.paths = "a", b.paths = "b", c.paths = "c" }\n'


def monorepo(count):
    places = [f"packages/it's a long name, {number}" for number in range(count)]
    lines = [f'components.m{n} = {{ paths = "m{n}", place = "{place}" }}' for n, place in enumerate(places)]
    text = 'components.keys.place = ""\ncomponents.docs.paths = "docs"\n' + "\n".join(lines) + TEST_JOB
    return pack(text), places


@pytest.mark.parametrize("count", [1, 256, 278, 3000])
def test_every_member_is_in_one_row_and_the_rows_fit_githubs_limits(count):
    rules, places = monorepo(count)

    matrix = json.loads(step_outputs(rules=rules, paths=["Makefile"])["test_matrix"])

    assert len({row["name"] for row in matrix}) == len(matrix) == min(count, 256)
    assert max(len(row["name"]) for row in matrix) < 20
    assert sorted(place for row in matrix for place in shlex.split(row["places"])) == sorted(places)


def test_a_few_members_have_a_row_each_and_none_gives_no_row():
    rules, _ = monorepo(300)

    assert rows(planned(rules, "m7/a", "m10/a", "docs/a"), "test", "name") == ["m10", "m7"]
    assert planned(rules, "docs/a").jobs["test"].action == "skip"


def test_check_and_explain_understand_chunks():
    monorepo(300)

    assert "m0 and 1 more" in cli("explain", "test", "--rules", "./pack", "--changed", "Makefile").stdout
    assert "test" in cli("explain", "m1", "--rules", "./pack", "--changed", "Makefile").stdout
    assert (
        "(row${{ strategy.job-index }}: ${{ matrix.name }})"
        in cli("workflow", "--rules", "./pack", "--action", "./a").stdout
    )
    cli("check", "--rules", "./pack", "--strict")


def test_an_output_can_hold_chunks():
    rules = pack("""
facts.cut = { from = ["e", "d", "c", "b", "a", "a"], value = "x-{item}", chunks = 3 }
outputs.objects = { from = "cut", json.words = { value = "{item}", join = " " } }
outputs.nested = { value = "{cut}", as = "json" }
outputs.words = { value = "{cut}", as = "shell" }
outputs.flat.from = "cut"
jobs.test = {}
""")
    assert planned(rules).outputs == {
        "objects": '[{"words":"x-a x-b"},{"words":"x-c x-d"},{"words":"x-e"}]',
        "nested": '[["x-a","x-b"],["x-c","x-d"],["x-e"]]',
        "words": "x-a,x-b x-c,x-d x-e",
        "flat": "x-a,x-b,x-c,x-d,x-e",
    }


def test_a_longer_list_that_is_cut_in_other_places_loses_no_work():
    rules = pack(THREE + 'jobs.test.matrix.parts = { from = "affected", chunks = 1 }')
    one, both = (outcome(rules=rules, paths=paths).outline for paths in (["b"], ["a", "b"]))

    assert not loses_work(one, both)
    assert loses_work(both, one)


@pytest.mark.parametrize(
    ("first", "second", "pairs"),
    [("ab", "123", "a1,b2,a3"), ("abc", "12", "a1,b2,c1"), ("a", "1", "a1"), ("", "1", ""), ("a", "", "")],
)
def test_the_shorter_of_two_paired_lists_starts_again(first, second, pairs):
    value = f'{{ from = {list(first)}, pair = {list(second)}, value = "{{item}}{{partner}}" }}'
    rules = pack(f"outputs.pairs = {value}\njobs.test = {{}}")
    assert planned(rules).outputs["pairs"] == pairs


def test_a_row_can_take_the_partners_of_its_item_and_their_keys():
    rules = pack("""
databases = { keys.port = 0, old.port = 1, new.port = 2, next.port = 3 }
facts.pythons = ["3.12", "3.13"]
jobs.test.matrix.python = "pythons"
jobs.test.matrix.port = { from = "pythons", pair = "databases", when.item = "{python}", value = "{partner.port}" }
""")
    found = [(row["python"], row["port"]) for row in planned(rules).jobs["test"].matrix]
    assert found == [("3.12", "1"), ("3.12", "3"), ("3.13", "2")]


DOUBTFUL_LISTS = """
facts.chosen = [{ when.changed = "a", value = ["x"] }, ["y", "z", "x"]]
facts.spared = { from = ["b", "c", "a"], unless.changed = "{item}" }
facts.cut = { from = "spared", chunks = 2 }
"""


@pytest.mark.parametrize(
    "loop",
    [
        '{ from = "chosen" }',
        '{ from = "chosen", chunks = 2 }',
        '{ from = ["{spared}", "w"], chunks = 2 }',
        '"cut"',
        '{ from = "chosen", pair = ["1", "2"], value = "{item}{partner}" }',
        '{ from = ["1", "2"], pair = "spared", value = "{item}{partner}" }',
        '{ from = "changed", pair = "chosen", value = "{item}{partner}", chunks = 2 }',
    ],
)
def test_in_doubt_a_loop_has_each_item_that_any_change_would_give_it(loop):
    rules = pack(f"{THREE}{DOUBTFUL_LISTS}jobs.test.matrix.items = {loop}")

    def items(*paths):
        return [item for cell in rows(planned(rules, *paths), "test", "items") for item in cell.split(",")]

    changes = [paths for size in (1, 2, 3) for paths in itertools.combinations("abc", size)]
    assert set(items()) >= {item for paths in changes for item in items(*paths)}
    assert len(items()) == len(set(items()))


def test_in_doubt_lists_that_are_only_chosen_among_are_not_paired_in_every_way():
    loop = '{ from = "chosen", pair = ["1", "2"], value = "{item}{partner}" }'
    rules = pack(f"{THREE}{DOUBTFUL_LISTS}jobs.test.matrix.items = {loop}")
    assert rows(planned(rules), "test", "items") == ["x1", "x2", "y1", "z2"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('facts.x = { from = "changed", chunks = 0 }', "1 or more"),
        ('facts.x = { from = "changed", chunks = "2" }', "whole number"),
        ('facts.x = { value = "{changed}", chunks = 2 }', "needs `from`"),
        ('facts.x = { from = "changed", chunks = 2, join = " " }', "list of lists"),
        ('facts.x = { from = "cut", follow = "needs" }', "no edges"),
        ('facts.x = { from = ["a"], value = "{cut}", chunks = 2 }', "already cut"),
        ('facts.x.when.cut = "a"', "are chunks"),
        ('jobs.x = { matrix.parts = "cut", drop = [{ when.parts = "a" }] }', "all the items of a chunk"),
        ('jobs.x = { matrix.parts = "cut", row.y = "{parts.needs}" }', "cannot be looked up in a list"),
        ('targets.t = {}\njobs.x.matrix.target = { from = "targets", chunks = 2 }', "not a chunk"),
        ('facts.x = { value = "a", pair = ["b"] }', "needs `from`"),
        ('facts.x = { from = ["a"], value = "{partner}" }', "partner"),
        ('facts.x = { from = ["a"], pair = ["b"], when.partner = "c" }', "value of partner"),
        ('facts.x = { from = "changed", pair = ["b"], follow = "needs" }', "follows no edges"),
        ('facts.x = { from = ["a"], pair = "components.a.changed_files" }', "no fixed positions"),
    ],
)
def test_a_mistake_does_not_load(text, message):
    with pytest.raises(InputError, match=message):
        pack(f'{THREE}facts.cut = {{ from = "changed", chunks = 2 }}\n{text}')
