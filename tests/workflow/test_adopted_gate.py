"""`gate --adopted`: a skip by a job's own `if` passes, and a job that was lost does not."""

import json
import random

import pytest
import yaml
from support.judge import Judge
from support.running import cli, read_outputs, write

from control_plane.actions.guards import guard
from control_plane.workflow.adopt.gate_job import gate_values

ON_MAIN = "github.ref == 'refs/heads/main'"
ON_TAG = "startsWith(github.ref, 'refs/tags/')"
EVENT = {"head_commit": {"message": "Fix it [no docs]"}}
DUMP = {"needs": "test", "env": {"NEEDS": "${{ toJSON(needs) }}"}}
RUNNER = {"GITHUB_REF": "refs/heads/main", "GITHUB_EVENT_NAME": "push", "GITHUB_RUN_ATTEMPT": "1"}


def job(group, own="", needs=(), **keys):
    condition = f"{guard(group)} && ({own})" if own else guard(group)
    return {"needs": ["setup", *needs], "if": condition} | keys


def summary(*needs, **inputs):
    """Return a summary job. Given inputs, it is alls-green."""
    step = {"uses": "re-actors/alls-green@v1", "with": {name.replace("_", "-"): text for name, text in inputs.items()}}
    condition = "needs.gate.outputs.left_out != 'true' && always()"
    return {"needs": ["gate", *needs], "if": condition, "steps": [step if inputs else {"run": "judge"}]}


def plan_of(groups, *, left_out=(), unrequired=()):
    jobs = {}
    for group in groups:
        decision = {"action": "skip"} if group in left_out else {"action": "run", "matrix": [{}]}
        jobs[group] = decision | {"reason": "the rules say so", "required": group not in unrequired}
    return json.dumps({"jobs": jobs})


def gate(jobs, results, *, plan=None, status=0, **variables):
    """Run the gate. A result is a word, or the outputs of a job that succeeded."""
    needs = {"setup": {"result": "success", "outputs": {"plan": plan or plan_of(jobs)}}}
    for name, result in results.items():
        needs[name] = {"result": result} if isinstance(result, str) else {"result": "success", "outputs": result}
    write("ci.yml", yaml.safe_dump({"jobs": {"setup": {}, **jobs, "gate": {"needs": list(needs), "if": "always()"}}}))
    files = {"GITHUB_OUTPUT": write("output", ""), "GITHUB_STEP_SUMMARY": write("summary", "")}
    environ = RUNNER | files | {"GITHUB_EVENT_PATH": write("event.json", EVENT)} | variables
    done = cli("gate", "--needs", write("needs.json", needs), "--adopted", "ci.yml", status=status, env=environ)
    done.summary = files["GITHUB_STEP_SUMMARY"].read_text()
    done.left_out = read_outputs("output").get("left_out")
    return done


@pytest.mark.parametrize("own", [ON_TAG, "!contains(github.event.head_commit.message, '[no docs]')", "failure()"])
def test_a_skip_by_a_jobs_own_condition_passes(own):
    done = gate({"docs": job("docs", own)}, {"docs": "skipped"})
    assert "is false" in done.summary
    assert done.left_out == "false"


def test_a_skip_passes_down_the_needs_even_past_a_job_that_ran():
    jobs = {"a": job("a", ON_TAG), "b": job("b", "always()", ["A"]), "c": job("c", ON_MAIN, ["b"])}
    done = gate(jobs, {"a": "skipped", "b": "success", "c": "skipped"})
    assert "it was skipped with a, which the workflow" in done.summary


@pytest.mark.parametrize(("changed", "status"), [("false", 0), ("true", 1)])
def test_a_condition_reads_the_outputs_of_its_needs(changed, status):
    jobs = {"changes": job("changes"), "test": job("test", "needs.changes.outputs.code == 'true'", ["changes"])}
    gate(jobs, {"changes": {"code": changed, "plan": "a plan of its own"}, "test": "skipped"}, status=status)


