"""What a row's key covers. In each test a first push passes, and a second differs from it in one way."""

import os

import pytest
from support.project import ACTION, API_AND_WEB, Project

BOTH = {"api/a.c": "2", "web/w.js": "2"}
TOP = 'format = 2\nskip_passed = true\nignore = ["**/*.md"]\n'
COMPONENTS = TOP + 'components.api.paths = ["api/**"]\ncomponents.web.paths = ["web/**"]\n'


@pytest.fixture
def passed(tmp_path, github):
    def make(pack=API_AND_WEB, files=None, first=BOTH):
        project = Project(tmp_path, github, pack, files)
        project.first = project.push_to_pull_request(first).finish()
        return project

    return make


def notes(run, group):
    return " ".join(run.plan["jobs"][group]["notes"])


@pytest.mark.parametrize(
    ("change", "names"),
    [
        ({"core/new.c": "1"}, ["api"]),
        ({"core/old.c": None}, ["api"]),
        ({"core/old.c": None, "core/renamed.c": "int old;\n" * 20}, ["api"]),
        ({"unowned.cfg": "1"}, ["api", "web"]),
        ({"ci-rules/more.toml": "# A comment.\n"}, ["api", "web"]),
        ({"api/notes.md": "1"}, []),
    ],
)
def test_the_paths_that_would_affect_a_row_are_in_its_key(passed, change, names):
    assert passed().push_to_pull_request(change).job_names == names


def test_a_files_mode_and_a_submodules_pin_are_in_the_key(passed):
    project = passed()
    project.workspace.git("checkout", "topic")
    (project.workspace.root / "api/a.c").chmod(0o755)
    assert project.push_to_pull_request().finish().job_names == ["api"]

    project.push_to_pull_request(gitlinks={"web/vendor": "1" * 40}).finish()
    assert project.push_to_pull_request(gitlinks={"web/vendor": "2" * 40}).job_names == ["web"]


def test_what_main_has_gained_is_in_the_key_of_a_test_merge(passed):
    project = passed()
    project.push({"core/old.c": "from main"}).finish()

    assert project.push_to_pull_request({"README.md": "more"}).job_names == ["api"]


def test_a_file_that_a_link_shows_is_in_the_key_of_the_links_component(passed):
    project = passed()
    project.workspace.git("checkout", "topic")
    os.symlink("../api", project.workspace.root / "web/shared")
    project.push_to_pull_request().finish()

    assert project.push_to_pull_request({"api/a.c": "3"}).job_names == ["api", "web"]


def test_a_job_that_always_runs_depends_on_every_path_that_would_run_it(passed):
    project = passed(API_AND_WEB + 'jobs.lint.run = "make lint"')

    assert project.push_to_pull_request({"web/w.js": "3"}).finish().job_names == ["web", "lint"]
    assert project.push_to_pull_request({"README.md": "more"}).job_names == ["lint"]


def test_a_job_that_documents_do_not_start_does_not_depend_on_them(passed):
    project = passed(API_AND_WEB + 'jobs.lint.run = "make lint"\n[[skip]]\nwhen.relevant_change = false')

    assert project.push_to_pull_request({"README.md": "more"}).job_names == []


def test_a_job_that_runs_on_every_push_depends_there_on_every_component(passed):
    project = passed(COMPONENTS + 'jobs.api = { when = [{ affected = "api" }, { event = "push" }], run = "make" }')
    project.push({"api/a.c": "3"}).finish()

    assert project.push({"web/w.js": "3"}).job_names == ["api"]


@pytest.mark.parametrize(
    "loop", ['"{affected}"', '{ from = "affected", unless.item = "core" }', '{ from = "affected", chunks = 256 }']
)
def test_a_row_for_one_component_depends_on_that_one_alone(passed, loop):
    pack = API_AND_WEB.partition("jobs.")[0] + f'[jobs.check]\nmatrix.part = {loop}\nrun = "make $PART"'
    project = passed(pack)

    [name] = project.push_to_pull_request({"web/w.js": "3"}).finish().job_names
    assert "web" in name
    assert any("api" in name for name in project.push_to_pull_request({"core/old.c": "2"}).job_names)


