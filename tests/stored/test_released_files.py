"""What users stored with an earlier release still opens, and a pack of format 1 is refused with the way forward."""

import json
from pathlib import Path

import pytest
from support.running import cli, cli_plan, write

FIRST = Path(__file__).with_name("v1")


def test_a_fixture_of_the_first_release_gives_the_rows_of_its_plan():
    stored = json.loads((FIRST / "plan.json").read_text())
    fresh = cli_plan(FIRST / "fixture.json", "--rules", FIRST)
    assert [job["matrix"] for job in fresh["jobs"].values()] == [job["matrix"] for job in stored["jobs"].values()]


def test_a_plan_of_the_first_release_is_gated():
    needs = write("needs.json", {group: {"result": "success"} for group in ("build", "test")})
    assert "passes" in cli("gate", "--plan", FIRST / "plan.json", "--needs", needs).stdout


@pytest.mark.parametrize("stated", ["", "format = 1", 'format = "2"', "[facts]\nformat = 2"])
@pytest.mark.parametrize("options", [[], ["--rules", "ci-rules"], ["--rules", "child"]])
def test_a_pack_that_does_not_state_format_2_is_refused(stated, options):
    write("ci-rules/pack.toml", f'{stated}\n[jobs.a]\nrun = "make"')
    write("child/pack.toml", 'format = 2\nextends = "../ci-rules"')
    refusal = cli("plan", *options, status=2)
    assert refusal.stdout == ""
    assert "format = 2" in refusal.stderr
    assert "Upgrading from rules format 1" in refusal.stderr
