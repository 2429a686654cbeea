"""configure_multi_arch_ci as a process, in real git repositories."""

import json

import pytest
from support.github import error
from support.running import BIN, RULES, cli_plan, execute, write
from support.workspace import HOME

import control_plane

CODE = {"core/new.c": "int new;"}
WORKFLOWS = ".github/workflows/"


def push(before, after="f" * 40):
    return {"ref": "refs/heads/main", "before": before, "after": after}


def calling(*names):
    return "on: push\njobs:\n" + "".join(f"  j{i}:\n    uses: ./{WORKFLOWS}{name}\n" for i, name in enumerate(names))


def test_a_pull_request_end_to_end(workspace):
    run = workspace.configure(
        "pull_request", workspace.pull_request(CODE, labels=["CI:Build-JAX"]), GITHUB_SHA="c" * 40
    )
    assert run.paths == ["core/new.c"]
    assert run.outputs["rocm_package_version"] == f"7.3.0.dev0+{workspace.git('rev-parse', 'HEAD')}"
    assert (run.outputs["enable_build_jobs"], run.outputs["plan_changed"]) == ("true", "true")
    assert run.outputs["plan_fingerprint"] == run.plan["fingerprint"]
    for group in RULES.jobs:
        assert run.outputs[group] == run.plan["jobs"][group]["action"]
        assert json.loads(run.outputs[f"{group}_matrix"]) == run.plan["jobs"][group]["matrix"]
    assert list(run.plan["stages"]) == ["compiler-runtime", "math-libs", "comm-libs", "debug-tools"]
    for part in (
        "```mermaid",
        "build_tarballs --> build_jax",
        "| aws-linux-scale-rocm-prod |",
        "42-linux/logs/index.html)",
    ):
        assert part in run.summary
    assert cli_plan(write("run.json", run.facts).resolve(), cwd=workspace.root) == run.plan


def test_the_function_returns_the_plan_and_appends(workspace):
    environ = workspace.environment("schedule", {})
    write(environ["GITHUB_OUTPUT"], "earlier=1\n")
    result = control_plane.configure_multi_arch_ci(environ)
    assert isinstance(result.jobs["build_rocm"], control_plane.JobGroupDecision)
    assert (workspace.folder / "output").read_text().startswith("earlier=1\ntest_type=comprehensive\n")


def test_an_empty_version_counts_as_a_missing_one(workspace):
    run = workspace.configure("pull_request", workspace.pull_request({"version.json": {"rocm-version": ""}}))
    assert run.outputs["rocm_package_version"].startswith("10.1.0.dev0+")
    assert "has no rocm-version" in run.warnings


def test_commits_count_and_the_working_tree_does_not(workspace):
    payload = workspace.pull_request({"README.md": "new"})
    write(workspace.root / "core/old.c", "edited")
    assert workspace.configure("pull_request", payload).outputs["enable_build_jobs"] == "false"


def test_renames_non_ascii_names_and_submodules(workspace):
    moved = {"core/old.c": None, "docs/größe ✓.c": "int old;\n" * 20}
    run = workspace.configure("pull_request", workspace.pull_request(moved, {"new/submodule": "1" * 40}))
    assert run.paths == ["core/old.c", "docs/größe ✓.c", "new/submodule"]
    assert run.outputs["test_type"] == "standard"


def test_a_file_with_a_submodules_name_is_no_submodule(workspace):
    assert (
        workspace.configure("pull_request", workspace.pull_request({"rocm-systems": "x"})).outputs["test_type"]
        == "quick"
    )


def test_a_lagging_base_sha_does_not_add_mains_changes(workspace):
    workspace.commit(CODE)
    payload = workspace.pull_request({"README.md": "new"})
    payload["pull_request"]["base"]["sha"] = workspace.base
    workspace.clone(depth=2)
    assert workspace.configure("pull_request", payload).paths == ["README.md"]


