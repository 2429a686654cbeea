"""A generated workflow's green gate means that the work ran, on this change, as the pack says."""

import json
import re
from functools import reduce
from pathlib import Path
from types import SimpleNamespace

import pytest
import yaml
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from support.act import ACTION
from support.running import cli, cli_plan, execute, outcome, write

from control_plane import load_rules
from control_plane.actions.expressions import Call, Comparison, Logical, Text, pieces, reference_of
from control_plane.maintenance.timings.job_names import match, planned_jobs

LINT = 'jobs.lint.run = "make lint"\n'
TITLE = "${{ github.event.pull_request.title }}"


def workflow(pack, *options, status=0, **more):
    write("ci-rules/pack.toml", f"format = 2\n{pack}")
    return cli("workflow", "--action", ACTION, *options, status=status, **more)


def jobs(pack):
    return yaml.safe_load(workflow(pack).stdout)["jobs"]


def refusal(pack):
    return workflow(pack, status=2).stderr


def path_of(name):
    return f".github/workflows/{name}"


def check_name(name, *options):
    """Write a workflow of the pack, see that it passes its own check, and return the name of its gate."""
    cli("workflow", "--output", path_of(name), *options)
    found = yaml.safe_load(Path(path_of(name)).read_text())["jobs"]
    own_check = found["setup"]["steps"][1]["with"]
    cli("workflow", "--rules", own_check["rules"], *own_check["args"].split())
    return found["gate"].get("name", "gate")


# The required check


@pytest.mark.parametrize(
    ("triggers", "main"),
    [
        ({"docs.yml": "pull_request", "ci.yml": "pull_request"}, "ci.yml"),
        ({"ci.yml": "push", "pr.yml": "pull_request"}, "pr.yml"),
        ({"b.yml": "pull_request", "a.yml": "pull_request"}, "b.yml"),
        ({"nightly.yml": "workflow_dispatch"}, "nightly.yml"),
    ],
)
def test_only_the_main_workflow_of_a_pack_reports_as_gate(triggers, main):
    declared = "".join(f'workflows."{name}".on = ["{event}"]\n' for name, event in triggers.items())
    write("ci-rules/pack.toml", f"format = 2\n{LINT}{declared}")
    for _ in range(2):
        names = {name: check_name(name) for name in triggers}
        assert names == {name: "gate" if name == main else name.replace(".yml", " / gate") for name in triggers}


def test_a_workflow_of_another_pack_leaves_the_name_to_the_one_that_has_it():
    for name in ("web", "api"):
        write(f"{name}/pack.toml", f"format = 2\n{LINT}")
    assert check_name("web.yml", "--rules", "./web") == "gate"
    assert check_name("ci.yml", "--rules", "./api") == "ci / gate"
    assert check_name("web.yml", "--rules", "./web") == "gate"
    Path(path_of("web.yml")).unlink()
    assert check_name("ci.yml", "--rules", "./api") == "ci / gate"  # A branch may require it by now.


@pytest.mark.parametrize(
    ("other", "status"),
    [
        ("on: [pull_request]\njobs: {gate: {}}", 1),
        ("on: pull_request\njobs: {all: {name: gate}}", 1),
        ("on: {pull_request: {branches: main}}\njobs: {gate: {}}", 1),
        ("on: pull_request\njobs: {gate: {name: other}}", 0),
        ("on: {push: {tags: ['v*']}}\njobs: {gate: {}}", 0),
        ("on: {push: {branches: [main]}}\njobs: {gate: {}}", 0),
        ("on: push\njobs: {gate: {}}", 1),
        ("on: workflow_call\njobs: {gate: {}}", 0),
        ("on: [", 0),
    ],
)
def test_a_gate_that_someone_adds_for_the_same_commits_fails_the_check(other, status):
    workflow(LINT, "--output", path_of("ci.yml"))
    write(path_of("other.yaml"), other)
    cli("workflow", "--check", status=status)


