"""`skip_passed` in an adopted workflow. A first run passes, and a second has the same tree or differs in one way."""

import pytest
from support.adopted import AdoptedProject, finish, gate_of, planned

MAKE = "steps: [{run: make}]"
SUMMARY = "if: always(), steps: [{uses: re-actors/alls-green@v1, with: {jobs: '${{ toJSON(needs) }}'}}]"
UPLOAD = "steps: [{uses: actions/upload-artifact@v4}]"
DOWNLOAD = "steps: [{uses: actions/download-artifact@v4}]"
MATRIX = "strategy: {matrix: {os: [linux, mac], py: [3.1, '3.20'], exclude: [{os: mac, py: 3.1}]}}"
COMPONENTS = 'components = { api.paths = ["api/**"], web.paths = ["web/**"] }\n'


@pytest.fixture
def first(tmp_path, github):
    def start(jobs, rules="", **options):
        project = AdoptedProject(tmp_path, github, jobs, f"skip_passed = true\n{rules}", **options)
        return project.push_to_pull_request({"api/a.c": "2", "web/w.js": "2"})

    return start


def again(run, **options):
    return run.project.pull_request_event("ready_for_review", **options)


def test_a_job_that_passed_is_left_out_and_the_summary_job_stands_aside(first):
    jobs = {"api": MAKE, "web": f"name: Web tests, {MAKE}", "green": f"needs: [api, web], {SUMMARY}"}
    rules = COMPONENTS + 'jobs.api.when.affected = "api"\njobs.web.when.affected = "web"'
    run = finish(first(jobs, rules), "api", "Web tests", "green")
    second = run.project.push_to_pull_request({"api/a.c": "3"})
    assert planned(second) == ["api"]
    assert gate_of(second, {"api": "success", "web": "skipped"}).left_out == "true"


@pytest.mark.parametrize(
    ("name", "legs"),
    [
        ("", ["test (linux, 3.1)", "test (linux, 3.20)", "test (mac, 3.20)"]),
        ("name: '${{ matrix.os }} ${{ matrix.py }}',", ["linux 3.1", "linux 3.20", "mac 3.20"]),
        ("name: \"${{ matrix.os == 'mac' && 'Apple' || 'Other' }}\",", ["Other", "Other", "Apple"]),
    ],
)
@pytest.mark.parametrize("last_leg", ["success", "failure", "skipped", "absent"])
def test_each_leg_of_a_jobs_own_matrix_must_be_listed_as_passed(first, name, legs, last_leg):
    run = finish(first({"lint": MAKE, "test": f"{name} {MATRIX}, {MAKE}"}), "lint")
    run.entry["jobs"] += [(leg, "success") for leg in legs[:-1]]
    if last_leg != "absent":
        run.entry["jobs"].append((legs[-1], last_leg))
    assert planned(again(run)) == ([] if last_leg == "success" else ["test"])


def test_a_job_that_its_own_condition_skipped_proves_nothing(first):
    jobs = {"changes": MAKE, "test": f"needs: changes, if: needs.changes.outputs.code, {MAKE}"}
    second = again(finish(first(jobs), "changes", test="skipped"))
    assert planned(second) == ["changes", "test"]
    assert "its job ended as skipped" in second.notes("test")


@pytest.mark.parametrize(
    "build",
    [
        f"if: github.event.pull_request.title != 'x', {MAKE}",
        "steps: [{run: make, if: github.event.pull_request.title != 'x'}]",
    ],
)
def test_a_key_holds_what_the_job_and_its_needs_read_from_the_event(first, build):
    run = finish(first({"lint": MAKE, "build": build, "test": f"needs: build, {MAKE}"}), "lint", "build", "test")
    assert planned(again(run, pull={"title": "x"})) == ["build", "test"]


@pytest.mark.parametrize(
    "consumer",
    [
        f"needs: build, {MAKE}",
        f"needs: build, if: always(), {DOWNLOAD}",
        "needs: build, if: always(), steps: [{run: 'echo ${{ needs.build.outputs.version }}'}]",
        f"needs: build, if: \"!cancelled() && needs.build.result == 'success'\", {MAKE}",
        "uses: acme/ci/.github/workflows/test.yml@v1, needs: build, if: always()",
    ],
)
@pytest.mark.parametrize("rules", ["", "jobs.test = { needs = [], after = [] }"])
def test_a_producer_is_not_left_out_while_a_job_that_takes_from_it_runs(first, consumer, rules):
    second = again(finish(first({"test": consumer, "build": UPLOAD}, rules), "build", test="failure"))
    assert sorted(planned(second)) == ["build", "test"]
    assert "but test runs and needs it" in second.notes("build")


