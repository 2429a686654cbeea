"""A push answers for every change since the last push whose work really passed."""

import pytest
from support.project import WORKFLOW, Project
from support.records import pack_with
from support.workspace import HOME

BOT = {"GITHUB_ACTOR": "bot"}
API, WEB, DOCS = {"api/a.c": "2"}, {"web/w.js": "2"}, {"README.md": "2"}
SKIP_DOCS = "skip = [{ when.relevant_change = false }]\n"
NOTES = 'components.notes.paths = ["notes/**"]\n'


@pytest.fixture(params=[True, False], ids=["skip_passed", "no skip_passed"])
def start(request, tmp_path, github):
    """Gives a project with more rules, whose first push has passed."""
    github.checks_answers = False

    def start_with(rules="", api_unless=""):
        pack = pack_with(rules, skip_passed=request.param)
        if api_unless:
            pack = pack.replace('run = "make api"', f'run = "make api", unless = {api_unless}')
        project = Project(tmp_path, github, pack)
        assert project.push({"core/c.c": "1"}).finish().job_names == ["api", "web"]
        return project

    return start_with


def paths_of(run):
    return run.record["facts"].get("changed_paths")


@pytest.mark.parametrize(
    ("rules", "api_unless", "files", "variables"),
    [
        ('skip = [{ when.actor = "bot" }]', "", {"core/version": "2"}, BOT),
        (NOTES + 'skip = [{ when.changed = "notes" }]', "", {"notes/n": "2"}, {}),
        ("", '{ actor = "bot" }', DOCS, BOT),
    ],
    ids=["skip on actor", "skip on changed", "job off for actor"],
)
def test_a_green_push_that_left_out_broken_work_is_no_base(start, rules, api_unless, files, variables):
    project = start(rules, api_unless)
    project.push(API).finish(jobs={"api": "failure"})
    between = project.push(files, **variables).finish()
    assert between.job_names == []
    between.gate()

    third = project.push(WEB)

    assert third.job_names == ["api", "web"]
    third.gate(results={"api": "skipped"}, status=1)


@pytest.mark.parametrize(
    ("rules", "api_unless", "files"),
    [(SKIP_DOCS, "", DOCS), (NOTES, '{ changed = "notes" }', {"notes/n": "2"})],
    ids=["skip on relevant_change", "job off on changed"],
)
def test_broken_work_runs_until_it_passes_whatever_later_pushes_touch(start, rules, api_unless, files):
    project = start(rules, api_unless)
    project.push(API).finish(jobs={"api": "failure"})

    assert "api" in project.push(files).finish(jobs={"api": "failure"}).job_names
    assert project.push(WEB).job_names == ["api", "web"]


def test_many_skipped_pushes_keep_the_base_within_reach(start):
    project = start(SKIP_DOCS)
    for version in range(8):
        assert project.push({"README.md": str(version)}).finish().job_names == []

    last = project.push(WEB)

    assert (paths_of(last), last.job_names) == (["README.md", "web/w.js"], ["web"])
    assert last.requests <= 20


def test_a_push_that_is_rerun_after_100_later_ones_plans_as_at_first(start, github):
    project = start()
    project.push(API).finish(jobs={"api": "failure"})
    run = project.push(WEB).finish(jobs={"api": "failure", "web": "failure"})
    first_attempt = (paths_of(run), run.job_names)
    assert first_attempt == (["api/a.c", "web/w.js"], ["api", "web"])
    project.repo.pass_time(hours=10)
    later = project.push(DOCS).finish()  # It has the same keys, and passes.
    for number in range(1000, 1100):
        project.repo.add_run(number, f"{number:040x}", hours=0, workflow=WORKFLOW, jobs=later.entry["jobs"])
        project.repo.run(number)["artifacts"] = later.entry["artifacts"]

    run.rerun()

    assert (paths_of(run), run.job_names) == first_attempt


def test_a_batch_answers_for_the_pushes_that_it_replaced(start):
    project = start('push_base = "before"\nbatch_pushes = true')
    replaced = project.workspace.commit(API)
    project.repo.add_run(50, replaced, hours=0, workflow=WORKFLOW, conclusion="cancelled")

    assert project.push(WEB).finish().job_names == ["api", "web"]
    assert project.push({"web/w.js": "3"}).job_names == ["web"]


def test_without_the_action_every_push_runs_everything_and_says_why(tmp_path, github):
    project = Project(tmp_path, github, pack_with(skip_passed=False))
    workspace = project.workspace
    before = workspace.git("rev-parse", "HEAD")
    project.repo.add_run(1, before, workflow=WORKFLOW, jobs=[("setup", "success")])
    payload = {"ref": "refs/heads/main", "before": before, "after": workspace.commit(WEB)}
    variables = github.env | {"GITHUB_WORKFLOW_REF": f"{HOME}/.github/workflows/{WORKFLOW}@refs/heads/main"}

    run = workspace.configure("push", payload, cwd=workspace.root, **variables)

    assert (run.paths, run.outputs["api"]) == (None, "run")
    for words in ("run 1 does not count", "this step keeps none", "control-plane Action", 'push_base = "before"'):
        assert words in run.warnings


@pytest.mark.parametrize(("has_token", "fix"), [(False, "give the step GITHUB_TOKEN"), (True, "control-plane Action")])
def test_skip_passed_warns_where_it_can_save_nothing(tmp_path, github, has_token, fix):
    workspace = Project(tmp_path, github).workspace
    variables = github.env if has_token else {}

    run = workspace.configure("pull_request", workspace.pull_request(WEB), cwd=workspace.root, **variables)

    [warning] = run.plan["warnings"]
    assert "skip_passed" in warning
    assert fix in warning