def test_a_row_for_a_chunk_depends_on_its_own_components_and_what_they_need(passed):
    pack = COMPONENTS + (
        'components.cli = { paths = ["cli/**"], needs = ["core"] }\ncomponents.core.paths = ["core/**"]\n'
        '[jobs.check]\nmatrix.parts = { from = "affected", unless.item = "core", chunks = 2 }\n'
        'row = { name = { value = "{parts}", as = "brief" }, parts = "{parts}" }\n'
        'named_by = "name"\nrun = "make $PARTS"'
    )
    project = passed(pack, first=BOTH | {"cli/c.c": "1"})

    for path, chunk in [("web/w.js", "web"), ("cli/c.c", "api and 1 more"), ("core/old.c", "api and 1 more")]:
        [name] = project.push_to_pull_request({path: "3"}).finish().job_names
        assert name == f"check (row0: {chunk})"


def test_a_row_that_another_component_brings_in_depends_on_that_one_too(passed):
    pack = (
        TOP + 'components.keys.also = { type = "list", choices = "components" }\n'
        'components.api = { paths = ["api/**"], also = ["web"] }\ncomponents.web.paths = ["web/**"]\n'
        '[jobs.check]\nmatrix.part = { from = "changed", follow = "also" }\nrun = "make $PART"'
    )

    names = passed(pack).push_to_pull_request({"api/a.c": "3"}).job_names

    assert any("web" in name for name in names)


def test_a_row_that_is_given_a_list_of_components_depends_on_them_all(passed):
    project = passed(COMPONENTS + '[jobs.api]\nwhen.affected = "api"\nrow.parts = "{affected}"\nrun = "make $PARTS"')

    assert project.push_to_pull_request({"web/w.js": "3"}).job_names != []


def test_a_producer_runs_again_for_a_consumer_that_does(passed):
    pack = API_AND_WEB + 'jobs.test = { needs = ["api"], run = "make test" }'
    project = passed(pack)
    assert project.push_to_pull_request({"web/w.js": "3"}).finish().job_names == ["web"]

    project.push_to_pull_request({"api/a.c": "3"}).finish(jobs={"test": "failure"})
    again = project.push_to_pull_request({"README.md": "more"})

    assert again.job_names == ["api", "test"]
    assert "but test runs and needs it" in notes(again, "api")


def test_a_producer_that_the_pack_does_not_describe_depends_on_everything(passed):
    pack = (
        COMPONENTS + 'jobs.package = { on_demand = true, run = "make package" }\n'
        'jobs.api = { when.affected = "api", needs = ["package"], run = "make api" }'
    )

    assert passed(pack).push_to_pull_request({"web/w.js": "3"}).job_names == ["package", "api"]


def test_what_needs_a_job_that_is_never_left_out_is_never_left_out(passed):
    pack = (
        COMPONENTS + 'jobs.fetch = { when.affected = "api", skip_passed = false, run = "make fetch" }\n'
        'jobs.api = { needs = ["fetch"], run = "make api" }'
    )

    assert passed(pack).push_to_pull_request({"README.md": "more"}).job_names == ["fetch", "api"]


def test_values_are_in_the_key_but_the_run_and_the_commit_are_not(passed):
    pack = (
        COMPONENTS + 'inputs.level = "quick"\n[jobs.api]\nwhen.affected = "api"\nnamed_by = ["level"]\n'
        'row = { level = "{level}", version = "1.0+{short_sha}", folder = "{run_id}" }\nrun = "make"'
    )
    project = passed(pack)
    assert project.push_to_pull_request({"README.md": "more"}).finish().job_names == []

    deeper = project.push_to_pull_request({"README.md": "again"}, LEVEL="full")
    assert "its value level differs" in notes(deeper, "api")


def api_with(step, own_setting="skip_passed = true"):
    return COMPONENTS + f'[jobs.api]\nwhen.affected = "api"\nsteps = [{step}]\n{own_setting}'


@pytest.mark.parametrize(
    ("step", "event", "cause"),
    [
        ('{ if = "!github.event.pull_request.draft", run = "make" }', {"pull": {"draft": True}}, "draft"),
        (
            """{ if = "contains(github.event.pull_request.labels.*.name, 'slow')", run = "make" }""",
            {"labels": ["slow"]},
            "labels",
        ),
        ("""{ if = "github.base_ref == 'main'", run = "make" }""", {"GITHUB_BASE_REF": "main"}, "base_ref"),
        ('{ run = "make BRANCH=$GITHUB_HEAD_REF" }', {"GITHUB_HEAD_REF": "other"}, "head_ref"),
        ('{ run = "ci/test.sh" }', {"GITHUB_ACTOR": "bot"}, "actor"),
        ('{ uses = "acme/check-title@v1" }', {"pull": {"title": "wip"}}, "title"),
        ('{ uses = "acme/require-label@v1" }', {"labels": ["ok"]}, "labels"),
        ('{ run = "gh pr view" }', {"pull": {"body": "more"}}, "body"),
    ],
)
def test_what_a_job_reads_from_the_event_is_in_the_key(passed, step, event, cause):
    project = passed(api_with(step), {"ci/test.sh": 'test "$GITHUB_ACTOR" != bot'})
    assert project.push_to_pull_request({"README.md": "more"}).finish().job_names == []

    differing = project.push_to_pull_request({"README.md": "again"}, **event)

    assert differing.job_names == ["api"]
    assert cause in notes(differing, "api")


