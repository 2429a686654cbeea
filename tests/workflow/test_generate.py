"""`control-plane workflow`: what it writes, and what it refuses."""

import json
from pathlib import Path

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st
from support.act import ACTION
from support.large import LARGEST, twins
from support.running import ROOT, cli, execute, outcome, write

from control_plane import load_rules
from control_plane.errors import InputError
from control_plane.report.outputs import MAX_OUTPUT_CHARACTERS, plan_outputs
from control_plane.workflow.generate.yaml_text import to_yaml

FILE = ".github/workflows/ci.yml"
LINT = 'jobs.lint.run = "make lint"\n'
CALL = 'jobs.a = { matrix.os = ["x", "y"], uses = "./.github/workflows/called.yml"%s }\n'
CALLED = """
on: {workflow_call: {inputs: {os: {type: string}, size: {type: string}, n: {type: number}, flag: {type: boolean}}}}
"""
ON = LINT + 'workflows."ci.yml".on.'
STEP = 'jobs.a = { matrix.os = ["x"], steps = [{ %s }] }'
MAKES = 'jobs.a = { run = "a", produces.x = { url = "https://a.example", output = "%s" } }\n'
TAKES = 'jobs.b = { row.url.artifact = "x", run = "a" }\n'


def workflow(pack, *options, status=0):
    write("ci-rules/pack.toml", f"format = 2\n{pack}")
    return cli("workflow", "--action", ACTION, *options, status=status)


def jobs(pack):
    return yaml.safe_load(workflow(pack).stdout)["jobs"]


def test_a_job_with_no_matrix_is_a_plain_job_between_setup_and_the_gate():
    document = yaml.safe_load(workflow(LINT).stdout)
    lint, gate = document["jobs"]["lint"], document["jobs"]["gate"]
    assert ("strategy" in lint, lint["steps"][-1]["run"], lint["permissions"]) == (
        False,
        "make lint",
        {"contents": "read"},
    )
    assert (gate["if"], gate["needs"], "name" in gate) == ("always()", ["setup", "lint"], False)
    on = document[True]  # As YAML 1.1 reads `on`.
    assert {"labeled", "edited", "ready_for_review"} <= {*on["pull_request"]["types"]}
    assert ("merge_group" in on, document["permissions"]) == (True, {})


def test_row_keys_become_variables_but_never_those_of_the_system():
    row = '{ python-version = "3", path = "a", home = "b", ld_preload = "c", github_token = "d" }'
    job = jobs(f'jobs.a = {{ row = {row}, run = "true", env.WHERE = "{{path}}/{{{{x}}}}" }}')["a"]
    assert list(job["env"]) == ["PYTHON_VERSION", "ROW_PATH", "ROW_HOME", "ROW_LD_PRELOAD", "ROW_GITHUB_TOKEN", "WHERE"]
    assert job["env"]["WHERE"] == "${{ matrix.path }}/{x}"
    assert job["name"] == "a (${{ matrix.python-version }} ${{ matrix.path }} ${{ matrix.home }})"


def test_a_job_gets_its_runner_container_permissions_and_time_limit():
    job = jobs("""
        [jobs.a]
        row = { image = "gcc:14", minutes = 5 }
        runs_on = "big"
        container = { image = "{image}", options = "--init" }
        permissions.id-token = "write"
        timeout_minutes = "{minutes}"
        steps = [{ uses = "actions/checkout@v7", with.submodules = true }, { run = "make" }]
    """)["a"]
    assert (job["runs-on"], job["container"]["image"]) == ("big", "${{ matrix.image }}")
    assert (job["permissions"], job["timeout-minutes"]) == (
        {"contents": "read", "id-token": "write"},
        "${{ matrix.minutes }}",
    )
    assert job["steps"] == [{"uses": "actions/checkout@v7", "with": {"submodules": True}}, {"run": "make"}]


def test_a_call_passes_the_row_unless_it_lists_its_inputs():
    write(".github/workflows/called.yml", CALLED)
    assert jobs(CALL % "")["a"]["with"] == {"os": "${{ matrix.os }}"}
    job = jobs(CALL % ', with.size = "{os}-large", secrets = "inherit"')["a"]
    assert (job["with"], job["secrets"], "runs-on" in job) == ({"size": "${{ matrix.os }}-large"}, "inherit", False)


