"""What a bump's preview and the body of its pull request say."""

import json
import re

import pytest
from markdown_it import MarkdownIt
from support.bumps import GDB, SYSTEMS, World
from support.github import error
from support.running import ROOT, RULES, cli_plan, write
from support.therock_workflows import workflow_files

from control_plane.report.document import hours

WORKFLOWS = ("multi_arch_ci.yml", "multi_arch_ci_asan.yml")
GDB_LABELS = [f"--label={label}" for label in RULES.bump[GDB].labels]


@pytest.fixture
def world(github):
    return World(github)


def push_upstream(world, *messages):
    return [world.upstream(GDB).commit(RULES.bump[GDB].branch, {}, message=message) for message in messages]


def preview_and_body(world, *arguments):
    preview = world.bump(*arguments, apply=False).stdout
    assert world.github.writes == []
    steps = json.loads(world.bump(*arguments, "--format", "json", apply=False).stdout)["steps"]
    world.bump(*arguments)
    body = world.home.pulls[-1]["body"]
    assert body in [step.get("body") for step in steps]
    return preview, body


def figures(text):
    """Return the jobs and the hours that the text states for each workflow."""
    lines = re.findall(r"(\S+\.yml): .*?([\d,]+) jobs?\b(?:.*?([\d,.]+) machine hours)?", text)
    return {workflow: (int(jobs.replace(",", "")), own_hours) for workflow, jobs, own_hours in lines}


def test_the_commits_are_listed_newest_first(world):
    first, second = push_upstream(world, "Fix the first\r\n\r\nA long story", "Add the second")
    preview, body = preview_and_body(world, GDB)
    assert "It takes 2 commits: https://github.com/ROCm/rocgdb/compare/" in preview
    assert f"{second[:7]} Add the second\n      {first[:7]} Fix the first\n" in preview
    assert f"- [{first[:7]}](https://github.com/ROCm/rocgdb/commit/{first}) Fix the first\n" in body
    assert "A long story" not in preview + body


def test_more_commits_than_github_lists_are_counted_and_the_body_fits(world):
    commits = push_upstream(world, *(f"{number} {'&' * 2000}" for number in range(300)))
    for text in preview_and_body(world, GDB):
        assert "It takes 300 commits, of which these are the newest 50" in text
        assert [commit for commit in commits if commit[:7] in text] == commits[-50:]
        assert tuple(figures(text)) == WORKFLOWS[:1]


SUBJECTS = [
    "Fixes #12 (#34), closes ROCm/TheRock#56 and GH-78",
    "Resolves https://github.com/ROCm/TheRock/issues/9 for www.example.com",
    "Thank @octocat and @ROCm/admins, not &#64;octocat or &#35;12",
    "<img src=x> <!-- **bold** `code` [link](x) ![image](x) $x$ ~~no~~ a_b_ | \\",
    "[skip ci] # A heading",
]


def test_upstreams_text_stays_text(world):
    push_upstream(world, *SUBJECTS, "::error::x \x1b[2J ##[error]x")
    preview, body = preview_and_body(world, GDB)
    tokens = MarkdownIt("commonmark").enable(["table", "strikethrough"]).parse(body)
    lines = [token.children for token in tokens if "/commit/" in token.content]
    assert {tuple(part.type for part in line) for line in lines} == {("link_open", "text", "link_close", "text")}
    shown = [line[-1].content.strip() for line in lines]
    assert [subject.replace("\u200b", "") for subject in shown[:0:-1]] == SUBJECTS
    # GitHub reads the rendered text, and after a squash merge the raw text too.
    for text in (*shown, body):
        assert not re.search(r"(?i)#\d|gh-\d|@\w", text)
    assert not re.search(r"://github.com/ROCm/TheRock|\[skip ci\]", body)
    assert not re.search(r"\x1b|##\[|^\s*::", preview, re.MULTILINE)


@pytest.mark.parametrize("last_patch", [1, 3])
def test_each_workflow_has_the_figures_of_its_own_run_in_the_repositorys_checkout(world, last_patch):
    checkout = {"version.json": (ROOT / "tests/checkout/version.json").read_text()} | workflow_files(last_patch)
    world.home.commit("main", checkout)
    preview, body = preview_and_body(world, SYSTEMS)
    for name, text in checkout.items():
        write(f"checkout/{name}", text)
    fixture = {"event": "pull_request", "changed_paths": [SYSTEMS], "head_ref": world.home.pulls[0]["head"]}
    path = write("fixture.json", fixture | {"labels": world.home.pulls[0]["labels"]}).resolve()
    costs = {name: cli_plan(path, "--workflow", name, cwd="checkout")["cost"] for name in WORKFLOWS}
    expected = {name: (cost["jobs"], hours(cost["minutes"])) for name, cost in costs.items()}
    assert figures(preview) == figures(body) == expected
    without_checkout = cli_plan(path, "--workflow", WORKFLOWS[0])["cost"]["jobs"]
    assert (expected[WORKFLOWS[0]][0] != without_checkout) == (last_patch == 3)


PACK = f"""
format = 2
submodules."{GDB}" = {{ repository = "ROCm/rocgdb", branch = "{RULES.bump[GDB].branch}" }}
facts.size = {{ file = "ci/settings.json", pick = "size", value = "small" }}
jobs.lint.run = "make lint"
jobs.test = {{ run = "make test", when.size = "large" }}
workflows."ci.yml".on = ["pull_request"]
workflows."lint.yml" = {{ on = ["pull_request"], jobs = ["lint"] }}
workflows."nightly.yml".on = ["push"]
"""


