"""Workflow files are read as GitHub reads them, anchors included."""

import pytest

from control_plane.actions.workflow_file import items, parse_yaml, scalar
from control_plane.errors import InputError


def test_an_alias_means_the_latest_definition_of_its_anchor():
    document = parse_yaml("a: &x one\nb: *x\nc: &x [two]\nd: *x\ne: &x [&x three]\nf: *x\n", "ci.yml")
    assert scalar(document, "b") == "one"
    assert [item.value for item in items(document, "d")] == ["two"]
    assert scalar(document, "f") == "three"


DOUBLING = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40))
DEEPENING = "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}]\n" for n in range(200))


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("a: 1\nb: *x\n", "ci.yml:2: not valid YAML: no anchor ends before the alias"),
        ("a: &x [*x]\n", "ci.yml:1: not valid YAML: no anchor ends before the alias"),
        ("a: 1\n---\nb: 2\n", "ci.yml:3: not valid YAML: a second document"),
        (DOUBLING, "more than 1,000,000 values"),
        (DEEPENING, "nested more than 100 levels"),
        ("[" * 200, "nested more than 100 levels"),
    ],
    ids=["unknown", "itself", "two documents", "doubling", "deepening", "deep"],
)
def test_a_file_that_no_reader_could_walk_is_refused(text, reason):
    with pytest.raises(InputError, match=reason):
        parse_yaml(text, "ci.yml")
