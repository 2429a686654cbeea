"""The summary, the text plan and `explain` show each row's proof, and why the other rows run."""

import json

import pytest
from support.project import API_AND_WEB, Project
from support.running import cli, cli_plan, write
from support.workspace import HOME

BOTH = {"api/a.c": "2", "web/w.js": "2"}
TARGETS = """
format = 2
skip_passed = true
ignore = ["**/*.md"]
targets = { arm = {}, x86 = {} }
components.api.paths = ["api/**"]
jobs.test = { when.affected = "api", matrix.target = "targets", run = "make $TARGET" }
"""
STAGES = """
format = 2
ignore = ["**/*.md"]
components.core = { paths = ["core/**"], stage = "core" }
components.api = { paths = ["api/**"], stage = "api", needs = ["core"] }
stages.core.files = ["core.tar"]
stages.api = { needs = ["core"], files = ["api.tar"] }
inputs.copy = { type = "list" }
jobs.build = { matrix.stage = "stages", run = "make $STAGE" }

[reuse]
mode = [{ when.copy = true, value = "manual" }, "apply"]
stages = "{copy}"
run_id = [{ when.copy = true, value = "77" }, ""]
workflow = "ci.yml"
bucket_url = "BUCKET"
prefix = "{run_id}/"
"""
WAITING_JOB = """
  wait:
    needs: setup
    runs-on: ubuntu-24.04
    steps:
      - run: control-plane wait --needs needs.json
"""


@pytest.fixture
def project(tmp_path, github):
    return Project(tmp_path, github)


def fixture_of(run):
    return run.summary.partition("```json\n")[2].partition("\n```")[0]


def visible(run):
    """The summary without its fixture."""
    return run.summary.partition("```json\n")[0]


def from_fixture(run, *arguments):
    workspace = run.project.workspace
    return cli(*arguments, write(workspace.folder / "run.json", fixture_of(run)), cwd=workspace.root).stdout


def from_record(run, *arguments):
    project = run.project
    return cli(*arguments, "--run", f"{HOME}#{run.id}", cwd=project.workspace.root, env=project.github.env).stdout


def replayed(run):
    workspace = run.project.workspace
    return cli_plan(write(workspace.folder / "run.json", fixture_of(run)), cwd=workspace.root)


def words(text):
    return " ".join(text.split())


def link_of(run, group):
    return run.plan["jobs"][group]["left_out"][0]["proof"]["url"]


def test_each_view_names_the_run_the_job_and_the_changed_path(project):
    first = project.push_to_pull_request(BOTH).finish()
    second = project.push_to_pull_request({"web/w.js": "3"})
    url = link_of(second, "api")

    assert f"/runs/{first.id}/job/" in url
    assert f"| api | passed in run {first.id} | api | [log]({url}) |" in second.summary
    assert f"- web: web/w.js differs from run {first.id}" in second.summary
    assert "To run all that the rules want, add the label ci:force." in second.summary
    for text in (second.log, from_fixture(second, "plan"), from_record(second, "plan")):
        assert f"api passed in run {first.id} api {url}" in words(text)
        assert f"web: web/w.js differs from run {first.id}" in text

    for explain in (from_fixture, from_record):
        api = explain(second, "explain", "job:api")
        assert f"api passed in run {first.id} api {url}" in words(api)
        assert "the paths of api, core" in api
        assert "Add the label ci:force: it runs all its rows" in api
        assert f"web: web/w.js differs from run {first.id}" in explain(second, "explain", "job:web")
    assert replayed(second) == second.plan
    assert "the job groups that run: api" in from_fixture(second, "explain", "api/a.c")


def test_a_run_in_which_all_had_passed_says_so(tmp_path, github):
    project = Project(tmp_path, github, TARGETS)
    first = project.push_to_pull_request(BOTH).finish()
    second = project.push_to_pull_request({"README.md": "more"})

    assert second.summary.startswith("**Nothing runs: all the work has already passed with the same inputs.**")
    for wrong in ("What runs", "Not in this run", "No job of its own", "copied"):
        assert wrong not in visible(second)
    arm = from_fixture(second, "explain", "arm")
    assert arm.startswith("Target arm: has already passed on")
    assert f"test (arm) passed in run {first.id} test (arm)" in words(arm)
    assert "x86" not in arm