def test_a_branch_tip_is_compared_with_the_merge_base_even_if_it_is_a_merge(workspace):
    payload = workspace.pull_request(CODE)
    workspace.git("checkout", "main")
    payload["pull_request"]["base"]["sha"] = workspace.commit({"docs/main.md": "x"})
    workspace.git("checkout", "topic")
    workspace.git("merge", "main", "-m", "update")
    payload["pull_request"]["head"]["sha"] = workspace.git("rev-parse", "HEAD")
    assert workspace.configure("pull_request", payload).paths == ["core/new.c"]


@pytest.mark.parametrize(("event", "more"), [("pull_request_target", []), ("pull_request", ["docs/later.md"])])
def test_with_the_default_branch_checked_out_the_payloads_commits_count(workspace, event, more):
    payload = workspace.pull_request(CODE, labels=["ci:build-jax"])
    workspace.git("checkout", "main")
    workspace.commit({"docs/later.md": "x"})
    workspace.clone()
    run = workspace.configure(event, payload)
    assert (run.paths, run.outputs["build_jax"]) == (["core/new.c", *more], "run")


def test_a_branch_that_moved_since_the_event_counts_as_it_is_checked_out(workspace):
    payload = workspace.pull_request({"README.md": "new"})
    workspace.git("checkout", "topic")
    workspace.commit(CODE)
    assert workspace.configure("pull_request", payload).paths == ["README.md", "core/new.c"]


def test_a_checkout_of_before_is_not_an_empty_push(workspace):
    run = workspace.configure("push", push(workspace.base))
    assert (run.paths, run.outputs["build_rocm"]) == (None, "run")


def test_a_merge_group_answers_for_earlier_entries(workspace):
    workspace.git("checkout", "--detach")
    earlier, head = workspace.commit(CODE), workspace.commit({"README.md": "new"})
    payload = {"merge_group": {"base_ref": "refs/heads/main", "base_sha": earlier, "head_sha": head}}
    assert workspace.configure("merge_group", payload).paths == ["README.md", "core/new.c"]
    workspace.git("branch", "-D", "main")
    run = workspace.configure("merge_group", payload)
    assert (run.paths, run.outputs["build_rocm"]) == (None, "run")
    assert "lacks the merge queue's base branch" in run.warnings


@pytest.mark.parametrize(
    ("state", "paths"), [("queued", ["README.md", "core/new.c"]), ("merged", ["README.md"]), ("down", None)]
)
def test_a_shallow_merge_group_asks_the_api_for_earlier_entries(workspace, github, state, paths):
    workspace.git("checkout", "--detach")
    earlier = workspace.commit(CODE)
    workspace.commit({"README.md": "new"})
    workspace.clone(depth=2)
    repo = github.repos[HOME]
    repo.commits[earlier] = repo.commits[repo.commit("queue", CODE, parent=repo.commit("main", {"a": "a"}))]
    head = repo.commit("main" if state == "merged" else "queue", {"README.md": "new"}, parent=earlier)
    if state == "down":
        github.before = lambda *_: error(403, "no")
    payload = {"merge_group": {"base_ref": "refs/heads/main", "base_sha": earlier, "head_sha": head}}
    assert workspace.configure("merge_group", payload, **github.env).paths == paths


def test_a_push_covers_every_commit_and_fetches_before(workspace):
    workspace.commit(CODE)
    workspace.commit({"README.md": "new"})
    workspace.clone(depth=1)
    assert workspace.configure("push", push(workspace.base)).paths == ["README.md", "core/new.c"]


def test_a_force_push_counts_what_it_undid_and_leaves_a_full_clone_full(workspace):
    before = workspace.commit(CODE)
    workspace.git("reset", "--hard", workspace.base)
    workspace.commit({"README.md": "new"})
    workspace.clone()
    assert workspace.configure("push", push(before)).paths == ["README.md", "core/new.c"]
    assert workspace.git("rev-parse", "--is-shallow-repository") == "false"


