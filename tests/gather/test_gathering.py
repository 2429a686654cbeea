"""What a run answers for: its events, its diff's base, its checkout, and the files that define it."""

import json
import os
import sys
from pathlib import Path

import pytest
from support.github import error
from support.records import upload
from support.running import ROOT, cli, cli_plan, execute, read_outputs, write
from support.workspace import HOME

CODE, DOCS = {"core/new.c": "int new;"}, {"README.md": "new"}
WORKFLOWS = ".github/workflows/"
RUNNING = {"GITHUB_WORKFLOW_REF": f"{HOME}/{WORKFLOWS}ci.yml@refs/heads/a@b.yml"}
CHILD = 'format = 2\nextends = "starter"\n'
STATUSES = ("added_paths", "deleted_paths")


def push(before, after, ref="refs/heads/main"):
    return {"ref": ref, "before": before, "after": after}


def saved(*arguments, **options):
    cli("plan", *arguments, "--save", path := Path("saved.json").absolute(), **options)
    return json.loads(path.read_text())


@pytest.fixture
def pushes(workspace, github):
    """A push of code and then one of docs, in a pack that compares with the last successful run."""
    code, docs = workspace.commit(CODE), workspace.commit(DOCS)
    repo = github.repos[HOME]
    records = {"CONTROL_PLANE_RECORDS": workspace.folder / "records"}

    def configure(payload=None, **variables):
        given = {"CONTROL_PLANE_RULES": "starter"} | RUNNING | github.env | records | variables
        return workspace.configure("push", payload or push(code, docs), **given)

    first_push = configure(push("0" * 40, docs)).outputs  # Its record answers for everything, and fits any commit.

    def add_run(run_id, sha, **fields):
        usual = {"workflow": "ci.yml", "hours": 50 - run_id, "jobs": [("setup", "success")]}
        repo.add_run(run_id, sha, **usual | fields)
        upload(repo, run_id, first_push)

    add_run(1, workspace.base)
    github.requests.clear()
    return code, docs, add_run, configure


@pytest.mark.parametrize(
    "run",
    [
        {"conclusion": "cancelled"},
        {"conclusion": "failure"},
        {"conclusion": None, "status": "in_progress"},
        {"event": "workflow_dispatch"},
        {"event": "pull_request", "source": "someone/TheRock"},
        {"workflow": "other.yml"},
        {"head_branch": "other"},
    ],
)
def test_a_push_answers_for_earlier_pushes_that_did_not_pass(workspace, pushes, run):
    code, _, add_run, configure = pushes
    add_run(2, code, **run)
    workspace.clone(depth=1)
    result = configure()
    assert (result.paths, result.outputs["build"]) == (["README.md", "core/new.c"], "run")


def test_a_push_after_one_that_passed_answers_for_itself(pushes):
    code, _, add_run, configure = pushes
    add_run(2, code)
    assert configure().paths == ["README.md"]


@pytest.mark.parametrize("depth", [None, 1])
def test_a_rerun_passes_over_its_own_run_and_later_ones(workspace, pushes, depth):
    _, docs, add_run, configure = pushes
    add_run(43, workspace.commit({"docs/later.md": "x"}))
    workspace.git("checkout", "--detach", docs)
    if depth:
        add_run(42, docs)
        workspace.clone(depth=depth)
    assert configure().paths == ["README.md", "core/new.c"]


@pytest.mark.parametrize("fault", ["refused", "no run", "lost commit", "no workflow"])
def test_a_push_with_no_last_success_runs_everything(github, pushes, fault):
    _, _, add_run, configure = pushes
    if fault == "refused":
        github.before = lambda *_: error(403, "no")
    elif fault == "no run":
        github.repos[HOME].runs.clear()
    elif fault == "lost commit":
        add_run(2, "d" * 40)
    run = configure(**{"GITHUB_WORKFLOW_REF": ""} if fault == "no workflow" else {})
    assert (run.paths, run.outputs["build"]) == (None, "run")
    assert "the changed paths are unknown" in run.warnings


