"""A fact with `paths` tests the changed paths, and has no bearing on components."""

import pytest
from support.packs import pack, planned

from control_plane import Facts, InputError
from control_plane.planning.planner import Planner

RULES = """
ignore = ["*.md"]
facts.text.paths = ["**", "!core/**", "!Makefile"]
components.core.paths = ["core/**"]
jobs.spell.when.text = true
jobs.quick.unless.text = true
jobs.core.when.affected = "core"
"""


@pytest.mark.parametrize(
    ("paths", "running"),
    [
        (["README.md"], {"spell"}),
        (["core/a.c"], {"quick", "core"}),
        (["Makefile"], {"quick", "core"}),
        (["tools/run"], {"spell", "core"}),
        ([], {"spell", "quick", "core"}),
    ],
)
def test_it_sees_ignored_paths_owns_none_and_removes_no_work_in_doubt(paths, running):
    jobs = planned(pack(RULES), *paths).jobs
    assert {group for group in jobs if jobs[group].action == "run"} == running


def test_a_planner_that_remembers_tells_two_changes_apart():
    planner = Planner(pack("facts.code.paths = ['a']\njobs.test.when.code = true"))
    plans = [planner.evaluate(Facts(event="push", changed_paths=[path])).plan for path in "aba"]
    assert [plan.jobs["test"].action for plan in plans] == ["run", "skip", "run"]


@pytest.mark.parametrize(
    ("rules", "message"),
    [
        ("facts.a.paths = []", "No change could make this fact true"),
        ("facts.a.paths = ['!docs/**']", "cannot come first"),
        ("facts.a = { paths = ['a'], value = 1 }", "has no other key"),
        ("facts.a = { file = 'a.yml', filters = 'b', pick = 'c' }", "has only `file` besides"),
        ("facts.a = { filters = 'b' }", "beside `file`"),
        ("outputs.a.paths = ['a']", "as the only entry of its fact"),
    ],
)
def test_a_mistake_does_not_load(rules, message):
    with pytest.raises(InputError, match=message):
        pack(f"jobs.test = {{}}\n{rules}")