def test_a_workflow_may_have_another_file_name_unless_the_planner_goes_by_it():
    declared = 'workflows."ci.yml".on = ["pull_request"]\nworkflows."nightly.yml".on = ["workflow_dispatch"]\n'
    write("ci-rules/pack.toml", f"format = 2\n{LINT}{declared}")
    assert check_name("night.yml", "--workflow", "nightly.yml") == "night / gate"
    written = Path(path_of("night.yml")).read_text()
    cli(*written.splitlines()[1].split()[2:])
    cli("workflow", "--output", path_of("night.yml"))
    assert Path(path_of("night.yml")).read_text() == written

    options = ("--workflow", "nightly.yml", "--output")
    assert "give the file that name" in workflow(LINT + declared, *options, path_of("ci.yml"), status=2).stderr
    by_name = 'jobs.slow = { when = { workflow = "nightly.yml" }, run = "make" }\n'
    assert "give the file that name" in workflow(by_name + declared, *options, path_of("night.yml"), status=2).stderr


def evaluated_gate_name(on, event, ref_name):
    """Return the name of the check in a run of a repository whose default branch is trunk."""
    name = jobs(f'{LINT}workflows."ci.yml".on = {{ {on} }}')["gate"].get("name", "gate")
    values = {"event_name": event, "ref_name": ref_name, "event.repository.default_branch": "trunk"}

    def value(node):
        match node:
            case Logical(operator="&&", operands=operands):
                return reduce(lambda left, right: left and right, map(value, operands))
            case Logical(operands=operands):
                return reduce(lambda left, right: left or right, map(value, operands))
            case Comparison(operator="!=", left=left, right=right):
                return value(left) != value(right)
            case Call(function="format", arguments=arguments):
                return str.format(*map(value, arguments))
            case Text(value=text):
                return text
        return values[".".join(reference_of(node)[1:])]

    return "".join(value(piece.expression) if piece.expression else piece.source for piece in pieces(name))


@pytest.mark.parametrize(
    ("second", "event", "ref_name", "expected"),
    [
        ("push = {}", "pull_request", "7/merge", "gate"),
        ("push = {}", "merge_group", "gh-readonly-queue/trunk/pr-7", "gate"),
        ("push = {}", "push", "trunk", "gate"),
        ("push = {}", "push", "topic", "gate (push)"),
        ('push.branches = ["trunk", "develop"]', "push", "develop", "gate (push)"),
        ('push.tags = ["v*"]', "push", "v1", "gate (push)"),
        ("workflow_dispatch = {}", "workflow_dispatch", "topic", "gate (workflow_dispatch)"),
        ("pull_request_review = {}", "pull_request_review", "7/merge", "gate (pull_request_review)"),
    ],
)
def test_only_a_pull_requests_own_run_reports_gate_on_its_commit(second, event, ref_name, expected):
    assert evaluated_gate_name(f"pull_request = {{}}, {second}", event, ref_name) == expected
    for _ in range(2):
        assert "Its check is named" not in cli("workflow", "--output", path_of("ci.yml")).stdout
    cli("workflow", "--check")
    cli("check", "--workflows", ".github/workflows")


def test_a_workflow_that_tests_topic_branches_by_push_keeps_the_name_for_that():
    on = "push = {}, workflow_dispatch = {}"
    assert evaluated_gate_name(on, "push", "topic") == "gate"
    assert evaluated_gate_name(on, "workflow_dispatch", "topic") == "gate (workflow_dispatch)"


# The commit that is tested

TARGET = 'workflows."ci.yml".on = ["pull_request_target"]\n'
CHECKOUT = 'jobs.a.steps = [{ uses = "actions/checkout@v7", with = { %s } }, { run = "make" }]\n'
HEAD = 'ref = "${{ github.event.pull_request.head.sha }}"'