def test_a_skip_passes_down_past_a_job_that_only_waits(first):
    jobs = {"a": MAKE, "b": f"needs: a, if: always(), {MAKE}", "c": f"needs: b, {MAKE}"}
    assert planned(again(finish(first(jobs), "a", "b", c="failure"))) == ["a", "b", "c"]


@pytest.mark.parametrize(
    ("own", "result"), [("always()", "success"), ("failure()", "skipped"), ("github.event_name == 'push'", "skipped")]
)
def test_a_job_that_only_waits_or_cannot_start_keeps_no_other(first, own, result):
    second = again(
        finish(first({"build": MAKE, "later": f"needs: build, if: {own}, {MAKE}"}), "build", later="failure")
    )
    assert planned(second) == ["later"]
    gate_of(second, {"build": "skipped", "later": result})


@pytest.mark.parametrize(
    ("jobs", "cause"),
    [
        ({"test": f"if: vars.SLOW, {MAKE}"}, "reads vars.slow"),
        ({"test": f"name: same, {MAKE}", "other": f"name: same, {MAKE}"}, "cannot be told from another row's"),
        ({"test": f"name: setup, {MAKE}"}, "the name of the job test cannot be told from that of setup"),
        ({"other": UPLOAD, "test": f"needs: other, if: always(), {DOWNLOAD}"}, "whether or not that has passed"),
        ({"other": f"continue-on-error: true, {UPLOAD}", "test": f"needs: other, {DOWNLOAD}"}, "hides a failure"),
        (
            {"test": MAKE, "other": "needs: test, steps: [{run: 'echo ${{ toJSON(needs) }}'}]"},
            "the job other needs test, and has no guard",
        ),
        (
            {
                "other": "steps: [{uses: acme/changed@v1}]",
                "test": "needs: other, steps: [{run: make, if: needs.other.outputs.code}]",
            },
            "works with the outputs of other, which its key does not settle",
        ),
    ],
)
def test_the_plan_says_why_a_job_is_never_left_out(first, jobs, cause):
    second = again(finish(first(jobs, "jobs.test.skip_passed = true"), "test", "other", "same"))
    assert "test" in planned(second)
    assert cause in second.notes("test")


def test_a_run_that_another_workflow_called_uses_no_proof_and_keeps_no_record(first):
    run = finish(first({"test": MAKE}), "test")
    workspace = run.project.workspace
    caller = run.variables["GITHUB_WORKFLOW_REF"].replace("ci.yml", "release.yml")
    variables = run.variables | {"GITHUB_RUN_ID": "200", "GITHUB_WORKFLOW_REF": caller}
    called = workspace.configure(run.event, run.payload, cwd=workspace.root, **variables)
    assert planned(called) == ["test"]
    assert "another workflow has called this one" in called.plan["jobs"]["test"]["notes"][0]
    assert "record_name" not in called.outputs
    assert planned(again(run)) == []


@pytest.mark.parametrize(
    ("top", "rules"),
    [
        ("on: pull_request", 'facts.sources.paths = ["api/**"]\njobs.test.when.sources = true'),
        ("on:\n  pull_request:\n    paths: ['api/**']", ""),
        ("on:\n  pull_request:\n    paths: ['api/**']", 'ignore = ["**/*.md"]'),
    ],
)
@pytest.mark.parametrize("path", ["api/a.c", "api/notes.md"])
def test_a_key_holds_the_paths_of_a_filter(first, top, rules, path):
    run = finish(first({"test": MAKE}, COMPONENTS + rules, top=top), "test")
    assert planned(again(run)) == []
    assert planned(run.project.push_to_pull_request({path: "3"})) == ["test"]


@pytest.mark.parametrize(
    ("actor", "api", "expected"), [("bot", "skipped", ["api", "web"]), ("ann", "success", ["web"])]
)
def test_a_green_push_whose_job_its_own_condition_skipped_is_no_base(tmp_path, github, actor, api, expected):
    rules = COMPONENTS + 'jobs.api.when.affected = "api"\njobs.web.when.affected = "web"'
    project = AdoptedProject(tmp_path, github, {"api": f"if: github.actor != 'bot', {MAKE}", "web": MAKE}, rules)
    finish(project.push({"unowned": "1"}, GITHUB_ACTOR="ann"), "api", "web")
    finish(project.push({"api/a.c": "2"}, GITHUB_ACTOR=actor), api=api)
    assert planned(project.push({"web/w.js": "2"}, GITHUB_ACTOR="ann")) == expected
