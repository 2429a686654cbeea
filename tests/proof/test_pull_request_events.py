"""Labels, drafts, re-runs and ended pull requests: which run does the work, and what each gate says."""

import json
import os
import subprocess
import threading
import time

import pytest
from support.clock import stop_clock
from support.github import error
from support.project import WORKFLOW, Project
from support.records import pack_with, upload
from support.running import BIN, read_outputs, write
from support.workspace import HOME

BOTH = {"api/a.c": "2", "web/w.js": "2"}
SKIP_LABEL = 'labels."ci:skip" = "Skip everything"\nskip = [{ when.labels = "ci:skip" }]\n'
EXTRA_LABEL = 'labels.extra = "Also run extra"\njobs.extra = { when.labels = "extra", run = "make extra" }\n'
FORCE = {"CONTROL_PLANE_FORCE": "true"}


@pytest.fixture(autouse=True)
def clock(monkeypatch, github):
    github.checks_answers = False
    return stop_clock(monkeypatch)


@pytest.fixture(params=[True, False], ids=["skip_passed", "no skip_passed"])
def new_project(request, tmp_path, github):
    return lambda rules="": Project(tmp_path, github, pack_with(rules, skip_passed=request.param))


def labeled(project, *labels, **options):
    return project.pull_request_event("labeled", labels=labels, label=labels[-1], **options)


def commit_to_pull_request(project, files):
    """Check out the test merge of a new commit, and start no run."""
    payload = project.workspace.pull_request(files)
    project.repo.branches["topic"] = payload["pull_request"]["head"]["sha"]
    payload["pull_request"]["number"] = project.pull["number"]
    return payload


def job_with_step_if(condition):
    return f'jobs.e2e.steps = [{{ run = "make" }}, {{ run = "make e2e", if = "{condition}" }}]'


def test_a_step_that_tests_draft_runs_once_the_pull_request_is_ready(new_project):
    project = new_project(job_with_step_if("!github.event.pull_request.draft"))
    project.push_to_pull_request(BOTH, pull={"draft": True}).finish()

    ready = project.pull_request_event("ready_for_review")

    assert "e2e" in ready.job_names
    ready.gate(results={"e2e": "skipped"}, status=1)


def test_a_step_that_tests_a_label_runs_once_it_is_added(new_project):
    project = new_project(job_with_step_if("contains(github.event.pull_request.labels.*.name, 'gpu')"))
    project.push_to_pull_request(BOTH).finish()
    assert labeled(project, "bug").finish().is_idle

    run = labeled(project, "bug", "gpu")

    assert "e2e" in run.job_names
    run.gate(results={"e2e": "skipped"}, status=1)


def test_the_green_of_a_skipped_attempt_with_no_record_is_not_repeated(new_project):
    project = new_project(SKIP_LABEL)
    first = project.push_to_pull_request(BOTH).finish(jobs={"api": "failure"})
    project.repo.pass_time(hours=1)
    project.pull["labels"] = ["ci:skip"]
    assert first.rerun(keep_record=False).finish().job_names == []

    unlabeled = project.pull_request_event("unlabeled", label="ci:skip")

    assert unlabeled.job_names == ["api", "web"]


def test_a_rerun_does_not_obey_a_label_that_may_be_gone(new_project, github):
    project = new_project(SKIP_LABEL)
    run = project.push_to_pull_request(BOTH, labels=["ci:skip"]).finish()
    project.pull["labels"] = []

    github.before = lambda *_: error(403, "no")
    assert "pull-requests: read" in run.rerun(status=1).log
    github.before = lambda *_: None
    assert run.rerun().job_names == ["api", "web"]
    run.variables["GITHUB_TOKEN"] = ""
    assert "Give the step GITHUB_TOKEN" in run.rerun(status=1).log


def test_a_rerun_with_no_token_keeps_labels_that_only_add_work(tmp_path, github):
    project = Project(tmp_path, github, pack_with(EXTRA_LABEL, skip_passed=False))
    run = project.push_to_pull_request(BOTH, labels=["extra"], GITHUB_TOKEN="").finish()

    assert run.rerun().job_names == ["api", "web", "extra"]
    assert "may be stale" in run.log