def test_a_called_workflows_numbers_and_booleans_are_not_passed_as_text():
    write(".github/workflows/called.yml", CALLED)
    job = jobs(CALL % ', row = { os = "{os}", n = "2" }, with = { n = "{n}", flag = "false", size = 3 }')["a"]
    assert job["with"] == {"n": "${{ fromJSON(format('{0}', matrix.n)) }}", "flag": False, "size": "3"}


def test_a_call_must_grant_what_any_workflow_below_it_asks_for():
    write(".github/workflows/called.yml", CALLED + "jobs: {a: {uses: ./.github/workflows/inner.yml}}")
    write(".github/workflows/inner.yml", "on: workflow_call\npermissions: {packages: write}\njobs: {a: {steps: []}}")
    refused = workflow(CALL % ', permissions.packages = "read"', status=2).stderr
    assert ("inner.yml asks for" in refused, 'Add permissions.packages = "write"' in refused) == (True, True)
    assert jobs(CALL % ', permissions.packages = "write"')["a"]["permissions"]["packages"] == "write"


@pytest.mark.parametrize("runner", [["self-hosted", "linux"], "${{ vars.RUNNER || format('{0},', 'a') }}"])
def test_a_runner_may_be_several_labels_or_an_expression_of_githubs(runner):
    assert jobs(f'jobs.a = {{ run = "a", runs_on = {json.dumps(runner)} }}')["a"]["runs-on"] == runner


def test_a_pin_keeps_its_comment():
    assert "- uses: a/b@1234 # v1.2\n" in workflow(STEP % 'uses = "a/b@1234 # v1.2"').stdout


def test_an_input_that_only_a_job_reads_is_kept():
    pack = 'jobs.a = { run = "a", env.WHO = "${{ inputs.who }}" }\n'
    assert "who:" in workflow(ON.replace(LINT, pack) + "workflow_dispatch.inputs.who = {}").stdout


def test_a_childs_way_to_run_replaces_its_parents():
    job = jobs('extends = "starter"\njobs.package.steps = [{ run = "make dist" }]')["package"]
    assert job["steps"][1:] == [{"run": "make dist"}]


def test_tests_that_a_promotion_rests_on_always_block():
    found = jobs("""
        jobs.build = { matrix.n = ["1", "2"], run = "true" }
        jobs.test = { matrix.row = "build", row = { n = "{n}", continue_on_error = true }, run = "true" }
        jobs.promote = { matrix.row = "build", verified_by = "test", run = "true" }
    """)
    assert "jobs.promote.action != 'run'" in found["test"]["continue-on-error"]
    assert "needs.test.result == 'success' || !contains(" in found["promote"]["if"]


def test_only_a_runs_first_jobs_replace_those_of_another_run():
    found = jobs(LINT + 'jobs.later = { needs = ["lint"], run = "true" }')
    assert [name for name, job in found.items() if "concurrency" in job] == ["lint"]
    assert "outputs.idle != 'true'" in found["lint"]["if"]


def test_a_declared_workflow_has_its_triggers_inputs_and_jobs():
    pack = """
        inputs.level = { help = "How much" }
        jobs.other.needs = ["lint"]
        [workflows."nightly.yml"]
        jobs = ["lint"]
        on = { schedule = [{ cron = "0 2 * * *" }], workflow_dispatch.inputs.level = {} }
    """
    document = yaml.safe_load(workflow(LINT + pack).stdout)
    assert document[True] == {
        "schedule": [{"cron": "0 2 * * *"}],
        "workflow_dispatch": {"inputs": {"level": {"description": "How much", "type": "string"}}},
    }
    assert list(document["jobs"]) == ["setup", "lint", "gate"]
    assert document["jobs"]["setup"]["steps"][-1]["env"] == {"LEVEL": "${{ inputs.level }}"}
    assert "know this workflow as nightly.yml" in workflow(LINT + pack, "--output", FILE, status=2).stderr


