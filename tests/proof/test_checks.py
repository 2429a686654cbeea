"""`check` finds what keeps `skip_passed` from working in a hand-written workflow."""

import pytest
from support.project import ACTION
from support.running import cli, write

PACK = """
format = 2
skip_passed = true
jobs.test.matrix = { os = ["a", "b"], python = ["3.12", "3.13"] }
"""
SETUP = f"""
on: [push, pull_request]
jobs:
  setup:
    runs-on: ubuntu-24.04
    outputs:
      plan: ${{{{ steps.plan.outputs.plan }}}}
      newest_run: ${{{{ steps.plan.outputs.newest_run }}}}
    steps:
      - id: plan
        uses: {ACTION}
        with: {{ rules: ./ci-rules, force: true }}
  wait:
    needs: setup
    runs-on: ubuntu-24.04
    steps:
      - uses: {ACTION}
        with: {{ command: wait, needs: "${{{{ toJSON(needs) }}}}" }}
"""
TEST_JOB = """
  test:
    needs: setup
    name: test ${{ matrix.os }} ${{ matrix.python }}
    if: fromJSON(needs.setup.outputs.plan).jobs.test.action == 'run'
    runs-on: ubuntu-24.04
    strategy:
      matrix:
        include: ${{ fromJSON(needs.setup.outputs.plan).jobs.test.matrix }}
    steps:
      - run: make
"""


def check(pack=PACK, jobs=TEST_JOB, status=0):
    write("ci-rules/pack.toml", pack)
    write(".github/workflows/ci.yml", SETUP + jobs)
    return cli("check", "--workflows", ".github/workflows", status=status).stdout


@pytest.mark.parametrize("name", ["test ${{ matrix.os }} ${{ matrix.python }}", "${{ strategy.job-index }}", "test"])
def test_a_sound_workflow_has_no_finding(name):
    jobs = TEST_JOB.replace("test ${{ matrix.os }} ${{ matrix.python }}", name)
    assert "0 problems, 0 warnings" in check(jobs=jobs)


@pytest.mark.parametrize(
    ("old", "new", "warning"),
    [
        ("run: make", "run: make ${{ vars.FLAGS }}", "never leaves test out, because the job test reads vars.flags"),
        (" ${{ matrix.python }}", "", "cannot tell the rows of test apart, because the name 'test a' fits"),
        ("name: test ", f"name: {'x' * 100} ", "cannot tell the rows of test apart"),
    ],
)
def test_a_group_that_can_have_no_proof_is_a_warning_only_if_it_would_use_one(old, new, warning):
    jobs = TEST_JOB.replace(old, new)

    assert warning in check(jobs=jobs)
    assert "0 warnings" in check(PACK + "jobs.test.skip_passed = false", jobs)
    assert "0 warnings" in check(PACK.replace("skip_passed = true", ""), jobs)


@pytest.mark.parametrize("key", ["skip_passed", "batch_pushes", "jobs.test.skip_passed"])
def test_an_input_that_only_a_saving_reads_is_in_use(key):
    pack = PACK.replace("skip_passed = true", f'inputs.saving = true\n{key} = "{{saving}}"')
    assert "0 warnings" in check(pack)


def test_a_guard_that_lets_a_prebuilt_group_through_is_a_problem():
    assert "the matrix of test is unguarded" in check(jobs=TEST_JOB.replace("== 'run'", "!= 'skip'"), status=1)


CONSUMER = """
jobs.build.produces.index = { url = "https://example.test/index", supplied = "{index}" }
inputs.index = { type = "url" }
jobs.test.row = { os = "{os}", python = "{python}", index = { artifact = "index" } }
"""
BUILD_JOB = """
  build:
    needs: setup
    if: fromJSON(needs.setup.outputs.plan).jobs.build.action == 'run'
    runs-on: ubuntu-24.04
    steps:
      - run: make
"""


def test_a_job_that_github_would_skip_with_a_passed_producer_is_a_warning():
    jobs = BUILD_JOB + TEST_JOB.replace("needs: setup", "needs: [setup, build]")
    assert "if build has already passed and test runs without it, GitHub skips test" in check(PACK + CONSUMER, jobs)

    mended = jobs.replace("jobs.test.action == 'run'", "jobs.test.action == 'run' && !cancelled()")
    assert "0 warnings" in check(PACK + CONSUMER, mended)


STAGES = """
format = 2
stages.core = {}
reuse.mode = "apply"
jobs.test.matrix.stage = "stages"
"""


@pytest.mark.parametrize(
    ("step", "more", "cause"),
    [
        ("run: make ${{ vars.BUCKET }}", "", "reads vars.bucket"),
        ("run: make ${{ github.sha }}", "", "reads github.sha"),
        ("uses: acme/upload@v1", "", "reads github.event"),
        ("uses: aws-actions/configure-aws-credentials@v4", "", ""),
        ("run: make ${{ vars.BUCKET }}", 'jobs.test.listed_as = "test {stage}"', ""),
    ],
)
def test_stages_that_no_push_can_provide_get_a_warning(step, more, cause):
    jobs = TEST_JOB.replace("${{ matrix.os }} ${{ matrix.python }}", "${{ matrix.stage }}").replace("run: make", step)

    found = check(STAGES + more, jobs)

    assert ("never copies the stages of test" in found) == bool(cause)
    assert cause in found