def plan_at_once(project, payloads):
    """Run a setup process for each run id, all at once. The last is let go only when the others have looked for it."""
    workspace, github = project.workspace, project.github
    processes = {}
    for run_id, payload in payloads.items():
        fields = {"event": "pull_request", "status": "in_progress", "conclusion": None, "head_branch": "topic"}
        head = payload["pull_request"]["head"]["sha"]
        project.repo.add_run(run_id, head, hours=0, workflow=WORKFLOW, jobs=[("setup", None)], **fields)
    for run_id, payload in payloads.items():
        folder = workspace.folder / str(run_id)
        environ = workspace.environment("pull_request", {}, **github.env) | {
            "PATH": os.environ["PATH"],
            "GITHUB_RUN_ID": str(run_id),
            "GITHUB_EVENT_PATH": str(write(folder / "event.json", payload)),
            "GITHUB_OUTPUT": str(write(folder / "output", "")),
            "GITHUB_WORKFLOW_REF": f"{HOME}/.github/workflows/{WORKFLOW}@refs/pull/1/merge",
            "CONTROL_PLANE_RECORDS": str(folder),
        }
        command = [BIN / "configure_multi_arch_ci"]
        processes[run_id] = subprocess.Popen(command, cwd=workspace.root, env=environ, stdout=subprocess.DEVNULL)

    outputs = {}
    last = max(payloads)
    while len(outputs) < len(processes):
        time.sleep(0.05)
        looks = [path for _, path in github.requests if path.endswith(f"/runs/{last}/artifacts")]
        is_last_held = len(looks) < len(payloads) - 1 and len(outputs) < len(payloads) - 1
        for run_id, process in processes.items():
            if run_id in outputs or process.poll() is None or (run_id == last and is_last_held):
                continue
            assert process.returncode == 0
            outputs[run_id] = read_outputs(workspace.folder / str(run_id) / "output")
            upload(project.repo, run_id, outputs[run_id])
    return outputs


@pytest.mark.parametrize("labels", [["extra"], ["extra", "bug"]])
def test_of_runs_that_start_in_one_second_only_the_opened_one_works(new_project, github, labels):
    project = new_project(EXTRA_LABEL)
    one_at_a_time = threading.Lock()  # The fake keeps the request that it is answering in itself.
    answer = github.answer

    def locked_answer(*request):
        with one_at_a_time:
            return answer(*request)

    github.answer = locked_answer
    opened = commit_to_pull_request(project, BOTH) | {"action": "opened"}
    project.pull["labels"] = labels
    payloads = {}
    for run_id, label in enumerate(labels, 1):
        pull = opened["pull_request"] | {"labels": [{"name": name} for name in labels[:run_id]]}
        payloads[run_id] = opened | {"action": "labeled", "label": {"name": label}, "pull_request": pull}

    outputs = plan_at_once(project, payloads | {9: opened})

    assert [run_id for run_id, written in outputs.items() if written["idle"] == "false"] == [9]
    assert (outputs[9]["extra"], outputs[9]["newest_run"]) == ("run", "true")


@pytest.mark.parametrize("hours", [0.1, 48])
def test_a_run_that_is_stuck_in_the_queue_is_not_waited_for(new_project, clock, hours):
    project = new_project()
    head = commit_to_pull_request(project, BOTH)["pull_request"]["head"]["sha"]
    fields = {"event": "pull_request", "status": "queued", "conclusion": None, "head_branch": "topic"}
    project.repo.add_run(1, head, hours=hours, workflow=WORKFLOW, **fields)

    assert labeled(project, "bug").job_names == ["api", "web"]
    assert clock.now == 0


def test_only_a_first_attempt_with_the_present_work_is_the_newest(new_project):
    project = new_project(EXTRA_LABEL)
    old = project.push_to_pull_request(BOTH)
    assert old.outputs["newest_run"] == "true"

    def is_newest_if(**present):
        project.pull |= {"labels": [], "draft": False, "sha": ""} | present
        return json.loads(old.plan_attempt(keep_record=False).outputs["newest_run"])

    assert is_newest_if(labels=["bug"])
    assert not is_newest_if(labels=["extra"])
    assert not is_newest_if(draft=True)
    assert not is_newest_if(sha="c" * 40)
    project.pull["sha"] = ""
    assert old.rerun().outputs["newest_run"] == "false"


@pytest.mark.parametrize(("merged", "status"), [(True, 0), (False, 1)])
def test_a_label_on_a_pull_request_that_has_ended_runs_nothing(new_project, merged, status):
    project = new_project(EXTRA_LABEL)
    commit_to_pull_request(project, BOTH)

    run = labeled(project, "extra", pull={"state": "closed", "merged": merged})

    assert (run.job_names, run.is_idle, run.outputs["newest_run"], run.requests) == ([], False, "false", 0)
    run.gate(status=status)


def test_a_workflow_that_listens_for_closed_still_works_after_the_merge(new_project):
    project = new_project(EXTRA_LABEL + 'workflows."ci.yml".on.pull_request.types = ["closed"]')
    commit_to_pull_request(project, BOTH)
    merged = {"state": "closed", "merged": True}

    assert project.pull_request_event("closed", pull=merged).job_names == ["api", "web"]
    assert "extra" in labeled(project, "extra", pull=merged).job_names


def test_a_label_repeats_the_verdict_of_a_run_that_left_rows_out(tmp_path, github):
    project = Project(tmp_path, github)
    project.push_to_pull_request(BOTH).finish()
    working = project.push_to_pull_request({"web/w.js": "3"})
    assert working.job_names == ["web"]

    idle = labeled(project, "bug")

    assert idle.is_idle
    working.finish(jobs={"web": "failure"})
    assert f"the gate of run {working.id} failed" in idle.gate(status=1).stderr
    working.rerun_failed().finish()
    assert f"run {working.id}" in idle.gate().stdout


