"""`after` and `required = false`, from the pack to the gate and to later runs."""

import json
from pathlib import Path

import pytest
import yaml
from support.packs import pack, planned
from support.project import ACTION, API_AND_WEB, Project
from support.running import cli, write

from control_plane.errors import InputError

FILE = ".github/workflows/ci.yml"
ORDERED = """
components.api.paths = ["api/**"]
components.web.paths = ["web/**"]
jobs.deploy = { when.affected = "web", after = ["test"], run = "deploy" }
jobs.test = { when.affected = "api", run = "test" }
jobs.bench = { required = false, run = "bench" }
assumed_minutes = { test = 10, deploy = 3, bench = 1 }
"""
API_THEN_WEB = API_AND_WEB.replace('run = "make web"', 'after = "api", run = "make web"')
WEB_NOT_REQUIRED = API_AND_WEB.replace('run = "make web"', 'required = false, run = "make web"')
BOTH = {"api/a.c": "2", "web/w.js": "2"}


def generate(text):
    write("ci-rules/pack.toml", f"format = 2\n{text}")
    cli("workflow", "--action", ACTION, "--output", FILE)
    return yaml.safe_load(Path(FILE).read_text())["jobs"]


def test_after_pulls_nothing_in_and_is_not_lost_with_the_other_group():
    result = planned(pack(ORDERED), "web/a")
    assert (result.jobs["deploy"].action, result.jobs["test"].action) == ("run", "skip")
    assert (result.jobs["deploy"].after, result.cost.wall_minutes) == ([], 3)
    assert planned(pack(ORDERED), "api/a").jobs["deploy"].action == "skip"


def test_a_group_waits_for_those_that_run():
    result = planned(pack(ORDERED), "web/a", "api/a")
    assert (result.jobs["deploy"].after, result.jobs["deploy"].needs) == (["test"], [])
    assert result.cost.wall_minutes == 13


def test_a_child_adds_to_after_and_may_require_a_group_again():
    pack(ORDERED, "parent")
    child = pack('extends = "../parent"\njobs.deploy.after = "bench"\njobs.bench.required = true', "child")
    result = planned(child)
    assert (result.jobs["deploy"].after, result.jobs["bench"].required) == (["test", "bench"], True)


def test_the_fingerprint_tells_what_the_gate_answers_for():
    required = ORDERED.replace("required = false, ", "")
    assert planned(pack(ORDERED)).fingerprint != planned(pack(required)).fingerprint


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('jobs.a.after = "b"\njobs.b.needs = "a"', "form a cycle"),
        ('jobs.a.after = "a"', "form a cycle"),
        ('jobs.a.after = "tset"\njobs.test = {}', "'test'"),
        ('jobs.a.required = "no"', "jobs.a.required"),
        ('jobs.a.required = false\njobs.b.needs = "a"', "The required group b needs a"),
        ('jobs.a = { required = false, matrix.x = ["1"] }\njobs.b.matrix.row = "a"', "The required group b needs a"),
    ],
)
def test_mistakes_are_refused(text, message):
    with pytest.raises(InputError, match=message):
        pack(text)


def test_the_views_show_both_keys():
    pack(ORDERED, "ci-rules")
    assert "-->|after|" in cli("plan", "--format", "mermaid").stdout
    assert "bench<br>1 job, not required" in cli("plan", "--format", "mermaid").stdout
    assert "What it waits for" in cli("explain", "deploy").stdout
    assert "It is not required" in cli("explain", "bench").stdout


def test_the_generated_gate_needs_only_required_groups_and_check_agrees():
    jobs = generate(ORDERED)
    assert (jobs["gate"]["needs"], jobs["deploy"]["needs"]) == (["setup", "test", "deploy"], ["setup", "test"])
    assert "continue-on-error" not in jobs["bench"]  # The run would then count as green.
    assert "concurrency" not in jobs["deploy"]
    assert FILE not in cli("check", "--workflows", ".github/workflows").stdout


@pytest.mark.parametrize(
    ("job", "change", "message"),
    [
        ("deploy", {"needs": ["setup"], "if": "true"}, "deploy does not wait; add test"),
        ("deploy", {"if": "true"}, "GitHub skips deploy"),
        ("gate", {"needs": ["setup", "test", "deploy", "bench"]}, "bench is not required, but gate waits"),
    ],
)
def test_check_finds_a_workflow_that_waits_otherwise(job, change, message):
    jobs = generate(ORDERED)
    jobs[job] |= change
    write(FILE, yaml.safe_dump({"on": "push", "jobs": jobs}))
    assert message in cli("check", "--workflows", ".github/workflows", status=None).stdout


@pytest.mark.parametrize("bench", [None, "failure", "cancelled", "skipped"])
@pytest.mark.parametrize(("test", "status"), [("success", 0), ("failure", 1)])
def test_the_gate_goes_by_the_required_groups_alone(bench, test, status):
    plan = planned(pack(ORDERED), "api/a").model_dump_json()
    needs = {"setup": {"result": "success", "outputs": {"plan": plan}}, "test": {"result": test}}
    if bench:
        needs["bench"] = {"result": bench}
    assert "it is not required" in cli("gate", "--needs", write("needs.json", json.dumps(needs)), status=status).stdout


def test_a_group_that_only_waits_has_a_key_of_its_own(tmp_path, github):
    project = Project(tmp_path, github, API_THEN_WEB)
    project.push_to_pull_request(BOTH).finish()
    assert project.push_to_pull_request({"api/a.c": "3"}).finish().job_names == ["api"]
    assert project.push_to_pull_request({"web/w.js": "3"}).job_names == ["web"]


def test_a_group_that_reads_what_it_waits_for_always_runs_with_it(tmp_path, github):
    project = Project(tmp_path, github, API_THEN_WEB.replace("after =", 'env.API = "${{ needs.api.result }}", after ='))
    project.push_to_pull_request(BOTH).finish()
    run = project.push_to_pull_request({"README.md": "more"})
    assert run.job_names == ["api", "web"]
    assert "reads what became of api" in run.notes("web")


def test_a_failure_that_the_gate_let_through_is_no_proof_and_no_base(tmp_path, github):
    project = Project(tmp_path, github, WEB_NOT_REQUIRED)
    project.push({"unowned": "1"}).finish()
    failed = project.push(BOTH).finish(jobs={"web": "failure"})
    failed.progress(api="success", web="failure", gate="success")
    assert project.push({"README.md": "more"}).job_names == ["web"]


@pytest.mark.parametrize("web", [None, "failure", "cancelled"])
def test_an_idle_gate_neither_waits_for_such_a_group_nor_fails_by_it(tmp_path, github, web):
    project = Project(tmp_path, github, WEB_NOT_REQUIRED)
    working = project.push_to_pull_request(BOTH)
    idle = project.pull_request_event("labeled", labels=["bug"], label="bug")
    assert idle.is_idle
    working.progress(api="success", web=None)
    assert "has not ended" in idle.gate("--wait", "0", status=1).stderr

    if web:
        working.finish(web)
    working.progress(api="success", web=web, gate="success")
    idle.gate("--wait", "0")
