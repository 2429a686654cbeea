"""Runs whose checkout is not the change that the event names: a stale test merge, or another branch."""

import json

import pytest
from support.running import cli, write
from support.workspace import HOME

CODE, DOCS = {"core/new.c": "int new;"}, {"README.md": "new"}
CLONES = ["full", "depth 2", "depth 2 with the API"]


def mirror(workspace, github):
    """Give GitHub the workspace's branches and commits."""
    repo = github.repos[HOME]
    for line in workspace.git("rev-list", "--all", "--parents").splitlines():
        sha, *parents = line.split()
        repo.store({}, parents, "change", "ada", sha=sha)
    for line in workspace.git("for-each-ref", "--format=%(refname:short) %(objectname)").splitlines():
        repo.branches.update([line.split()])


@pytest.fixture
def plan(workspace, github):
    def configure(payload, clone="full", status=0):
        variables = {"GITHUB_SHA": workspace.git("rev-parse", "HEAD"), "STAGE_REUSE_MODE": "off"}
        if "API" in clone:
            mirror(workspace, github)
            variables |= github.env
        if clone == "full":
            workspace.git("remote", "add", "origin", ".")
        else:
            workspace.clone(depth=2)
        if "API" in clone or "offline" in clone:
            workspace.git("remote", "remove", "origin")
        return workspace.configure("pull_request", payload, status=status, **variables)

    return configure


def push_after_the_merge(workspace, payload):
    merge = workspace.git("rev-parse", "HEAD")
    workspace.git("checkout", "topic")
    payload["pull_request"]["head"]["sha"] = workspace.commit(CODE)
    workspace.git("checkout", "--detach", merge)


@pytest.mark.parametrize("clone", CLONES)
def test_a_merge_of_an_earlier_head_is_refused_and_the_gate_fails(workspace, plan, clone):
    payload = workspace.pull_request(DOCS)
    push_after_the_merge(workspace, payload)
    run = plan(payload, clone, status=2)
    assert f"the pull request's head is {payload['pull_request']['head']['sha'][:12]}" in run.log
    assert "Push a commit" in run.summary
    cli("gate", "--needs", write("needs.json", {"setup": {"result": "failure", "outputs": run.outputs}}), status=1)


def test_a_stale_merge_that_is_checked_out_by_name_is_known_by_its_message(workspace):
    payload = workspace.pull_request(DOCS)
    base, merged = workspace.git("rev-parse", "HEAD^1", "HEAD^2").split()
    workspace.git("commit", "--amend", "-m", f"Merge {merged} into {base}")
    push_after_the_merge(workspace, payload)
    assert "test merge" in workspace.configure("pull_request", payload, status=2, GITHUB_SHA="c" * 40).log


def test_a_callers_stale_merge_is_refused(workspace, github):
    payload, merge = workspace.pull_request(DOCS), "c" * 40
    answer = json.dumps({"parents": [{"sha": workspace.base}, {"sha": "d" * 40}]}).encode()
    github.before = lambda _, __, path: (200, {}, answer) if path.endswith(f"/git/commits/{merge}") else None
    call = {"repository": "ROCm/rocm-systems", "ref": merge}
    variables = {"GITHUB_REPOSITORY": call["repository"], "GITHUB_SHA": merge, "EXTERNAL_REPO": json.dumps(call)}
    assert "test merge" in workspace.configure("pull_request", payload, status=2, **github.env | variables).log


def retargeted(workspace, payload, branch):
    """The event of a pull request that has moved from main to another branch."""
    base = payload["pull_request"]["base"]
    changes = {"base": {"ref": {"from": base["ref"]}, "sha": {"from": base["sha"]}}}
    base |= {"ref": branch, "sha": workspace.git("rev-parse", branch)}
    return payload | {"action": "edited", "changes": changes}


@pytest.fixture
def moved_to_release(workspace):
    """A docs change on main, merged with main. On the older branch `release`, it brings main's code along."""
    workspace.git("branch", "release")
    workspace.commit(CODE)
    return retargeted(workspace, workspace.pull_request(DOCS), "release")