def test_pull_request_target_is_refused_unless_each_job_chooses_its_commit():
    assert "would check out the default branch" in refusal(LINT + TARGET)
    assert "would check out the default branch" in refusal('jobs.a.uses = "a/b/.github/workflows/c.yml@v1"\n' + TARGET)
    assert "two runs would report" in refusal(CHECKOUT % HEAD + TARGET.replace('["', '["pull_request", "'))
    assert len(jobs(CHECKOUT % HEAD + TARGET)["a"]["steps"]) == 2
    assert "would check out the default branch" in workflow(LINT + TARGET, "--check", status=2).stderr


@pytest.mark.parametrize(
    ("inputs", "status"),
    [
        ('repository = "acme/tools", ref = "v1", path = "tools"', 2),
        (f'repository = "acme/tools", {HEAD}', 2),
        ('ref = "main"', 2),
        ('ref = "${{ github.event.pull_request.base.sha }}"', 2),
        ('ref = "${{ github.head_ref }}"', 2),
        ('ref = "${{ github.head_ref }}", repository = "${{ github.event.pull_request.head.repo.full_name }}"', 0),
        ('ref = "refs/pull/${{ github.event.number }}/merge", path = "src"', 0),
        ('ref = "${{ env.COMMIT }}"', 0),
        ('ref = "${{ github.sha }}"', 0),
    ],
)
def test_under_pull_request_target_only_the_projects_checkout_counts(inputs, status):
    variable = 'jobs.a.env.COMMIT = "${{ github.event.pull_request.head.sha }}"\n'
    assert ("without testing it" in workflow(CHECKOUT % inputs + variable + TARGET, status=status).stderr) == bool(
        status
    )


@pytest.mark.parametrize(
    ("inputs", "status"),
    [("{}", 2), ("{ref: '${{ inputs.other }}'}", 2), ("{ref: 'refs/pull/${{ inputs.pr }}/merge'}", 0)],
)
def test_a_called_workflow_must_check_out_the_pull_request_that_it_is_given(inputs, status):
    on = "on: {workflow_call: {inputs: {pr: {type: string}, other: {type: string}}}}\n"
    write(path_of("outer.yml"), on + "jobs: {a: {uses: ./.github/workflows/inner.yml, with: {pr: '${{ inputs.pr }}'}}}")
    write(path_of("inner.yml"), on + f"jobs: {{a: {{steps: [{{uses: actions/checkout@v7, with: {inputs}}}]}}}}")
    call = 'jobs.a = { uses = "./.github/workflows/outer.yml", with.pr = "${{ github.event.number }}" }\n'
    assert ("without testing it" in workflow(call + TARGET, status=status).stderr) == bool(status)


@pytest.mark.parametrize("ref", ["main", "${{ github.base_ref }}", "${{ matrix.branch }}"])
def test_a_fixed_ref_does_not_take_the_place_of_the_change(ref):
    pack = CHECKOUT % f'ref = "{ref}"' + 'jobs.a.matrix.branch = ["v1", "v2"]\n'
    assert "in place of the change" in refusal(pack)
    workflow(pack + 'jobs.a.when.event = "push"')
    workflow(pack + 'workflows."ci.yml".on = ["workflow_dispatch"]')


@pytest.mark.parametrize(
    ("inputs", "is_added"),
    [
        ('repository = "acme/tools", path = "tools"', True),
        ('ref = "gh-pages", path = "site"', True),
        ('ref = "${{ github.event.pull_request.base.sha }}", path = "base"', True),
        ('repository = "acme/tools"', False),
        ('repository = "acme/tools", path = "./"', False),
        ('path = "src"', False),
        (f'repository = "${{{{ github.repository }}}}", {HEAD}, path = "src"', False),
    ],
)
def test_a_checkout_beside_the_project_does_not_replace_the_projects_own(inputs, is_added):
    steps = jobs(CHECKOUT % inputs)["a"]["steps"]
    assert (len(steps), steps[0]["with"] == {"persist-credentials": False}) == (2 + is_added, is_added)