@pytest.mark.parametrize(
    ("step", "cause"),
    [
        ("""{ run = 'jq . "$GITHUB_EVENT_PATH"' }""", "GITHUB_EVENT_PATH"),
        ("""{ if = "vars.SLOW == 'yes'", run = "make" }""", "vars.slow"),
        ('{ run = "make", env.ALL = "${{ toJSON(github) }}" }', "whole event"),
        ('{ run = "make", env.WEB = "${{ fromJSON(needs.setup.outputs.plan).affected_components[0] }}" }', "affected"),
        ('{ uses = "actions/checkout@v4", with.fetch-depth = 0 }', "github.sha"),
        ('{ run = "git fetch --unshallow && git log --format=%s" }', "github.sha"),
        ("""{ if = "needs.setup.outputs.newest_run == 'true'", run = "make" }""", "newest_run"),
        ('{ uses = "actions/checkout@v4", with = { repository = "acme/data", path = "data" } }', "github.sha"),
    ],
)
def test_a_row_whose_inputs_are_not_all_in_the_tree_runs_again(passed, step, cause):
    again = passed(api_with(step)).push_to_pull_request({"README.md": "more"})

    assert again.job_names == ["api"]
    assert cause in notes(again, "api")


def test_an_action_that_is_given_a_name_with_label_in_it_is_not_taken_to_read_labels(passed):
    project = passed(api_with('{ uses = "acme/notify@v1", with.text = "linux_test_labels" }'))

    assert project.push_to_pull_request({"README.md": "more"}, labels=["bug"]).job_names == []


def test_an_action_that_only_installs_a_tool_is_not_taken_to_read_the_event(passed):
    project = passed(api_with('{ uses = "astral-sh/setup-uv@v6" }, { run = "make && git diff --exit-code" }', ""))

    assert project.push_to_pull_request({"README.md": "more"}, pull={"title": "new"}).job_names == []


@pytest.mark.parametrize(
    "keys",
    [
        'run = "make"\npermissions.packages = "write"',
        'run = "make"\nenv.KEY = "${{ secrets.DEPLOY }}"',
        'run = "curl $GITHUB_API_URL/repos"',
        'steps = [{ uses = "acme/commitlint@v1" }]',
    ],
)
@pytest.mark.parametrize(("own_setting", "names"), [("", ["api"]), ("skip_passed = true", [])])
def test_a_job_that_may_reach_outside_is_left_out_only_if_it_says_so_itself(passed, keys, own_setting, names):
    project = passed(COMPONENTS + f'[jobs.api]\nwhen.affected = "api"\n{keys}\n{own_setting}')

    assert project.push_to_pull_request({"README.md": "more"}).job_names == names


def test_each_leg_of_a_matrix_is_judged_by_its_own_job(tmp_path, github):
    long = "x" * 120
    pack = COMPONENTS + f'[jobs.api]\nwhen.affected = "api"\nmatrix.kind = ["a [1]", "a*", "{long}"]\nrun = "make"'
    project = Project(tmp_path, github, pack)
    first = project.push_to_pull_request(BOTH)
    plain, starred, cut = first.job_names
    first.finish()
    first.entry["jobs"] = [
        ("setup", "success"),
        (plain, "success"),
        (starred, "failure"),
        (cut[:97] + "...", "success"),
    ]

    second = project.push_to_pull_request({"README.md": "more"})

    assert second.plan["jobs"]["api"]["matrix"] == [{"kind": "a*"}]


HAND_WRITTEN = f"""
on: pull_request
jobs:
  setup:
    runs-on: ubuntu-24.04
    outputs:
      plan: ${{{{ steps.plan.outputs.plan }}}}
    steps:
      - id: plan
        uses: {ACTION}
  api:
    needs: setup
    if: fromJSON(needs.setup.outputs.plan).jobs.api.action == 'run'
"""
STEPS = "    runs-on: ubuntu-24.04\n    steps: [{run: make}]\n"
ONLY_API = COMPONENTS + 'jobs.api.when.affected = "api"\n'
OWN_MATRIX = STEPS + "    strategy: {matrix: {os: [a, b]}}\n"
CALL = "    uses: ./.github/workflows/called.yml\n"
CALLED = "on: workflow_call\njobs:\n  one:\n" + STEPS + "  two:\n" + STEPS


