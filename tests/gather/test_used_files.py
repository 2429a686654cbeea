"""A job runs when a file that it uses changes, whoever owns that file."""

import json
import os
import random
import shutil
from itertools import permutations, product

import pytest
from support.running import cli, cli_plan, write
from support.workspace import HOME

from control_plane.gather.checkout.links import Links

PARTS = """
format = 2
components.api.paths = "api"
components.web.paths = "web"
components.ci.paths = [".github", "tools"]
jobs.lint.when.affected = "ci"
jobs.web.when.affected = "web"
"""
API = 'jobs.api.when.affected = "api"\n'
WORKFLOWS = ".github/workflows/"
INNER = ".github/actions/inner/main.js"
CALLED = {
    WORKFLOWS + "test.yml": "jobs: {a: {uses: ./.github/workflows/deep.yml}}",
    WORKFLOWS + "deep.yml": "jobs: {a: {steps: [{parallel: [{uses: ./.github/actions/outer}]}]}}",
    ".github/actions/outer/action.yml": "runs: {steps: [{uses: ./.github/actions/inner}, {run: sh tools/setup.sh}]}",
    ".github/actions/inner/action.yml": "runs: {using: node24, main: main.js}",
    INNER: "",
    "tools/setup.sh": "",
    "tools/versions.json": '{"python": "3.12"}',
}


def prepare(workspace, pack, files=None):
    workspace.commit({"ci-rules/pack.toml": pack, **CALLED, **(files or {})})


def run_with(workspace, change, workflow="ci.yml"):
    """Return the groups that a pull request runs, and check that its facts replay to the same plan elsewhere."""
    reference = f"{HOME}/{WORKFLOWS}{workflow}@refs/pull/7/merge"
    run = workspace.configure("pull_request", workspace.pull_request(change), GITHUB_WORKFLOW_REF=reference)
    assert cli_plan(write("run.json", run.facts), "--rules", workspace.root / "ci-rules") == run.plan
    return groups_of(run.plan)


def dry(workspace, path, *more):
    return groups_of(cli_plan("--changed", path, *more, cwd=workspace.root))


def groups_of(plan):
    return {group for group, job in plan["jobs"].items() if job["action"] == "run"}


@pytest.mark.parametrize(
    ("job", "workflow"),
    [
        ('jobs.api.uses = "./.github/workflows/test.yml"', "jobs: {}"),
        ('jobs.api.steps = [{ uses = "./.github/actions/outer" }]', "jobs: {}"),
        ("", "jobs: {api: {uses: ./.github/workflows/test.yml}}"),
        ("", "jobs: {check: {if: needs.setup.outputs.api == 'run', uses: ./.github/workflows/test.yml}}"),
    ],
)
def test_a_job_runs_when_an_action_or_script_that_it_reaches_changes(workspace, job, workflow):
    prepare(workspace, PARTS + API + job, {WORKFLOWS + "ci.yml": workflow})
    assert "api" in run_with(workspace, {INNER: "changed"})
    assert "api" in run_with(workspace, {"tools/setup.sh": None})
    assert dry(workspace, ".github/CODEOWNERS", "--workflow", "ci.yml") == {"lint"}


def test_a_file_of_the_component_that_a_job_asks_about_starts_nothing_else(workspace):
    prepare(workspace, PARTS + API + 'jobs.api.run = "sh api/test.sh"', {"api/test.sh": ""})
    assert dry(workspace, "api/test.sh") == {"api"}


def test_a_row_may_hold_a_fixed_url_of_an_artifact(workspace):
    makes = 'jobs.make = { run = "make", produces.app = { url = "https://a.example/app", output = "url" } }\n'
    prepare(workspace, PARTS + API + makes + 'jobs.api.row.url.artifact = "app"\njobs.api.run = "make test"')
    assert "api" in dry(workspace, "api/main.py")


FACT = 'facts.python = { file = "./tools/versions.json", pick = "python" }\n'


