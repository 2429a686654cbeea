"""The gate accepts a left-out row only with its proof, and shows that proof."""

import json

import pytest
from support.project import Project
from support.running import ROOT, cli, write


@pytest.fixture
def runs(tmp_path, github):
    """Two pushes to a pull request. The second leaves `api` out."""
    project = Project(tmp_path, github)
    first = project.push_to_pull_request({"api/a.c": "2", "web/w.js": "2"}).finish()
    return first, project.push_to_pull_request({"web/w.js": "3"})


def test_the_gate_shows_where_a_left_out_row_passed(runs, tmp_path):
    first, second = runs

    assert f"run {first.id}" in second.gate().stdout

    url = second.plan["jobs"]["api"]["left_out"][0]["proof"]["url"]
    assert f"[run {first.id}, job api]({url})" in (tmp_path / "summary").read_text()


def test_the_gate_refuses_a_left_out_row_that_lacks_a_whole_proof(runs):
    _, second = runs
    api = second.plan["jobs"]["api"]
    [row] = api["left_out"]
    flawed = [None, *(row["proof"] | {key: ""} for key in ("kind", "run_id", "job", "key"))]

    def gate_with(left_out):
        jobs = second.plan["jobs"] | {"api": api | {"left_out": left_out}}
        return second.gate(plan=second.plan | {"jobs": jobs}, status=1).stderr

    assert "api: the plan leaves out 1 of its 1 rows, and gives no proof" in gate_with([])
    for proof in flawed:
        assert "without saying where it passed" in gate_with([row | {"proof": proof}])


def test_the_gate_accepts_a_copied_group_in_a_plan_from_before_proofs():
    plan = json.loads((ROOT / "tests/stored/c12e1bc/record.json").read_text())["plan"]
    copied = next(iter(plan["jobs"]))
    plan["jobs"][copied] |= {"action": "prebuilt", "matrix": []}
    needs = {"setup": {"result": "success", "outputs": {"plan": json.dumps(plan)}}}
    for group, decision in plan["jobs"].items():
        needs[group] = {"result": "success" if decision["action"] == "run" else "skipped"}

    assert "The gate passes" in cli("gate", "--needs", write("needs.json", needs)).stdout