def test_a_target_that_has_passed_is_not_taken_for_a_missing_one(tmp_path, github):
    project = Project(tmp_path, github, TARGETS)
    first = project.push_to_pull_request(BOTH).finish(jobs={"test (x86)": "failure"})
    second = project.push_to_pull_request({"README.md": "more"})

    assert "Not in this run" not in second.summary
    assert f"- test (x86): in run {first.id}, its job ended as failure" in second.summary
    assert "Add the label ci:force: it runs all its rows" in from_fixture(second, "explain", "test")

    fixture = write(tmp_path / "run.json", fixture_of(second))
    forced = cli("diff", fixture, "--add-label", "ci:force", cwd=project.workspace.root).stdout
    assert "rows that have already passed: 1 before, 0 after; adds arm" in forced
    assert "target arm" not in forced


def test_explain_says_which_runs_were_passed_over(project):
    lost = project.push_to_pull_request(BOTH).finish()
    lost.entry["artifacts"].clear()
    forged = project.pull_request_event("synchronize", source="stranger/fork").finish()
    run = project.push_to_pull_request({"README.md": "more"})

    text = words(from_record(run, "explain", "job:api"))
    assert f"run {lost.id} pull_request passed over: it has no run record" in text
    assert f"run {forged.id} pull_request passed over: its code came from stranger/fork" in text


def test_a_forced_run_says_so_and_a_push_is_told_of_the_input(project):
    project.push_to_pull_request(BOTH).finish()
    forced = project.pull_request_event("labeled", labels=["ci:force"], label="ci:force")
    assert "- api, web: the label ci:force or the input" in forced.summary
    assert from_fixture(forced, "explain", "ci:force").startswith("Label ci:force: set")

    project.push({"core/c.c": "4"}).finish()
    project.push({"api/a.c": "5", "web/w.js": "5"}).finish(jobs={"web": "failure"})
    push = project.push({"web/w.js": "6"})
    assert "To run all that the rules want, set the Action's input" in push.summary
    api = from_fixture(push, "explain", "job:api")
    assert "Set the Action's input `force`: it runs all its rows" in api
    assert "Change the component api (api/**): it runs all its rows" in api


def test_a_pack_that_has_not_opted_in_is_told_what_it_would_save(tmp_path, github):
    project = Project(tmp_path, github, API_AND_WEB.replace("skip_passed = true", ""))
    first = project.push_to_pull_request(BOTH).finish()
    second = project.push_to_pull_request({"web/w.js": "3"})

    assert "skip_passed" not in visible(first)
    assert f"this run would save 1 job: api passed with the same inputs in run {first.id}." in second.summary
    assert "Done elsewhere" not in second.summary
    assert "What `skip_passed = true` would leave out" in from_fixture(second, "explain", "job:api")


@pytest.mark.parametrize("url", ["javascript:alert(1)", "https://a.test/x) [b](javascript:c)", "//a.test"])
def test_names_and_urls_from_other_runs_stay_text(tmp_path, github, url):
    project = Project(tmp_path, github, API_AND_WEB.replace('run = "make api"', 'run = "make", listed_as = "api *"'))
    first = project.push_to_pull_request(BOTH).finish()
    name = "api <img src=x> | [a](https://a.test) @team\n::error::x"
    first.entry["jobs"][1] = {"name": name, "conclusion": "success", "html_url": url}
    second = project.push_to_pull_request({"README.md": "more"})

    assert second.job_names == []
    for markup in ("<img", "[a](", "@team", "](javascript", "](//"):
        assert markup not in visible(second)
    assert not any(line.lstrip().startswith("::error") for line in second.log.splitlines())


def test_many_rows_are_folded_and_the_fixture_keeps_only_what_decides(tmp_path, github):
    shards = json.dumps([f"s{number}" for number in range(256)])
    project = Project(tmp_path, github, TARGETS.replace('target = "targets"', f"shard = {shards}"))
    project.push_to_pull_request(BOTH).finish(jobs={"test (s7)": "failure"})
    project.push_to_pull_request({"README.md": "1"}).finish(jobs={"test (s7)": "cancelled"})
    run = project.push_to_pull_request({"README.md": "2"})

    assert run.job_names == ["test (s7)"]
    assert run.summary.count("[log](") == 255
    assert len(run.summary.partition("<details>")[0].splitlines()) < 25
    assert len(run.log.splitlines()) < 30
    assert len(fixture_of(run)) < min(400 * 256, len(json.dumps(run.record["facts"])))
    assert replayed(run) == run.plan