@pytest.mark.parametrize(
    "use",
    [
        API + 'jobs.api.row.python = "{python}"',
        API + 'jobs.api.matrix.version = ["{python}"]',
        API + 'outputs.python = "{python}"',
        API + 'jobs.api.row.python = "{python}"\nignore = ["**.json"]',
        'jobs.api = { needs = "web", row.python = "{python}" }',
        'jobs.api.row.python = "{python}"\ncomponents.api.affects = "api"\npruning = "apply"',
    ],
)
def test_a_job_runs_when_the_file_of_one_of_its_facts_changes(workspace, use):
    prepare(workspace, PARTS + FACT + use)
    assert "api" in dry(workspace, "tools/versions.json")
    assert dry(workspace, "tools/other.txt") == {"lint"}


def test_every_row_of_a_loop_over_components_runs_when_the_file_of_its_fact_changes(workspace):
    prepare(workspace, PARTS + FACT + 'jobs.each = { matrix.c = "affected", row = { c = "{c}", python = "{python}" } }')
    plan = cli_plan("--changed", "tools/versions.json", cwd=workspace.root)
    assert [row["c"] for row in plan["jobs"]["each"]["matrix"]] == ["api", "web", "ci"]


@pytest.mark.parametrize(
    "links",
    [
        {"web/schema.json": "../api/data/schema.json"},
        {"web/data": "../api/data/"},
        {"web/schema.json": "../tools/schema.json", "tools/schema.json": "../api/data/schema.json"},
        {"web/schema.json": "../tools/data/schema.json", "tools/data": "../api/data"},
        {"web/root": "..", "web/a": "b", "web/b": "a", "web/outside": "../../api"},
    ],
)
def test_a_change_counts_wherever_a_link_leads_to_it(workspace, links):
    for link, target in links.items():
        (workspace.root / link).parent.mkdir(exist_ok=True)
        (workspace.root / link).symlink_to(target)
    prepare(workspace, PARTS + API, {"api/data/schema.json": "{}"})
    assert {"api", "web"} <= run_with(workspace, {"api/data/schema.json": "[]"})
    assert ("web" in dry(workspace, "api/main.py")) == ("web/root" in links)


def test_a_link_to_a_folder_shows_a_file_under_each_name_that_it_has_there():
    links = Links({"app/vendor": "../lib", "lib/include/a.h": "../src/a.h"})
    assert set(links.widen(["lib/src/a.h"])) == {
        "lib/src/a.h",
        "lib/include/a.h",
        "app/vendor/src/a.h",
        "app/vendor/include/a.h",
    }


@pytest.mark.parametrize(
    ("written", "name"),
    [
        ({"lib/b.h": "a.h", "lib/inc/proj": ".."}, "lib/inc/proj/b.h"),
        ({"lib/b.h": "a.h", "lib/proj": ".", "app/c.h": "../lib/proj/b.h"}, "app/c.h"),
        ({"inc": "lib", "lib/b.h": "../inc/a.h", "app/c.h": "../inc/b.h"}, "app/c.h"),
        ({"app/s": "../lib/sub", "app/c.h": "s/../a.h"}, "app/c.h"),
        ({"app/inc": "../lib"} | {f"lib/p{number}/a.h": "../a.h" for number in range(50)}, "app/inc/p49/a.h"),
    ],
)
def test_links_through_links_lose_no_name(written, name):
    assert name in Links(written).widen(["lib/a.h"])