@pytest.mark.parametrize(
    ("test", "message"),
    [
        (job("test"), "test: it was lost: nothing in its `if` or its needs skips it; if the run was cancelled"),
        (job("test", f"!cancelled() && {ON_MAIN}"), "test: it was lost: nothing"),
        (job("tset"), "its guard reads tset, which is no job group"),
        (job("lint"), "test: no job in the gate's `needs` has its guard; run `control-plane adopt ci.yml` again"),
        (job("test") | {"needs": []}, "setup is not in its `needs`"),
        (job("test", "vars.SLOW"), "cannot tell whether its own `if` did that: vars.slow is not known"),
        (job("test", "github.token == ''"), "github.token is not known"),
        (job("test", "fromJSON('')"), "not JSON"),
        (job("test", '"text"'), "GitHub cannot read"),
        (job("test", "", ["outside"]), "outside is not in the gate's `needs`"),
    ],
)
def test_a_job_that_was_lost_fails_the_gate(test, message):
    jobs = {"lint": job("lint"), "test": test, "outside": {}}
    plan = plan_of(["lint", "test"], left_out=["lint"])
    done = gate(jobs, {"lint": "skipped", "test": "skipped"}, plan=plan, status=1)
    assert message in done.stderr
    assert done.left_out is None


@pytest.mark.parametrize(
    "own", ["", "always() && needs.build.result == 'success'", "!cancelled() && needs.build.outputs.made == 'yes'"]
)
def test_a_planned_job_is_lost_with_a_need_that_the_plan_left_out(own):
    jobs = {"build": job("build"), "test": job("test", own, ["build"])}
    done = gate(jobs, dict.fromkeys(jobs, "skipped"), plan=plan_of(jobs, left_out=["build"]), status=1)
    assert "test: it was lost, since the plan left out build; add build to jobs.test.needs" in done.stderr


@pytest.mark.parametrize(("own", "left_out"), [("", "true"), ("vars.UNKNOWN", "true"), (ON_TAG, "false")])
def test_left_out_says_whether_the_plan_kept_a_job_from_starting(own, left_out):
    jobs = {"docs": job("docs", own)}
    assert gate(jobs, {"docs": "skipped"}, plan=plan_of(jobs, left_out=["docs"])).left_out == left_out


@pytest.mark.parametrize(("awaited", "left_out"), [(["extra"], "true"), ([], "false")])
def test_a_job_outside_the_gate_is_left_out_only_if_a_summary_job_waits_for_it(awaited, left_out):
    jobs = {"test": job("test"), "extra": job("extra"), "summary": summary("test", *awaited, allowed_failures="extra")}
    plan = plan_of(["test", "extra"], left_out=["extra"], unrequired=["extra"])
    assert gate(jobs, {"test": "success"}, plan=plan).left_out == left_out


@pytest.mark.parametrize(
    ("inputs", "left_out"),
    [
        ({}, "false"),
        ({"allowed_skips": "docs"}, "false"),
        ({"allowed_skips": "${{ github.event_name != 'push' && 'test' || '' }}"}, "false"),
        ({"allowed_skips": "${{ vars.UNKNOWN && 'test' }}"}, "false"),
        ({"allowed_skips": "${{ vars.UNKNOWN }}, ${{ needs.docs.result == 'success' && 'test' }}"}, "true"),
        ({"allowed_skips": "docs,Test"}, "true"),
        ({"allowed_failures": '["test"]'}, "true"),
    ],
)
def test_a_summary_job_that_may_refuse_a_jobs_own_skip_does_not_stand_aside(inputs, left_out):
    jobs = {"docs": job("docs"), "test": job("test", ON_TAG), "summary": summary("docs", "test", **inputs)}
    results = {"docs": "skipped", "test": "skipped"}
    done = gate(jobs, results, plan=plan_of(results, left_out=["docs"]))
    assert done.left_out == left_out
    assert ("it judges this run itself" in done.summary) == (left_out == "false")
    assert gate(jobs, results, plan=plan_of(results, left_out=results)).left_out == "true"


@pytest.mark.parametrize(
    ("others", "message"),
    [
        ({"new": {}}, "new: it is outside the gate"),
        ({"new": {"name": "${{ needs. }}"}}, "new: it is outside the gate"),
        ({"new": job("test")}, "new: it is outside the gate"),
        ({"new": {}, "summary": summary("test", "new")}, "new: it is outside the gate"),
        ({"extra": job("extra"), "summary": summary("test", "extra")}, "summary judges extra and the gate does not"),
        ({"new": {}, "summary": summary("test")}, "new: it is outside the gate"),
        ({"dump": DUMP, "summary": summary("test", "dump")}, "dump: it is outside the gate"),
        ({"dump": DUMP, "summary": summary("test")}, ""),
        ({"extra": job("extra"), "summary": summary("test", "extra", allowed_failures="extra")}, ""),
        ({"new": {"needs": "gate"}}, ""),
        ({"extra": job("extra")}, ""),
    ],
)
def test_no_job_can_fail_unseen_by_the_required_check(others, message):
    plan = plan_of(["test", "extra"], unrequired=["extra"])
    done = gate({"test": job("test")} | others, {"test": "success"}, plan=plan, status=1 if message else 0)
    assert message in done.stderr