@pytest.mark.parametrize(
    "variables", [{"GITHUB_TOKEN": ""}, {"CONTROL_PLANE_RULES": "therock", "STAGE_REUSE_MODE": "off"}]
)
def test_a_push_is_compared_with_before_without_a_token_or_if_the_pack_says_so(github, pushes, variables):
    assert (pushes[-1](CONTROL_PLANE_RECORDS="", **variables).paths, github.requests) == (["README.md"], [])


def test_a_moved_tag_has_unknown_paths(workspace):
    payload = push(workspace.base, workspace.commit(DOCS), "refs/tags/v1")
    run = workspace.configure("push", payload)
    assert (run.paths, run.facts["tag"], run.outputs["build_rocm"]) == (None, "v1", "run")
    facts = saved(write("tag.json", payload | {"commits": [{"added": [], "removed": [], "modified": ["README.md"]}]}))
    assert (facts.get("changed_paths"), facts["tag"], facts["expect"]["build_rocm"]) == (None, "v1", "run")


REVIEWED = {"labels": [{"name": "ci:skip"}], "draft": True, "head": {"repo": {"full_name": "someone/TheRock"}}}


@pytest.mark.parametrize(
    ("event", "payload", "facts"),
    [
        ("release", {"release": {"tag_name": "v1", "draft": True}}, {"tag": "v1", "draft": None}),
        ("create", {"ref": "v1", "ref_type": "tag", "master_branch": "main"}, {"tag": "v1"}),
        ("workflow_run", {"workflow": {}, "workflow_run": {"head_repository": {"full_name": "a/b"}}}, {"fork": True}),
        ("issue_comment", {"issue": {}, "comment": {}}, {}),
        ("issues", {"issue": {}, "action": "labeled", "label": {"name": "bug"}}, {}),
        ("pull_request_review", {"review": {}, "pull_request": REVIEWED}, {"fork": True, "draft": True}),
        ("repository_dispatch", {"client_payload": None, "action": "unlabeled"}, {}),
    ],
)
def test_other_events_run_with_unknown_paths(workspace, event, payload, facts):
    payload = payload | {"sender": {"login": "ada"}, "repository": {"full_name": HOME}}
    run = workspace.configure(event, payload)
    assert (run.outputs["build_rocm"], run.outputs["plan_changed"], run.warnings) == ("run", "true", "")
    expected = facts | {"event": event, "actor": "ada", "changed_paths": None}
    for found in (run.facts, saved(write("raw.json", payload))):
        assert {key: found.get(key) for key in expected} == expected


def test_a_payload_that_does_not_show_its_event_needs_it_named():
    payload = write("raw.json", {"action": "started", "sender": {"login": "ada"}, "repository": {"full_name": HOME}})
    assert "--event" in cli("plan", payload, status=2).stderr
    assert saved(payload, "--event", "watch")["event"] == "watch"
    assert "did you mean 'release'" in cli("plan", "--event", "relase", status=2).stderr


def test_the_environment_gives_the_actor_and_the_tag(workspace):
    facts = workspace.configure("workflow_dispatch", {}, GITHUB_ACTOR="ada", GITHUB_REF="refs/tags/v/1").facts
    assert (facts["actor"], facts["tag"]) == ("ada", "v/1")


def test_the_checkout_is_the_repository_that_the_step_starts_in(workspace):
    payload = workspace.pull_request(DOCS)
    write(workspace.folder / "config/runner-config.json", "{")
    variables = {"GITHUB_WORKSPACE": workspace.folder, "CI_CONFIG_PATH": "config"}
    run = workspace.configure("pull_request", payload, cwd=workspace.root / "core", **variables)
    assert (run.paths, run.outputs["rocm_package_version"][:5]) == (["README.md"], "7.3.0")
    assert "runner-config.json" in run.warnings
    assert "`path` input" in workspace.configure("pull_request", payload, **variables).warnings


