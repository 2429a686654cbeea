"""GitHub's own keys of a job and of a workflow, from the pack to the file and to later runs."""

import shlex
import tomllib
from pathlib import Path

import pytest
import yaml
from jsonschema import Draft202012Validator
from support.judge import Judge
from support.packs import pack, planned
from support.project import ACTION, API_AND_WEB, Project
from support.running import cli, write

from control_plane.report.schemas import rules_schema

FILE = ".github/workflows/ci.yml"
CALLED = "on: {workflow_call: {outputs: {size: {value: '1'}}}}\njobs: {a: {runs-on: x, steps: [{run: a}]}}"
CALL = 'uses = "./.github/workflows/called.yml"'
PROBE = 'jobs.probe = { run = "probe", outputs.migrate = "${{ steps.look.outputs.migrate }}" }\n'
READS = """jobs.a = { needs = "probe", steps = [{ if = "needs.%s == 'true'", run = "migrate" }] }\n"""
STAGES = """
stages = { core = {}, api.needs = "core" }
jobs.build = { matrix.stage = "stages", run = "make", %s }
"""
EVERY_KEY = """
[workflows."ci.yml"]
name = "Tests"
runs_on = { group = "small", labels = "linux" }
env = { COLOR = "always", RETRIES = 3 }
defaults.run = { shell = "bash", working-directory = "all" }
gate = "It's all green"

[jobs.test]
matrix.db = ["15", "16"]
name = "Test on Postgres {db}"
services.postgres = { image = "postgres:{db}", ports = [5432], env.POSTGRES_PASSWORD = "${{ secrets.DB }}" }
services.cache = "redis"
environment = { name = "db-{db}", url = "${{ steps.test.outputs.url }}", deployment = false }
concurrency = { group = "db-{db}", cancel-in-progress = true }
defaults.run.working-directory = "db/{db}"
strategy = { fail-fast = true, max-parallel = 1 }
outputs.url = "${{ steps.test.outputs.url }}"
run = "make test"
"""


@pytest.fixture(scope="module")
def judge():
    with Judge() as started:
        yield started


def workflow(text, *options, status=0):
    write(".github/workflows/called.yml", CALLED)
    write("ci-rules/pack.toml", f"format = 2\n{text}")
    return cli("workflow", "--action", ACTION, "--output", FILE, *options, status=status)


def jobs(text):
    workflow(text)
    return yaml.safe_load(Path(FILE).read_text())["jobs"]


def filled_for_each_row(judge, text, key, **facts):
    """Return what GitHub makes of one key of the job `a`, for each planned row."""
    written = jobs(text)["a"][key]
    assert judge.errors(Path(FILE).read_text()) == []
    rows = planned(pack(text), **facts).jobs["a"].matrix
    return [judge.fill(written, {"matrix": row, "strategy": {"job-index": place}}) for place, row in enumerate(rows)]


def test_every_key_reaches_the_file_and_github_accepts_it(judge):
    test = jobs(EVERY_KEY)["test"]
    assert judge.errors(Path(FILE).read_text()) == []
    assert test["name"] == "Test on Postgres ${{ matrix.db }}"
    assert test["services"]["postgres"]["image"] == "postgres:${{ matrix.db }}"
    assert (test["services"]["postgres"]["ports"], test["services"]["cache"]) == ([5432], "redis")
    url = "${{ steps.test.outputs.url }}"
    assert test["environment"] == {"name": "db-${{ matrix.db }}", "url": url, "deployment": False}
    assert test["concurrency"] == {"group": "db-${{ matrix.db }}", "cancel-in-progress": True}
    assert test["defaults"] == {"run": {"shell": "bash", "working-directory": "db/${{ matrix.db }}"}}
    assert (test["strategy"]["fail-fast"], test["strategy"]["max-parallel"]) == (True, 1)
    assert (test["outputs"], test["steps"][-1]) == ({"url": url}, {"id": "test", "run": "make test"})
    assert FILE not in cli("check", "--workflows", ".github/workflows").stdout


