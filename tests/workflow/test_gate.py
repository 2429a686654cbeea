"""`gate`: a run's results against its plan."""

import json
import os
import subprocess
import sys

import pytest
from support.running import BIN, cli, execute, plan, read_outputs, running, write

JAX = plan("ci:build-jax")
COPIED = plan("ci:build-jax", paths=["external-builds/jax/a"], prebuilt_stages="all", baseline_run_id="1")
IN_THEROCK = {"workflow": "multi_arch_ci.yml"}
LINUX, WINDOWS = "linux_build_and_test", "windows_build_and_test"


def job(result="success", **outputs):
    return {
        "result": result,
        "outputs": {k: v if isinstance(v, str) else json.dumps(v) for k, v in outputs.items()} or None,
    }


def gate(result, needs, *arguments, status=0):
    needs = {"setup": job(plan=result.model_dump_json())} | needs if result else needs
    files = {"GITHUB_OUTPUT": write("output", ""), "GITHUB_STEP_SUMMARY": write("summary", "")}
    done = cli("gate", "--needs", write("needs.json", needs), *arguments, status=status, env=files)
    done.summary = files["GITHUB_STEP_SUMMARY"].read_text()
    assert read_outputs("output") == {}
    return done


def as_planned(result):
    return {group: job("success" if group in running(result) else "skipped") for group in result.jobs}


@pytest.mark.parametrize(
    "result", [JAX, plan(paths=["README.md"]), plan(event="schedule", prebuilt_stages="all", baseline_run_id="1")]
)
def test_the_gate_passes_what_went_as_planned(result):
    done = gate(result, as_planned(result) | {"helper": job("skipped")})
    assert "The gate passes" in done.stdout
    assert f"| build_rocm | {'🟢' if result is JAX else ''}" in done.summary


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"test_jax": job("skipped")}, "test_jax: it was planned but skipped"),
        ({"test_jax": job("")}, "test_jax: a job did not succeed"),
        ({"test_jax": None}, "test_jax: it has no job"),
        ({"promote_jax": job("failure")}, "promote_jax: a job did not succeed"),
        ({"lint": job("cancelled")}, "lint: the job did not succeed"),
        ({"setup": job("failure")}, "there is no plan"),
    ],
)
def test_the_gate_fails(changes, message):
    done = gate(JAX, {name: result for name, result in (as_planned(JAX) | changes).items() if result}, status=1)
    assert message in done.stderr
    assert "❌ FAIL" in done.summary


def test_map_and_ignore():
    result = plan(build_pytorch=False, build_python_packages=False)
    options = [
        "--map",
        "linux=build_rocm,build_native_linux",
        "--map",
        "windows=build_rocm",
        "--ignore",
        "test_rocm,test_native_linux",
    ]
    gate(result, {"linux": job(), "windows": job()}, *options)
    gate(result, {"linux": job(), "windows": job("skipped")}, *options, status=1)
    gate(result, {"linux": job(), "test_rocm": job("failure")}, *options, status=1)
    assert "did you mean 'test_rocm'" in gate(result, {}, "--ignore", "test_rock", status=2).stderr


@pytest.mark.parametrize(("text", "status"), [(JAX.model_dump_json(), 0), ("", 1), ("null", 1), ('""', 1)])
def test_a_plan_file(text, status):
    gate(None, as_planned(JAX), "--plan", write("plan.json", text), status=status)


@pytest.mark.parametrize(
    ("needs", "stored", "message"),
    [
        ("{", JAX.model_dump(), "needs.json:1:2"),
        ([], JAX.model_dump(), "write toJSON(needs)"),
        ({"a": {"result": ["done"]}}, JAX.model_dump(), "a: result"),
        ({}, "[1", "plan.json:1:3"),
        ({}, {"jobs": {"a": {"action": "maybe", "reason": ""}}}, "jobs.a.action"),
        ({}, {"schema_version": 2}, "upgrade control-plane"),
    ],
)
def test_malformed_files(needs, stored, message):
    assert message in gate(None, needs, "--plan", write("plan.json", stored), status=2).stderr


