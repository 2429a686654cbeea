"""What a workflow reads from the event is part of a run's work, so a change to it means that the run is not idle."""

import json

import pytest
from support.records import WORKFLOW, PullRequest
from support.running import cli, write
from support.workspace import Workspace

PACK = 'format = 2\njobs.test.run = "make"\n'
TITLE = "${{ github.event.pull_request.title }}"
OPENED = {"title": "feat: x", "draft": True}


@pytest.fixture
def open_pull(tmp_path, github):
    """Gives a pull request in a repository with these files. Its first run has passed."""

    def open_with(files, **variables):
        write(tmp_path / "start/ci-rules/pack.toml", PACK)
        workspace = Workspace(tmp_path, tmp_path / "start")
        workspace.commit(files)
        pull = PullRequest(workspace, github)
        pull.env |= {"CONTROL_PLANE_RULES": str(workspace.root / "ci-rules"), "GITHUB_ACTOR": "author"} | variables
        pull.payload["pull_request"] |= OPENED
        pull.start(1, "opened", [])
        pull.finish(1)
        return pull

    return open_with


def workflow(job=None, **top):
    document = {"on": "pull_request", **top, "jobs": {"test": job or {"steps": [{"run": "make"}]}}}
    return {f".github/workflows/{WORKFLOW}": json.dumps(document)}


def step(**keys):
    return workflow({"steps": [keys]})


def action(runs):
    return step(uses="./tools/check") | {"tools/check/action.yml": json.dumps({"runs": runs})}


def test_a_generated_workflow_works_again_for_what_its_jobs_read_and_for_nothing_else(open_pull, tmp_path):
    pack = f"""format = 2
    jobs.title = {{ env.TITLE = "{TITLE}", run = "check-title" }}
    jobs.test.steps = [
        {{ run = "make e2e", if = "${{{{ !github.event.pull_request.draft }}}}" }},
        {{ run = "make gpu", if = "contains(github.event.pull_request.labels.*.name, 'gpu')" }},
    ]"""
    write("ci-rules/pack.toml", pack)
    path = f".github/workflows/{WORKFLOW}"
    cli("workflow", "--action", f"acme/control-plane@{'1' * 40}", "--output", path)
    pull = open_pull({"ci-rules/pack.toml": pack, path: (tmp_path / path).read_text()})

    def event(run_id, action, labels=(), **fields):
        pull.payload["pull_request"] |= OPENED | fields
        run = pull.start(run_id, action, labels)
        pull.finish(run_id, "success" if run.idle else "failure")
        return run

    assert not event(2, "ready_for_review", draft=False).idle
    assert not event(3, "edited", title="garbage").idle
    labelled = event(4, "labeled", ["GPU"])
    assert (labelled.idle, labelled.outputs["plan_changed"]) == (False, "true")
    assert "run 1" in pull.gate(event(5, "labeled", ["bug"])).stdout
    assert "the gate of run 3 failed" in pull.gate(event(6, "edited", title="garbage", body="new"), status=1).stderr


@pytest.mark.parametrize(
    "files",
    [
        workflow(env={"TITLE": TITLE}),
        step(run="make", env={"TITLE": "${{ GitHub['event'].Pull_Request['title'] }}"}),
        step(run="make", env={"ALL": "${{ format('{0}', github.event.pull_request[matrix.field]) }}"}),
        step(run="make", **{"if": "github.event.pull_request.title != 'garbage'"}),
        step(run="make", **{"if": "contains(github.event.pull_request.title, 'FEAT')"}),
        step(run="make", **{"if": "startsWith(github.event.pull_request.title, 'feat')"}),
        action({"using": "composite", "steps": [{"run": "make", "env": {"TITLE": TITLE}}]}),
        workflow({"uses": "./.github/workflows/called.yml"})
        | {".github/workflows/called.yml": json.dumps({"jobs": {"a": {"env": {"TITLE": TITLE}}}})},
    ],
)
def test_a_read_counts_wherever_and_however_it_is_written(open_pull, files):
    pull = open_pull(files)
    assert pull.start(2, "edited", []).idle
    pull.payload["pull_request"]["title"] = "garbage"
    assert not pull.start(3, "edited", []).idle


@pytest.mark.parametrize(
    "files",
    [
        step(run="make", **{"if": "github.actor != 'author'"}),
        step(run='greet "$GITHUB_ACTOR"'),
        step(run="make", **{"if": "github.event.action == 'labeled'"}),
        step(run="make", **{"if": "contains(github.event.pull_request.labels[0].name, 'bu')"}),
        step(run="make", env={"EVENT": "${{ toJSON(github.event) }}"}),
    ],
)
def test_a_label_means_work_if_a_job_can_tell_it_or_who_added_it(open_pull, files):
    assert not open_pull(files).start(2, GITHUB_ACTOR="maintainer").idle


@pytest.mark.parametrize(
    "files",
    [
        workflow(concurrency="${{ github.event.action }}", **{"run-name": "${{ github.event.label.name }}"}),
        workflow({"concurrency": {"group": "${{ github.event.label.name }}"}, "steps": [{"run": "make"}]}),
        step(run="notify", **{"if": "!contains(github.actor, 'github-actions')"}),
        step(run="make", **{"if": "!github.event.pull_request.head.repo.fork && github.run_id"}),
        step(uses="actions/github-script@v8", **{"with": {"script": "console.log(context.repo.owner)"}}),
    ],
)
def test_a_label_that_no_job_can_tell_leaves_the_run_idle(open_pull, files):
    run = open_pull(files).start(2, GITHUB_ACTOR="maintainer")
    assert (run.idle, run.outputs["plan_changed"]) == (True, "false")


@pytest.mark.parametrize(
    ("files", "reason"),
    [
        ({}, f"the checkout lacks {WORKFLOW}"),
        (step(uses="./absent"), "the checkout lacks absent/"),
        (step(run='jq . "$GITHUB_EVENT_PATH"'), "reads GITHUB_EVENT_PATH"),
        (step(run="jq . ${{ github.event_path }}"), "the whole event"),
        (step(run="make", env={"ALL": "${{ toJSON(github) }}"}), "the whole event"),
        (step(run="${{ github.event. }}"), "cannot be read"),
        (step(uses="actions/github-script@v8", **{"with": {"script": "check(context.payload)"}}), "github-script"),
        (action({"using": "node24", "main": "index.js"}), "is a program"),
        (workflow({"uses": f"acme/shared/.github/workflows/{WORKFLOW}@v1"}), "not in the checkout"),
    ],
)
def test_a_run_is_not_idle_if_its_reads_cannot_be_told(open_pull, files, reason):
    run = open_pull(files).start(2)
    assert (run.idle, run.outputs["plan_changed"]) == (False, "true")
    assert reason in run.log


def test_a_checkout_of_another_commit_does_not_show_the_running_workflow(open_pull):
    run = open_pull(workflow(), GITHUB_WORKFLOW_SHA="c" * 40).start(2)
    assert not run.idle
    assert "the checkout is not the commit" in run.log