def test_the_workflows_keys_reach_the_jobs_that_it_adds():
    workflow(EVERY_KEY)
    document = yaml.safe_load(Path(FILE).read_text())
    assert (document["name"], document["env"]) == ("Tests", {"COLOR": "always", "RETRIES": 3})
    assert document["jobs"]["gate"]["name"] == "It's all green"

    staged = jobs(STAGES % 'runs_on = "big"' + 'workflows."ci.yml".runs_on = ["self-hosted", "small"]')
    own = {job_id for job_id, job in staged.items() if job["runs-on"] == ["self-hosted", "small"]}
    assert own == {"setup", "chain_build", "build", "gate"}


@pytest.mark.parametrize("change", [("Tests", "Other"), ("all green", "fine"), ("small", "big"), ("= 3", "= 4")])
def test_the_file_is_held_to_the_workflows_keys(change):
    workflow(EVERY_KEY)
    workflow(EVERY_KEY, "--check")
    workflow(EVERY_KEY.replace(*change), "--check", status=1)


def test_each_stage_has_the_keys_and_a_name_of_its_own():
    keys = 'name = "Build", environment = "ci", concurrency = "build-{stage}", strategy.fail-fast = true'
    written = jobs(STAGES % keys)
    for job in (written["build_core"], written["build_api"]):
        assert (job["name"], job["environment"]) == ("Build (${{ matrix.stage }})", "ci")
        assert (job["concurrency"], job["strategy"]["fail-fast"]) == ("build-${{ matrix.stage }}", True)


def test_a_call_takes_the_keys_that_github_allows_it(judge):
    keys = 'name = "Ship", concurrency = "ship", strategy.max-parallel = 1, matrix.to = ["a", "b", "c"], with = {}'
    job = jobs(f'jobs.a = {{ {CALL}, {keys} }}\nworkflows."ci.yml".defaults.run.shell = "bash"')["a"]
    assert (job["name"], job["concurrency"]) == ("Ship (${{ matrix.to }})", "ship")
    assert judge.errors(Path(FILE).read_text()) == []


RUNNERS = [
    ('{ group = "big" }', [{"group": "big"}] * 2),
    ('{ group = "big", labels = ["{cpu}", "l"] }', [{"group": "big", "labels": [cpu, "l"]} for cpu in ("x64", "arm")]),
    ('["own", "{cpu}"]', [["own", "x64"], ["own", "arm"]]),
    ("""["own", "${{ format('{0}{1}', matrix.cpu, 2) }}"]""", [["own", "x642"], ["own", "arm2"]]),
    ("""[{ when.cpu = "arm", value = ["own", "it's"] }, "hosted"]""", ["hosted", ["own", "it's"]]),
    ('[{ when.cpu = "arm", group = "arms" }, "hosted"]', ["hosted", {"group": "arms"}]),
    ('[{ when.fork = true, value = "hosted" }, { value.group = "own" }]', [{"group": "own"}] * 2),
    ('{ group = [{ when.cpu = "arm", value = "arms" }, ""], labels = "l" }', ["l", {"group": "arms", "labels": ["l"]}]),
]


@pytest.mark.parametrize(("runner", "expected"), RUNNERS)
def test_each_row_gets_its_runner(judge, runner, expected):
    text = f'jobs.a = {{ matrix.cpu = ["x64", "arm"], run = "a", runs_on = {runner} }}'
    assert filled_for_each_row(judge, text, "runs-on") == expected
    Draft202012Validator(rules_schema()).validate(tomllib.loads(text))


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("{py} on {os}", ["3 on l", "3 on w", "4 on l", "4 on w"]),
        ("Test", ["Test (3 l)", "Test (3 w)", "Test (4 l)", "Test (4 w)"]),
        ("Test {py}", ["Test 3 (l)", "Test 3 (w)", "Test 4 (l)", "Test 4 (w)"]),
        ("Part ${{ strategy.job-index }}", ["Part 0", "Part 1", "Part 2", "Part 3"]),
    ],
)
def test_a_name_tells_the_legs_apart(judge, name, expected):
    text = f'jobs.a = {{ matrix = {{ py = ["3", "4"], os = ["l", "w"] }}, run = "a", name = "{name}" }}'
    assert filled_for_each_row(judge, text, "name") == expected


