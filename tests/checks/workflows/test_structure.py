"""`check --workflows` accepts what GitHub accepts, and reports what GitHub would not start."""

import pytest
from support.running import ROOT, cli, write

JOBS = "on: push\njobs:\n"


def check(text, *, status):
    write(".github/workflows/ci.yml", text)
    return cli("check", "--rules", "starter", "--workflows", ".github/workflows", status=status).stdout


ACCEPTED = {
    "an anchor that is defined twice": """
  a: {steps: &steps [{run: a}]}
  b: {steps: &steps [{id: b, run: b}]}
  c: {outputs: {x: "${{ steps.b.outputs.x }}"}, steps: *steps}
""",
    "names in another case": """
  Prepare:
    outputs: {Version: "${{ steps.read.outputs.version }}"}
    steps: [{id: Read, run: a}]
  build:
    needs: prepare
    steps:
      - run: echo ${{ needs.Prepare.outputs.version }} ${{ NEEDS.prepare.OUTPUTS.VERSION }}
""",
    "a step id inside parallel": """
  a:
    steps:
      - parallel: [{id: one, run: a}, {parallel: [{id: two, run: b}]}]
      - run: echo ${{ steps.one.outputs.x }} ${{ steps.two.outputs.x }}
""",
    "text that only looks like a reference": """
  a:
    steps:
      - run: echo needs.b.outputs.x ${{ 'steps.c.outputs.x }}' }} ${{ github.event.inputs.needs.b }}
      - uses: acme/tool@v1
        with: {if: "needs.b.outputs.x is not an expression here"}
""",
    "another action with the same words in its name": """
  a:
    outputs: {url: "${{ steps.s.outputs.url }}"}
    steps: [{id: s, uses: acme/deploy-control-plane@v1}]
""",
}


@pytest.mark.parametrize("jobs", ACCEPTED.values(), ids=ACCEPTED)
def test_what_github_accepts_passes(jobs):
    assert "0 problems, 0 warnings" in check(JOBS + jobs, status=0)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "ci.yml:1: it holds no workflow"),
        ("# on: push\n", "it holds no workflow"),
        ("- on\n", "it holds no workflow"),
        ("jobs: {a: {steps: []}}", "it has no trigger"),
        ("on: push\njobs:\n", "it has no job"),
        (JOBS + "  a: {}\n  a: {}", "ci.yml:4: the key a is given twice"),
        (JOBS + "  build: {}\n  b: {needs: biuld}", "b needs an unknown job 'biuld'; did you mean 'build'?"),
        (JOBS + "  a: {needs: B}\n  b: {needs: [a]}", "these jobs wait for each other: a needs b needs a"),
        (JOBS + '  a:\n    if: github.ref == "main"', "ci.yml:4: GitHub cannot read"),
        (JOBS + "  a:\n    steps:\n      - run: echo ${{ github.ref }", "never ends"),
        (JOBS + "  a:\n    steps:\n      - parallel: [{if: steps.b.outputs.x}]", "no step of a has the id b"),
        (JOBS + "  a:\n    steps:\n      - parallel: [{run: gh workflow run gone.yml}]", "unknown workflow 'gone.yml'"),
    ],
)
def test_what_github_would_refuse_is_a_problem(text, message):
    assert message in check(text, status=1)


@pytest.mark.parametrize("folder", ["", "tools/planner"])
def test_a_local_action_is_the_planner_only_if_its_file_says_so(folder):
    text = JOBS + "  a:\n    outputs: {x: '${{ steps.s.outputs.version }}'}\n    steps: [{id: s, uses: ./FOLDER}]"
    text = text.replace("FOLDER", folder)
    check(text, status=0)
    write(f"./{folder}/action.yml", "name: Read the version\noutputs: {version: {}}")
    check(text, status=0)
    write(f"./{folder}/action.yml", (ROOT / "action.yml").read_text())
    assert "the planner never provides this" in check(text, status=1)


def test_a_file_that_is_not_yaml_hides_no_finding_about_the_rules():
    write("w/ci.yml", "jobs: [")
    write("pack/pack.toml", 'format = 2\njobs.a = {}\n[[skip]]\nwhy = "always"')
    done = cli("check", "--rules", "pack", "--workflows", "w", status=2)
    assert "not valid YAML" in done.stderr
    assert "it skips every run" in done.stdout