@pytest.mark.parametrize(
    ("own", "awaited", "status"),
    [
        ("", ["docs"], 1),
        ("always() && needs.summary.result == 'success'", ["docs"], 1),
        ("always()", ["docs"], 0),
        (ON_TAG, ["docs"], 0),
        ("", [], 0),
    ],
)
def test_a_planned_job_is_not_lost_with_a_summary_job_that_stands_aside(own, awaited, status):
    jobs = {"docs": job("docs"), "test": job("test"), "summary": summary("test", *awaited)}
    jobs |= {"deploy": job("deploy", own, ["summary"]), "tell": job("tell", ON_MAIN, ["deploy"])}
    left_out = ["docs", "tell"] if own == "always()" else ["docs"]
    plan = plan_of(["docs", "test", "deploy", "tell"], left_out=left_out, unrequired=["deploy", "tell"])
    done = gate(jobs, {"docs": "skipped", "test": "success"}, plan=plan, status=status)
    assert ("deploy: it would be lost with its summary job" in done.stderr) == bool(status)
    assert (done.left_out == "true") == (bool(awaited) and not status)


@pytest.mark.parametrize("result", ["failure", "cancelled", "abandoned"])
def test_a_job_that_did_not_succeed_fails_the_gate_and_leaves_nothing_out(result):
    jobs = {"docs": job("docs"), "build": job("build"), "test": job("test", "", ["build"])}
    results = {"docs": "skipped", "build": result, "test": "skipped"}
    done = gate(jobs, results, plan=plan_of(jobs, left_out=["docs"]), status=1)
    assert "test: it was skipped because build did not succeed" in done.stderr
    assert done.left_out is None


def test_a_failed_setup_fails_the_gate_and_leaves_nothing_out():
    done = gate({"test": job("test")}, {"setup": "failure", "test": "skipped"}, status=1)
    assert "there is no plan" in done.stderr
    assert done.left_out is None


def test_a_job_that_is_not_required_may_fail_but_may_not_take_a_required_one_with_it():
    jobs = {"nightly": job("nightly"), "test": job("test", "", ["nightly"])}
    gate(jobs, {"nightly": "failure", "test": "skipped"}, plan=plan_of(jobs, unrequired=jobs))
    gate(jobs, {"nightly": "failure", "test": "skipped"}, plan=plan_of(jobs, unrequired=["nightly"]), status=1)


def test_a_renamed_job_answers_for_the_group_of_its_guard():
    gate({"unit": job("Test")}, {"unit": "success"}, plan=plan_of(["test"]))
    done = gate({"unit": job("test")}, {"unit": "skipped"}, plan=plan_of(["test"]), status=1)
    assert "test: unit: it was lost" in done.stderr


def test_a_job_with_no_guard_follows_its_needs():
    jobs = {"build": job("build"), "report": {"needs": "build"}}
    results = {"build": "skipped", "report": "skipped"}
    assert "which the plan left out" in gate(jobs, results, plan=plan_of(["build"], left_out=["build"])).summary
    gate(jobs, results | {"build": "success"}, plan=plan_of(["build"]), status=1)


def test_a_called_workflow_may_skip_all_its_jobs():
    done = gate({"call": job("call", uses="acme/ci/.github/workflows/test.yml@v1")}, {"call": "skipped"})
    assert "the workflow that it calls skipped its jobs" in done.summary


@pytest.mark.parametrize(
    ("inner", "status"),
    [
        ({"if": ON_TAG}, 0),
        ({"if": "inputs.slow"}, 0),
        ({"if": guard("test")}, 0),
        ({"uses": "acme/ci/.github/workflows/test.yml@v1"}, 0),
        ({}, 1),
        ({"if": f"!cancelled() && {ON_MAIN}"}, 1),
        ({"uses": "./.github/workflows/test.yml"}, 1),
    ],
)
def test_a_called_workflow_of_the_repository_skips_its_jobs_only_if_a_condition_may_be_false(inner, status):
    write("test.yml", {"on": "workflow_call", "jobs": {"test": inner}})
    values = {"CONTROL_PLANE_VALUES": "inputs.slow: true"}  # The caller's inputs are not those of its callee.
    gate({"call": job("call", uses="./.github/workflows/test.yml")}, {"call": "skipped"}, status=status, **values)