# Pipelines


PIPELINES = [
    ("false | tee log", 1),
    ("# TODO: pipefail\\nfalse | tee log-pipefail.txt", 1),
    ("echo a | tee log", 0),
    ("set +o pipefail; false | tee log", 0),
]


@pytest.mark.parametrize("shell", ["sh", "bash -e {0}"])
@pytest.mark.parametrize(("command", "status"), PIPELINES)
def test_a_pipeline_fails_in_a_named_shell_too(shell, command, status):
    step = jobs(f'jobs.a.steps = [{{ shell = "{shell}", run = "{command}" }}]')["a"]["steps"][-1]
    execute([shell.split()[0], "-e", write("step.sh", step["run"])], status=status)


@pytest.mark.parametrize("way", ['run = "%s"', 'steps = [{ run = "%s" }]'])
@pytest.mark.parametrize(("command", "status"), PIPELINES)
def test_a_pipeline_in_a_container_fails_where_any_command_does(way, command, status):
    step = jobs(f'jobs.a = {{ container = "debian", {way % command} }}')["a"]["steps"][-1]
    assert "shell" not in step
    execute(["sh", "-e", write("step.sh", step["run"])], status=status)  # As the runner starts it.


def test_a_step_with_a_pipeline_gets_a_shell_that_sees_its_failure():
    pack = 'jobs.a = { matrix.on = %s, runs_on = "{on}", steps = [{ run = "a | b" }, { run = "a || b" }] }'
    steps = jobs(pack % '["ubuntu-24.04", "macos-15"]')["a"]["steps"]
    assert steps[1:] == [{"run": "a | b", "shell": "bash"}, {"run": "a || b"}]
    assert jobs(pack % '["windows-2025"]')["a"]["steps"][1] == {"run": "a | b"}
    assert 'Give that step shell = "bash"' in refusal(pack % '["ubuntu-24.04", "windows-2025"]')


# Inputs


@pytest.mark.parametrize(
    ("declared", "event", "written", "expected"),
    [
        ("true", "dispatch", "{}", {"type": "boolean", "default": True}),
        ("true", "dispatch", '{ type = "boolean" }', {"type": "boolean", "default": True}),
        ("true", "dispatch", '{ type = "boolean", default = false }', {"type": "boolean", "default": False}),
        ("true", "call", '{ type = "boolean" }', {"type": "boolean", "default": True}),
        ("true", "call", "{}", {"type": "string", "default": "true"}),
        ("4", "call", '{ type = "number" }', {"type": "number", "default": 4}),
        ('["a", "b"]', "dispatch", "{}", {"type": "string", "default": "a,b"}),
        ('"b"', "dispatch", '{ type = "choice", options = ["a", "b"] }', {"type": "choice", "default": "b"}),
        ('{ default = "b", choices = ["a", "b"] }', "dispatch", "{}", {"type": "choice", "default": "b"}),
        ('{ type = "boolean" }', "dispatch", "{}", {"type": "string", "default": None}),
        ('false\nworkflows."ci.yml".inputs.x = true', "dispatch", "{}", {"type": "boolean", "default": True}),
    ],
)
def test_an_input_that_is_left_alone_has_the_packs_default(declared, event, written, expected):
    pack = f'{LINT}inputs.x = {declared}\nworkflows."ci.yml".on.workflow_{event}.inputs.x = {written}'
    described = yaml.safe_load(workflow(pack).stdout)[True][f"workflow_{event}"]["inputs"]["x"]
    assert {key: described.get(key) for key in expected} == expected


# Types

