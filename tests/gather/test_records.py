"""A run's record: what the setup step writes, and `--run`, which reads it."""

import json
from pathlib import Path

import pytest
from support.github import error
from support.records import PullRequest
from support.running import cli, cli_plan, write
from support.workspace import HOME

from control_plane.gather.history import records

RUN = 19876543210
NAME = f"{HOME}#{RUN}"
IGNORES_DOCS = 'format = 2\nignore = ["docs/**", "*.md"]\njobs.build = { when.relevant_change = true, run = "make" }'


@pytest.fixture
def pull(workspace, github):
    workspace.commit({"BUILD_TOPOLOGY.toml": None})  # Its runs are planned again elsewhere, with the snapshot's stages.
    return PullRequest(workspace, github)


def replan(github, *options, reference=NAME, status=0, **variables):
    return cli("plan", "--run", reference, "--format", "json", *options, status=status, env=github.env | variables)


@pytest.mark.parametrize("reference", [NAME, f"https://github.com/{HOME}/actions/runs/{RUN}/job/5?pr=7"])
def test_a_run_is_planned_again_from_its_record(pull, github, reference):
    run = pull.start(RUN, "opened", ["ci:build-jax"])
    done = replan(github, reference=reference)
    assert json.loads(done.stdout) == run.plan
    assert done.stderr == f"note: today's rules are the same as those that planned {NAME}\n"
    assert "ci:build-jax" in cli("explain", "build_jax", "--run", reference, env=github.env).stdout


def test_it_says_which_rules_and_which_groups_differ_today(pull, github):
    rules = write("pack/pack.toml", 'format = 2\njobs.lint.run = "make lint"\n')
    pull.start(RUN, "opened", CONTROL_PLANE_RULES="./pack", GITHUB_WORKFLOW_REF="")
    rules.write_bytes(rules.read_bytes().replace(b"\n", b"\r\n"))
    assert "are the same" in replan(github, "--rules", "./pack").stderr
    write("pack/more.toml", 'jobs.docs.run = "make docs"\n')
    notes = replan(github, "--rules", "./pack").stderr
    assert f"differ from those that planned {NAME}, in pack/more.toml\n" in notes
    assert "docs was absent and is run with 1 row\n" in notes
    assert "it used the pack 'pack'" in replan(github).stderr


def test_attempts_and_planner_steps_keep_records_of_their_own(pull, github):
    first, twin = pull.start(RUN, "opened", []), pull.start(RUN, "opened", [])
    pull.pull["labels"] = ["ci:skip"]
    second = pull.start(RUN, "opened", [], GITHUB_RUN_ATTEMPT="2")
    assert len({run.outputs[key] for run in (first, twin, second) for key in ("record_name", "record_path")}) == 6
    assert json.loads(replan(github).stdout) == second.plan != first.plan
    done = replan(github, reference=f"{HOME}/actions/runs/{RUN}/attempts/1")
    assert json.loads(done.stdout) == first.plan
    other = done.stderr.partition("see also --run ")[2].split()[0]
    assert json.loads(replan(github, reference=other).stdout) == twin.plan


def test_no_signature_password_or_token_is_recorded(pull):
    url = "https://example.com/secret-token/{family}-7.0.0.tar.gz?Signature=hush"
    labels = ["ci:build-jax", "https://ada:hunter2@example.com", 'why? "because"']
    run = pull.start(RUN, "opened", labels, JAX_TAR_URL=url, GITHUB_WORKFLOW_REF="")
    text = Path(run.outputs["record_path"]).read_text()
    assert "?Signature=hush" in run.outputs["build_jax_matrix"]
    assert [secret for secret in ("hush", "hunter2", "secret-token") if secret in text] == []
    assert json.loads(text)["facts"]["labels"] == ["ci:build-jax", "https://HIDDEN@example.com", 'why? "because"']


def test_a_record_that_cannot_be_written_does_not_fail_planning(pull):
    run = pull.start(RUN, "opened", keep=False, CONTROL_PLANE_RECORDS=str(write("a-file", "")))
    assert (run.outputs["build_rocm"], "record_name" in run.outputs) == ("run", False)
    assert "keeps no record" in run.log