@pytest.mark.parametrize(
    ("rest", "listed", "has_ended", "action"),
    [
        (OWN_MATRIX, {"api (a)": "success", "api (b)": "success"}, True, "prebuilt"),
        (OWN_MATRIX, {"api (a)": "success", "api (b)": "failure"}, True, "run"),
        (OWN_MATRIX, {"api (a)": "success"}, False, "run"),
        (CALL, {"api / one": "success", "api / two": "success"}, False, "prebuilt"),
        (CALL, {"api / one": "success"}, False, "run"),
        (CALL, {"api / one": "success", "api / two": "skipped"}, True, "run"),
        (STEPS + "  report:\n    needs: api\n" + STEPS, {"api": "success", "report": "failure"}, True, "run"),
        (STEPS + "  other:\n    name: api\n" + STEPS, {"api": "success", "api ": "failure"}, True, "run"),
    ],
)
def test_a_hand_written_row_counts_once_all_its_jobs_have_passed(tmp_path, github, rest, listed, has_ended, action):
    files = {".github/workflows/ci.yml": HAND_WRITTEN + rest, ".github/workflows/called.yml": CALLED}
    project = Project(tmp_path, github, ONLY_API, files)
    first = project.push_to_pull_request(BOTH)
    if has_ended:
        first.finish("failure")
    first.progress(**listed)

    assert project.push_to_pull_request({"README.md": "more"}).plan["jobs"]["api"]["action"] == action


def test_a_script_that_a_job_runs_is_in_its_key_even_if_it_is_ignored(passed):
    project = passed(api_with('{ run = "sh docs/check.md" }'), {"docs/check.md": "true"})

    assert project.push_to_pull_request({"docs/check.md": "false"}).job_names == ["api"]


def test_what_follows_a_deployment_runs_with_it(passed):
    pack = (
        COMPONENTS + 'jobs.deploy = { when.affected = "api", permissions.pages = "write", run = "make deploy" }\n'
        'jobs.smoke = { needs = ["deploy"], run = "make smoke" }'
    )

    assert passed(pack).push_to_pull_request({"README.md": "more"}).job_names == ["deploy", "smoke"]


def test_shards_that_are_numbered_by_their_place_all_run_again(tmp_path, github):
    step = '{ run = "test --shard ${{ strategy.job-index }}" }'
    project = Project(tmp_path, github, api_with(step, 'matrix.shard = ["a", "b"]'))
    first = project.push_to_pull_request(BOTH)
    first.finish(jobs={first.job_names[1]: "failure"})

    assert project.push_to_pull_request({"README.md": "more"}).job_names == first.job_names


def test_a_row_that_is_given_the_commit_itself_runs_for_each_commit(passed):
    project = passed(api_with('{ run = "make" }', 'row.commit = "{sha}"'))

    assert "its value commit differs" in notes(project.push_to_pull_request({"README.md": "more"}), "api")


def test_the_component_that_selects_a_target_is_in_its_rows_keys(passed):
    pack = COMPONENTS + (
        'targets = { x86 = {}, arm = {} }\nselect.default = [{ when.target = "x86" }]\n'
        'select.add = [{ when = { target = "arm", affected = "web" } }]\n'
        'jobs.api = { when.affected = "api", matrix.target = "targets", run = "make" }'
    )

    assert "api (arm)" in passed(pack).push_to_pull_request({"web/w.js": "3"}).job_names


def test_stages_are_not_left_out_by_paths_that_no_saving_vouches_for(passed):
    pack = COMPONENTS + (
        'components.api.stage = "core"\nstages.core = {}\njobs.web = { when.affected = "web", run = "make web" }\n'
        'jobs.build = { matrix.stage = "stages", run = "make" }'
    )

    assert passed(pack).push_to_pull_request({"web/w.js": "3"}).plan["jobs"]["build"]["action"] == "run"


API_RUNS = "fromJSON(needs.setup.outputs.plan).jobs.api.action == 'run'"
GATE = f"  gate:\n    needs: [setup, api]\n    steps: [{{uses: '{ACTION}', with: {{command: gate}}}}]\n"
READS_MODE = "    steps:\n      - run: make ${{ needs.setup.outputs.mode }}\n"
UPLOADS = "      - uses: actions/upload-artifact@v4\n  api:"
PASSED_ON = "${{ fromJSON(steps.plan.outputs.plan).outputs.mode }}"