def test_a_closed_pipe_does_not_turn_the_gate_green():
    reader, writer = os.pipe()
    os.close(reader)
    needs = write("needs.json", {"setup": job("failure")})
    done = subprocess.run([BIN / "control-plane", "gate", "--needs", needs], stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert done.returncode != 0
    assert b"Traceback" not in done.stderr


@pytest.mark.parametrize(("result", "mapping"), [(JAX, "tarballs_arm=build_tarballs"), (COPIED, "copy=build_rocm")])
def test_a_mapped_job_that_needs_lacks_is_a_failure(result, mapping):
    errors = gate(result, as_planned(result), "--map", mapping, status=1).stderr
    assert f"--map names {mapping.partition('=')[0]}" in errors


@pytest.mark.parametrize("result", ["abandoned", "timed_out", "neutral", None, "a|b\n::error::c"])
def test_an_undocumented_result_is_a_failure_of_that_job_alone(result):
    done = gate(JAX, as_planned(JAX) | dict.fromkeys(["lint", "test_jax"], job(result)), status=1)
    assert done.summary.count("❌ FAIL") == 2
    assert "\n::error::c" not in done.stdout + done.stderr + done.summary


@pytest.mark.parametrize(
    ("labels", "linux", "windows", "message"),
    [
        (["ci:platform:linux"], "success", "skipped", ""),
        (["ci:platform:linux"], "success", None, ""),
        (["ci:platform:windows"], "skipped", "success", ""),
        ([], "success", "success", ""),
        (["ci:skip"], "skipped", "skipped", ""),
        ([], "success", "skipped", "build_rocm: it was planned but skipped"),
        ([], "success", None, "build_rocm: it has no job for windows"),
        (["ci:platform:linux"], "skipped", "success", "build_rocm: it was planned but skipped"),
        (["ci:platform:linux"], "success", "failure", "did not succeed"),
    ],
)
@pytest.mark.parametrize("spelling", ["in the plan", "@platform", "group@platform", "groups of the plan's job"])
def test_a_job_that_stands_for_a_platform(spelling, labels, linux, windows, message):
    result = plan(*labels, facts=IN_THEROCK)
    needs = {name: job(outcome) for name, outcome in {LINUX: linux, WINDOWS: windows}.items() if outcome}
    forms = {"@platform": "@{platform}", "group@platform": "{group}@{platform}", "groups of the plan's job": "{group}"}
    options = [
        f"--map={name}=" + ",".join(forms[spelling].format(group=group, platform=platform) for group in result.jobs)
        for platform, name in result.platform_jobs.items()
        if name in needs and spelling in forms
    ]
    if "@" in spelling:
        result = result.model_copy(update={"platform_jobs": {}})
    assert message in gate(result, needs, *options, status=int(bool(message))).stderr


def test_a_platforms_job_does_not_stand_for_work_that_has_no_platform():
    groups = {"lint": {"action": "run", "reason": "always", "matrix": [{}]}}
    stored = write("plan.json", {"jobs": groups, "platform_jobs": {"linux": LINUX}})
    assert "lint: it has no job" in gate(None, {LINUX: job()}, "--plan", stored, status=1).stderr


def test_a_mistyped_platform_covers_nothing():
    options = ["--map", "a=@linux", "--map", "b=@window"]
    assert "no job for windows" in gate(plan(), {"a": job(), "b": job()}, *options, status=1).stderr
    assert "add @PLATFORM" in gate(plan(), {}, "--map", "a=build_rocm@", status=2).stderr


def test_a_skipped_draft_never_looks_tested():
    result = plan(facts={"draft": True}, skip_drafts=True)
    assert running(result) == set()
    assert "nothing was tested" in gate(result, as_planned(result), status=1).stderr
    forced = plan("ci:skip", facts={"draft": True}, skip_drafts=True)
    gate(forced, as_planned(forced))


@pytest.mark.parametrize(
    ("flags", "needs", "options", "status"),
    [
        ([True, True], {"build": "success", "test": "failure"}, [], 0),
        ([True, False], {"build": "success", "test": "failure"}, [], 1),
        ([True, ""], {"build": "success", "test": "failure"}, [], 1),
        ([True], {"build": "success", "test": "cancelled"}, [], 1),
        ([True], {"build": "success", "test": "skipped"}, [], 1),
        ([True], {"build": "success"}, [], 1),
        ([True], {"both": "failure"}, ["--map=both=build,test"], 1),
        ([True], {"build": "success", "checks": "failure"}, ["--map=checks=test,docs"], 0),
    ],
)
def test_a_group_may_fail_only_if_all_its_rows_may(flags, needs, options, status):
    groups = {
        "build": {"action": "run", "reason": "", "matrix": [{}]},
        "test": {"action": "run", "reason": "", "matrix": [{"continue_on_error": flag} for flag in flags]},
        "docs": {"action": "skip", "reason": ""},
    }
    needs = {name: job(result) for name, result in needs.items()}
    done = gate(None, needs, "--plan", write("plan.json", {"jobs": groups}), *options, status=status)
    assert ("it may fail" in done.stdout) == (status == 0)


def test_the_gate_loads_neither_the_planner_nor_the_compiler():
    needs = write("needs.json", {"setup": job(plan=JAX.model_dump_json())} | as_planned(JAX))
    code = (
        "import sys, control_plane.gather.history.twins; from control_plane.cli.launch import *;"
        f"exit_status('control_plane.cli.main', ['gate', '--needs', {str(needs)!r}], read_environment({{}}));"
        "print(*sys.modules, file=sys.stderr)"
    )
    modules = execute([sys.executable, "-c", code]).stderr.split()
    assert "control_plane.workflow.gate" in modules
    loaded = {name for name in modules if name.startswith(("control_plane.planning.", "control_plane.pack"))}
    trust_rules = {f"control_plane.planning.optimize{end}" for end in ("", ".trust", ".proofs", ".twin")}
    assert loaded <= trust_rules
