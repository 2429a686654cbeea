"""Values get the types that GitHub takes, and a job that could not start is refused with its row."""

import json
from pathlib import Path

import pytest
import yaml
from support.hostile_packs import CALLED
from support.running import cli, cli_plan, write

CI = ".github/workflows/ci.yml"
ROWS = """
labels.big = ""
[jobs.a]
matrix.n = ["p", "q"]
row = { n = "{n}", held = [{ when.n = "p", value = %s }, { value = %s }] }
"""
MINUTES = 'run = "a"\ntimeout_minutes = "{held}"'
RUNNER = 'run = "a"\nruns_on = "{held}"'
CALL = 'uses = "./.github/workflows/called.yml"\n'
STEP = 'jobs.a.steps = [{ run = "a" }, { %s }]'
ON = 'jobs.a = { run = "a", env.A = "${{ inputs.a }}" }\nworkflows."ci.yml".on.'


def workflow(pack, *options, status=0):
    write(".github/workflows/called.yml", CALLED)
    write("ci-rules/pack.toml", f"format = 2\n{pack}")
    return cli("workflow", "--action", "a/b@v1", "--output", CI, *options, status=status)


def rows(first, second):
    return ROWS % (json.dumps(first), json.dumps(second))


def evaluated(judge, pick):
    value = pick(yaml.safe_load(Path(CI).read_text())["jobs"]["a"])
    matrix = cli_plan()["jobs"]["a"]["matrix"]
    return json.dumps([judge.fill(value, {"matrix": row, "vars": {"N": "7"}}) for row in matrix])


@pytest.mark.parametrize("first", [20, "20"])
def test_a_rows_time_limit_is_a_number(judge, first):
    workflow(rows(first, 5) + MINUTES)
    assert evaluated(judge, lambda job: job["timeout-minutes"]) == "[20, 5]"


def test_a_step_may_fail_only_where_its_row_says_true(judge):
    workflow(rows("true", "") + 'steps = [{ run = "a", continue-on-error = "${{ matrix.held }}" }]')
    assert evaluated(judge, lambda job: job["steps"][-1]["continue-on-error"]) == "[true, false]"


def test_a_variable_reaches_a_called_workflow_as_a_number(judge):
    workflow(rows(1, 2) + CALL + 'with.count = "${{ vars.N }}"')
    assert evaluated(judge, lambda job: job["with"]["count"]) == "[7, 7]"


@pytest.mark.parametrize(("first", "status"), [(20, 0), ("20", 1)])
def test_a_file_with_no_conversion_passes_unless_a_row_holds_text(first, status):
    workflow(rows(1, 2) + MINUTES)
    workflow(rows(first, 5) + MINUTES, "--check", status=status)


@pytest.mark.parametrize(
    ("unfit", "keys", "github_key"),
    [
        ("", RUNNER, "runs-on"),
        (" ", 'run = "a"\nruns_on = "${{ matrix.held }}"', "runs-on"),
        ("", MINUTES, "timeout-minutes"),
        ("ten", MINUTES, "timeout-minutes"),
        ("", 'run = "a"\nconcurrency = "{held}"\nstrategy.max-parallel = 1', "concurrency"),
    ],
)
def test_a_row_whose_job_could_not_start_is_named_by_workflow_and_by_plan(unfit, keys, github_key):
    refusal = workflow(rows("20", unfit) + keys, status=2).stderr
    assert "jobs.a: The row 'q" in refusal
    assert f"has held = {unfit!r}" in refusal
    assert f"`{github_key}`" in refusal
    assert not Path(CI).exists()
    assert cli("plan", status=2).stderr == refusal


@pytest.mark.parametrize(
    "keys",
    [
        RUNNER + '\nwhen.labels = "big"',
        CALL + 'with.count = "{held}"',
        'steps = [{ run = "a", timeout-minutes = "${{ matrix.held }}" }]',
    ],
)
def test_workflow_also_tries_each_label_each_call_and_each_step(keys):
    assert "The row 'q'" in workflow(rows("20", "") + keys, status=2).stderr