def test_a_rerun_of_failed_jobs_accepts_what_the_first_attempt_skipped():
    gate({"debug": job("debug", "github.run_attempt > 1")}, {"debug": "skipped"}, GITHUB_RUN_ATTEMPT="2")


def test_only_the_values_that_conditions_read_are_handed_over():
    conditions = [
        "vars.SLOW && inputs['dry-run']",
        "",
        "toJSON(github) && github.token && github.event.x && github.ref",
    ]
    assert gate_values(conditions) == (
        "inputs.dry-run: ${{ toJSON(inputs.dry-run) }}\nvars.slow: ${{ toJSON(vars.slow) }}\n"
    )


@pytest.mark.parametrize(("mode", "status"), [("full", 1), ('x"\nvars.mode: "full', 0), (None, 0)])
def test_a_value_that_is_handed_over_stays_text(mode, status):
    own = "inputs[github.event_name] && vars.MODE == 'full'"
    values = f"inputs: {json.dumps({'push': True}, indent=2)}\nvars.mode: {json.dumps(mode)}\n"
    gate({"test": job("test", own)}, {"test": "skipped"}, CONTROL_PLANE_VALUES=values, status=status)


@pytest.mark.parametrize("values", ["vars.mode: hunter2", "secrets.token: 1", '"hunter2"'])
def test_bad_values_are_refused_and_not_shown(values):
    done = gate({"test": job("test")}, {"test": "success"}, CONTROL_PLANE_VALUES=values, status=2)
    assert "write each line as `vars.NAME: ${{ toJSON(vars.NAME) }}`" in done.stderr
    assert "hunter2" not in done.stderr


def test_a_file_that_is_not_the_running_workflow_is_refused():
    assert "ci.yml has no job other" in gate({"test": job("test")}, {"other": "success"}, status=2).stderr
    assert "no workflow gone.yml" in cli("gate", "--needs", "needs.json", "--adopted", "gone.yml", status=2).stderr


def random_jobs(rng):
    """Return jobs by name, each with its own condition and its needs."""
    jobs = {}
    for name in "abcde":
        needs = rng.sample(list(jobs), rng.randint(0, min(2, len(jobs))))
        conditions = ["", "", "", ON_MAIN, ON_TAG, "always()", "!failure()", "failure()", f"!cancelled() && {ON_TAG}"]
        for need in needs:
            conditions += [f"needs.{need}.outputs.go == '{word}'" for word in ("yes", "no")]
            conditions += [f"always() && needs.{need}.result == '{word}'" for word in ("success", "skipped")]
        jobs[name] = (rng.choice(conditions), needs)
    return jobs


def started_by_github(judge, jobs, kept_from_starting=()):
    started = set()
    above = {}
    for name, (own, needs) in jobs.items():
        above[name] = set(needs).union(*(above[need] for need in needs))
        ended = {need: {"result": "skipped", "outputs": {}} for need in needs}
        ended |= {need: {"result": "success", "outputs": {"go": "yes"}} for need in started.intersection(needs)}
        contexts = {"github": {"ref": "refs/heads/main"}, "needs": ended}
        if name not in kept_from_starting and judge.holds(own or None, contexts, success=above[name] <= started):
            started.add(name)
    return started


def test_the_gate_passes_what_github_skips_and_no_run_that_lacks_a_planned_job():
    rng = random.Random(0)
    verdicts = []
    with Judge() as judge:
        for _ in range(120):
            jobs = random_jobs(rng)
            left_out = rng.sample(list(jobs), rng.choice([0, 0, 1, 2]))
            dropped = rng.sample(list(jobs), rng.choice([0, 0, 1]))
            before = started_by_github(judge, jobs)
            started = started_by_github(judge, jobs, [*left_out, *dropped])
            results = {name: {"go": "yes"} if name in started else "skipped" for name in jobs}
            written = {name: job(name, own, needs) for name, (own, needs) in jobs.items()}

            done = gate(written, results, plan=plan_of(jobs, left_out=left_out), status=None)
            if before - started - set(left_out):
                assert done.returncode == 1, (jobs, left_out, dropped)
            elif before == started:
                assert (done.returncode, done.left_out) == (0, "false"), (jobs, left_out, dropped)
            verdicts.append(done.returncode)
    assert min(verdicts.count(0), verdicts.count(1)) > 20
