"""A dry run supposes the facts that every real run has."""

import json

import pytest
from support.running import cli, cli_plan, write

PACK = """
format = 2
jobs.deploy = { when = { base_ref = "main" }, run = "make deploy" }
jobs.lint.run = "make lint"

[outputs]
base_ref = "{base_ref}"
head_ref = "{head_ref}"
actor = "{actor}"
tag = "{tag}"
repository = "{repository}"
"""


@pytest.fixture
def rules():
    return {"CONTROL_PLANE_RULES": write("pack/pack.toml", PACK).parent.absolute()}


@pytest.fixture
def clone(workspace):
    """A clone whose default branch is trunk, with a commit on a branch of its own."""
    workspace.git("branch", "release/1")
    workspace.git("tag", "v1")
    workspace.git("checkout", "-b", "trunk")
    workspace.git("clone", str(workspace.root), str(workspace.folder / "clone"))
    workspace.root = workspace.folder / "clone"
    workspace.git("checkout", "-b", "mine")
    workspace.commit({"a": "a"})
    return workspace


@pytest.mark.parametrize(
    ("event", "supposed"),
    [
        ("pull_request", {"base_ref": "main", "head_ref": "topic"}),
        ("pull_request_target", {"base_ref": "main", "head_ref": "topic"}),
        ("pull_request_review", {"base_ref": "main", "head_ref": "topic"}),
        ("push", {"base_ref": "main"}),
        ("merge_group", {"base_ref": "main"}),
        ("release", {"tag": "v1.0.0"}),
        ("schedule", {}),
        ("workflow_dispatch", {}),
    ],
)
def test_flags_give_the_facts_that_the_event_always_has(rules, event, supposed):
    plan = cli_plan("--event", event, env=rules)
    always = {"actor": "someone", "repository": "owner/repository"}
    assert {name: value for name, value in plan["outputs"].items() if value} == supposed | always
    assert (plan["jobs"]["deploy"]["action"] == "run") == ("base_ref" in supposed)


@pytest.mark.parametrize(
    ("fixture", "base_ref"),
    [
        ({"event": "push"}, "main"),
        ({"event": "push", "base_ref": "release"}, "release"),
        ({"event": "push", "base_ref": ""}, ""),
        ({"event": "push", "tag": "v2"}, ""),
        ({"event": "push", "checkout": {}}, ""),  # It was recorded.
        ({"pull_request": {"labels": []}}, "main"),
        ({"before": "a" * 40, "ref": "refs/tags/v2"}, ""),
        ({"labels": [], "files": [{"path": "a"}]}, "main"),
    ],
)
def test_a_fixture_keeps_what_it_states(rules, fixture, base_ref):
    assert cli_plan(write("case.json", fixture), env=rules)["outputs"]["base_ref"] == base_ref


def test_every_command_supposes_the_same(rules):
    case = write("case.json", {"event": "push", "expect": {"deploy": "run"}})
    cli("check", case, env=rules)
    assert json.loads(cli("replay", case, "--format=jsonl", env=rules).stdout)["plan"] == cli_plan(case, env=rules)
    effects = json.loads(cli("diff", "--event=schedule", "--format=json", env=rules).stdout)["effects"]
    assert [(e["before"], e["after"]) for e in effects if e["name"] == "deploy"] == [("run, 1 row", "skip")]


def test_a_saved_dry_run_keeps_its_branch_elsewhere(rules, clone, tmp_path):
    plan = cli_plan("--save", tmp_path / "case.json", cwd=clone.root, env=rules)
    assert plan["outputs"]["base_ref"] == "trunk"
    assert cli_plan("case.json", env=rules) == plan


def test_replayed_commits_are_for_the_default_branch(rules, clone):
    line = cli("replay", "--commits=HEAD~1..HEAD", "--format=jsonl", cwd=clone.root, env=rules).stdout
    assert json.loads(line)["plan"]["outputs"]["base_ref"] == "trunk"


def test_base_names_a_branch_however_it_is_spelt(rules, clone):
    clone.git("update-ref", "refs/remotes/upstream/next", clone.base)
    branches = {
        "origin/release/1": "release/1",
        "origin/release/1~0": "release/1",
        "upstream/next": "next",
        "refs/remotes/origin/main": "main",
        "origin/HEAD": "trunk",
        "HEAD~1": "trunk",
        "v1": "trunk",
        clone.base: "trunk",
    }
    found = {base: cli_plan("--base", base, cwd=clone.root, env=rules)["outputs"]["base_ref"] for base in branches}
    assert found == branches


def test_a_repository_with_only_master_has_that_as_its_default(rules, workspace):
    workspace.git("branch", "-m", "master")
    assert cli_plan(cwd=workspace.root, env=rules)["outputs"]["base_ref"] == "master"


def test_in_a_job_the_event_knows_the_default_branch(rules, workspace):
    job = workspace.environment("push", {"repository": {"default_branch": "trunk"}})
    assert cli_plan(cwd=workspace.root, env=rules | job)["outputs"]["base_ref"] == "trunk"


@pytest.mark.parametrize("address", ["https://bob:pw@127.0.0.1/acme/app.git", "git@127.0.0.1:acme/app"])
def test_a_pack_that_names_no_repository_gets_the_clones(rules, workspace, address):
    workspace.git("remote", "add", "origin", address)
    assert cli_plan(cwd=workspace.root, env=rules)["outputs"]["repository"] == "acme/app"