@pytest.mark.parametrize("rules", ["./ci-rules", "repository/ci-rules"])
def test_the_actions_path_input(workspace, rules):
    workspace.commit({"ci-rules/pack.toml": CHILD})
    environ = workspace.environment("pull_request", workspace.pull_request(DOCS), GITHUB_WORKSPACE=workspace.folder)
    inputs = {"COMMAND": "plan", "ARGS": "", "RULES": rules, "PATH": "repository"}
    environ |= {f"CONTROL_PLANE_{name}": value for name, value in inputs.items()}
    # This environment's packages stand in for those that the Action would install.
    code = "import run, sysconfig; run.packages_folder = lambda: sysconfig.get_path('purelib'); run.main()"
    command, environ["PYTHONPATH"] = [sys.executable, "-B", "-c", code], ROOT / "action"
    execute(command, env=environ)
    assert read_outputs(environ["GITHUB_OUTPUT"])["build"] == "skip"
    assert "names no folder" in execute(command, env=environ | {"CONTROL_PLANE_PATH": "typo"}, status=2).stderr


def test_statuses_from_git(workspace):
    change = {"core/old.c": None, "core/moved.c": "int old;\n" * 20, **DOCS}
    run = workspace.configure("pull_request", workspace.pull_request(change))
    for facts in (run.facts, saved("--base", "main", cwd=workspace.root)):
        assert [facts[key] for key in STATUSES] == [["core/moved.c"], ["core/old.c"]]
    assert not saved(write("run.json", run.facts), "--changed", "a.c").keys() & {*STATUSES}


def test_statuses_drafts_and_authors_from_the_api_and_gh(github):
    files = [{"filename": name, "status": name} for name in ("added", "removed", "modified")]
    files.append({"filename": "new", "previous_filename": "old", "status": "renamed"})
    github.repos[HOME].open_pull("topic", author="ada", files=files)
    facts = saved("--pr", f"{HOME}#1", env=github.env)
    assert [facts[key] for key in (*STATUSES, "actor")] == [["added", "new"], ["old", "removed"], "ada"]
    listed = [{"path": name, "changeType": name.upper()} for name in ("added", "deleted", "modified")]
    facts = saved(write("gh.json", {"files": listed, "isDraft": True, "author": {"login": "app/bumper"}}))
    assert [facts[key] for key in (*STATUSES, "actor", "draft")] == [["added"], ["deleted"], "bumper[bot]", True]
    assert not saved(write("gh.json", {"files": [{"path": "a"}]})).keys() & {*STATUSES}


def test_a_fixtures_statuses_are_among_its_paths_and_its_notes_are_no_typos():
    fixture = {"event": "push", "changed_paths": ["a"], "author": "ada"}
    assert "'author' is unknown" in cli_plan(write("f.json", fixture))["warnings"][0]
    assert "in changed_paths too" in cli("plan", write("f.json", fixture | {"added_paths": ["b"]}), status=2).stderr


@pytest.mark.parametrize(
    ("variables", "workflow"),
    [
        ({"GITHUB_REPOSITORY": HOME.lower()}, "ci.yml"),
        ({"GITHUB_REPOSITORY": "ROCm/other"}, None),
        ({"EXTERNAL_REPO": '{"repository": "ROCm/rocm-systems"}'}, None),
    ],
)
def test_the_running_workflow_counts_only_in_its_own_repository(workspace, variables, workflow):
    assert workspace.configure("schedule", {}, **RUNNING | variables).facts.get("workflow") == workflow


CALLS = {
    f"{WORKFLOWS}ci.yml": f"jobs:\n  a:\n    uses: ./{WORKFLOWS}called.yml",
    f"{WORKFLOWS}called.yml": "jobs:\n  a:\n    steps: [uses: ./src/docs/outer/, uses: actions/checkout@v5]",
    f"{WORKFLOWS}other.yml": "jobs:\n  a:\n    steps: [uses: ./docs/unused]",
    "docs/outer/action.yml": "runs:\n  steps: [uses: ./docs/inner]",
    "docs/inner/action.yaml": "runs:\n  steps: [uses: ./docs/outer]",
    "docs/unused/action.yml": "runs: {}",
}


@pytest.mark.parametrize("path", [f"{WORKFLOWS}called.yml", "docs/inner/lib/run.sh"])
def test_what_the_running_workflow_reaches_is_recorded(workspace, path):
    workspace.commit(CALLS)
    payload = workspace.pull_request({path: CALLS.get(path, "") + "\n"})
    real = workspace.configure("pull_request", payload, CONTROL_PLANE_RULES="starter", **RUNNING).facts
    dry = saved("--rules=starter", "--changed", path, "--workflow", f"{WORKFLOWS}ci.yml", cwd=workspace.root)
    assert real["workflows"] == dry["workflows"] == ["called.yml", "ci.yml", "docs/inner/", "docs/outer/"]