@pytest.mark.parametrize("keys", [RUNNER + "\ndrop = [{ when.held = false }]", 'runs_on = "{held}"\nwhen.fork = true'])
def test_a_row_that_does_not_run_needs_no_runner(keys):
    write("ci-rules/pack.toml", f"format = 2\n{rows('big', '')}{keys}")
    assert all(row["held"] for row in cli_plan()["jobs"]["a"]["matrix"])


def test_a_workflow_that_someone_wrote_may_have_a_row_with_no_runner():
    write("ci-rules/pack.toml", f'format = 2\n{rows("big", "")}runs_on = "{{held}}"')
    assert len(cli_plan()["jobs"]["a"]["matrix"]) == 2


def test_a_runner_that_only_the_run_knows_is_judged_by_the_run():
    workflow('inputs.pool.help = "Where"\njobs.a = { run = "a", runs_on = "{pool}" }')
    cli("plan", "--input", "pool=big")
    assert "has runs_on = ''" in cli("plan", status=2).stderr


REFUSED = {
    "In T of `env`: GitHub has no context `runner`": 'jobs.a = { run = "a", env.T = "${{ runner.temp }}" }',
    "In `if` of step 2: GitHub has no context `secrets`": STEP % 'run = "a", if = "secrets.T"',
    "In `shell` of parallel step 1 of step 2: Name one of": STEP % 'parallel = [{ run = "a", shell = "bash -e" }]',
    "In `id` of step 1: GitHub allows an id": 'jobs.a.steps = [{ uses = "actions/checkout@v7", id = "aé" }]',
    "GitHub allows an id 99": STEP % f'run = "a", id = "{"a" * 100}"',
    "Put text in single quotes": STEP % "run = 'a', if = 'github.ref == \"main\"'",
    "takes http_proxy and HTTP_PROXY": STEP % 'run = "a", env = { http_proxy = "a", HTTP_PROXY = "a" }',
    "about 21,000 characters": 'jobs.a.run = "${{ vars.A }}' + "{}" * 6000 + '"',
    "`format` cannot fill": STEP % "run = 'a', name = \"${{ format('{1}', 'a') }}\"",
    "needs a number, and ${{ 1 == 2 }} gives": 'jobs.a = { run = "a", timeout_minutes = "${{ 1 == 2 }}" }',
    "In count of `with`: GitHub needs a number": f'[jobs.a]\n{CALL}with.count = "${{{{ vars.N }}}}0"',
    "In `container.ports`": 'jobs.a = { run = "a", container = { image = "a", ports = 80 } }',
    "In `permissions.models`": 'jobs.a = { run = "a", permissions.models = "write" }',
    "unknown key 'teleport'": 'jobs.a = { run = "a", permissions.teleport = "read" }',
    "needs true or false, unlike 'yes'": ON + 'workflow_dispatch.inputs.a = { type = "boolean", default = "yes" }',
    "In `on.release.types[0]`: unknown value": 'jobs.a.run = "a"\nworkflows."ci.yml".on.release.types = ["made"]',
    "reads inputs.levl": ON.replace("inputs.a", "inputs.levl") + "push = {}",
    "needs a table or a list": 'jobs.a = { run = "a", row.p = "80", container = { image = "a", ports = "{p}" } }',
    "two row keys would both be": f'[jobs.a]\n{CALL}row = {{ n = "1", N = "2" }}\nwith.text = "{{n}}"',
    "steps[1].if: It must be text": STEP % 'run = "a", if = { event = "push" }',
    "jobs.a: Its job would have the id a_xx": f'stages = {{ b = {{}}, {"x" * 600}.needs = ["b"] }}\n'
    + 'jobs.a = { matrix.stage = "stages", run = "a" }',
    "only on Linux": 'jobs.a = { run = "a", runs_on = "windows-2025", container = "gcc:14" }',
    "is one label": 'jobs.a = { run = "a", row.runs_on = "self-hosted,gpu" }',
}


@pytest.mark.parametrize("message", REFUSED)
def test_a_refusal_names_its_place(message):
    assert message in workflow(REFUSED[message], status=2).stderr