def test_a_default_shell_is_used_and_its_pipelines_are_protected():
    def last_step(shell):
        return jobs(f'jobs.a = {{ run = "make | tee log", defaults.run.shell = "{shell}" }}')["a"]["steps"][-1]

    assert last_step("pwsh") == last_step("bash") == {"run": "make | tee log"}
    assert "set -o pipefail" in last_step("sh")["run"]


def test_a_rows_report_does_not_follow_the_defaults():
    made = 'produces.x = { url = "https://a.example", output = "url" }, matrix.n = ["1", "2"], container = "python"'
    defaults = 'defaults.run = { shell = "python", working-directory = "sub" }'
    text = f'jobs.a = {{ run = "a", {made}, {defaults} }}\njobs.b = {{ row.url.artifact = "x", run = "b" }}'
    writer = jobs(text)["a"]["steps"][-2]
    assert (writer["shell"], writer["working-directory"]) == ("sh", ".")


def test_a_declared_output_lets_the_step_run(judge):
    written = jobs(PROBE + READS % "probe.outputs.migrate")
    step_id = written["probe"]["steps"][-1]["id"]
    outputs = judge.fill(written["probe"]["outputs"], {"steps": {step_id: {"outputs": {"migrate": "true"}}}})
    assert judge.holds(written["a"]["steps"][-1]["if"], {"needs": {"probe": {"outputs": outputs}}})
    workflow(f"jobs.probe = {{ {CALL} }}\n" + READS % "probe.outputs.SIZE")


PARALLEL = 'jobs.a.steps = [{ parallel = [{ id = "x", run = "a | b" }, { uses = "a/b@v1" }] }, %s]'


def test_steps_that_run_at_once_are_treated_as_any_others(judge):
    text = PARALLEL % '{ run = "c", env.X = "${{ steps.x.outputs.x }}" }'
    assert jobs(text)["a"]["steps"][1] == {
        "parallel": [{"id": "x", "run": "a | b", "shell": "bash"}, {"uses": "a/b@v1"}]
    }
    assert judge.errors(Path(FILE).read_text()) == []
    write(FILE, Path(FILE).read_text().replace("a/b@v1", "a/b@v2"))
    workflow(text, "--check")


@pytest.mark.parametrize("more", ["", 'jobs.a.run = "a"\nworkflows."ci.yml".adopted = true'])
def test_check_warns_of_a_key_that_no_generated_job_would_have(more):
    pack(f'jobs.a.environment = "live"\n{more}', "ci-rules")
    assert "`environment` has no effect" in cli("check", status=None).stdout


