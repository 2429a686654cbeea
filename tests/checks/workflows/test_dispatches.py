"""`check --workflows` on dispatched values, the planner's variables, and calls between repositories."""

import textwrap

import pytest
from support.running import cli, execute, write

TARGET = """
name: Target
on:
  workflow_dispatch:
    inputs:
      kind: { type: choice, options: [dev, nightly] }
      python: { type: choice, options: ["3.10", "3.12"] }
      full: { type: boolean }
jobs: { work: { steps: [{ run: make }] } }
"""
SETUP = """
  setup:
    outputs:
      rows: ${{ steps.s.outputs.build_jax_matrix }}
      config: ${{ steps.s.outputs.linux_build_config }}
      test_type: ${{ steps.s.outputs.test_type }}
    steps:
      - id: s
        uses: acme/control-plane@v1
"""
API = "repos/$GITHUB_REPOSITORY/actions/workflows/target.yml/dispatches"
ACTION = "uses: benc-uk/workflow-dispatch@v1\nwith:\n  workflow: target.yml\n  inputs: |\n    "


def run(script):
    return "run: |\n" + textwrap.indent(script, "  ")


def job(name, step, head=""):
    steps = "steps:\n  -\n" + textwrap.indent(step, "    ")
    return f"  {name}:\n" + textwrap.indent(f"{head}\n{steps}\n", "    ")


def check(*folders, status, rules="pack"):
    """Check with a small pack by default. `therock` takes much longer, and only a few tests need its outputs."""
    write("pack/pack.toml", "format = 2\njobs.a = {}")
    options = [f"--workflows={folder}" for folder in folders or ["w"]]
    return cli("check", "--rules", rules, *options, status=status).stdout


def problems(jobs, on="push", rules="pack"):
    """The problems of each job, all checked in one process."""
    write("w/target.yml", TARGET)
    for name, text in jobs.items():
        write(f"w/{name}.yml", f"on: {on}\njobs:\n{text}")
    lines = check(status=1, rules=rules).splitlines()
    return {name: "\n".join(line for line in lines if line.startswith(f"problem: w/{name}.yml:")) for name in jobs}


SENDERS = {
    "action": ACTION + '{"kind": "VALUE", "full": true}',
    "action_by_name": ACTION.replace("target.yml", "Target") + '{"kind": "VALUE"}',
    "other_action": "uses: codex-/return-dispatch@v2\nwith:\n  workflow: target.yml\n"
    '  workflow_inputs: |\n    {"kind": "VALUE"}',
    "field": run("gh workflow run target.yml -f kind=VALUE"),
    "long_field": run('gh workflow run --ref main target.yml \\\n  --raw-field="kind=VALUE" 2>&1 | tee log'),
    "typed_field": run('gh workflow run target.yml -R "$GITHUB_REPOSITORY" -F kind="VALUE"  # it\'s sent'),
    "variable": "env:\n  KIND: VALUE\n" + run('gh workflow run target.yml -f kind="${KIND}"'),
    "shell_variable": run('kind="VALUE"\ngh workflow run target.yml -f kind="$kind"'),
    "loop": run("for k in dev VALUE nightly; do gh workflow run target.yml -f kind=$k; done"),
    "long_loop": run('for k in "dev" \\\n  "VALUE"\ndo\n  gh workflow run target.yml -f "kind=${k}"\ndone'),
    "powershell": run("gh workflow run target.yml `\n  -f kind=VALUE"),
    "powershell_env": "env:\n  KIND: VALUE\n" + run("gh workflow run target.yml -f kind=$env:KIND"),
    "powershell_braces": "env:\n  KIND: VALUE\n" + run('gh workflow run target.yml -f "kind=${Env:KIND}"'),
    "powershell_variable": run('$kind = "VALUE"\ngh workflow run target.yml -f kind=$kind'),
    "powershell_loop": run("foreach ($k in @('dev', 'VALUE')) {\n  gh workflow run target.yml -f kind=$k\n}"),
    "piped": run("""echo '{"kind": "VALUE"}' | gh workflow run target.yml --json"""),
    "here_string": run("""gh workflow run target.yml --json <<< '{"kind": "VALUE"}'"""),
    "here_document": run('gh workflow run target.yml --json <<END\n{\n  "kind": "VALUE"\n}\nEND'),
    "gh_api": run(f'gh api -X POST {API} -f ref=main -f "inputs[kind]=VALUE"'),
    "gh_api_body": run(f"""echo '{{"ref": "a", "inputs": {{"kind": "VALUE"}}}}' | gh api {API} --input -"""),
    "curl": run(f"""curl -X POST "$GITHUB_API_URL/{API}" \\\n -d '{{"ref": "a",\n "inputs": {{"kind": "VALUE"}}}}'"""),
    "script": "uses: actions/github-script@v7\nwith:\n  script: |\n"
    "    await github.rest.actions.createWorkflowDispatch({"
    "\n      ...context.repo, // here\n      workflow_id: 'target.yml', ref,\n      inputs: { kind: 'VALUE' },\n    })",
}


