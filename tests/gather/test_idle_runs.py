"""Idle runs: when the setup step leaves the work to another run, and what the gate then says."""

import pytest
from support.clock import stop_clock
from support.github import ago, error
from support.records import WORKFLOW, PullRequest, upload
from support.workspace import HOME

FULL = ["test_filter:full"]


@pytest.fixture(autouse=True)
def clock(monkeypatch):
    return stop_clock(monkeypatch)


@pytest.fixture(autouse=True)
def workflow(workspace):
    workspace.commit({f".github/workflows/{WORKFLOW}": "on: pull_request\njobs: {build: {steps: [{run: make}]}}"})


@pytest.fixture
def pull(workspace, github):
    return PullRequest(workspace, github)


@pytest.fixture
def idle(pull):
    """Run 2, which leaves the work to run 1."""
    pull.start(1, "opened", [])
    run = pull.start(2)
    assert run.idle
    return run


@pytest.mark.parametrize("source", [HOME, "someone/TheRock"])
@pytest.mark.parametrize(("conclusion", "status"), [("success", 0), ("failure", 1)])
def test_a_label_repeats_the_verdict_of_a_finished_run(workspace, github, source, conclusion, status):
    pull = PullRequest(workspace, github, source)
    assert not pull.start(1, "opened", []).idle
    pull.finish(1, conclusion)
    run = pull.start(2)
    assert (run.idle, run.outputs["plan_changed"]) == (True, "false")
    assert run.summary.startswith("## This run is idle: run 1 ")
    assert "run 1" in pull.gate(run, status=status).stdout
    assert github.writes == []


@pytest.mark.parametrize(
    ("action", "changes", "is_idle"),
    [
        ("unlabeled", None, True),
        ("ready_for_review", None, True),
        ("edited", {"title": {"from": "old"}}, True),
        ("edited", {"base": {"ref": {"from": "release"}}}, False),
        ("synchronize", None, False),
        ("reopened", None, False),
    ],
)
def test_the_events_that_may_be_idle(pull, action, changes, is_idle):
    pull.start(1, "opened", [])
    assert pull.start(2, action, [], event={"changes": changes}).idle == is_idle


@pytest.mark.parametrize(
    "difference",
    [
        {"labels": FULL},
        {"GITHUB_SHA": "c" * 40},
        {"GITHUB_WORKFLOW_SHA": "c" * 40},
        {"GITHUB_RUN_ATTEMPT": "2"},
        {"GITHUB_TOKEN": ""},
        {"GITHUB_WORKFLOW_REF": f"{HOME}/.github/workflows/other.yml@main"},
        {"CONTROL_PLANE_RECORDS": "", "keep": False},
    ],
)
def test_any_difference_means_work(pull, difference):
    pull.start(1, "opened", [])
    assert pull.start(2, **difference).idle is False


def test_another_pull_request_with_the_same_commit_does_not_count(pull):
    pull.start(1, "opened", [])
    pull.payload["pull_request"]["number"] = 8
    assert not pull.start(2).idle


@pytest.mark.parametrize("fields", [{"source": "stranger/TheRock"}, {"event": "push"}])
def test_a_record_counts_only_where_github_vouches_for_the_run(pull, fields):
    pull.queue(1, **fields)
    pull.start(1, "opened", [])
    assert not pull.start(2).idle


def test_a_run_whose_workflow_the_environment_does_not_name_is_not_idle(pull):
    pull.env["GITHUB_WORKFLOW_REF"] = ""
    pull.start(1, "opened", [])
    run = pull.start(2)
    assert not run.idle
    assert "GITHUB_WORKFLOW_REF names no workflow" in run.log


def test_a_gate_whose_own_record_is_lost_fails(pull, idle):
    pull.finish(1)
    pull.repo.run(2)["artifacts"].clear()
    assert "this run has no record" in pull.gate(idle, status=1).stderr


@pytest.mark.parametrize(
    ("conclusion", "jobs", "is_idle"),
    [
        ("cancelled", {}, False),
        ("startup_failure", {"build": "skipped", "gate": "skipped"}, False),
        ("failure", {"build": "cancelled"}, False),
        ("failure", {"leg": "cancelled"}, True),
    ],
)
def test_cancelled_work_is_done_again_but_failed_work_is_not(pull, conclusion, jobs, is_idle):
    pull.start(1, "opened", [])
    pull.finish(1, conclusion, **jobs)
    assert pull.start(2).idle == is_idle


def test_with_no_other_run_the_first_label_works_and_the_others_rely_on_it_at_once(pull, clock):
    runs = [pull.start(run_id, labels=labels) for run_id, labels in enumerate([["a"], ["b", "a"], ["c"]], 1)]
    assert [run.idle for run in runs] == [False, True, True]
    assert clock.now == 0


def test_of_two_labels_added_together_the_newer_run_waits_for_the_olders_record(pull, clock):
    pull.queue(0, hours=48, status="completed", conclusion="success")  # It brought the commit. Its record is gone.
    pull.queue(1), pull.queue(2)
    first = pull.start(1, labels=FULL, keep=False)
    assert (first.idle, clock.now) == (False, 0)
    clock.events = [lambda: None, lambda: upload(pull.repo, 1, first.outputs)]
    assert pull.start(2, labels=["bug", *FULL]).idle


def test_of_two_runs_that_wait_for_each_other_the_older_gives_up_first(pull, clock):
    pull.queue(1), pull.queue(2)
    first = pull.start(1)
    assert not first.idle
    assert 90 <= clock.now < 120
    assert pull.start(2).idle


def test_an_older_run_that_is_stuck_relies_on_the_newer_one_that_gave_up_on_it(pull):
    pull.queue(1, status="queued")
    second = pull.start(2)
    assert not second.idle
    assert "run 1 left no record" in second.log
    assert pull.start(1).idle


