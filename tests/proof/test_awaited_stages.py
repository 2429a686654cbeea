"""A run waits for a stage that its base branch is building now, and takes the result."""

import json

import pytest
from support.github import error
from support.running import cli, write
from support.staged_project import StagedProject, finish, progress, reason, rows, sources

from control_plane.gather.history import timer

A_CHANGE = {"app/a.c": "1"}
CORE, X86, ARM = "core", "lib x86", "lib arm"
PASSED = dict.fromkeys((CORE, X86, ARM), "success")


@pytest.fixture
def project(tmp_path, github, site):
    project = StagedProject(tmp_path, github, site)
    project.add_waiting_job()
    return project


@pytest.fixture
def main(project):
    """A push that has just begun `core`. That takes 100 minutes, and `lib` 100 more."""
    return progress(project.push({"Makefile": "1"}), {CORE: None})


@pytest.fixture
def waiting(project, main):
    return project.push_to_pull_request(A_CHANGE, WAIT="300")


@pytest.fixture
def clock(monkeypatch):
    """Time passes only in pauses. After each, the next of `events` happens."""

    class Clock:
        seconds = 0
        events = ()

        def monotonic(self):
            return self.seconds

        def sleep(self, seconds):
            self.seconds += seconds
            if self.events:
                self.events.pop(0)()

    monkeypatch.setattr(timer, "time", clock := Clock())
    return clock


def wait(run, *options, status=0, **variables):
    needs = {"setup": {"result": "success", "outputs": {"plan": json.dumps(run.plan)}}}
    environ = run.project.workspace.environment(run.event, run.payload, **run.variables | variables)
    return cli("wait", "--needs", write("needs.json", needs), *options, status=status, env=environ)


def gate(run, *, status=0):
    return run.gate("--wait", "300", status=status)


# Whether a run waits


def test_a_run_waits_for_the_stages_that_main_is_building_and_builds_the_others(main, waiting):
    assert sources(waiting) == {"core": main.id, "lib": main.id}
    assert (waiting.outputs["awaited"], rows(waiting)) == ("core lib", ["app", "test"])
    assert f"run {main.id} is building it with the same inputs" in reason(waiting, "core")


def test_a_stage_that_is_there_is_not_waited_for(project, main):
    project.store(progress(main, {CORE: "success", X86: "success", ARM: None}), ["core"])

    run = project.push_to_pull_request(A_CHANGE, WAIT="300")

    assert (sources(run), run.outputs["awaited"]) == ({"core": main.id, "lib": main.id}, "lib")


def test_a_stage_that_would_take_too_long_is_built(project, main):
    project.store(progress(main, {CORE: "success", X86: "success", ARM: None}), ["core"])

    run = project.push_to_pull_request(A_CHANGE, WAIT="150")

    assert sources(run) == {"core": main.id}
    assert "more minutes, and the limit for a wait is 150" in reason(run, "lib")


def test_no_run_waits_unless_the_pack_asks(project, main):
    run = project.push_to_pull_request(A_CHANGE)
    assert sources(run) == {}
    assert f"run {main.id} has not finished it" in reason(run, "core")


def test_no_run_waits_if_its_workflow_has_no_job_that_does(tmp_path, github, site):
    project = StagedProject(tmp_path, github, site)
    project.push({"Makefile": "1"})
    run = project.push_to_pull_request(A_CHANGE, WAIT="300")
    assert sources(run) == {}
    assert "no job of this workflow runs `wait`" in reason(run, "core")


def test_no_run_waits_for_one_that_is_long_overdue(project, main):
    project.repo.pass_time(hours=10)
    run = project.push_to_pull_request(A_CHANGE, WAIT="300")
    assert sources(run) == {}
    assert "was expected to have it" in reason(run, "core")


def test_no_run_waits_for_one_in_which_a_stage_has_failed(project, main):
    progress(main, {CORE: "failure"})
    run = project.push_to_pull_request(A_CHANGE, WAIT="300")
    assert sources(run) == {}
    assert "another of its stages did not pass" in reason(run, "lib")