@pytest.mark.parametrize("before", ["0" * 40, "d" * 40, "--output=x"])
def test_a_new_branch_or_lost_before_runs_everything(workspace, before):
    workspace.commit({"README.md": "new"})
    run = workspace.configure("push", push(before))
    assert (run.paths, run.outputs["build_rocm"]) == (None, "run")
    assert "::warning::the changed paths are unknown" in run.log


def test_a_lost_before_is_compared_both_ways_through_the_api(workspace, github):
    repo = github.repos[HOME]
    root = repo.commit("main", {"a": "a"})
    before, after = repo.commit("old", CODE, parent=root), repo.commit("main", {"README.md": "new"})
    assert workspace.configure("push", push(before, after), **github.env).paths == ["README.md", "core/new.c"]


@pytest.fixture
def shallow(workspace, github):
    """A docs-only pull request at depth 1, and the same on GitHub."""
    payload = workspace.pull_request({"README.md": "new"})
    workspace.clone(depth=1)
    github.repos[HOME].branches["topic"] = payload["pull_request"]["head"]["sha"]
    for _ in range(7):
        pull = github.repos[HOME].open_pull("topic", files=["README.md"])
    return payload, pull


def test_depth_one_without_a_token_runs_everything_and_asks_nobody(workspace, github, shallow):
    run = workspace.configure(
        "pull_request", shallow[0], GITHUB_API_URL=github.url, GITHUB_RUN_ATTEMPT="2", GH_TOKEN="x"
    )
    assert (run.outputs["build_rocm"], github.requests) == ("run", [])
    assert "fetch-depth: 2" in run.warnings


def test_depth_one_with_a_token_asks_the_api(workspace, github, shallow):
    assert workspace.configure("pull_request", shallow[0], **github.env).outputs["enable_build_jobs"] == "false"


@pytest.mark.parametrize("fault", ["500", "short list", "cap", "force push", "push while listing", "new base"])
def test_a_failed_cut_off_or_outdated_list_is_unknown(workspace, github, shallow, fault):
    payload, pull = shallow
    if fault == "500":
        github.before = lambda *_: error(500, "secret-token broke")
    elif fault == "cap":
        pull["files"] = [f"docs/{n}.md" for n in range(3001)]
    elif fault == "force push":
        github.repos[HOME].branches["topic"] = "b" * 40
    elif fault == "push while listing":
        github.after = lambda *_: github.repos[HOME].branches.update(topic="b" * 40)
    elif fault == "new base":
        pull["base"] = "release"
    else:
        payload["pull_request"]["changed_files"] = 2
    run = workspace.configure("pull_request", payload, **github.env)
    assert (run.paths, run.outputs["build_rocm"]) == (None, "run")
    assert "secret-token" not in run.log + run.summary


def test_a_rerun_reads_the_current_labels(workspace, github, shallow):
    payload, pull = shallow
    pull["labels"] = ["ci:build-jax", "ci:force"]
    assert workspace.configure("pull_request", payload, **github.env).outputs["build_jax"] == "skip"
    assert (
        workspace.configure("pull_request", payload, GITHUB_RUN_ATTEMPT="2", **github.env).outputs["build_jax"] == "run"
    )


@pytest.mark.parametrize(
    ("action", "label", "labels", "changed"),
    [
        ("labeled", "bug", ["bug"], "false"),
        ("labeled", "gfx94X", ["gfx94X"], "false"),
        ("labeled", "ci:build-jax", ["ci:build-jax"], "true"),
        ("unlabeled", "ci:build-jax", [], "true"),
        ("unlabeled", "gfx999", [], "true"),
    ],
)
def test_plan_changed(workspace, action, label, labels, changed):
    payload = workspace.pull_request(CODE, labels=labels) | {"action": action, "label": {"name": label}}
    assert workspace.configure("pull_request", payload).outputs["plan_changed"] == changed