MANY = json.dumps([str(n) for n in range(17)])
PRODUCERS = [f"{'p' * 80}{n}" for n in range(250)]
REFUSED = {
    "has no way to run": 'jobs.a.help = "x"',
    "one way only": 'jobs.a = { run = "a", steps = [{ run = "b" }] }',
    "The command is empty": 'jobs.a.run = " "',
    "would paste ${{ matrix.os }}": 'jobs.a = { matrix.os = ["x"], run = "make ${{ matrix.os }}" }',
    "would paste ${{ github.head_ref }}": 'jobs.a.steps = [{ run = "echo ${{ github.head_ref }}" }]',
    'Write "$ROW_OS"': 'jobs.a = { matrix.os = ["x"], run = "make {os}" }',
    "never ends": 'jobs.a.run = "echo ${{ vars.A"',
    "unknown row key 'oss'": 'jobs.a = { matrix.os = ["x"], run = "a", env.A = "{oss}" }',
    "unknown row key 'so'": 'jobs.a = { matrix.os = ["x"], steps = [{ uses = "a/b@1", with.c = "${{ matrix.so }}" }] }',
    "unknown step key 'rn'": 'jobs.a.steps = [{ rn = "a" }]',
    "for a job that calls a workflow": 'jobs.a = { run = "a", with.b = "c" }',
    "does not allow this on a job that calls": CALL % ", timeout_minutes = 5",
    "An action goes in `steps`": 'jobs.a.uses = "actions/checkout@v7"',
    "a whole number above 0": 'jobs.a = { run = "a", timeout_minutes = "ten" }',
    "unknown level 'yes'": 'jobs.a = { run = "a", permissions.contents = "yes" }',
    "unknown input 'siz'": CALL % ', with.siz = "1"',
    "unknown secret 'KEY'": CALL % ', secrets.KEY = "${{ secrets.KEY }}"',
    "Write that workflow first": 'jobs.a.uses = "./.github/workflows/absent.yml"',
    "calls loop": 'jobs.a.uses = "./.github/workflows/ci.yml"',
    "cannot let a call fail": CALL % ', row = { os = "{os}", continue_on_error = true }, with.os = "{os}"',
    "overwrite each other's outputs": CALL % ', produces.x = { url = "https://a.example", output = "u" }'
    + 'jobs.b = { row.url.artifact = "x", run = "a" }',
    "two jobs called gate": 'jobs.gate.run = "a"',
    "two jobs called Lint": LINT + 'jobs.Lint.run = "a"',
    "both be the variable A_B": 'jobs.a = { row = { a-b = "1", a_b = "2" }, run = "a" }',
    "289 rows": f'jobs.a = {{ matrix = {{ x = {MANY}, y = {MANY} }}, run = "a" }}',
    "21,000 characters": "".join(f'jobs.{name}.run = "a"\n' for name in PRODUCERS)
    + f'jobs.{PRODUCERS[0]}.switch.prebuilt.when.event = "push"\n'
    + f'jobs.a = {{ needs = {json.dumps(PRODUCERS)}, run = "a" }}',
    "call 51 workflows": "".join(f'jobs.a{n}.uses = "a/b/.github/workflows/{n}.yml@v1"\n' for n in range(51)),
    "GitHub allows 500,000": f'jobs.a.run = "{"x" * 500_000}"',
    "leaves the required check waiting": LINT + 'workflows."ci.yml".on.pull_request.paths = ["a"]',
    "It needs times": LINT + 'workflows."ci.yml".on = ["schedule"]',
    "five fields each": ON + 'schedule = [{ cron = "nightly" }]',
    "unknown key 'branch'": ON + 'push.branch = ["a"]',
    "does not take both": ON + 'push = { tags = ["a"], tags-ignore = ["b"] }',
    "list of texts that is not empty": ON + "push.branches = []",
    "did you mean 'closed'": ON + 'pull_request.types = ["close"]',
    "the workflows to follow": ON + "workflow_run = {}",
    'both type = "choice" and `options`': ON + 'workflow_dispatch.inputs.a.type = "choice"',
    "unknown type 'choice'": ON + 'workflow_call.inputs.a.type = "choice"',
    "No job reads inputs.levl": ON + "workflow_dispatch.inputs.levl = {}\ninputs.level.help = 'How much'",
    "did you mean 'contents'": 'jobs.a = { run = "a", permissions.content = "write" }',
    "unknown level 'read'": 'jobs.a = { run = "a", permissions.id-token = "read" }',
    "names no image": 'jobs.a = { run = "a", container = "" }',
    "must be OWNER/REPO@REF": STEP % 'uses = "setup-python"',
    "id: Name it with letters": STEP % 'run = "a", id = "a b"',
    "env: It must be a table": STEP % 'run = "a", env = "b"',
    "a whole number, or an expression": STEP % 'run = "a", timeout-minutes = "ten"',
    "unknown row key 'osx'": STEP % 'run = "a", if = "matrix.osx == 1"',
    "Write ${{ matrix.os }} in place of {os}": STEP % 'uses = "a/b@1", with.c = "{os}"',
    "would paste ${{ env.OS }}": STEP % 'run = "echo ${{ env.OS }}"',
    "script: GitHub would paste": STEP % 'uses = "actions/github-script@v7", with.script = "${{ matrix.os }}"',
    "Move the expression to `env`": f'jobs.a.run = "${{{{ vars.A }}}}{"x" * 21_000}"',
    "'yes' is not one": CALL % ', with.flag = "yes"',
    "an output called plan": MAKES % "plan" + TAKES,
    "`env`: GitHub has no context `runner`": 'jobs.a = { run = "a", env.T = "${{ runner.temp }}/x" }',
    "`if` of step 1: GitHub has no context `secrets`": STEP % 'run = "a", if = "secrets.X"',
    "`shell` of step 1: GitHub has no context `matrix`": STEP % 'run = "a", shell = "bash {0} ${{ matrix.os }}"',
    "`runs_on`: GitHub has no context `env`": 'jobs.a = { run = "a", runs_on = "${{ env.A }}" }',
    "`with`: GitHub has no context `secrets`": CALL % ', with.size = "${{ secrets.A }}"',
    "no context `linux`": STEP % 'run = "a", if = "matrix.os == linux"',
    "no function `hashfiles`": 'jobs.a = { run = "a", env.A = "${{ hashFiles(vars.A) }}" }',
    "no function `success`": 'jobs.a.run = "a ${{ success() }}"',
    "cannot take 1 arguments": STEP % 'run = "a", if = "contains(vars.A)"',
    "takes a and A for one name": 'jobs.a = { run = "a", env = { a = "1", A = "2" } }',
    "takes CC and cc for one name": 'jobs.a = { run = "a", row.cc = "gcc", env.cc = "2" }',
    "`with` of step 1: GitHub takes": STEP % 'uses = "a/b@1", with = { a = "1", A = "2" }',
    "25 is no hour": ON + 'schedule = [{ cron = "0 25 * * *" }]',
    "*/0 is no minute": ON + 'schedule = [{ cron = "*/0 2 * * *" }]',
    "fri-mon is no day of the week": ON + 'schedule = [{ cron = "0 2 * * fri-mon" }]',
    "reads needs.b, but does not wait": STEP % "run = 'a', if = \"needs.b.result == 'success'\"",
    "reads steps.typo": STEP % "run = 'a', if = \"steps.typo.outputs.x == '1'\"",
    "reads steps.late": STEP % 'run = "a ${{ steps.late.outcome }}" }, { id = "late", run = "b"',
    "is text, which is always true": STEP % 'run = "a", if = "${{ vars.A }} == 1"',
    "It needs a, which ci.yml lacks": MAKES % "url" + TAKES + 'workflows."ci.yml".jobs = ["b"]',
    "It needs lint, which": LINT + 'jobs.b = { needs = ["lint"], run = "a" }\nworkflows."ci.yml".jobs = ["b"]',
}