NESTED = "${{ fromJSON(fromJSON(needs.setup.outputs.plan).outputs.mode).level }}"
READS_IN_SETUP = "      - run: echo ${{ fromJSON(steps.plan.outputs.plan).jobs.api.action }}\n  api:"
NAMED_FILES = {
    "ci/check.sh": "gh pr view --json commits",
    ".github/actions/fetch/action.yml": "runs: {using: composite, steps: [{uses: actions/download-artifact@v4}]}",
}


def with_output(definition):
    return HAND_WRITTEN.replace("    outputs:\n", f"    outputs:\n      mode: {definition}\n")


@pytest.mark.parametrize(
    ("workflow", "cause"),
    [
        (
            HAND_WRITTEN + STEPS + f"  e2e:\n    needs: setup\n    steps:\n      - if: {API_RUNS}\n        run: make\n",
            "the job e2e does more or less",
        ),
        (
            with_output("${{ steps.plan.outputs.running }}") + STEPS + "  e2e:\n    needs: setup\n" + READS_MODE,
            "the job e2e does more or less",
        ),
        (HAND_WRITTEN + STEPS + GATE + "  release:\n    needs: gate\n" + STEPS, "the job release needs api"),
        (
            with_output("${{ github.event.pull_request.draft && steps.plan.outputs.mode }}") + READS_MODE,
            "reads needs.setup.outputs.mode",
        ),
        (
            HAND_WRITTEN.replace("  api:", UPLOADS) + "    steps: [{uses: actions/download-artifact@v4}]\n",
            "may download what the job setup uploads",
        ),
        (HAND_WRITTEN + "    steps: [{run: git push}]\n", "no `permissions` say"),
        (HAND_WRITTEN + "    steps: [{run: ci/check.sh}]\n", "asks GitHub's API"),
        (HAND_WRITTEN.replace("  api:", READS_IN_SETUP) + STEPS, "the job setup does more or less"),
        (HAND_WRITTEN + STEPS + GATE.replace("steps: [", f'steps: [{{if: "{API_RUNS}", run: report}}, '), "job gate"),
        (
            HAND_WRITTEN.replace("  api:", UPLOADS) + "    steps: [{uses: ./.github/actions/fetch}]\n",
            "may download what the job setup uploads",
        ),
        (HAND_WRITTEN + STEPS + GATE.replace("    steps:", f"    if: {API_RUNS}\n    steps:"), "the job gate"),
        (with_output(PASSED_ON) + READS_MODE + GATE, ""),
        (HAND_WRITTEN.replace("outputs.plan }}", "outputs.plan || '{}' }}") + STEPS, ""),
        (HAND_WRITTEN + f"    steps:\n      - run: make {NESTED}\n", ""),
        (HAND_WRITTEN + "    steps: [{name: Scan for secrets., run: make}]\n", ""),
    ],
)
def test_a_row_runs_if_the_workflow_ties_it_to_more_than_the_pack_knows(passed, workflow, cause):
    pack = ONLY_API + 'outputs.mode = "quick"\nstep_outputs.running = "{plan.running}"\n'

    again = passed(pack, NAMED_FILES | {".github/workflows/ci.yml": workflow}).push_to_pull_request(
        {"README.md": "more"}
    )

    assert again.job_names == (["api"] if cause else [])
    assert cause in notes(again, "api")


def test_a_named_job_that_calls_another_repository_with_secrets_is_not_left_out(passed):
    workflow = HAND_WRITTEN + "    uses: acme/deploy/.github/workflows/deploy.yml@v1\n    secrets: inherit\n"
    project = passed(ONLY_API + 'jobs.api.listed_as = "api*"', {".github/workflows/ci.yml": workflow})

    assert "it uses secrets" in notes(project.push_to_pull_request({"README.md": "more"}), "api")


def test_a_shared_stage_has_passed_only_for_the_targets_of_its_run(passed):
    pack = COMPONENTS + (
        'pruning = "apply"\ncomponents.api.stage = "core"\nstages.core = {}\ntargets = { x86 = {}, arm = {} }\n'
        'labels."ci:*".choices = "targets"\nselect.default = [{ when.target = "x86" }]\n'
        'jobs.build = { matrix.stage = "stages", run = "make" }\njobs.test = { needs = ["build"], run = "make test" }'
    )
    project = passed(pack)
    assert project.push_to_pull_request({"README.md": "more"}).finish().job_names == []

    wider = project.pull_request_event("labeled", labels=["ci:arm"], label="ci:arm")

    assert not wider.is_idle
    assert "is not for arm" in notes(wider, "build")
    assert wider.plan["jobs"]["test"]["action"] == "run"