@pytest.mark.parametrize(("source", "jax"), [(HOME, "run"), ("someone/TheRock", "skip"), (None, "skip")])
def test_only_the_repositorys_own_bump_branch_gains_labels(workspace, source, jax):
    payload = workspace.pull_request(CODE, branch="bump-rocm-systems-abc1234", source=source)
    assert workspace.configure("pull_request", payload).outputs["test_jax"] == jax


@pytest.mark.parametrize(
    ("name", "content", "runs"),
    [("leaf.yml", "on: push", "true"), ("leaf.yml", None, "true"), ("test_jax_dockerfile.yml", "on: push", "false")],
)
def test_the_checkouts_call_graph_says_which_workflows_count(workspace, name, content, runs):
    graph = {
        "multi_arch_ci.yml": calling("middle.yml"),
        "middle.yml": calling("leaf.yml", "middle.yml"),
        "leaf.yml": "",
    }
    workspace.commit({WORKFLOWS + file: text for file, text in graph.items()})
    run = workspace.configure("pull_request", workspace.pull_request({WORKFLOWS + name: content}))
    assert run.outputs["enable_build_jobs"] == runs
    assert cli_plan(write("run.json", run.facts).resolve(), cwd=workspace.root) == run.plan


def test_an_unreadable_workflow_makes_every_changed_one_count(workspace):
    workspace.commit({WORKFLOWS + "multi_arch_ci.yml": "jobs: ["})
    run = workspace.configure("pull_request", workspace.pull_request({WORKFLOWS + "other.yml": ""}))
    assert run.outputs["enable_build_jobs"] == "true"
    assert "not valid YAML" in run.warnings


def test_runner_overrides(workspace):
    overrides = {
        "_comment": "x",
        "build_runners": {
            "linux": {"default": [{"label": "drained", "weight": 0}, {"label": "big", "weight": 0, "count": 3}]}
        },
        "gpu_runner_labels": {
            "gfx94x": {"linux": {"test-runs-on": "", "family": "renamed", "other": 1}},
            "gfx110x": {"windows": {"test-runs-on": "from-file"}, "_comment2": 1},
            "gfx9999": {"linux": {"test-runs-on": "x"}},
        },
    }
    write(workspace.root / "config/runner-config-v2.json", overrides)
    write(workspace.root / "config/runner-config.json", "{}")
    payload = workspace.pull_request(CODE)
    run = workspace.configure("pull_request", payload, CI_CONFIG_PATH="config")
    linux, windows = (json.loads(run.outputs[f"{platform}_build_config"]) for platform in ("linux", "windows"))
    assert (linux["build_runs_on"], windows["build_runs_on"]) == ("big", "azure-windows-scale-rocm")
    assert [linux["per_family_info"][0][key] for key in ("amdgpu_family", "test-runs-on")] == ["gfx94X-dcgpu", ""]
    assert (windows["per_family_info"][0]["test-runs-on"], run.warnings) == ("from-file", "")
    assert cli_plan(write("run.json", run.facts).resolve(), cwd=workspace.root) == run.plan
    caller = json.dumps({"gfx110x": {"windows": {"test-runs-on": "from-caller"}}})
    run = workspace.configure("pull_request", payload, CI_CONFIG_PATH="config", EXTERNAL_FAMILY_OVERRIDES=caller)
    assert "from-caller" in run.outputs["windows_build_config"]


@pytest.mark.parametrize(
    "content",
    [
        None,
        "{",
        "[]",
        '{"build_runners": {"linux": {"default": [{"weight": -1}]}}}',
        '{"build_runners": {"linux": {"default": []}}}',
    ],
)
def test_missing_or_broken_runner_overrides_leave_the_packs_runners(workspace, content):
    if content:
        write(workspace.root / "config/runner-config.json", content)
    run = workspace.configure("schedule", {}, CI_CONFIG_PATH="config")
    assert json.loads(run.outputs["linux_build_config"])["build_runs_on"] == "aws-linux-scale-rocm-prod"
    assert bool(run.warnings) == bool(content)