@pytest.mark.parametrize(("value", "matrix"), [("WORD", "[a]"), ("${{ matrix.kind }}", "[dev, WORD]")])
def test_a_value_that_the_choice_lacks_is_caught_however_it_is_sent(value, matrix):
    jobs = {}
    for name, step in SENDERS.items():
        text = job("send", step.replace("VALUE", value), f"strategy: {{matrix: {{kind: {matrix}}}}}")
        jobs |= {f"{name}_{word}": text.replace("WORD", word) for word in ("weekly", "nightly")}
    found = problems(jobs)
    for name in SENDERS:
        assert "target.yml would refuse the input kind: unknown value 'weekly'" in found[f"{name}_weekly"], name
        assert found[f"{name}_nightly"] == "", name


def test_a_payload_that_format_makes():
    payloads = [
        """format('{{"kind":"{0}"}}', matrix.k)""",
        """format('{{"python":"{1}","kind":{0}}}', toJSON(matrix.k), vars.PYTHON)""",
        """vars.INPUTS || format('{{"kind":"{0}"}}', matrix.k)""",
    ]
    found = problems(
        {
            f"{word}{number}": job("send", f"{ACTION}${{{{ {payload} }}}}", f"strategy: {{matrix: {{k: [{word}]}}}}")
            for number, payload in enumerate(payloads)
            for word in ("dev", "ci")
        }
    )
    for name, text in found.items():
        assert "unknown value 'ci'" in text if name.startswith("ci") else text == "", name


def test_a_variable_that_is_tested_or_set_again_is_not_followed():
    send = "gh workflow run target.yml -f kind=$k"
    scripts = {
        "plain": f"for k in dev ci; do {send}; done",
        "tested": f'for k in dev ci; do\n  [ "$k" = ci ] && continue\n  {send}\ndone',
        "changed": f"for k in de; do k=${{k}}v; {send}; done",
        "twice": f"for k in ci; do echo $k; done\nfor k in dev; do {send}; done",
        "files": f"for k in d*; do {send}; done",
        "powershell": f"$env:k = Get-Kind\n{send.replace('$k', '$env:k')}",
    }
    found = problems({name: job("send", run(script), "env: {k: ci}") for name, script in scripts.items()})
    assert [name for name, text in found.items() if text] == ["plain"]


PLANNED = "needs: setup\nif: needs.setup.outputs.rows != '[]'\nstrategy:\n  matrix:\n    include: "
PLANNED += "${{ fromJSON(needs.setup.outputs.rows) }}"
SOURCES = [
    # The top of the job, what it sends, and the value that is refused, if any.
    ("", "kind=Dev", "Dev"),
    ("", "full=yes", "yes"),
    ("", "kind=", None),
    ("", "kind=$(cat kind)", None),
    ("", "kind=${{ vars.KIND }}", None),
    ("", "kind=${{ vars.KIND || 'weekly' }}", "weekly"),
    ("", "kind=${{ github.event_name == 'push' && 'dev' || 'nightly' }}", None),
    ("", "kind=${{ github.event_name == 'push' && 'ci' || 'nightly' }}", "ci"),
    ("env: {KIND: ci}", "kind=${{ env.KIND }}", "ci"),
    ("strategy: {matrix: {include: [{k: dev}, {k: ci}]}}", "kind=${{ matrix.k }}", "ci"),
    ("strategy: {matrix: {k: [dev], include: [{k: ci}]}}", "kind=${{ matrix.k }}", "ci"),
    ("strategy: {matrix: {k: [dev, ci], exclude: [{k: ci}]}}", "kind=${{ matrix.k }}", None),
    ("strategy: {matrix: {k: [dev, ci], o: [a, b], exclude: [{k: ci, o: a}]}}", "kind=${{ matrix.k }}", "ci"),
    ("strategy: {matrix: {row: [{k: dev}, {k: ci}]}}", "kind=${{ matrix.row.k }}", "ci"),
    ("strategy: {matrix: {k: [dev, ci]}}", "kind=${{ matrix.k == 'ci' && 'dev' || matrix.k }}", None),
    ('strategy:\n  matrix:\n    k: ${{ fromJSON(\'["dev", "ci"]\') }}', "kind=${{ matrix['k'] }}", "ci"),
    ("strategy: {matrix: {minor: [10, 11]}}", "python=3.${{ matrix.minor }}", "3.11"),
    ("strategy: {matrix: {minor: [10, 11]}}", "python=${{ format('3.{0}', matrix.minor) }}", "3.11"),
    ("strategy: {matrix: {python: [3.10, 3.12]}}", "python=${{ matrix.python }}", "3.1"),
    ("strategy: {matrix: {python: ['3.10', 3.12]}}", "python=${{ matrix.python }}", None),
    ("", "kind=${{ inputs.kind }}", "ci"),
    ("if: inputs.kind != 'ci'", "kind=${{ inputs.kind }}", None),
    ("if: contains(fromJSON('[\"dev\"]'), inputs.kind)", "kind=${{ inputs.kind }}", None),
    (PLANNED, "python=${{ matrix.python_version }}", None),
    (PLANNED, "kind=${{ matrix.build_mode }}", "native"),
    ("needs: setup", "kind=${{ needs.setup.outputs.test_type }}", "quick"),
    ("needs: setup", "kind=${{ fromJSON(needs.setup.outputs.config).build_variant_label }}", "release"),
]