@pytest.mark.parametrize("seed", range(30))
def test_the_names_of_a_file_are_those_that_the_system_gives(tmp_path, seed):
    rng = random.Random(seed)
    root = tmp_path.resolve() / "root"
    folders = ["a", "a/b", "c"]
    files = [f"{folder}/f" for folder in folders]
    for file in files:
        write(root / file, "")
    written = {}
    for number in range(4):
        link = f"{rng.choice(folders)}/link{number}"
        target = rng.choice([".", *folders, *files, *written])
        if (root / target).is_dir():
            target += rng.choice(["", "/f", "/../f", "/b"])
        written[link] = "../" * link.count("/") + target
        (root / link).symlink_to(written[link])

    # Each link, and what lies up to two more names below it.
    last_parts = ["", "a", "b", "c", "f", *(link.rpartition("/")[2] for link in written)]
    tried = {"/".join(filter(None, parts)) for parts in product(written, last_parts, last_parts)}
    tried = {name for name in tried if all(name.count(f"link{number}") < 2 for number in range(4))}
    for file in files:
        names = set(Links(written).widen([file]))
        real = {name for name in tried | names if (root / name).is_file() and (root / name).samefile(root / file)}
        assert real <= names
        assert all(os.path.realpath(root / name) == str(root / file) for name in names)


@pytest.mark.parametrize("target", ["v2", "/usr/include"])
def test_a_file_that_is_deleted_to_put_a_link_in_its_folders_place_keeps_its_other_name(target):
    links = Links({"app/inc": "../lib/inc", "lib/inc": target})
    assert "app/inc/a.h" in links.widen(["lib/inc", "lib/inc/a.h"])


def test_explain_follows_links_as_the_plan_does(workspace):
    (workspace.root / "web").mkdir()
    (workspace.root / "web/data").symlink_to("../api/data")
    prepare(workspace, PARTS + API, {"api/data/schema.json": "{}"})
    page = cli("explain", "api/data/schema.json", cwd=workspace.root).stdout
    assert "symbolic links also show it as web/data/schema.json" in page
    assert "as web/data/schema.json, it is in the component web" in page
    assert "the job groups that run: web, api" in page


def test_a_path_with_too_many_names_makes_the_change_unknown(workspace):
    folders = [f"api/p{number}" for number in range(12)]
    for one, other in permutations(folders, 2):
        link = workspace.root / one / other.removeprefix("api/")
        link.parent.mkdir(parents=True, exist_ok=True)
        link.symlink_to(f"../../{other}")
    prepare(workspace, PARTS + API)
    assert run_with(workspace, {"api/p0/index.js": ""}) == {"api", "lint", "web"}
    plan = cli_plan("--changed", "api/p0/index.js", cwd=workspace.root)
    assert "symbolic links show api/p0/index.js under more than 1,000 names" in plan["warnings"][0]
    assert dry(workspace, "api/main.py") == {"api"}
    assert "affects everything" in cli("explain", "api/p0/index.js", cwd=workspace.root).stdout


def test_a_link_counts_when_one_on_its_way_is_turned_and_when_the_checkout_is_sparse(workspace):
    prepare(workspace, PARTS + API, {"web/index.js": ""})
    (workspace.root / "web/schema.json").symlink_to("../tools/current/schema.json")
    (workspace.root / "tools/current").symlink_to("v1")
    workspace.commit()
    workspace.git("sparse-checkout", "set", "ci-rules")
    assert dry(workspace, "tools/current") == {"lint", "web"}


NAMED = """
format = 2
skip = [{ when.relevant_change = false }]
components.release.paths = ["release", ".github/workflows/release.yml"]
components.api.paths = "api"
jobs.release.when.changed = "release"
jobs.api.when.affected = "api"
workflows = { "ci.yml".on = ["pull_request"], "nightly.yml".on = ["schedule"] }
"""


def test_a_workflow_that_ci_does_not_call_touches_the_component_that_lists_it(workspace):
    prepare(workspace, NAMED, {WORKFLOWS + "ci.yml": "on: pull_request"})
    assert run_with(workspace, {WORKFLOWS + "release.yml": "on: release"}) == {"release"}
    assert run_with(workspace, {WORKFLOWS + "stale.yml": "on: schedule"}) == set()


