"""Which runs are read, and what their jobs and the proofs that they carry can show."""

from unittest.mock import Mock

import pytest
from support.github import after_start, error
from support.project import API_AND_WEB, Project
from support.workspace import HOME

from control_plane.errors import ServiceError
from control_plane.gather.history.timer import Timer

CHANGE = {"api/a.c": "2"}
DOCUMENT = {"README.md": "more"}
HEAD = """
format = 2
skip_passed = true
ignore = ["**/*.md"]
components = { api.paths = ["api/**"], web.paths = ["web/**"] }
"""
SHARDS = """
jobs.web = { when.affected = "web", run = "make web" }
[jobs.api]
when.affected = "api"
listed_as = "api / shard *"
starts = { from = ["1", "2"], json.name = "shard {item}" }
run = "make api"
"""
STAGES = """
format = 2
ignore = ["**/*.md"]
inputs = { copy = { type = "list", choices = "stages" }, copy_from = "" }
components = { api = { paths = ["api/**"], stage = "api" }, core = { paths = ["core/**"], stage = "core" } }
stages = { core.files = ["core.tar"], api = { needs = ["core"], files = ["api.tar"] } }
jobs.build = { matrix.stage = "stages", run = "make stage" }

[reuse]
mode = "apply"
stages = "{copy}"
run_id = "{copy_from}"
workflow = "ci.yml"
max_age_hours = 24
bucket_url = "STORE/bucket"
prefix = "{run_id}/"
"""


@pytest.fixture
def new_project(tmp_path, github):
    github.checks_answers = False
    return lambda pack=API_AND_WEB: Project(tmp_path, github, pack)


@pytest.fixture
def project(new_project):
    return new_project()


@pytest.fixture
def staged(new_project, site):
    return new_project(STAGES.replace("STORE", site.url))


def store(site, *runs):
    """Let these runs, and no others, have the files of all stages."""
    site.keys = [f"bucket/{run.id}/{stage}.tar" for run in runs for stage in ("core", "api")]


def source_of_core(run):
    return run.plan["stages"]["core"]["copied_from"].get("linux")


def proof_of_api(run):
    [left_out] = run.plan["jobs"]["api"]["left_out"]
    return left_out["proof"]


# Which runs are read


@pytest.mark.parametrize("source", [HOME, "stranger/fork"])
def test_a_pull_request_reads_its_base_branch(project, source):
    passed = project.push(CHANGE).finish()
    project.push({"api/a.c": "3"}).finish()
    project.workspace.git("branch", "--force", "topic", "main")

    assert proof_of_api(project.push_to_pull_request(CHANGE, source=source))["run_id"] == passed.id


def test_a_branch_never_reads_a_pull_request(project):
    project.push_to_pull_request(CHANGE).finish()

    assert "api" in project.push(CHANGE).job_names


def test_a_fork_does_not_read_its_own_runs(project):
    project.push_to_pull_request(CHANGE, source="stranger/fork").finish()

    assert project.push_to_pull_request(DOCUMENT, source="stranger/fork").job_names == ["api"]


def test_a_release_reads_no_run(project):
    sha = project.push(CHANGE).finish().payload["after"]
    payload = {"ref": "refs/tags/v1", "before": "0" * 40, "after": sha, "repository": {"full_name": HOME}}

    release = project.start("push", payload, sha, "v1")

    assert (release.job_names, release.requests) == (["api", "web"], 0)
    assert "rows" not in release.record["ledger"]


def test_a_run_that_a_stale_list_lacks_proves_nothing(project):
    project.repo.unlisted = {int(project.push_to_pull_request(CHANGE).finish().id)}

    assert project.push_to_pull_request(DOCUMENT).job_names == ["api"]


def test_a_run_that_has_been_queued_for_days_is_not_waited_for(project, monkeypatch):
    stuck = project.push_to_pull_request(CHANGE, hours=48, keep_record=False)
    stuck.entry["run"]["status"] = "queued"
    stuck.entry["jobs"] = []
    pause = Mock(side_effect=ServiceError("it waited"))
    monkeypatch.setattr(Timer, "pause", pause)

    assert project.pull_request_event("labeled", labels=["bug"], label="bug").job_names == ["api"]
    pause.assert_not_called()


# What a run's jobs show


def job_at(run, name, seconds):
    return {"name": name, "conclusion": "success", "started_at": after_start(run.entry["run"], seconds)}


def test_only_one_job_that_succeeded_after_the_plan_proves_a_row(project):
    first = project.push_to_pull_request(CHANGE).finish()
    second = project.push_to_pull_request(DOCUMENT)
    assert second.job_names == []

    others = ("failure", "cancelled", "skipped", "neutral", "timed_out", "action_required")
    cases = [([("api", conclusion)], f"its job ended as {conclusion}") for conclusion in others]
    cases += [
        ([], "does not list its job"),
        ([("api docs", "success")], "does not list its job"),
        ([("api", None)], "does not list its job"),
        ([("api", "success"), ("api", "success")], "cannot be told from another row's"),
        ([job_at(first, "api", -60)], "did not follow the setup job"),
    ]
    for jobs, cause in cases:
        first.entry["jobs"] = [("setup", "success"), *jobs]
        assert second.plan_again().job_names == ["api"], jobs
        assert cause in second.notes("api")


