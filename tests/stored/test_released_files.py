"""What users stored with an earlier release still opens, and a pack of format 1 is refused with the way forward."""

import json
import shutil
import tomllib
from pathlib import Path

import pytest
from support.past_runs import TimedJob
from support.running import cli, cli_plan, write

FIRST = Path(__file__).with_name("v1")
C12E1BC = Path(__file__).with_name("c12e1bc")  # What that release wrote, with the pack that it used.
RECORD_NAME = "control-plane-record-1-works-11f0b79d68b3a6cc19a281e4a273fb7d-4941e28e"


def test_a_fixture_of_the_first_release_gives_the_rows_of_its_plan():
    stored = json.loads((FIRST / "plan.json").read_text())
    fresh = cli_plan(FIRST / "fixture.json", "--rules", FIRST)
    assert [job["matrix"] for job in fresh["jobs"].values()] == [job["matrix"] for job in stored["jobs"].values()]


def test_a_plan_of_the_first_release_is_gated():
    needs = write("needs.json", {group: {"result": "success"} for group in ("build", "test")})
    assert "passes" in cli("gate", "--plan", FIRST / "plan.json", "--needs", needs).stdout


def with_keys_of(stored, fresh):
    """Return a fresh plan without the keys that have been added since. A list, such as of rows, stays whole."""
    if not isinstance(stored, dict):
        return fresh
    return {key: with_keys_of(value, fresh[key]) for key, value in stored.items()}


def test_a_record_of_c12e1bc_is_planned_again_to_the_same_plan(github):
    record = (C12E1BC / "record.json").read_text()
    repo = github.repos["acme/app"]
    repo.add_run(42, repo.commit("main", {}), workflow="ci.yml", event="pull_request")
    repo.add_artifact(42, RECORD_NAME, {"record.json": record})
    done = cli("plan", "--run=acme/app#42", "--format=json", "--rules", C12E1BC / "ci-rules", env=github.env)
    stored, fresh = json.loads(record)["plan"], json.loads(done.stdout)
    del stored["fingerprint"]  # It compares the runs of one release, and its recipe has changed since.
    assert with_keys_of(stored, fresh) == stored
    assert "today's rules are the same" in done.stderr


def test_the_timings_of_c12e1bc_price_every_row_that_they_name():
    jobs = cli_plan("--event=push", "--rules", C12E1BC / "ci-rules")["jobs"]
    minutes = {group: jobs[group]["cost"]["minutes"] for group in ("build", "test", "release")}
    assert minutes == {"build": 31.5 + 12, "test": 9 + 4, "release": 1}


def test_the_timings_of_c12e1bc_are_brought_up_to_date(github):
    pack = Path(shutil.copytree(C12E1BC / "ci-rules", "ci-rules"))
    stored = tomllib.loads((pack / "timings.toml").read_text())["minutes"]
    jobs = {"build (x86_64)": 12, "build (arm64)": 20, "test (x86_64)": 4, "test (arm64)": 9, "release": 1}
    repo = github.repos["acme/app"]
    repo.commit("main", {})
    repo.add_run(1, repo.commit("main", {"a.c": ""}), workflow="ci.yml", jobs=[TimedJob(*job) for job in jobs.items()])
    cli("timings", env=github.env)
    stored["build"]["arm64"] = 20
    assert tomllib.loads((pack / "timings.toml").read_text())["minutes"] == stored


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "utf-16-be", "utf-8-sig"])
def test_a_fixture_that_was_stored_in_another_encoding_gives_the_same_plan(encoding):
    Path("fixture.json").write_text((FIRST / "fixture.json").read_text(), encoding=encoding, newline="\r\n")
    assert cli_plan("fixture.json", "--rules", FIRST) == cli_plan(FIRST / "fixture.json", "--rules", FIRST)


@pytest.mark.parametrize("stated", ["", "format = 1", 'format = "2"', "[facts]\nformat = 2"])
@pytest.mark.parametrize("options", [[], ["--rules", "ci-rules"], ["--rules", "child"]])
def test_a_pack_that_does_not_state_format_2_is_refused(stated, options):
    write("ci-rules/pack.toml", f'{stated}\n[jobs.a]\nrun = "make"')
    write("child/pack.toml", 'format = 2\nextends = "../ci-rules"')
    refusal = cli("plan", *options, status=2)
    assert refusal.stdout == ""
    assert "format = 2" in refusal.stderr
    assert "Upgrading from rules format 1" in refusal.stderr