@pytest.mark.parametrize(
    ("files", "fields", "message"),
    [
        ({}, {"name": "logs"}, "has no record"),
        ({}, {"expired": True}, "has expired"),
        ({}, {"size_in_bytes": 10**10}, "too large"),
        ({"record.json": " " * 2**21}, {}, "too large"),
        (b"not a zip file", {}, "not a zip file"),
        ({"other.json": "{}"}, {}, "holds record.json"),
        ({"record.json": "{"}, {}, "not valid JSON"),
        ({"record.json": "[]"}, {}, "is malformed"),
        ({"record.json": '{"rules": {}, "facts": {}}'}, {}, "plan: this key is required"),
        ({"record.json": '{"schema_version": 2}'}, {}, "needs a later release"),
        ({"record.json": '{"rules": {}, "facts": {"event": "x"}, "plan": {"jobs": {}}}'}, {}, "unknown event"),
    ],
)
def test_a_record_that_cannot_be_used(pull, github, monkeypatch, files, fields, message):
    monkeypatch.setattr(records, "MAX_BYTES", 2**20)
    pull.queue(RUN)
    pull.repo.add_artifact(RUN, files=files, **{"name": f"control-plane-record-1-works-{'0' * 32}-ab"} | fields)
    assert message in replan(github, status=2).stderr


@pytest.mark.parametrize(
    ("reference", "message"),
    [
        (NAME[:-1], f"did you mean {NAME}?"),
        (f"{HOME}#5", f"Recent runs: {RUN}."),
        ("nobody/nothing#5", "check the repository's name"),
        ("5", "give OWNER/REPO#ID"),
    ],
)
def test_an_unknown_run(pull, github, reference, message):
    pull.queue(RUN)
    assert message in replan(github, reference=reference, status=2).stderr


@pytest.mark.parametrize(
    ("reply", "token", "status", "message"),
    [
        (error(410, "Gone"), "a-token", 2, "has expired"),
        (error(401, "Requires authentication"), "", 2, "set GITHUB_TOKEN"),
        ((302, {"Location": "file:///etc/hostname"}, b""), "a-token", 1, "no secure address"),
    ],
)
def test_a_download_that_github_refuses(pull, github, reply, token, status, message):
    pull.start(RUN, "opened")
    github.before = lambda _, __, path: reply if path.endswith("/zip") else None
    assert message in replan(github, status=status, GITHUB_TOKEN=token).stderr


def test_the_downloads_signature_stays_out_of_errors(pull, github, site):
    pull.start(RUN, "opened")
    redirect = (302, {"Location": f"{site.url}/gone?sig=hush"}, b"")
    github.before = lambda _, __, path: redirect if path.endswith("/zip") else None
    assert "/gone?HIDDEN answered 404" in replan(github, status=1).stderr


@pytest.mark.parametrize("name", ["docs\\a.c", " docs/a.c", "a.md ", "docs\\..\\a.c"])
def test_a_recorded_path_is_planned_again_as_git_spelt_it(workspace, github, name):
    rules = {"CONTROL_PLANE_RULES": write("pack/pack.toml", IGNORES_DOCS).parent.absolute()}
    pull = PullRequest(workspace, github)
    pull.payload = workspace.pull_request({name: "x"})
    run = pull.start(RUN, "opened", **rules)
    assert run.outputs["build"] == "run"
    assert json.loads(replan(github, **rules).stdout) == run.plan
    assert cli_plan(write("run.json", run.facts), env=rules) == run.plan
    assert cli_plan("--base", "main", cwd=workspace.root, env=rules)["jobs"]["build"]["action"] == "run"


@pytest.mark.parametrize("more", [{}, {"changed_submodules": []}, {"sha": "a" * 40}])
def test_a_path_that_is_typed_on_windows_is_still_understood(more):
    write("pack/pack.toml", IGNORES_DOCS)
    fixture = write("f.json", {"event": "push", "changed_paths": [".\\docs\\a.c", "a.md "]} | more)
    assert cli_plan(fixture, "--rules=./pack")["jobs"]["build"]["action"] == "skip"


def test_both_sides_of_a_diff_spell_a_path_from_github_alike():
    write("pack/pack.toml", IGNORES_DOCS)
    fixture = write("gh.json", {"labels": [], "files": [{"path": "docs\\a.c"}]})
    compared = cli("diff", fixture, "--rules=./pack", "--against=./pack", "--format=json").stdout
    assert json.loads(compared)["effects"] == []