def test_a_job_counts_once_it_has_passed_though_its_run_goes_on(project):
    first = project.push_to_pull_request(CHANGE | {"web/w.js": "2"}).progress(api="success", web=None)

    second = project.push_to_pull_request(DOCUMENT)

    assert second.job_names == ["web"]
    assert f"run {first.id} has not finished it" in second.notes("web")


@pytest.mark.parametrize("listed", [{"api": None}, {}], ids=["running", "not made yet"])
def test_a_job_that_ends_after_a_later_run_has_read_it_still_counts(project, listed):
    first = project.push_to_pull_request(CHANGE).progress(**listed)
    project.push_to_pull_request(DOCUMENT).finish(jobs={"api": "cancelled"})
    first.finish()

    assert proof_of_api(project.push_to_pull_request({"README.md": "again"}))["run_id"] == first.id


def test_a_job_that_may_fail_and_did_proves_nothing_though_its_run_is_green(new_project):
    project = new_project(API_AND_WEB.replace('run = "make api"', 'run = "make api", row.continue_on_error = true'))
    first = project.push_to_pull_request(CHANGE)
    first.finish("success", jobs=dict.fromkeys(first.job_names, "failure"))

    assert "its job ended as failure" in project.push_to_pull_request(DOCUMENT).notes("api")


def test_a_job_that_fits_two_rows_proves_neither(new_project):
    project = new_project(API_AND_WEB.replace("run = ", 'listed_as = "tests", run = '))
    first = project.push_to_pull_request(CHANGE | {"web/w.js": "2"}).finish()
    first.entry["jobs"] = [("setup", "success"), ("tests", "success")]

    second = project.push_to_pull_request(DOCUMENT)

    assert second.job_names == ["api", "web"]
    assert "cannot be told from another row's" in second.notes("api")


def test_legs_whose_names_github_cuts_are_still_told_apart(new_project):
    values = [f"{'long-' * 25}{end}" for end in "ab"]
    project = new_project(HEAD + f'jobs.api = {{ when.affected = "api", matrix.kind = {values}, run = "make" }}')
    first = project.push_to_pull_request(CHANGE).finish()
    passed, failed = (name[:97] + "..." for name in first.job_names)
    first.entry["jobs"] = [("setup", "success"), (passed, "success"), (failed, "failure")]

    assert project.push_to_pull_request(DOCUMENT).plan["jobs"]["api"]["matrix"] == [{"kind": values[1]}]


def test_a_row_of_several_jobs_counts_only_when_its_run_has_started_them_all(new_project):
    project = new_project(HEAD + SHARDS)
    first = project.push_to_pull_request(CHANGE).progress(**{"api / shard 1": "success"})
    second = project.push_to_pull_request(DOCUMENT)
    assert "has not finished it" in second.notes("api")

    first.entry["run"] |= {"status": "completed", "conclusion": "cancelled"}
    assert "may not have started all its jobs" in second.plan_again().notes("api")

    first.entry["run"]["conclusion"] = "failure"
    first.progress(**{"api / shard 1": "success", "api / shard 2": "failure"})
    assert "its job ended as failure" in second.plan_again().notes("api")

    first.progress(**{"api / shard 1": "success", "api / shard 2": "success", "other": "failure"})
    assert second.plan_again().job_names == []


def test_the_jobs_of_a_large_run_are_read_in_pages_that_github_can_serve(project, github):
    first = project.push_to_pull_request(CHANGE).finish()
    first.entry["jobs"][1:1] = [(f"other {number}", "success") for number in range(120)]
    github.after = lambda _number, _method, path: (
        path.endswith("/jobs") and int(github.query["per_page"]) > 50 and error(502, "Server Error")
    )

    assert project.push_to_pull_request(DOCUMENT).job_names == []


# Attempts


def test_a_rerun_of_failed_jobs_keeps_its_record_and_each_job_has_its_own_date(project):
    first = project.push_to_pull_request(CHANGE | {"web/w.js": "2"}).finish(jobs={"web": "failure"})
    project.repo.pass_time(hours=40)
    first.rerun_failed().finish()
    second = project.push_to_pull_request(DOCUMENT)
    assert second.job_names == []

    project.repo.pass_time(hours=40)
    assert second.plan_again().job_names == ["api"]


def test_a_proof_that_was_carried_on_ends_when_its_run_is_run_again(project):
    first = project.push_to_pull_request(CHANGE, hours=1).finish()
    assert project.push_to_pull_request(DOCUMENT).finish().job_names == []
    first.rerun().finish(jobs={"api": "failure"})

    assert project.push_to_pull_request({"README.md": "again"}).job_names == ["api"]


