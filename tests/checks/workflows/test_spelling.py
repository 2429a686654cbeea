"""An expression that is spelt again means what it meant."""

from hypothesis import given
from hypothesis import strategies as st

from control_plane.actions.expressions import parse
from control_plane.checks.workflows.follow.written import spell

ATOMS = st.sampled_from(["a.b", "a['b c']", "a.*.b", "'it''s }}'", "1", "-1.5", "1e30", "true", "null"])
FORMS = ["!{0}", "({0} && {1})", "({0} || {1})", "({0} == {1})", "f({0}, {1})", "({0})[{1}]"]
SOURCES = st.recursive(ATOMS, lambda inner: st.builds(str.format, st.sampled_from(FORMS), inner, inner), max_leaves=8)


@given(SOURCES)
def test_spelling_keeps_the_tree(source):
    assert parse(spell(parse(source))) == parse(source)
