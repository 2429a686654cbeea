"""The setup step of an adopted workflow plans every job, whatever the event."""

import pytest
from support.adopted import PATH, AdoptedProject, adopt, finish, gate_of, planned
from support.workspace import HOME

JOBS = {"build": "steps: [{run: make}]", "test": "needs: build, steps: [{run: make test}]"}
NO_COMMIT = "0" * 40
OTHER_EVENTS = [
    ("schedule", {"schedule": "0 0 * * *"}),
    ("workflow_dispatch", {"ref": "refs/heads/main", "inputs": {"force": "maybe", "rules": "x", "labels": "ci:skip"}}),
    ("workflow_dispatch", {"ref": "refs/tags/v1", "inputs": None}),
    ("push", {"ref": "refs/tags/v1", "before": NO_COMMIT, "after": "1" * 40}),
    ("push", {"ref": "refs/heads/new", "before": NO_COMMIT, "after": "1" * 40}),
    ("push", {"ref": "refs/heads/gone", "before": "1" * 40, "after": NO_COMMIT, "head_commit": None}),
    ("release", {"action": "published", "release": {"tag_name": "v1.0+é"}}),
    ("merge_group", {"merge_group": {"base_ref": "refs/heads/main", "base_sha": "1" * 40, "head_sha": "2" * 40}}),
    ("workflow_run", {"workflow_run": {"head_repository": None}}),
    ("issue_comment", {"action": "created", "issue": {"number": 1}}),
    ("repository_dispatch", {"action": "deploy", "client_payload": {"inputs": 1}}),
    ("delete", {"ref": "gone", "ref_type": "branch"}),
]


@pytest.fixture
def project(tmp_path, github):
    return AdoptedProject(tmp_path, github, JOBS)


def assert_all_run(run):
    assert planned(run) == ["build", "test"]
    assert not run.is_idle
    assert gate_of(run, dict.fromkeys(JOBS, "success")).left_out == "false"


def test_any_event_plans_every_job(project):
    for event, payload in OTHER_EVENTS:
        assert_all_run(project.start(event, payload | {"repository": {"full_name": HOME}}, "1" * 40, "main"))


def test_no_state_or_label_of_a_pull_request_leaves_a_job_out(project):
    first = finish(project.push_to_pull_request({"README.md": "only words"}), *JOBS)
    assert_all_run(first)
    assert_all_run(project.pull_request_event("converted_to_draft", pull={"draft": True}))
    assert_all_run(project.pull_request_event("edited", source="someone/fork"))
    assert_all_run(project.pull_request_event("labeled", labels=["ci:skip", "ci:froce", "skip-test"], label="ci:skip"))
    assert_all_run(project.pull_request_event("labeled", label="backport", pull={"state": "closed", "merged": True}))
    assert_all_run(project.pull_request_event("edited", pull={"state": "closed"}))
    assert_all_run(first.rerun())
    project.workspace.git("checkout", "main")
    assert_all_run(project.start("pull_request_target", first.payload, "1" * 40, "topic"))


def test_a_stale_test_merge_runs_every_job_with_a_warning(project):
    project.push_to_pull_request({"api/a.c": "2"})
    run = project.pull_request_event("synchronize", pull={"head": {"ref": "topic", "sha": "1" * 40}})
    assert_all_run(run)
    assert "GitHub's test merge is of the commit" in run.plan["warnings"][0]


def test_the_workflows_own_variables_change_nothing(project):
    variables = dict.fromkeys(["FORCE", "RULES", "LABELS", "EVENT", "WORKFLOW", "INPUT_FORCE", "GH_TOKEN"], "nonsense")
    run = project.push({"api/a.c": "2"}, **variables, FORCE_COLOR="1", CI_CONFIG_PATH="missing", PYTHONPATH="src")
    assert_all_run(run)
    assert "\x1b" not in run.summary


def test_a_workflow_that_an_adopted_one_calls_plans_its_own_jobs(project):
    root = project.workspace.root
    called = adopt(root, {"test": "steps: [{run: make docs}]"}, name="docs.yml")
    path = str(called.relative_to(root))
    run = project.push({"api/a.c": "2"})
    assert "the plan is for ci.yml" in gate_of(run, {"test": "skipped"}, path=path, status=2).stderr

    variables = run.variables | {"CONTROL_PLANE_WORKFLOW": path}
    run.plan = project.workspace.configure(run.event, run.payload, cwd=root, **variables).plan
    assert planned(run) == ["docs-test"]
    gate_of(run, {"test": "success"}, path=path)


def test_a_call_from_another_repository_is_not_planned_with_that_ones_pack(project):
    run = project.push({"api/a.c": "2"})
    variables = run.variables | {"CONTROL_PLANE_WORKFLOW": ".github/workflows/shared.yml"}
    done = project.workspace.configure(run.event, run.payload, cwd=project.workspace.root, status=2, **variables)
    assert "If another repository calls it" in done.log


def test_a_guard_that_reads_another_workflows_group_fails_the_gate(project):
    root = project.workspace.root
    adopt(root, {"docs": "steps: [{run: make docs}]"}, name="docs.yml")
    copied = "  copy: {needs: setup, if: \"fromJSON(needs.setup.outputs.plan || '{}').jobs.docs.action == 'run'\"}\n"
    run = project.push({PATH: (root / PATH).read_text() + copied})
    done = gate_of(run, {"build": "success", "test": "success", "copy": "skipped"}, status=1)
    assert "its guard reads docs, which is no job group of this workflow" in done.stderr