@pytest.mark.parametrize("message", REFUSED)
def test_a_pack_that_cannot_run_leaves_the_file_as_it_was(message):
    write(".github/workflows/called.yml", CALLED)
    workflow(LINT, "--output", FILE)
    before = Path(FILE).read_text()
    assert message in workflow(REFUSED[message], "--output", FILE, status=2).stderr
    assert Path(FILE).read_text() == before


def test_expressions_and_times_that_github_accepts_are_written():
    pack = """
        workflows."ci.yml".on.schedule = [{ cron = "*/15 0-23/2 1,15 JAN-jun mon-fri" }]
        jobs.a.run = "make"
        [jobs.b]
        needs = ["a"]
        env.TOKEN = "${{ secrets.TOKEN }}"
        container = { image = "a", credentials.password = "${{ secrets.P }}", env.T = "${{ runner.temp }}" }
        steps = [
          { id = "First", run = "make ${{ hashFiles('a') }}" },
          { run = "make", if = "failure() && steps.first.outcome == 'failure' && needs.a.result == 'success'" },
        ]
    """
    assert len(jobs(pack)["b"]["steps"]) == 3


@pytest.mark.parametrize("options", [[], ["--check"]])
def test_a_workflow_that_someone_wrote_is_never_touched(options):
    write(FILE, "name: mine")
    assert "not generated by control-plane" in workflow(LINT, "--output", FILE, *options, status=2).stderr
    assert Path(FILE).read_text() == "name: mine"


