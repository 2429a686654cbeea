"""The plain facts that the planner takes, and the model that checks what users state."""

import json
import subprocess
import sys

import pytest
from support.running import RULES

from control_plane import InputError
from control_plane.model import facts, stated_facts

EVERY_KIND = {
    "event": "push",
    "stages": {"a": {}, "b": {"needs": ["a"], "per_target": True}},
    "pools": {"linux": {"default": [{"label": "big", "weight": 0.5}]}},
    "baselines": [{"run_id": "1", "sha": "a" * 40, "repository": "a/b", "age_hours": 1.5, "ancestor": True}],
}


@pytest.mark.parametrize(("plain", "model"), [(facts.RunFacts, stated_facts.Facts), (facts.Stage, stated_facts.Stage)])
def test_both_have_the_same_keys_and_defaults(plain, model):
    stated = {**model.model_fields}
    stated.pop("schema_version", None)
    assert plain._fields == tuple(stated)
    assert plain._field_defaults == {key: field.default for key, field in stated.items() if not field.is_required()}


def test_plain_facts_give_back_the_fixture_that_they_came_from():
    assert json.loads(json.dumps(stated_facts.Facts(**EVERY_KIND).plain().as_fixture())) == EVERY_KIND


@pytest.mark.parametrize(
    "wrong",
    [{"run_id": "x"}, {"repository": "a"}, {"labels": ["\udc80"]}, {"inputs": {"a": 3.1}}, {"workflow": "ci"}],
)
def test_both_refuse_a_value_in_the_same_words(wrong):
    with pytest.raises(InputError) as plain:
        facts.RunFacts("push").changing(**wrong)
    with pytest.raises(InputError) as stated:
        stated_facts.Facts(event="push").changing(**wrong)
    assert str(plain.value) == str(stated.value)


def test_the_setup_step_loads_no_large_library(tmp_path):
    (tmp_path / "event.json").write_text("{}")
    code = "import sys; from control_plane.cli.setup_step import main; main([]); print(*sys.modules)"
    environ = {"GITHUB_EVENT_NAME": "schedule", "GITHUB_EVENT_PATH": "event.json", "GITHUB_OUTPUT": "outputs"}
    environ |= {"CONTROL_PLANE_RECORDS": "records", "GITHUB_STEP_SUMMARY": "summary"}
    done = subprocess.run([sys.executable, "-c", code], env=environ, capture_output=True, text=True, check=True)
    assert f"{next(iter(RULES.jobs))}=run" in (tmp_path / "outputs").read_text()
    assert {"pydantic", "requests", "rich"}.isdisjoint(done.stdout.splitlines()[-1].split())
