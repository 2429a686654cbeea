"""Each rule about runs and records has a history in which it alone stands between a row and a false proof."""

import copy

import pytest
from support.github import after_start
from support.project import WORKFLOW, Project
from support.workspace import HOME

from control_plane.planning.optimize import trust

FORK = "stranger/fork"
CHANGE = {"api/a.c": "2"}
DOCUMENT = {"README.md": "more"}


@pytest.fixture
def project(tmp_path, github):
    github.checks_answers = False
    return Project(tmp_path, github)


# In each history, GitHub lists `api` as passed with the key that it has in the run which is returned.


def rerun_while_github_still_lists_the_first_attempt(project):
    run = project.push_to_pull_request(CHANGE).finish()
    project.repo.runs[-1] = copy.deepcopy(run.entry)
    return run.rerun(keep_record=False)


def push_after_a_pull_request_from_main_that_poses_as_a_push(project):
    project.push(CHANGE).finish().entry["run"]["event"] = "pull_request"
    return project.push(DOCUMENT)


def fork_with_the_same_branch_name(project):
    project.push_to_pull_request(CHANGE, source=FORK).finish()
    return project.push_to_pull_request(DOCUMENT)


def fork_whose_branch_is_named_main(project):
    project.push(CHANGE).finish().entry["source"] = FORK
    return project.push(DOCUMENT)


def fork_after_the_repositorys_own_pull_request_from_main(project):
    project.push_to_pull_request(CHANGE).finish().entry["run"]["head_branch"] = "main"
    head = {"ref": "main", "sha": project.repo.branches["topic"], "repo": {"full_name": FORK}}
    return project.pull_request_event("synchronize", source=FORK, pull={"head": head})


def push_that_plans_after_a_later_one(project):
    project.push(CHANGE).finish(jobs={"web": "failure"})
    return project.push(DOCUMENT, hours=1)


def record_that_is_malformed(project):
    project.push_to_pull_request(CHANGE).finish().replace_record("{")
    return project.push_to_pull_request(DOCUMENT)


def two_records(project):
    first = project.push_to_pull_request(CHANGE).finish()
    first.upload(first.record)
    return project.push_to_pull_request(DOCUMENT)


def record_of_an_idle_run(project):
    [artifact] = project.push_to_pull_request(CHANGE).finish().entry["artifacts"]
    artifact["name"] = artifact["name"].replace("-works-", "-idle-")
    return project.push_to_pull_request(DOCUMENT)


def record_without_keys(project):
    first = project.push(CHANGE).finish()
    first.replace_record(first.record | {"ledger": None})
    return project.push_to_pull_request({"api/b.c": "1"})


def record_that_a_later_job_replaced(project):
    first = project.push_to_pull_request(CHANGE).finish()
    listed = first.entry["run"]
    first.replace_record(first.record, created_at=after_start(listed, 3))
    first.entry["jobs"] = [
        ("setup", "success"),
        {"name": "other", "conclusion": "success"},
        {"name": "api", "conclusion": "success", "started_at": after_start(listed, 5)},
    ]
    return project.push_to_pull_request(DOCUMENT)


def record_of_an_earlier_attempt(project):
    first = project.push_to_pull_request(CHANGE, hours=1).finish(jobs={"api": "failure"})
    first.rerun(keep_record=False).finish()
    return project.push_to_pull_request(DOCUMENT)


def another_pull_request_from_the_same_branch(project):
    project.push_to_pull_request(CHANGE, pull={"number": project.repo.open_pull("topic")["number"]}).finish()
    return project.push_to_pull_request(DOCUMENT)


def another_base_branch(project):
    base = {"ref": "release", "sha": project.workspace.git("rev-parse", "main"), "repo": {"full_name": HOME}}
    project.push_to_pull_request(CHANGE, pull={"base": base}).finish()
    return project.push_to_pull_request(DOCUMENT)


def first_push_that_claims_the_keys_of_the_second(project, path):
    honest = project.push_to_pull_request(CHANGE)
    project.repo.runs.remove(honest.entry)
    original = (project.workspace.root / path).read_text()
    project.push_to_pull_request({path: original + "# changed\n"}).replace_record(honest.record).finish()
    return project.push_to_pull_request({path: original})


def claims_of_a_changed_workflow(project):
    return first_push_that_claims_the_keys_of_the_second(project, f".github/workflows/{WORKFLOW}")