def test_a_label_that_only_forbids_proofs_is_new_work(tmp_path, github):
    by_label = 'labels.fresh = "Use no proof"\nskip_passed = [{ when.labels = "fresh", value = false }, true]'
    project = Project(tmp_path, github, pack_with(skip_passed=True).replace("skip_passed = true", by_label))
    project.push_to_pull_request(BOTH).finish()
    assert project.push_to_pull_request({"README.md": "2"}).finish().job_names == []

    run = labeled(project, "fresh")

    assert (run.job_names, run.outputs["plan_changed"]) == (["api", "web"], "true")


def test_a_forced_run_is_never_idle_and_uses_no_proof(new_project):
    project = new_project()
    project.push_to_pull_request(BOTH).finish()

    assert labeled(project, "ci:force").finish().job_names == ["api", "web"]
    assert labeled(project, "ci:force", "bug").finish().job_names == ["api", "web"]
    forced_by_input = labeled(project, "bug", **FORCE).finish(jobs={"api": "failure"})
    assert (forced_by_input.job_names, forced_by_input.outputs["plan_changed"]) == (["api", "web"], "true")
    assert f"the gate of run {forced_by_input.id} failed" in labeled(project, "more").gate(status=1).stderr


def test_the_input_force_counts_for_a_push_and_is_read_strictly(tmp_path, github):
    project = Project(tmp_path, github)
    project.push(BOTH).finish("failure")

    assert project.push(CONTROL_PLANE_FORCE="False").finish("failure").job_names == []
    assert project.push(CONTROL_PLANE_FORCE=" TRUE").job_names == ["api", "web"]
    assert "(CONTROL_PLANE_FORCE): unknown boolean 'all'" in project.push(CONTROL_PLANE_FORCE="all", status=2).log


@pytest.mark.parametrize(("yes", "no"), [("1", "0"), ("Yes", "no"), ("on", "OFF")])
def test_the_input_force_takes_the_words_of_any_boolean_input(tmp_path, github, yes, no):
    project = Project(tmp_path, github)
    project.push(BOTH).finish("failure")

    assert project.push(CONTROL_PLANE_FORCE=no).finish("failure").job_names == []
    assert project.push(CONTROL_PLANE_FORCE=yes).job_names == ["api", "web"]


PLAN_STEP = {"id": "plan", "uses": "acme/control-plane@v1"}
CALLS_SETUP = {"name": "Prepare", "uses": "./.github/workflows/setup.yml"}


def hand_written(planning_jobs, called_jobs=None):
    jobs = dict(planning_jobs)
    for group in ("api", "web"):
        condition = f"fromJSON(needs.plan.outputs.plan).jobs.{group}.action == 'run'"
        jobs[group] = {"needs": "plan", "if": condition, "steps": [{"run": f"make {group}"}]}
    files = {f".github/workflows/{WORKFLOW}": json.dumps({"on": ["push", "pull_request"], "jobs": jobs})}
    if called_jobs:
        files[".github/workflows/setup.yml"] = json.dumps({"on": "workflow_call", "jobs": called_jobs})
    return files


@pytest.mark.parametrize(
    ("files", "job_id", "listed_as"),
    [
        (hand_written({"plan": {"name": "Plan [all]", "steps": [PLAN_STEP]}}), "plan", "Plan [all]"),
        (hand_written({"plan": {"name": "CI / Plan", "steps": [PLAN_STEP]}}), "plan", "CI / Plan"),
        (hand_written({"plan": {"strategy": {"matrix": {"os": ["a"]}}, "steps": [PLAN_STEP]}}), "plan", "plan (a)"),
        (
            hand_written(
                {"plan": CALLS_SETUP, "main": {"name": "Lint", "steps": [{"run": "lint"}]}},
                {"main": {"name": "Decide for ${{ github.event_name }}", "steps": [PLAN_STEP]}},
            ),
            "main",
            "Prepare / Decide for push",
        ),
    ],
    ids=["named", "named with a slash", "with a matrix", "called"],
)
def test_a_hand_written_workflows_setup_job_is_found_by_its_name(tmp_path, github, files, job_id, listed_as):
    project = Project(tmp_path, github, files=files)

    def finish(run):
        run.finish()
        created = run.entry["run"]["created_at"]
        run.entry["jobs"][0] = {"name": listed_as, "conclusion": "success", "started_at": created}

    finish(project.push(BOTH, GITHUB_JOB=job_id))
    assert project.push({"web/w.js": "3"}, GITHUB_JOB=job_id).record["facts"]["changed_paths"] == ["web/w.js"]
    finish(project.push_to_pull_request({"core/c.c": "1"}, GITHUB_JOB=job_id))
    idle = labeled(project, "bug", GITHUB_JOB=job_id)
    assert idle.is_idle
    idle.gate("--name", "gate")