@pytest.mark.parametrize("clone", [*CLONES, "offline"])
def test_a_merge_with_the_old_base_is_refused(plan, moved_to_release, clone):
    assert "earlier base" in plan(moved_to_release, clone, status=2).log


@pytest.mark.parametrize("clone", CLONES)
def test_a_label_does_not_make_the_merge_with_the_old_base_count(plan, moved_to_release, clone):
    assert "earlier base" in plan(moved_to_release | {"action": "labeled", "changes": None}, clone, status=2).log


def test_a_merge_whose_base_cannot_be_checked_runs_everything(plan, moved_to_release):
    run = plan(moved_to_release | {"action": "labeled", "changes": None}, "offline")
    assert (run.paths, run.outputs["build_rocm"]) == (None, "run")


@pytest.mark.parametrize("clone", CLONES)
def test_an_old_base_that_the_new_one_holds_is_refused_too(workspace, plan, clone):
    workspace.git("checkout", "-b", "next")
    workspace.commit(CODE)
    assert "earlier base" in plan(retargeted(workspace, workspace.pull_request(DOCS), "next"), clone, status=2).log


@pytest.mark.parametrize("clone", CLONES)
@pytest.mark.parametrize("base_moves", [False, True])
def test_a_new_merge_after_a_retarget_is_believed(workspace, plan, moved_to_release, clone, base_moves):
    workspace.git("checkout", "release")
    if base_moves:
        workspace.commit({"docs/release.md": "x"})
    workspace.git("checkout", "--detach")
    workspace.git("merge", "--no-ff", "topic", "-m", "merge")
    assert plan(moved_to_release, clone).paths == ["README.md", "core/new.c"]


@pytest.mark.parametrize("clone", CLONES)
@pytest.mark.parametrize("action", ["synchronize", "labeled"])
def test_a_base_that_lags_in_the_payload_or_has_moved_on_is_harmless(workspace, github, plan, clone, action):
    workspace.commit(CODE)
    payload = workspace.pull_request(DOCS) | {"action": action}
    payload["pull_request"]["base"]["sha"] = workspace.base
    merge = workspace.git("rev-parse", "HEAD")
    workspace.git("checkout", "main")
    workspace.commit({"core/later.c": "x"})
    workspace.git("checkout", "--detach", merge)
    run = plan(payload, clone)
    assert (run.paths, run.warnings) == (["README.md"], "")
    assert len(github.requests) == (1 if "API" in clone and action == "labeled" else 0)


def test_a_merged_pull_request_does_not_take_the_diff_of_a_later_one(workspace, plan):
    payload = workspace.pull_request(CODE) | {"action": "closed"}
    payload["pull_request"] |= {"state": "closed", "merged": True}
    workspace.git("branch", "-f", "main")
    workspace.pull_request(DOCS)
    assert "core/new.c" in plan(payload).paths


def test_a_revert_of_what_the_branch_merged_counts_though_the_payloads_base_lags(workspace):
    workspace.commit(CODE)
    payload = workspace.pull_request({"core/new.c": None, **DOCS})
    payload["pull_request"]["base"]["sha"] = workspace.base
    workspace.git("checkout", "topic")
    assert workspace.configure("pull_request", payload).paths == ["README.md", "core/new.c"]


def test_a_push_counts_though_another_branch_is_checked_out(workspace):
    workspace.git("checkout", "-b", "release")
    payload = {"ref": "refs/heads/release", "before": workspace.base, "after": workspace.commit(CODE)}
    workspace.git("checkout", "main")
    workspace.commit(DOCS)
    assert workspace.configure("push", payload, GITHUB_SHA=payload["after"]).paths == ["README.md", "core/new.c"]


def test_a_merge_group_is_not_empty_because_the_base_branch_is_checked_out(workspace):
    workspace.git("checkout", "--detach")
    group = {"base_ref": "refs/heads/main", "base_sha": workspace.base, "head_sha": workspace.commit(CODE)}
    workspace.git("checkout", "main")
    run = workspace.configure("merge_group", {"merge_group": group})
    assert (run.paths, run.outputs["build_rocm"]) == (None, "run")