def test_values_are_followed_to_where_they_come_from():
    jobs = {
        f"case{number}": SETUP + job("send", run(f'gh workflow run target.yml -f "{sent}"'), head)
        for number, (head, sent, _) in enumerate(SOURCES)
    }
    found = problems(
        jobs, on="{workflow_dispatch: {inputs: {kind: {type: choice, options: [dev, ci]}}}}", rules="therock"
    )
    for (head, sent, refused), text in zip(SOURCES, found.values(), strict=True):
        assert f"unknown value {refused!r}" in text if refused else text == "", (head, sent, text)


def test_whole_rows_conditions_and_the_planners_inputs_count():
    matrix, send = "strategy: {matrix: {kind: [dev, ci]}}", run("gh workflow run target.yml -f kind=${{ matrix.kind }}")
    planned = job("send", run("gh workflow run target.yml -f python=${{ matrix.python_version }}"), PLANNED)
    found = problems(
        {
            "whole": job("send", ACTION + "${{ toJSON(matrix) }}", matrix),
            "quoted": job("send", ACTION + '{"kind": ${{ toJSON(matrix.kind) }}}', matrix),
            "unknown": job(
                "send", ACTION + "${{ toJSON(matrix) }}", "strategy: {matrix: {a: [b], include: '${{ a }}'}}"
            ),
            "guarded": job("send", "if: matrix.kind != 'ci'\n" + send, matrix),
            "elsewhere": job("send", send + " --repo acme/other", matrix),
            "fixed": SETUP + "        env: {PYTHON_VERSION: '3.13'}\n" + planned,
            "varying": SETUP + "        env:\n          RELEASE_TYPE: ${{ vars.TYPE }}\n"
            "          BUILD_JAX: ${{ vars.JAX }}\n" + planned,
        },
        rules="therock",
    )
    assert "unknown value 'ci'" in found["whole"]
    assert "unknown value 'ci'" in found["quoted"]
    assert found["unknown"] == found["guarded"] == found["elsewhere"] == ""
    assert "unknown value '3.13'" in found["fixed"]
    assert "unknown value '3.14'" in found["varying"]


def test_settings_that_never_reach_the_planner():
    action = "uses: acme/control-plane@v1\n"
    cases = {
        "step": (action + "env: {BUILD_PYTORH: false}", "", "variable BUILD_PYTORH; did you mean BUILD_PYTORCH?"),
        "process": ("run: configure_multi_arch_ci\nenv: {BUILD_PYTORH: false}", "", "did you mean BUILD_PYTORCH?"),
        "case": (action + "env: {build_jax: true}", "", "did you mean BUILD_JAX?"),
        "job": (action, "env: {RELASE_TYPE: dev}", "did you mean RELEASE_TYPE?"),
        "inline": ("run: JAX_REF=all configure_multi_arch_ci", "", "did you mean JAX_REFS?"),
        "rules": (action + "env: {CONTROL_PLANE_RULE: ci}", "", "did you mean CONTROL_PLANE_RULES?"),
        "with": (action + "with: {build-jax: true}", "", "set BUILD_JAX in the step's `env`"),
        "value": (action + "env: {BUILD_VARIANT: relase}", "", "would refuse BUILD_VARIANT: unknown value 'relase'"),
        "sound": (action + "env: {BUILD_JAX: true, HTTPS_PROXY: x, PYTHONPATH: x}", "env: {ANYTHING: x}", ""),
        "read": ("run: BUILD_JAX=$BUILD_JAXES configure_multi_arch_ci\nenv: {BUILD_JAXES: true}", "", ""),
        "gate": (action + "with: {command: gate}\nenv: {BUILD_PYTORH: false}", "", ""),
    }
    found = problems({name: job("setup", step, head) for name, (step, head, _) in cases.items()}, rules="therock")
    for name, (_, _, message) in cases.items():
        assert message in found[name] if message else found[name] == "", (name, found[name])