TYPED = """
inputs.deep = false
pythons = { keys.types = false, old = {}, new.types = true }
workflows."ci.yml".on.workflow_dispatch.inputs.deep.type = "boolean"
[jobs.a]
matrix = { python = "pythons", lto = ["true", "false"] }
row = { types = "{python.types}", lto = "{lto}", mixed = [{ when = { lto = "true" }, value = true }, "no"] }
steps = [{ run = "make", if = "%s" }]
"""


@pytest.mark.parametrize(
    ("condition", "working"),
    [
        ("matrix.types == 'true'", "matrix.types == true"),
        ("${{ 'False' != matrix['types'] }}", "matrix.types != false"),
        ("matrix.lto == true", "matrix.lto == 'true'"),
        ("matrix.lto", "matrix.lto == 'true'"),
        ("always() && !matrix.lto", "matrix.lto == 'true'"),
        ("env.TYPES == true", "env.types == 'true'"),
        ("matrix.mixed == 'true'", "format('{0}', matrix.mixed) == 'true'"),
        ("inputs.deep == 'true'", "inputs.deep == true"),
        ("github.event.inputs.deep", "github.event.inputs.deep == 'true'"),
    ],
)
def test_a_test_that_the_values_type_defeats_is_refused_with_one_that_works(condition, working):
    assert f"Write {working}." in refusal(TYPED % condition)
    workflow(TYPED % working)


# Variables


@pytest.mark.parametrize(
    ("runner", "variables"),
    [
        ('"{os}"', ["ROW_OS", "ROW_ZIP", "ROW_OSTYPE", "CC"]),
        ('"${{ vars.RUNNER }}"', ["ROW_OS", "ROW_ZIP", "ROW_OSTYPE", "CC"]),
        ('"macos-15"', ["ROW_OS", "OS", "ROW_ZIP", "ROW_OSTYPE", "CC"]),
    ],
)
def test_a_row_overwrites_no_variable_that_its_runner_or_a_tool_relies_on(runner, variables):
    pack = f"""[jobs.a]
        matrix = {{ os = ["ubuntu-24.04", "windows-2025"], zip = ["1"], ostype = ["a"], cc = ["gcc"] }}
        runs_on = {runner}
        run = "make $ROW_OS"
    """
    assert list(jobs(pack)["a"]["env"]) == variables


def test_a_command_that_would_lose_its_variable_is_refused():
    pack = 'jobs.a = { matrix.os = ["ubuntu-24.04", "windows-2025"], runs_on = "{os}", run = "make $OS"%s }'
    assert "the row key os is in $ROW_OS" in refusal(pack % "")
    assert jobs(pack % ', env.OS = "{os}"')["a"]["env"]["OS"] == "${{ matrix.os }}"


@pytest.mark.parametrize(
    ("key", "command", "message"),
    [
        ("lang", "pytest tests/$LANG", "is in $ROW_LANG"),
        ("env", "make deploy ENV=${ENV}", "is in $ROW_ENV"),
        ("path", 'make -C "$PATH"', "is in $ROW_PATH"),
        ("tz", "make test", "Its rows may all do the same"),
        ("make", "./build.sh", "Its rows may all do the same"),
        ("path", "PATH=bin:$PATH ci/test", ""),
        ("tz", "TZ=$ROW_TZ make test", ""),
        ("env", "echo A=1 >> $GITHUB_ENV", ""),
    ],
)
def test_a_job_may_not_count_on_any_variable_that_is_renamed(key, command, message):
    pack = f"jobs.a = {{ matrix.{key} = ['a', 'b'], run = '{command}' }}"
    assert message in workflow(pack, status=2 if message else 0).stderr


# Names

PRIVATE = """
inputs = { db = "", level = { default = "a", choices = ["a", "b"] } }
facts.address = "{db}/tests"
jobs.build = { run = "make", produces.wheel = { url = "https://a.example/a.whl", output = "url" } }
jobs.a = { matrix.n = ["1", "2"], row = { %s }, run = "make" }
"""