@pytest.mark.parametrize(("jobs", "groups"), [({}, set()), ({"a": {"uses": f"./{WORKFLOWS}nightly.yml"}}, {"api"})])
def test_another_workflow_of_the_pack_affects_this_run_only_if_it_is_called(workspace, jobs, groups):
    nightly = "jobs: {a: {uses: ./.github/workflows/test.yml}}"
    prepare(workspace, NAMED, {WORKFLOWS + "ci.yml": json.dumps({"jobs": jobs}), WORKFLOWS + "nightly.yml": nightly})
    assert run_with(workspace, {WORKFLOWS + "nightly.yml": nightly + "\n"}) == groups
    assert run_with(workspace, {INNER: "changed"}) == groups


def test_a_run_whose_checkout_came_without_git_finds_the_links_among_its_files(workspace, github):
    prepare(workspace, PARTS + API, {"api/schema.json": "{}", "web/index.js": ""})
    (workspace.root / "web/schema.json").symlink_to("../api/schema.json")
    shutil.rmtree(workspace.root / ".git")
    repo = github.repos[HOME]
    before, after = repo.commit("main", {"a": "a"}), repo.commit("main", {"api/schema.json": "[]"})
    write(workspace.root / "ci-rules/push.toml", 'push_base = "before"')
    run = workspace.configure("push", {"ref": "refs/heads/main", "before": before, "after": after}, **github.env)
    assert groups_of(run.plan) == {"api", "web"}


@pytest.mark.parametrize(
    "job",
    [
        'run = "bash $GITHUB_WORKSPACE/tools/setup.sh"',
        'run = "bash ${{ github.workspace }}/tools/setup.sh"',
        'run = "cd tools && ./setup.sh"',
        'run = "cd api && ../tools/setup.sh"',
        "run = 'pwsh tools\\setup.sh'",
        'run = "bash src/tools/setup.sh"',
        'run = "bash $SCRIPT", matrix.script = ["tools/setup.sh"]',
        'run = "bash $SCRIPT", env.SCRIPT = "tools/setup.sh"',
        'steps = [{ uses = "acme/lint@v1", with.config = "tools/setup.sh" }]',
        'steps = [{ uses = "./.github/actions/relative" }]',
        'uses = "./.github/workflows/in_tools.yml"',
    ],
)
def test_a_file_is_found_however_the_job_spells_it(workspace, job):
    files = {
        "api/main.py": "",
        ".github/actions/relative/action.yml": "runs: {using: node24, main: ../../../tools/setup.sh}",
        WORKFLOWS
        + "in_tools.yml": "{defaults: {run: {working-directory: tools}}, jobs: {a: {steps: [run: ./setup.sh]}}}",
    }
    prepare(workspace, f'{PARTS}jobs.api = {{ when.affected = "api", {job} }}', files)
    assert "api" in dry(workspace, "tools/setup.sh")
    assert "api" not in dry(workspace, "tools/versions.json")


def test_a_named_file_that_the_change_deletes_counts(workspace):
    prepare(workspace, f'{PARTS}{API}jobs.api.run = "tools/lint"', {"tools/lint": ""})
    assert "api" in run_with(workspace, {"tools/lint": None})


def test_a_job_that_reads_its_group_from_the_plan_is_that_groups(workspace):
    guard = "fromJSON(needs.setup.outputs.plan).jobs.api.action == 'run'"
    workflow = f'jobs: {{check: {{if: "{guard}", uses: ./.github/workflows/test.yml}}}}'
    prepare(workspace, PARTS + API, {WORKFLOWS + "ci.yml": workflow})
    assert "api" in run_with(workspace, {"tools/setup.sh": "new"})


def test_a_producers_script_runs_its_consumers(workspace):
    producer = 'jobs.build = { on_demand = true, run = "sh tools/setup.sh" }\njobs.api.needs = ["build"]\n'
    prepare(workspace, PARTS + API + producer)
    assert {"build", "api"} <= dry(workspace, "tools/setup.sh")
    assert dry(workspace, "tools/versions.json") == {"lint"}