def test_a_variable_that_is_like_no_input_is_a_warning():
    write("w/ci.yml", "on: push\njobs:\n" + SETUP + "        env: {WITH_TORCH: false, PIP_INDEX_URL: x}")
    text = check(status=0, rules="therock")
    assert "warning: w/ci.yml:12: the planner does not read the variable WITH_TORCH" in text
    assert "0 problems, 1 warning" in text


CALLER = """
on: push
jobs:
  release:
    uses: acme/engine/.github/workflows/release.yml@v1
    with: { kind: nightly }
  unrelated:
    uses: acme/other/.github/workflows/lint.yml@v1
"""
RELEASE = "on: {workflow_call: {inputs: {kind: {required: true}}}}\njobs:\n"
RELEASE += job("send", run("gh workflow run target.yml -f kind=${{ inputs.kind }}"))


def two_repositories(caller="a", engine="b", old="", new=""):
    write(f"{caller}/release.yml", CALLER.replace(old, new))
    write(f"{caller}/target.yml", TARGET.replace(old, new))
    write(f"{engine}/release.yml", RELEASE)


@pytest.mark.parametrize("order", ["ab", "ba", "aba"])
def test_calls_into_another_folder_are_checked(order):
    two_repositories()
    assert "3 workflows: 0 problems" in check(*order, status=0)
    two_repositories(old="{ kind: nightly }", new="{ knid: nightly }")
    text = check(*order, status=1)
    assert "a/release.yml:6: b/release.yml does not declare this: unknown input 'knid'" in text
    assert "b/release.yml requires the input kind" in text


def test_a_called_workflow_dispatches_in_its_callers_repository():
    two_repositories(old="[dev, nightly]", new="[dev]")
    assert "a/target.yml would refuse the input kind: unknown value 'nightly'" in check("a", "b", status=1)


@pytest.mark.parametrize("way", ["option", "checkout", "remote"])
def test_a_folder_is_known_by_its_option_its_checkout_or_its_remote(way):
    folder = {"option": "b", "checkout": "Engine/.github/workflows", "remote": "b/.github/workflows"}[way]
    two_repositories(engine=folder, old="release.yml@", new="relaese.yml@")
    write(f"{folder}/target.yml", TARGET)
    if way == "remote":
        execute(["git", "init", "b"])
        execute(["git", "-C", "b", "remote", "add", "origin", "ssh://git@127.0.0.1/acme/engine.git"])
    text = check("a", f"acme/engine={folder}" if way == "option" else folder, status=1)
    assert "it calls an unknown workflow 'relaese.yml'" in text
    assert "1 problem" in text


def test_a_folder_of_another_repository_does_not_stand_in():
    two_repositories(old="{ kind: nightly }", new="{ knid: nightly }")
    write("b/target.yml", TARGET)
    check("a", "acme/third=b", status=0)


def test_a_dispatch_into_another_folder_is_checked():
    write("a/ci.yml", "on: push\njobs:\n" + job("send", run("gh workflow run target.yml -R acme/engine -f kind=ci")))
    write("b/target.yml", TARGET)
    assert "b/target.yml would refuse the input kind" in check("a", "acme/engine=b", status=1)


def test_a_long_circle_of_calls_that_doubles_a_value_ends():
    write("w/target.yml", TARGET)
    for number in range(300):
        call = f"  next:\n    uses: ./.github/workflows/{(number + 1) % 300}.yml\n"
        write(f"w/{number}.yml", RELEASE + call + "    with:\n      kind: ${{ inputs.kind }}${{ inputs.kind }}")
    text = check(status=1)
    assert "301 workflows: 300 problems" in text
    assert text.count("leads back to this workflow") == 300


def test_every_folder_must_hold_a_workflow():
    write("b/target.yml", TARGET)
    assert "a holds no workflow" in cli("check", "--rules=starter", "--workflows=a", "--workflows=b", status=2).stderr