@pytest.mark.parametrize(("files", "jobs"), [({}, 1), ({"ci/settings.json": '\ufeff{"size": "large"}\r\n'}, 2)])
def test_facts_are_read_from_the_repository_and_not_from_the_current_folder(world, files, jobs):
    write("pack/pack.toml", PACK)
    write("ci/settings.json", {"size": "small" if files else "large"})
    world.home.commit("main", files)
    world.advance(GDB)
    for text in preview_and_body(world, "--rules", "pack"):
        assert figures(text) == {"ci.yml": (jobs, ""), "lint.yml": (1, "")}


@pytest.mark.parametrize(
    ("trigger", "starts"),
    [
        ("pull_request", True),
        ("pull_request_target", True),
        ("push", False),
        ("{ pull_request: { branches: [main], paths: ['debug-tools/**'], types: [labeled] } }", True),
        ("{ pull_request: { branches: ['release/**'] } }", False),
        ("{ pull_request: { paths: ['docs/**'] } }", False),
        ("{ pull_request: { paths-ignore: ['docs/**'] } }", True),
        ("{ pull_request: { paths-ignore: ['debug-tools/**'] } }", False),
        ("{ pull_request: { types: [closed] } }", False),
    ],
)
def test_only_a_workflow_whose_filters_take_the_pull_request_is_counted(world, trigger, starts):
    write("pack/pack.toml", PACK)
    world.home.commit("main", {".github/workflows/ci.yml": f"on: {trigger}", ".github/workflows/lint.yml": "on: push"})
    world.advance(GDB)
    preview = world.bump("--rules", "pack", apply=False).stdout
    assert ("ci.yml" in figures(preview)) == starts
    assert ("It starts no workflow" in preview) != starts


def test_a_pack_that_describes_no_workflow_is_planned_for_each_that_uses_it(world):
    write("ci-rules/pack.toml", PACK.partition("workflows.")[0] + 'jobs.docs = { run = "x", when.workflow = "b.yml" }')
    plans = "on: pull_request\njobs: { setup: { steps: [{ uses: acme/control-plane@v1 }] } }"
    workflows = {"a.yml": plans, "b.yml": plans, "other.yml": "on: pull_request"}
    world.home.commit("main", {f".github/workflows/{name}": text for name, text in workflows.items()})
    world.advance(GDB)
    for text in preview_and_body(world, "--rules", "ci-rules"):
        assert figures(text) == {"a.yml": (1, ""), "b.yml": (2, "")}


def test_an_input_from_a_repository_variable_counts_and_a_bad_one_is_refused(world):
    def jobs(value):
        return figures(world.bump(GDB, "--input", f"job_pruning={value}", apply=False).stdout)[WORKFLOWS[0]][0]

    world.advance(GDB)
    pruned = cli_plan("--workflow", WORKFLOWS[0], "--changed", GDB, *GDB_LABELS, "--input", "job_pruning=true")
    assert pruned["cost"]["jobs"] == jobs("true") < jobs("")
    for bad in ("job_prunning=true", "job_pruning=perhaps"):
        assert "job_pruning" in world.bump("--input", bad, status=2).stderr.lower()
        assert world.github.requests == []


@pytest.mark.parametrize("home_is_private", [False, True])
def test_a_private_upstreams_commits_are_not_published(world, home_is_private):
    world.upstream(GDB).private = True
    world.home.private = home_is_private
    push_upstream(world, "Support the unannounced chip")
    for text in preview_and_body(world, GDB):
        assert "It takes 1 commit" in text
        assert ("unannounced" in text) == home_is_private


def test_a_file_of_more_than_a_megabyte_is_read(world):
    write("pack/pack.toml", PACK)
    world.home.commit("main", {"ci/settings.json": json.dumps({"padding": "x" * 2**20, "size": "large"})})
    world.advance(GDB)
    assert figures(world.bump("--rules", "pack", apply=False).stdout)["ci.yml"] == (2, "")


def test_if_github_fails_to_give_a_file_the_next_run_opens_the_bump_with_its_figures(world):
    write("pack/pack.toml", PACK)
    world.advance(GDB)
    world.github.before = lambda _, method, path: error(502, "No") if path.endswith(".json") else None
    assert "ci/settings.json" in world.bump("--rules", "pack", status=1).stderr
    assert world.github.writes == []
    world.github.before = lambda *_: None
    world.bump("--rules", "pack")
    assert "ci.yml" in figures(world.home.pulls[0]["body"])


def test_if_a_file_is_malformed_the_bump_says_so_and_states_no_figure(world):
    write("pack/pack.toml", PACK)
    world.home.commit("main", {"ci/settings.json": "{"})
    world.advance(GDB)
    for text in preview_and_body(world, "--rules", "pack"):
        assert re.search(r"The jobs and hours are not known: .*ci/settings.json", text)
        assert (figures(text), "/tmp" in text) == ({}, False)


def test_each_file_is_read_once_and_only_for_a_pull_request_that_is_to_be_opened(world):
    def reads_of_the_version():
        world.bump()
        return sum(path.endswith("/version.json") for _, path in world.github.requests)

    assert reads_of_the_version() == 1
    assert len(world.home.pulls) == 2
    assert reads_of_the_version() == 0