@pytest.mark.parametrize(
    ("row", "name"),
    [
        ('n = "{n}", url.artifact = "wheel"', "a (${{ matrix.n }})"),
        ('db = "{db}", address = "{address}", n = "{n}"', "a (${{ matrix.n }})"),
        ('db = "{db}/{n}"', "a (row${{ strategy.job-index }})"),
        ('level = "{level}", n = "{n}"', "a (row${{ strategy.job-index }}: ${{ matrix.level }} ${{ matrix.n }})"),
    ],
)
def test_a_legs_name_has_no_url_of_an_artifact_and_no_free_text(row, name):
    assert jobs(PRIVATE % row)["a"]["name"] == name


def test_timings_finds_a_leg_whose_name_leaves_a_key_out():
    pack = 'inputs.db = "pg16"\njobs.a = { matrix.n = ["1", "2"], row = { db = "{db}", n = "{n}" }, run = "make" }'
    names = leg_names(jobs(pack)["a"]["name"], [{"n": "1"}, {"n": "2"}])
    planned = planned_jobs(outcome(rules=load_rules(Path("ci-rules"))))
    found = match([SimpleNamespace(name=name, labels=[]) for name in names], planned, ["linux"])
    assert [job.name for job in found.values()] == ["pg16 1", "pg16 2"]


def leg_names(name, rows):
    """Return the names of a matrix's legs, as GitHub lists them."""
    values = ({f"matrix.{key}": row[key] for key in row} | {"strategy.job-index": n} for n, row in enumerate(rows))
    return [re.sub(r"\$\{\{ (\S+) \}\}", lambda found, own=own: str(own[found[1]]), name)[:97] for own in values]


@settings(max_examples=25, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.lists(
        st.lists(st.sampled_from(["a", "b", "a b", "b a", "1", "x" * 60]), min_size=1, max_size=2, unique=True),
        min_size=1,
        max_size=5,
    )
)
def test_every_leg_has_a_name_of_its_own(loops):
    matrix = ", ".join(f"k{number} = {json.dumps(items)}" for number, items in enumerate(loops))
    name = jobs(f'jobs.a = {{ matrix = {{ {matrix} }}, run = "make" }}')["a"]["name"]
    rows = cli_plan()["jobs"]["a"]["matrix"]
    assert len(set(leg_names(name, rows))) == len(rows)


@pytest.mark.parametrize(
    ("last", "first_name"), [('["1", "2"]', "a (1 x y d-1)"), ('["1", "2", "no tests"]', "a (row0: 1 x y d-1)")]
)
def test_timings_finds_the_row_of_each_leg(last, first_name):
    pack = f'jobs.a = {{ matrix = {{ n = ["1", "2"], b = ["x"], c = ["y"], d = {last} }}, run = "make" }}'
    name = jobs(pack)["a"]["name"]
    evaluation = outcome(rules=load_rules(Path("ci-rules")))
    rows = evaluation.plan.jobs["a"].matrix
    names = leg_names(name, rows)
    assert names[0] == first_name
    found = match([SimpleNamespace(name=own, labels=[]) for own in names], planned_jobs(evaluation), ["linux"])
    assert [found[index].name for index in range(len(rows))] == [f"{row['n']} x y" for row in rows]


# Text stays text


