"""The parser of `${{ }}`. Each case agrees with GitHub's own parser."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from control_plane.actions.expressions import ExpressionError, Number, Text, parse, pieces, references


@pytest.mark.parametrize(
    ("one", "same"),
    [
        ("github.head_ref", "GitHub [ 'head_ref' ]"),
        ("a.*.b", "(a[*]).b"),
        ("a || b && !c == d < e", "a || (b && ((!c) == (d < e)))"),
        ("a == b != c", "(a == b) != c"),
        ("toJSON(a,\n b)", "TOJSON(a, b,)"),
        ("a.true", "a['true']"),
    ],
)
def test_spelling_does_not_count(one, same):
    assert parse(one) == parse(same)


def test_literals_keep_their_types():
    assert [parse(source) for source in ("0xff", "-.5e1", "'it''s'")] == [
        Number(value=255),
        Number(value=-5),
        Text(value="it's"),
    ]
    assert len({parse(source) for source in ("true", "True", "'true'", "1", "'1'", "null")}) == 6


@pytest.mark.parametrize(
    "source",
    [
        *("", '"a"', "'a", "a = b", "a & b", "a.", "a.1", "a b", "(a", "a[", "'a'.b", "1x", "f(,)", "a - 1", "é"),
        *("(" * 50 + "a" + ")" * 50, "a" + ".b" * 50, "!" * 50 + "a", f"'{'a' * 21_000}'"),
    ],
    ids=lambda source: source[:12],
)
def test_what_github_refuses_is_refused(source):
    with pytest.raises(ExpressionError):
        parse(source)


def test_references_include_those_in_keys_and_arguments():
    found = references(parse("format('matrix.no', Env[inputs.Name].x, fromJSON(needs.a.outputs.b).c)"))
    assert list(found) == [("env", "*", "x"), ("inputs", "name"), ("needs", "a", "outputs", "b")]


def test_braces_in_quotes_do_not_end_an_expression():
    assert [piece.source for piece in pieces("a ${{ format('}}') }}}")] == ["a ", "${{ format('}}') }}", "}"]


@given(st.lists(st.sampled_from(["${{", "}}", "==", "&&", *"'a.()[]*!1 "]), max_size=12))
def test_any_text_is_refused_or_cut_with_nothing_lost(parts):
    text = "".join(parts)
    try:
        found = pieces(text)
    except ExpressionError:
        assert "${{" in text
    else:
        assert "".join(piece.source for piece in found) == text