@pytest.mark.parametrize("role", ["builder", "holder"])
def test_a_copy_that_was_carried_on_ends_when_one_of_its_runs_is_run_again(staged, site, role):
    built = staged.push({"core/c.c": "1"}, hours=2).finish()
    store(site, built)
    copied = staged.push(CHANGE, hours=1).finish()
    store(site, copied)
    assert source_of_core(staged.push({"api/a.c": "3"}).finish()) == copied.id
    {"builder": built, "holder": copied}[role].rerun(keep_record=False).finish("cancelled")

    assert source_of_core(staged.push({"api/a.c": "4"})) is None


def test_a_carried_proof_is_not_used_if_an_outage_hides_whether_its_run_was_run_again(staged, site, github):
    built = staged.push({"core/c.c": "1"}, hours=1).finish()
    store(site, built)
    assert source_of_core(staged.push_to_pull_request(CHANGE).finish()) == built.id
    built.rerun().finish(jobs=dict.fromkeys(built.job_names, "failure"))
    github.after = lambda *_: github.query.get("branch") == "main" and error(403, "API rate limit exceeded")

    assert source_of_core(staged.push_to_pull_request({"api/a.c": "3"})) is None


def test_a_run_is_read_again_after_a_new_attempt(project):
    first = project.push_to_pull_request(CHANGE, hours=1).finish(jobs={"api": "failure"})
    project.push_to_pull_request(DOCUMENT).finish(jobs={"api": "cancelled"})
    first.rerun_failed().finish()

    assert proof_of_api(project.push_to_pull_request({"README.md": "again"}))["run_id"] == first.id


# Age


def test_a_proof_expires_however_often_it_is_carried_on(project):
    first = project.push_to_pull_request(CHANGE).finish()
    project.repo.pass_time(hours=71)
    assert project.push_to_pull_request(DOCUMENT).finish().job_names == []
    project.repo.pass_time(hours=2)

    third = project.push_to_pull_request({"README.md": "again"})

    assert third.job_names == ["api"]
    assert f"it passed in run {first.id}, but more than 72 hours ago" in third.notes("api")


def test_a_copy_is_as_old_as_the_first_build(staged, site):
    built = staged.push({"core/c.c": "1"}).finish()
    staged.repo.pass_time(hours=23)
    store(site, built)
    copied = staged.push(CHANGE).finish()
    store(site, copied)
    third = staged.push({"api/a.c": "3"})
    assert source_of_core(third) == copied.id

    staged.repo.pass_time(hours=2)
    assert source_of_core(third.plan_again()) is None


# Producers and copies


def test_a_producer_that_has_passed_runs_again_for_a_consumer_that_runs(new_project):
    project = new_project(API_AND_WEB.replace('when.affected = "web"', 'when.affected = "web", needs = ["api"]'))
    first = project.push_to_pull_request(CHANGE | {"web/w.js": "2"}).finish()

    second = project.push_to_pull_request({"web/w.js": "3"}).finish()

    assert second.job_names == ["api", "web"]
    assert f"it passed in run {first.id}, but web runs and needs it" in second.notes("api")
    assert project.push_to_pull_request(DOCUMENT).job_names == []


def test_a_stage_is_copied_only_while_its_files_are_there(staged, site):
    built = staged.push({"core/c.c": "1"}).finish()
    second = staged.push(CHANGE)
    assert source_of_core(second) is None

    store(site, built)
    assert source_of_core(second.plan_again()) == built.id


def test_a_copy_serves_only_once_its_run_has_built_on_it(staged, site):
    store(site, staged.push({"core/c.c": "1"}).finish())
    copied = staged.push(CHANGE)
    [api_job] = copied.job_names
    store(site, copied.progress(**{api_job: None}))
    third = staged.push({"api/a.c": "3"})
    assert source_of_core(third) is None

    copied.progress(**{api_job: "success"})
    assert source_of_core(third.plan_again()) == copied.id


def test_a_copy_made_by_hand_proves_nothing_and_nor_does_what_was_built_on_it(staged, site):
    staged.push({"core/c.c": "1"}).finish()
    by_hand = staged.push(CHANGE, COPY="core", COPY_FROM="7").finish()
    assert source_of_core(by_hand) == "7"
    store(site, by_hand)

    assert [leg.row["stage"] for leg in staged.push(DOCUMENT).legs] == ["core", "api"]


def test_a_carried_proof_has_no_secret_of_this_run(new_project):
    project = new_project(
        API_AND_WEB.replace("make api", "make") + 'inputs.deploy_token = ""\noutputs.a = "{deploy_token}"'
    )
    project.push_to_pull_request(CHANGE).finish()

    second = project.push_to_pull_request(DOCUMENT, DEPLOY_TOKEN="github.example")

    assert second.record["ledger"]["proofs"][0]["url"].startswith("https://HIDDEN/")
    assert "github.example" not in str(second.record)