@pytest.mark.parametrize(("path", "action"), [("action.yml", "run"), ("docs/in/a.sh", "run"), ("b.yml", "skip")])
def test_an_action_at_the_root_is_followed(workspace, path, action):
    files = {
        "ci-rules/pack.toml": 'format = 2\nignore = ["*.yml", "docs"]\njobs.a.when.relevant_change = true',
        f"{WORKFLOWS}ci.yml": "jobs:\n  a:\n    steps: [uses: ./]",
        "action.yml": "runs:\n  steps: [uses: ./docs/in]",
        "docs/in/action.yml": "runs: {}",
    }
    workspace.commit(files)
    payload = workspace.pull_request({path: files.get(path, "") + "\n"})
    assert workspace.configure("pull_request", payload, **RUNNING).outputs["a"] == action


def test_the_folders_of_the_pack_and_its_parents_are_recorded(workspace):
    workspace.commit({"ci/own/pack.toml": 'format = 2\nextends = "../link"'})
    workspace.commit({"ci/base/pack.toml": CHILD})
    os.symlink("base", workspace.root / "ci/link")
    real = workspace.configure("schedule", {}, cwd=workspace.root, CONTROL_PLANE_RULES="ci/own").facts
    dry = saved("--rules", "../ci/own", cwd=workspace.root / "core")
    assert real["pack_paths"] == dry["pack_paths"] == ["ci/base/", "ci/link", "ci/link/", "ci/own/"]


def test_a_pack_at_the_root_is_its_files_with_those_that_the_change_deletes(workspace):
    workspace.commit({"pack.toml": CHILD, "more.toml": "", "BUILD_TOPOLOGY.toml": None})
    payload = workspace.pull_request({"more.toml": None, **DOCS})
    run = workspace.configure("pull_request", payload, cwd=workspace.root, CONTROL_PLANE_RULES=".")
    assert run.facts["pack_paths"] == ["pack.toml", "more.toml"]


def test_a_change_to_the_running_workflow_runs_everything(workspace):
    example = (ROOT / "examples/ci.yml").read_text()
    workspace.commit({f"{WORKFLOWS}ci.yml": example})
    payload = workspace.pull_request({f"{WORKFLOWS}ci.yml": f"{example}\n"})
    run = workspace.configure("pull_request", payload, **RUNNING)
    assert (run.outputs["build_rocm"], run.plan["savings"]["reusable_stages"]) == ("run", [])
    assert cli_plan(write("run.json", run.facts).resolve(), cwd=workspace.root) == run.plan
    needs = {"setup": {"result": "success", "outputs": {"plan": run.outputs["plan"]}}}
    cli("gate", "--needs", write("needs.json", needs), status=1)


@pytest.mark.parametrize(
    ("path", "action"),
    [
        (f"{WORKFLOWS}called.yml", "run"),
        ("docs/inner/lib/run.sh", "run"),
        (f"{WORKFLOWS}other.yml", "skip"),
        ("docs/unused/action.yml", "skip"),
    ],
)
def test_what_the_running_workflow_calls_is_never_ignored(workspace, path, action):
    workspace.commit(CALLS)
    payload = workspace.pull_request({path: CALLS.get(path, "") + "\n"})
    assert workspace.configure("pull_request", payload, **RUNNING).outputs["build_rocm"] == action


@pytest.mark.parametrize("folder", ["ci-rules", "."])
def test_a_pack_cannot_ignore_a_change_to_itself(workspace, folder):
    workspace.commit({f"{folder}/pack.toml": CHILD, "BUILD_TOPOLOGY.toml": None})
    payload = workspace.pull_request({f"{folder}/pack.toml": f'{CHILD}ignore = ["*.toml"]\n'})
    run = workspace.configure("pull_request", payload, cwd=workspace.root, CONTROL_PLANE_RULES=folder)
    dry = cli_plan("--base", "main", "--rules", folder, cwd=workspace.root)
    assert run.outputs["build"] == dry["jobs"]["build"]["action"] == "run"
