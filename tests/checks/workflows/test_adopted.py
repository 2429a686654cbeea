"""`check` on a workflow that was adopted, and then edited by hand."""

import pytest
from support.adopted import PATH, adopt, set_rules
from support.running import cli, write

from control_plane.actions.guards import guard

MAKE = "steps: [{run: make}]"
JOBS = {
    "build": MAKE,
    "test": f"needs: build, if: vars.TEST != 'no', {MAKE}",
    "report": f"needs: test, if: \"always() && needs.test.result == 'success'\", {MAKE}",
    "extra": MAKE,
    "dump": "needs: build, steps: [{run: 'echo ${{ toJSON(needs) }}'}]",
    "green": "needs: [test, report], if: always(), steps: [{uses: re-actors/alls-green@v1}]",
    "release": f"needs: green, {MAKE}",
}


@pytest.fixture
def workflow(tmp_path):
    return adopt(tmp_path, JOBS)


def check(*options, status):
    return cli("check", "--strict", *options, status=status).stdout


def test_check_is_clean_right_after_adoption(workflow):
    assert "ci.yml: 0 problems, 0 warnings" in check(status=0)
    check("--workflows", ".github/workflows", status=0)


def test_a_new_job_is_found_until_it_is_adopted(workflow):
    text = workflow.read_text()
    write(workflow, f"{text}  new: {{runs-on: x, {MAKE}}}\n")
    found = check(status=1)
    line = text.count("\n") + 1
    assert f"problem: {PATH}:{line}: new is outside the gate" in found
    assert f"warning: {PATH}:{line}: new has no guard" in found
    cli("adopt", PATH)
    check(status=0)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (".jobs.build.", ".jobs.biuld.", "the guard of build reads biuld, which is no job group of this workflow"),
        (".jobs.build.", ".jobs.extra.", "has the guard of build, so the gate fails whenever it is planned"),
        (guard("extra"), "true", "extra has no guard"),
        ("[setup, build]", "build", "the guard of test reads the plan, but setup is not in its `needs`"),
        ("[setup, build]", "[setup, build, extra]", "add extra to jobs.test.needs"),
        ("    - report\n    if: needs.gate", "    - report\n    - extra\n    if: needs.gate", "green judges extra"),
        ("    - build\n", "", "build is outside the gate"),
        ("    - setup\n", "", "the gate has no plan"),
        ("vars.TEST", "vars.OTHER", "the gate fails if test is skipped by vars.other"),
        ("    if: always()\n", "", "give it `if: always()`"),
        ("workflows/ci.yml", "workflows/old.yml", f"give it `workflow: {PATH}`"),
        ("- id: gate", "- id: other", "the job gate that `adopt` wrote is gone"),
    ],
)
def test_an_edit_that_breaks_the_workflow_is_found(workflow, old, new, message):
    write(workflow, workflow.read_text().replace(old, new, 1))
    assert message in check(status=1)


def test_a_group_that_only_waits_for_what_its_condition_asks_for_is_found(workflow, tmp_path):
    set_rules(tmp_path, 'jobs.report = { needs = [], after = ["test"] }')
    assert "add test to jobs.report.needs" in check(status=1)


def test_a_renamed_job_keeps_its_group(workflow):
    write(workflow, workflow.read_text().replace("  extra:", "  renamed:"))
    check(status=0)


def test_a_group_that_the_gate_cannot_wait_for_must_not_be_required(workflow, tmp_path):
    set_rules(tmp_path, "jobs.release.required = true")
    assert "release comes after the gate" in check(status=1)


def test_a_workflow_that_is_gone_or_broken_is_named(workflow):
    write(workflow, "jobs: [")
    assert PATH in cli("check", status=2).stderr
    workflow.unlink()
    assert f"there is no {PATH} here" in check(status=1)