def test_a_run_that_will_leave_no_record_is_not_waited_for(pull, clock):
    pull.queue(1, hours=1)
    assert (pull.start(2).idle, clock.now) == (False, 0)


def test_another_plan_in_between_is_replaced_while_it_is_under_way(pull):
    pull.start(1, "opened", [])
    pull.start(2, labels=FULL)
    assert not pull.start(3, "unlabeled", []).idle
    assert "run 3" in pull.start(4).summary.partition("\n")[0]


def test_another_plan_in_between_that_has_ended_leaves_a_verdict_standing(pull):
    pull.start(1, "opened", [])
    pull.finish(1, "failure")
    pull.start(2, labels=["ci:skip"])
    pull.finish(2)
    assert "the gate of run 1 failed" in pull.gate(pull.start(3, "unlabeled", []), status=1).stderr


def test_a_run_that_stopped_on_plan_changed_did_no_work(pull):
    assert pull.start(1).outputs["plan_changed"] == "false"
    pull.finish(1, build="skipped", gate="skipped")
    assert not pull.start(2).idle


def test_an_expired_record_and_a_shadows_do_not_count(pull):
    pull.start(1, "opened", [])
    pull.repo.run(1)["artifacts"][0]["expired"] = True
    pull.start(2, "reopened", [], CONTROL_PLANE_SHADOW='{"a": "b"}')
    pull.finish(1), pull.finish(2)
    assert not pull.start(3).idle


@pytest.mark.parametrize("reply", [error(403, "no"), error(429, "rate limit"), (200, {}, b"[]")])
def test_when_github_cannot_say_the_run_works_without_a_warning(pull, github, reply):
    pull.start(1, "opened", [])
    github.before = lambda *_: reply
    run = pull.start(2)
    assert not run.idle
    assert "This run is not idle: GitHub" in run.log
    assert "::warning::" not in run.log


@pytest.mark.parametrize(("conclusion", "status"), [("success", 0), ("failure", 1), ("cancelled", 1)])
def test_the_gate_waits_for_an_unfinished_run(pull, idle, clock, conclusion, status):
    clock.events = [lambda: None] * 3 + [lambda: pull.finish(1, conclusion)]
    pull.gate(idle, status=status)
    assert clock.events == []


def test_waiting_ends_and_takes_a_small_part_of_the_rate_limit(pull, idle, clock, github):
    github.requests.clear()
    assert "after 120 minutes, run 1 has not ended" in pull.gate(idle, "--wait", "120", status=1).stderr
    assert clock.now == 120 * 60
    assert len(github.requests) < 100


def test_the_gate_sits_out_a_rate_limit_and_a_bad_answer(pull, idle, clock, github):
    pull.finish(1)
    replies = [error(429, "rate limit", retry_after="900"), (200, {}, b"{")]
    github.before = lambda *_: replies.pop(0) if replies else None
    pull.gate(idle)
    assert clock.now >= 900


@pytest.mark.parametrize(("reply", "message"), [(error(403, "no"), "actions: read"), ((200, {}, b"{"), "be read")])
def test_a_gate_that_cannot_ask_fails_soon(pull, idle, clock, github, reply, message):
    github.before = lambda *_: reply
    assert message in pull.gate(idle, status=1).stderr
    assert clock.now < 60
    assert "give it GITHUB_TOKEN" in pull.gate(idle, status=2, GITHUB_TOKEN="").stderr


def test_the_verdict_is_the_gates_and_not_the_runs(pull, idle):
    pull.finish(1, "failure", gate="success")
    pull.gate(idle)
    pull.finish(1, "success", gate="skipped", **{"ci / CI Summary": "success"})
    assert "ran no job named gate" in pull.gate(idle, status=1).stderr
    pull.gate(idle, "--name", "CI Summary")


def test_the_gate_finds_its_twin_under_the_name_that_a_second_workflow_gives_it(pull, idle):
    pull.finish(1)
    pull.repo.run(1)["jobs"] = [("setup", "success"), ("docs / gate", "success")]
    pull.gate(idle)


def test_the_gate_follows_the_work_to_the_run_that_took_it_over(pull, idle):
    pull.finish(1, "cancelled")
    assert not pull.start(3).idle
    pull.finish(3)
    assert "run 3" in pull.gate(idle).stdout


@pytest.mark.parametrize(("labels", "status"), [([], 0), (["ci:skip"], 1)])
def test_a_rerun_gives_the_verdict_only_if_its_plan_is_the_same(pull, idle, clock, labels, status):
    pull.pull["labels"] = labels
    pull.repo.pass_time(minutes=30)
    pull.repo.run(1)["run"] |= {"run_attempt": 2, "run_started_at": ago(seconds=0)}
    second_attempt = pull.start(1, "opened", [], keep=False, GITHUB_RUN_ATTEMPT="2")
    clock.events = [lambda: upload(pull.repo, 1, second_attempt.outputs), lambda: pull.finish(1)]
    pull.gate(idle, status=status)


def test_an_idle_run_still_answers_for_its_own_jobs(pull, idle):
    pull.finish(1)
    assert "lint: the job did not succeed" in pull.gate(idle, jobs={"lint": "failure"}, status=1).stderr


def test_a_workflow_that_does_not_pass_idle_on_is_judged_by_its_own_jobs(pull, idle, github):
    pull.finish(1)
    github.requests.clear()
    assert "planned but skipped" in pull.gate(idle, outputs=["plan"], status=1).stderr
    pull.gate(idle, outputs=["plan"], jobs=dict.fromkeys(idle.plan["jobs"], "success"))
    assert github.requests == []