@pytest.mark.parametrize(
    "job",
    [
        f'env.TITLE = "{TITLE}", run = "lint ${{{{ env.TITLE }}}}"',
        f'env.TITLE = "{TITLE}", run = "lint ${{{{ toJSON(env) }}}}"',
        f'env.A = "{TITLE}", steps = [{{ env.B = "${{{{ env.A }}}}", run = "lint ${{{{ env[\'b\'] }}}}" }}]',
        f'container = {{ image = "a", env.A = "{TITLE}" }}, run = "lint ${{{{ env.A }}}}"',
        f'steps = [{{ uses = "a/retry@v1", with.command = "lint {TITLE}" }}]',
        f'steps = [{{ id = "a", uses = "a/b@v1", with.c = "{TITLE}" }}, {{ run = "${{{{ steps.a.outputs.b }}}}" }}]',
        "run = \"lint ${{ github['head_ref'] }}\"",
        'run = "lint ${{ github . event . issue.body }}"',
        'run = "lint ${{ github[vars.KEY] }}"',
        'run = "lint ${{ fromJSON(toJSON(github)).head_ref }}"',
        "run = \"lint ${{ format('}}{0}', vars.A || github.head_ref) }}\"",
        'run = "lint ${{ github.event.client_payload.sha }}"',
        'run = "lint ${{ github.event.pull_request.head.repo.default_branch }}"',
        'run = "lint ${{ toJSON(github.event) }}"',
        'row.branch = "{head_ref}", env.B = "{branch}", run = "lint ${{ env.B }}"',
        'env.WHO = "${{ inputs.who }}", run = "lint ${{ env.WHO }}"',
        'row.b = "{head_ref}", steps = [{ uses = "docker://alpine", with.args = "-c ${{ matrix.b }}" }]',
        f'steps = [{{ uses = "docker://alpine", with.entrypoint = "{TITLE}" }}]',
        'row.b = "{head_ref}", container = { image = "alpine", options = "--name x-{b}" }, run = "make"',
        'steps = [{ uses = "vmactions/freebsd-vm@v1", with.prepare = "echo ${{ github.head_ref }}" }]',
    ],
)
def test_untrusted_text_is_not_pasted_into_a_script_however_it_is_spelt(job):
    assert "GitHub would paste" in refusal(f"jobs.a = {{ {job} }}")


@pytest.mark.parametrize(
    "job",
    [
        f'env.TITLE = "{TITLE}", run = "lint $TITLE ${{{{ runner.os }}}}"',
        f'env.A = "{TITLE}", steps = [{{ env.A = "fixed", run = "lint ${{{{ env.A }}}}" }}]',
        "run = \"lint ${{ contains(github.head_ref, 'matrix') && '--all' || '' }}\"",
        'run = "lint ${{ github.event.pull_request.number }} ${{ github.event_name }} ${{ vars.inputs }}"',
        'env.A = "${{ github.event.repository.default_branch }} ${{ github.event.action }}", run = "lint ${{ env.A }}"',
        'run = "lint ${{ github.event.pull_request.base.ref }} ${{ github.event.sender.login }}"',
        'matrix.n = ["1", "2"], env.A = "{n}", run = "lint ${{ env.A }}"',
    ],
)
def test_a_script_may_hold_values_that_nobody_else_writes(job):
    assert "lint" in jobs(f"jobs.a = {{ {job} }}")["a"]["steps"][-1]["run"]


def test_a_strangers_text_in_any_other_input_gets_a_warning():
    pack = f'jobs.a.steps = [{{ uses = "%s@v1", with.args = "{TITLE}" }}]'
    assert "the input `args` of acme/notify@v1" in workflow(pack % "acme/notify").stderr
    assert "the input" not in workflow(pack % "actions/cache").stderr


def test_an_expression_that_github_cannot_read_is_refused():
    assert "Put text in single quotes" in refusal("jobs.a.steps = [{ run = 'a', if = 'vars.A == \"b\"' }]")


def test_a_console_of_another_encoding_gets_the_same_commands():
    printed = workflow('jobs.a.run = "echo ✓ é"', process=True, env={"PYTHONIOENCODING": "cp1252"}).stdout
    assert yaml.safe_load(printed)["jobs"]["a"]["steps"][-1]["run"] == "echo ✓ é"


def test_a_loop_that_picks_the_runner_is_in_use():
    pack = 'jobs.a = { matrix.os = ["ubuntu-24.04", "windows-2025"], runs_on = "{os}", run = "make" }'
    assert list(jobs(pack)["a"]["env"]) == ["ROW_OS"]