def claims_of_a_changed_pack(project):
    return first_push_that_claims_the_keys_of_the_second(project, "ci-rules/pack.toml")


def commit_that_git_cannot_get(project):
    project.push_to_pull_request(CHANGE).finish().entry["run"]["head_sha"] = "f" * 40
    return project.push_to_pull_request(DOCUMENT)


def push_that_built_another_commit(project):
    first = project.push(CHANGE).finish()
    first.record["ledger"]["caller_commit"] = "f" * 40
    first.replace_record(first.record)
    return project.push(DOCUMENT)


# Each history, with its rule and what the plan then says. A run that is refused by its listing is never read or named.
NOT_READ = "no trusted run has passed it"
GUARDED = {
    rerun_while_github_still_lists_the_first_attempt: (trust.is_another_run, NOT_READ),
    push_after_a_pull_request_from_main_that_poses_as_a_push: (trust.is_of_branch_or_own_pull_request, NOT_READ),
    fork_with_the_same_branch_name: (trust.has_the_repositorys_code, NOT_READ),
    fork_whose_branch_is_named_main: (trust.has_the_repositorys_code, NOT_READ),
    fork_after_the_repositorys_own_pull_request_from_main: (trust.is_not_for_a_fork, NOT_READ),
    push_that_plans_after_a_later_one: (trust.is_no_later_push, NOT_READ),
    record_that_a_later_job_replaced: (trust.was_recorded_by_setup, "not made by the setup job"),
    record_of_an_earlier_attempt: (trust.was_recorded_by_setup, "not made by the setup job of its last attempt"),
    another_pull_request_from_the_same_branch: (trust.is_for_the_same_pull_request, "another pull request"),
    another_base_branch: (trust.is_for_the_same_pull_request, "another pull request or base branch"),
    claims_of_a_changed_workflow: (trust.had_the_same_workflow_and_pack, f"{WORKFLOW} was different in it"),
    claims_of_a_changed_pack: (trust.had_the_same_workflow_and_pack, "pack.toml was different in it"),
    commit_that_git_cannot_get: (trust.had_the_same_workflow_and_pack, "git cannot show"),
    push_that_built_another_commit: (trust.built_the_pushed_commit, "not asked to build the commit"),
}
# No keys are read from these runs, so the row would run without the rule too, but the plan would misname the cause.
EXPLAINED = {
    record_that_is_malformed: (trust.could_be_read, "its record"),
    two_records: (trust.has_one_record, "it has several run records"),
    record_of_an_idle_run: (trust.followed_its_plan, "its jobs did not follow its plan"),
}


def remove(rule, monkeypatch):
    for name in ("RULES_OF_LISTING", "RULES_OF_RECORD"):
        monkeypatch.setattr(trust, name, tuple(other for other in getattr(trust, name) if other is not rule))


def test_every_rule_has_a_history():
    tested = {rule for rule, _ in (GUARDED | EXPLAINED).values()} | {trust.has_keys}
    assert tested == {*trust.RULES_OF_LISTING, *trust.RULES_OF_RECORD}


@pytest.mark.parametrize("history", GUARDED)
def test_a_row_runs_with_the_rule_and_is_left_out_without_it(project, history, monkeypatch):
    rule, cause = GUARDED[history]
    run = history(project)
    assert "api" in run.job_names
    assert cause in run.notes("api")

    remove(rule, monkeypatch)
    assert "api" not in run.plan_again().job_names


@pytest.mark.parametrize("history", EXPLAINED)
def test_a_plan_names_the_cause_only_with_the_rule(project, history, monkeypatch):
    rule, cause = EXPLAINED[history]
    run = history(project)
    assert run.job_names == ["api"]
    assert cause in run.notes("api")
    assert "has no keys" not in run.notes("api")

    remove(rule, monkeypatch)
    assert "has no keys" in run.plan_again().notes("api")


def test_a_record_without_keys_is_passed_over_and_would_fail_the_plan_without_the_rule(project, monkeypatch):
    run = record_without_keys(project)
    assert run.job_names == ["api"]
    assert "its record has no keys" in run.notes("api")

    remove(trust.has_keys, monkeypatch)
    with pytest.raises(AssertionError, match="a fault in control-plane"):
        run.plan_again()