@pytest.mark.parametrize("secret", ["hunter2-hunter2", "success", "setup"])
def test_a_secret_is_hidden_and_the_fixture_still_leaves_out_the_same_rows(tmp_path, github, secret):
    pack = API_AND_WEB.replace('run = "make api"', 'row = { kind = "a", auth = "{api_token}" }, run = "make"')
    project = Project(tmp_path, github, pack + 'inputs.api_token = ""')
    first = project.push_to_pull_request(BOTH, API_TOKEN=secret).finish()
    first.entry["jobs"].append((f"notify {secret}", "success"))
    second = project.push_to_pull_request({"web/w.js": "3"}, API_TOKEN=secret)

    assert second.job_names == ["web"]
    assert "hunter2" not in second.summary + second.log + json.dumps(second.record)
    jobs = replayed(second)["jobs"]
    assert (jobs["api"]["action"], jobs["web"]["notes"]) == ("prebuilt", second.plan["jobs"]["web"]["notes"])


@pytest.fixture
def staged(tmp_path, github, site):
    project = Project(tmp_path, github, STAGES.replace("BUCKET", f"{site.url}/bucket"))
    site.keys += [f"bucket/{run_id}/{stage}.tar" for run_id in range(101, 110) for stage in ("core", "api")]
    return project


def test_a_copied_stage_shows_the_job_that_built_it(staged):
    main = staged.push({"core/c.c": "1"}).finish()
    run = staged.push_to_pull_request({"api/a.c": "2"})

    line = f"build (core) passed in run {main.id} build (core) {link_of(run, 'build')}"
    assert line in words(run.log)
    assert line in words(from_fixture(run, "explain", "stage:core"))
    assert f"build (api): api/a.c differs from run {main.id}" in from_record(run, "explain", "stage:api")
    assert replayed(run) == run.plan


def test_the_fixture_of_a_busy_branch_keeps_what_decides_its_stages(staged):
    staged.push({"core/c.c": "1"}).finish()
    staged.push({"api/a.c": "2"}).finish(jobs={"build (api)": "failure"})
    for run_id in range(1, 41):
        staged.repo.add_run(run_id, "a" * 40, hours=2, workflow="ci.yml", conclusion="cancelled")
    run = staged.push_to_pull_request({"README.md": "more"})

    assert run.job_names == ["build (api)"]
    assert "Of the earlier runs it keeps what decides the plan" in run.summary
    assert len(fixture_of(run)) < len(json.dumps(run.record["facts"])) / 2
    assert replayed(run) == run.plan


def test_a_copy_by_hand_says_that_it_has_no_proof(staged):
    run = staged.push_to_pull_request({"api/a.c": "2"}, COPY="core")

    assert "| build (core) | none: copied by hand from run 77 |" in run.summary
    assert "passed" not in visible(run)


def test_an_awaited_stage_says_so(staged):
    workflow = staged.workspace.root / ".github/workflows/ci.yml"
    pack = staged.workspace.root / "ci-rules/pack.toml"
    write(workflow, workflow.read_text() + WAITING_JOB)
    write(pack, pack.read_text() + "wait_minutes = 90")
    main = staged.push().progress()
    run = staged.push_to_pull_request({"api/a.c": "2"})

    assert f"| build (core) | awaited: run {main.id} is building it |" in run.summary
    assert f"This run waits up to 1 h 30 min for run {main.id} to build core" in run.summary
    assert replayed(run) == run.plan


@pytest.mark.parametrize(
    ("setting", "is_listed"),
    [
        ("skip_passed = true", True),
        ('pruning = "apply"', True),
        ('jobs.lint = { skip_passed = true, run = "make" }', True),
        ('skip_passed = false\npruning = "report"', False),
        ("", False),
    ],
)
def test_labels_lists_the_force_label_where_it_has_an_effect(tmp_path, setting, is_listed):
    write(tmp_path / "ci-rules/pack.toml", API_AND_WEB.replace("skip_passed = true", setting))

    assert ("ci:force" in cli("labels").stdout) == is_listed
    assert ("ci:force" in cli("labels", "--format", "json").stdout) == is_listed