def test_check_shows_what_is_stale_and_the_file_keeps_its_action():
    assert "is missing" in workflow(LINT, "--check", status=1).stderr
    workflow(LINT, "--output", FILE, "--action", "acme/planner@v1")
    assert "matches the rules" in cli("workflow", "--check").stdout
    write("ci-rules/pack.toml", 'format = 2\njobs.lint.run = "make tidy"')
    assert "-      - run: make lint\n+      - run: make tidy" in cli("workflow", "--check", status=1).stdout
    cli("workflow", "--output", FILE)
    assert Path(FILE).read_text().count("uses: acme/planner@v1") == 3
    assert "OWNER/REPO@COMMIT" in cli("workflow", "--action", "a\nb: c", status=2).stderr


def test_the_file_is_the_same_from_any_folder_of_the_repository():
    execute(["git", "init"])
    workflow(LINT, "--output", FILE)
    cli("workflow", "--check", cwd="ci-rules")
    cli("workflow", "--check", "--rules", ".", "--output", f"../{FILE}", cwd="ci-rules")


@pytest.mark.parametrize(("rules", "file"), [(".github/ci-rules", FILE), ("examples/ci-rules", "examples/ci.yml")])
def test_the_workflows_in_this_repository_match_their_rules(rules, file):
    assert "matches the rules" in cli("workflow", "--check", "--rules", rules, "--output", file, cwd=ROOT).stdout


TEXTS = (
    st.text() | st.text("a :#-'\"\n\t{}[],&*!|>%@`0.$", max_size=8) | st.sampled_from(["on", "No", "3.10", "~", "1e3"])
)


@given(
    st.recursive(
        TEXTS | st.booleans() | st.integers(), lambda own: st.lists(own) | st.dictionaries(TEXTS, own), max_leaves=6
    )
)
def test_any_value_reads_back_as_it_was_written(value):
    assert yaml.safe_load(to_yaml("", {"key": value, "next": 1})) == {"key": value, "next": 1}


def test_a_release_with_twice_as_many_families_fits_in_the_setup_jobs_outputs():
    rules = load_rules(write("pack/pack.toml", f'format = 2\nextends = "therock"\n{twins()}').parent)
    assert len(rules.targets.entries) == 2 * len(load_rules("therock").targets.entries)
    outputs = plan_outputs(outcome(event="workflow_dispatch", rules=rules, **LARGEST))
    assert len(outputs["plan"]) < MAX_OUTPUT_CHARACTERS < sum(map(len, outputs.values()))
    assert json.loads(outputs["build_jax_matrix"]) == json.loads(outputs["plan"])["jobs"]["build_jax"]["matrix"]
    assert list(jobs(LINT)["setup"]["outputs"]) == ["plan", "idle", "newest_run"]


def test_a_plan_that_no_job_could_pass_on_is_refused():
    pack = f'format = 2\njobs.big = {{ matrix.n = {MANY}, row.text = "{{n}}{"x" * 30_000}" }}'
    with pytest.raises(InputError, match="big_matrix is the largest"):
        plan_outputs(outcome(rules=load_rules(write("pack/pack.toml", pack).parent)))