@pytest.mark.parametrize(
    ("event", "payload", "variables", "message"),
    [
        ("pullrequest", {}, {}, "did you mean 'pull_request'"),
        ("pull_request", "{", {}, "event.json:1:2: not valid JSON"),
        ("pull_request", {}, {}, "no pull_request object"),
        ("pull_request", {"pull_request": {"labels": "ci:skip"}}, {}, "labels: should be a valid list"),
        ("push", [], {}, "must be a JSON object"),
        ("push", "[" * 5000 + "]" * 5000, {}, "nested more than"),
        ("schedule", {}, {"LINUX_AMDGPU_FAMILIES": "gfx95"}, "did you mean 'gfx950'"),
        ("schedule", {}, {"CONTROL_PLANE_RULES": "therok"}, "did you mean 'therock'"),
        ("schedule", {}, {"GITHUB_STEP_SUMMARY": "/missing/folder/summary"}, "cannot write GITHUB_STEP_SUMMARY"),
    ],
)
def test_bad_input_is_exit_2_with_no_outputs_and_a_summary(workspace, event, payload, variables, message):
    run = workspace.configure(event, payload, status=2, **variables)
    assert run.log.startswith("::error::")
    assert message in run.log
    assert message in run.summary or "GITHUB_STEP_SUMMARY" in variables


def test_outside_actions_it_points_to_the_dry_run():
    assert "control-plane plan" in execute([BIN / "configure_multi_arch_ci"], status=2).stderr


def test_text_from_labels_branches_and_paths_stays_text(workspace):
    hostile = "x\nbuild_jax=run\n::error::forged ##[error]forged `` ``` | <img src=x> [a](http://e) \x1b[2J"
    payload = workspace.pull_request(
        {hostile.replace("/", ""): "x"}, labels=[f"ci:{hostile}", f"test:{hostile}"], branch=hostile
    )
    run = workspace.configure("pull_request", payload)
    assert run.outputs["build_jax"] == "skip"
    assert all(line.startswith("::warning::") for line in run.log.splitlines() if line.lstrip().startswith("::"))
    assert "##[" not in run.log
    assert "\x1b" not in run.log
    prose = run.summary.partition("```json")[0]
    assert "<img" not in run.summary
    assert "[a](" not in prose
    assert run.summary.count("```") == 4
    assert run.facts["head_ref"] == hostile


def test_a_signed_url_reaches_the_outputs_alone(workspace):
    run = workspace.configure(
        "schedule", {}, BUILD_JAX="1", JAX_TAR_URL="https://example.com/{family}-7.0.0.tar.gz?Signature=hush"
    )
    assert "Signature=hush" in run.outputs["build_jax_matrix"]
    assert "hush" not in run.log + run.summary


def test_many_warnings_fit_ten_annotations(workspace):
    run = workspace.configure(
        "pull_request", workspace.pull_request(CODE, labels=[f"ci:typo-{n:02}" for n in range(15)])
    )
    assert run.log.count("::warning::") == 10
    assert "ci:typo-14" in run.log.splitlines()[-1]


def test_100000_changed_paths_fit_the_summary(workspace):
    blob = workspace.git("hash-object", "-w", "README.md")
    index = "".join(
        f"100644 {blob}\tmath-libs/part{n // 500}/a-rather-long-file-name-{n}.cpp\n" for n in range(100_000)
    )
    execute(["git", "update-index", "--index-info"], cwd=workspace.root, stdin=index)
    commit = workspace.git("commit-tree", workspace.git("write-tree"), "-p", "HEAD", "-m", "large")
    workspace.git("update-ref", "HEAD", commit)
    run = workspace.configure("push", push(workspace.base))
    assert "100,000 changed paths" in run.summary
    assert len(run.summary.encode()) < 50_000
    assert cli_plan(write("run.json", run.facts).resolve(), cwd=workspace.root) == run.plan
