"""A row that has passed with the same key is not run again."""

import pytest
from support.project import API_AND_WEB, Project
from support.running import cli, write


@pytest.fixture
def project(tmp_path, github):
    return Project(tmp_path, github)


def test_a_second_push_runs_only_what_it_touches(project):
    first = project.push_to_pull_request({"api/a.c": "2", "web/w.js": "2"}).finish()
    assert first.job_names == ["api", "web"]

    second = project.push_to_pull_request({"web/w.js": "3"})

    assert second.job_names == ["web"]
    assert second.plan["jobs"]["api"]["action"] == "prebuilt"
    [left_out] = second.plan["jobs"]["api"]["left_out"]
    assert (left_out["proof"]["run_id"], left_out["proof"]["job"]) == (first.id, "api")
    assert second.plan["jobs"]["web"]["notes"] == [f"web runs: web/w.js differs from run {first.id}"]
    second.gate()


def test_a_push_that_edits_a_document_runs_nothing_and_stays_green(project):
    project.push_to_pull_request({"api/a.c": "2", "web/w.js": "2"}).finish()

    for version in range(5):
        later = project.push_to_pull_request({"api/README.md": str(version)}).finish()
        assert later.job_names == []
        assert later.requests <= 20
        later.gate()


@pytest.mark.parametrize("conclusion", ["failure", "cancelled", "skipped"])
def test_a_row_that_did_not_succeed_runs_again(project, conclusion):
    first = project.push_to_pull_request({"api/a.c": "2", "web/w.js": "2"}).finish(jobs={"api": conclusion})

    second = project.push_to_pull_request({"README.md": "more"})

    assert second.job_names == ["api"]
    assert second.plan["jobs"]["api"]["notes"] == [f"api runs: in run {first.id}, its job ended as {conclusion}"]


def test_a_push_answers_for_the_failed_one_before_it(project):
    project.push({"core/c.c": "1"}).finish()
    project.push({"api/a.c": "broken"}).finish(jobs={"api": "failure"})

    assert project.push({"web/w.js": "2"}).job_names == ["api", "web"]


def test_other_rules_are_compared_without_a_saved_runs_proofs(project, tmp_path):
    project.push_to_pull_request({"api/a.c": "2", "web/w.js": "2"}).finish()
    saved = write(tmp_path / "run.json", project.push_to_pull_request({"web/w.js": "3"}).record["facts"])
    write(tmp_path / "other/pack.toml", API_AND_WEB.replace('run = "make api"', 'row.level = "full", run = "make api"'))

    shown = cli("diff", saved, "--against", tmp_path / "other", cwd=project.workspace.root).stdout

    assert "adds full" in shown
    assert "passed" not in shown