JOB = 'jobs.a = { matrix.n = ["1", "2", "3"], run = "a", %s }'
OF_WORKFLOW = 'jobs.a.run = "a"\ninputs.depth = "1"\nworkflows."ci.yml" = { %s }'
PREBUILT_PROBE = PROBE.replace("run =", "switch.prebuilt = [{ when.fork = true }], run =")
SHARING = 'jobs.%s = { run = "a", concurrency = %s }\n'
CANCELS = '{ group = "${{ github.workflow }}-${{ github.ref }}", cancel-in-progress = true }'
BY_REGION = '{ group = "db-{region}", cancel-in-progress = true }, matrix.region = %s'
REFUSED = {
    "`concurrency` group with b,": SHARING % ("a", CANCELS) + SHARING % ("b", CANCELS.replace("ref }}", "ref}}")),
    "`concurrency` group with b, c": "".join(SHARING % (group, '"db"') for group in "abc"),
    "`concurrency` group with c": SHARING % ("a", BY_REGION % ["eu", "us"]) + SHARING % ("c", BY_REGION % ["us"]),
    "is in `after` and not in `needs`": PROBE + READS.replace("needs =", "after =") % "probe.outputs.migrate",
    "where that has no rows": 'components.c.paths = ["c/**"]\n'
    + PROBE.replace("run =", 'matrix.c = "affected", run =')
    + READS.replace("needs =", 'when.affected = "c", needs =') % "probe.outputs.migrate",
    "drops the output key": JOB % 'outputs.key = "Bearer ${{ secrets.KEY }}"',
    "job.services.pg": 'jobs.a = { services.db = "a", run = "psql -p ${{ job.services.pg.ports[5432] }}" }',
    "another job named 'Setup'": OF_WORKFLOW % 'gate = "Setup"',
    "another job named 'build'": STAGES % 'env.A = "a"' + 'workflows."ci.yml".gate = "build"',
    "runs_on: It reads inputs.runner": OF_WORKFLOW % 'runs_on = "${{ inputs.runner }}"',
    "which probe does not declare. Give": 'jobs.probe.run = "a"\n' + READS % "probe.outputs.migrate",
    "did you mean 'migrate'": PROBE + READS % "probe.outputs.migrat",
    "did you mean 'size'": f"jobs.probe = {{ {CALL} }}\n" + READS % "probe.outputs.sise",
    "which setup does not declare": PROBE + READS % "setup.outputs.docs",
    "a test of needs.probe.result": PREBUILT_PROBE + READS % "probe.outputs.migrate",
    "steps.b, which no earlier step": 'jobs.a = { steps = [{ run = "a" }], outputs.x = "${{ steps.b.outputs.x }}" }',
    "for the run's plan": JOB % 'outputs.Plan = "a"',
    "cannot have `outputs`": STAGES % 'outputs.x = "a"',
    "services: GitHub does not allow": f'jobs.a = {{ {CALL}, services.db = "a" }}',
    "outputs: GitHub does not allow": f'jobs.a = {{ {CALL}, outputs.x = "a" }}',
    "needs the key 'image'": JOB % "services.db.ports = [1]",
    "into services.db.options": JOB % 'services.db = { image = "a", options = "${{ github.head_ref }}" }',
    "needs the key 'name'": JOB % 'environment.url = "a"',
    "did you mean 'cancel-in-progress'": JOB % 'concurrency = { group = "a", cancel_in_progress = true }',
    "share one `concurrency` group": JOB % 'concurrency = "deploy"',
    "both queue jobs and cancel": JOB % 'concurrency = { group = "{n}", queue = "max", cancel-in-progress = true }',
    "The plan gives the matrix": JOB % 'strategy.matrix.x = ["a"]',
    "max-parallel: It must be 1 or more": JOB % "strategy.max-parallel = 0",
    "or a command with {0}": JOB % 'defaults.run.shell = "zsh"',
    "no `parallel` inside another": PARALLEL % "{ parallel = [{ parallel = [] }] }",
    "can have no other key": PARALLEL % '{ name = "b", parallel = [{ run = "b" }] }',
    "paste ${{ github.head_ref }}": PARALLEL % '{ parallel = [{ run = "echo ${{ github.head_ref }}" }] }',
    "name: It is empty": JOB % 'name = " "',
    "can be 'gate'": 'jobs.a = { matrix.n = ["lint", "gate"], run = "a", name = "{n}" }',
    "can be 'setup'": 'jobs.a = { run = "a", name = "${{ github.ref_name }}" }',
    "did you mean 'labels'": JOB % 'runs_on = { group = "a", label = "b" }',
    "only the run knows": JOB % 'runs_on.group = "{head_ref}"',
    "as the gate is": OF_WORKFLOW % 'gate = "a"',
    "gate: It must be a name": OF_WORKFLOW % 'gate = "${{ vars.A }}"',
    "The setup job has no `needs`": OF_WORKFLOW % 'runs_on = "${{ needs.a.outputs.b }}"',
    "For a condition, use": OF_WORKFLOW % 'runs_on = [{ when.fork = true, value = "a" }, "b"]',
    "not in dry runs": OF_WORKFLOW % 'env.DEPTH = "2"',
    "this one is adopted": OF_WORKFLOW % 'adopted = true, gate = "b"',
    "paste ${{ env.A }}": 'jobs.a.run = "echo ${{ env.A }}"\nworkflows."ci.yml".env.A = "${{ github.head_ref }}"',
}