def test_no_run_waits_for_a_stage_that_may_lack_the_files_of_one_of_its_targets(project, main):
    run = project.push_to_pull_request({"tests/a.py": "1"}, labels=["riscv"], WAIT="300")
    assert sources(run) == {}
    assert "is not for riscv" in reason(run, "app")


def test_no_run_waits_for_its_own_pull_requests_earlier_push(project):
    progress(project.push_to_pull_request({"core/a.c": "1"}), {CORE: None})
    assert sources(project.push_to_pull_request(A_CHANGE, WAIT="300")) == {}


def test_a_re_run_builds_what_its_first_attempt_waited_for(waiting):
    assert sources(waiting.rerun()) == {}


def test_what_a_run_only_waits_for_proves_nothing_to_a_later_one(project, main):
    second = project.store(project.push(A_CHANGE, WAIT="300"))
    assert second.outputs["awaited"] == "core lib"
    second.finish()
    finish(main, dict.fromkeys(PASSED, "failure"))

    assert sources(project.push_to_pull_request({"tests/a.py": "1"})) == {"app": second.id}


# The command `wait`, and the gate

BOTH = pytest.mark.parametrize("command", [wait, gate])


@BOTH
def test_it_passes_once_every_awaited_row_has_passed_though_the_run_goes_on(main, waiting, clock, command):
    clock.events = [lambda: progress(main, {CORE: "success", X86: "success"}), lambda: progress(main, PASSED)]
    done = command(waiting)
    assert f"run {main.id}" in done.stdout
    assert clock.events == []


@BOTH
@pytest.mark.parametrize(
    ("end", "cause"),
    [
        (lambda main: progress(main, PASSED | {ARM: "failure"}), "its job ended as failure"),
        (lambda main: progress(main.finish("cancelled"), {CORE: "cancelled"}), "its job ended as cancelled"),
        (lambda main: progress(main.finish("cancelled"), {CORE: "success"}), "does not list its job"),
        (lambda main: main.entry["artifacts"].clear(), "it has no run record"),
    ],
    ids=["failed", "cancelled", "cancelled between stages", "record deleted"],
)
def test_it_fails_at_once_if_an_awaited_row_will_never_pass(main, waiting, clock, command, end, cause):
    end(main)
    done = command(waiting, status=1)
    assert cause in done.stderr
    assert "re-run all jobs of this run" in done.stderr
    assert clock.seconds == 0


@BOTH
def test_it_fails_when_the_time_is_up_and_asks_github_sparingly(project, main, waiting, clock, command):
    project.github.checks_answers = False
    requests_before = len(project.github.requests)

    done = command(waiting, status=1)

    assert f"after 300 minutes, run {main.id} has not finished" in done.stderr
    assert clock.seconds == 300 * 60
    assert len(project.github.requests) - requests_before < 300


@BOTH
def test_it_fails_if_mains_run_is_planned_anew_with_other_keys(project, main, waiting, clock, command):
    main.variables["COPY"] = "core"
    main.variables["FROM_RUN"] = "7"
    main.rerun().finish()
    assert "was planned anew without it" in command(waiting, status=1).stderr


def test_it_follows_mains_run_into_an_attempt_with_the_same_keys(main, waiting, clock):
    main.rerun()
    clock.events = [main.finish]
    wait(waiting)
    assert clock.events == []


def test_it_outlasts_a_short_outage_but_not_a_refusal(project, main, waiting, clock):
    main.finish()
    replies = [error(404, "Not Found"), error(404, "Not Found")]
    project.github.before = lambda *_: replies.pop() if replies else None
    wait(waiting)

    project.github.before = lambda *_: error(403, "Resource not accessible by integration")
    assert "403" in wait(waiting, status=1).stderr


def test_a_plan_that_awaits_nothing_needs_no_token(project):
    run = project.push_to_pull_request(A_CHANGE, WAIT="300")
    assert "leaves no stage to another run" in wait(run, GITHUB_TOKEN="").stdout


def test_bad_input_to_the_command_is_refused(waiting):
    assert "did you mean" in wait(waiting, "--platform", "linus", status=2).stderr.lower()
    assert "GITHUB_TOKEN" in wait(waiting, status=2, GITHUB_TOKEN="").stderr
    assert "after 0 minutes" in wait(waiting, "--platform", "linux", "--minutes", "0", status=1).stderr