@pytest.mark.parametrize("message", REFUSED)
def test_what_could_not_work_is_refused(message):
    assert message in workflow(REFUSED[message], status=2).stderr
    assert not Path(FILE).exists()


@pytest.mark.parametrize(
    "text",
    [
        SHARING % ("a", CANCELS) + SHARING % ("b", CANCELS + ', after = "a"'),
        SHARING % ("a", CANCELS + ', when.event = "push"') + SHARING % ("b", CANCELS + ', unless.event = "push"'),
        SHARING % ("a", '"db"') + SHARING % ("b", '"db"'),
        "".join(SHARING % (group, '{ group = "db", queue = "max" }') for group in "abc"),
        SHARING % ("a", BY_REGION % ["eu"]) + SHARING % ("b", BY_REGION % ["us"]),
        PROBE + READS.replace("needs =", "after =") % "probe.result != 'success' || needs.probe.outputs.migrate",
        JOB % "outputs.has_key = \"${{ secrets.KEY != '' }}\"",
        'jobs.a = { services.DB = "a", run = "psql -p ${{ job.services.db.ports[5432] }}" }',
    ],
)
def test_what_only_looks_like_those_is_written(judge, text):
    workflow(text)
    assert judge.errors(Path(FILE).read_text()) == []


def test_a_check_that_another_workflow_reports_is_refused():
    write(".github/workflows/old.yml", "on: pull_request\njobs: {check: {name: All green}}")
    assert "old.yml also reports" in workflow(OF_WORKFLOW % 'gate = "All green"', status=2).stderr


def test_named_legs_are_proofs(tmp_path, github):
    named = API_AND_WEB.replace('run = "make api"', 'name = "API", matrix.n = ["1", "2"], run = "a"')
    project = Project(tmp_path, github, named)
    project.push_to_pull_request({"api/a.c": "2"}).finish(jobs={"API (2)": "failure"})
    assert project.push_to_pull_request({"README.md": "more"}).job_names == ["API (2)"]


def with_probe(keys):
    probe = f'jobs.probe = {{ run = "probe", outputs.x = "${{{{ steps.a.outputs.x }}}}", {keys} }}\n'
    reader = 'needs = "probe", matrix.platform = ["linux"], env.X = "${{ needs.probe.outputs.x }}", run = "make api"'
    return API_AND_WEB.replace('run = "make api"', reader) + "platforms = { linux = {}, mac = {} }\n" + probe


def test_every_leg_that_may_set_an_output_runs_with_its_reader(tmp_path, github):
    on_each_platform = with_probe('when.affected = "api", matrix.platform = "platforms"')
    project = Project(tmp_path, github, on_each_platform.replace('["linux"]', '"platforms"'))
    project.push_to_pull_request({"api/a.c": "2"}).finish(jobs={"api (linux)": "failure"})
    run = project.push_to_pull_request({"README.md": "more"})
    assert run.job_names == ["probe (linux)", "probe (mac)", "api (linux)"]


def test_the_reader_of_a_group_that_always_runs_is_not_left_out(tmp_path, github):
    project = Project(tmp_path, github, with_probe("skip_passed = false"))
    project.push_to_pull_request({"api/a.c": "2"}).finish()
    run = project.push_to_pull_request({"README.md": "more"})
    assert run.job_names == ["probe", "api (linux)"]
    assert "needs probe, which has none" in run.notes("api")


def test_an_idle_run_knows_the_gate_by_the_packs_name(tmp_path, github):
    project = Project(tmp_path, github, API_AND_WEB + 'workflows."ci.yml".gate = "All green"')
    working = project.push_to_pull_request({"api/a.c": "2"})
    idle = project.pull_request_event("labeled", labels=["bug"], label="bug")
    working.finish().progress(**{"api": "success", "All green": "success"})
    idle.gate("--wait", "0", *shlex.split(idle.workflow["jobs"]["gate"]["steps"][-1]["with"]["args"]))

    working.finish("failure").progress(**{"api": "cancelled", "All green": "failure"})
    assert not project.pull_request_event("unlabeled", label="bug").is_idle
