"""Generated workflows of small packs, run by act."""

import json
import shutil
import threading

import pytest
from support.act import ACTION
from support.large import LARGEST, twins
from support.running import ROOT, cli

FIVE_LINES = """
format = 2
components.core.paths = ["core/**", "!**/*.md"]
components.api = { paths = ["api/**"], needs = ["core"] }
jobs.api = { when = { affected = "api" }, run = "make api" }
jobs.lint.run = "make lint"
"""
HAND_OFF = """
format = 2
labels = { "ci:copied" = "", "ci:no-extra" = "" }

[jobs.base]
switch.prebuilt = "ci:copied"
run = 'echo base; test -z "$BREAK"'

[jobs.extra]
switch.off = "ci:no-extra"
run = 'echo "url=https://real.example/extra" >> "$GITHUB_OUTPUT"'
produces.extra = { url = "https://expected.example/extra", output = "url" }

[jobs.build]
needs = ["base"]
matrix.path = ["a b", "$(touch pwned)'\\""]
run = 'echo "urls=https://real.example/${#ROW_PATH}" >> "$GITHUB_OUTPUT"'
produces.archive = { url = "https://expected.example/", output = "urls", keyed_by = "path" }

[jobs.test]
matrix.row = "build"
row = { path = "{path}", url.artifact = "archive", more = { artifact = "extra", when = { path = "a b" } } }
run = 'echo "test $ROW_PATH $URL $MORE"'
"""


def adopt(act, pack, files=None):
    act.workspace.commit({"ci-rules/pack.toml": pack} | (files or {}))
    cli("workflow", "--action", ACTION, "--output", ".github/workflows/ci.yml", cwd=act.workspace.root)
    act.workspace.commit()


def pull_request(act, *labels, files=None, **variables):
    return act.run("pull_request", act.workspace.pull_request(files or {"core/a.c": "a"}, labels=labels), **variables)


def test_what_init_writes_is_green(act):
    cli("init", "--action", ACTION, cwd=act.workspace.root)
    act.workspace.commit()
    run = pull_request(act, "ci:arm64", "$(touch pwned) '\"")
    assert run.jobs == dict.fromkeys(["setup", "check", "build", "chain_test", "test", "gate"], "success")
    assert sorted(line for line in run.printed if line.startswith(("download", "check core"))) == [
        "check core",
        *(
            f"download and test https://artifacts.example.com/{run.id}/app-{arch}.tar.gz"
            for arch in ("arm64", "x86_64")
        ),
    ]


def test_githubs_own_keys_work_in_a_run(act):
    pack = """
    format = 2
    workflows."ci.yml" = { runs_on = ["ubuntu-24.04"], gate = "All green", env.WORD = "shared" }
    jobs.probe = { run = 'echo migrate=true >> "$GITHUB_OUTPUT"', outputs.migrate = "${{ steps.a.outputs.migrate }}" }

    [jobs.test]
    needs = ["probe"]
    name = "Test {n}"
    matrix.n = ["1", "2"]
    runs_on = [{ when.n = "1", value = ["ubuntu-24.04", "large"] }, "ubuntu-24.04"]
    defaults.run.working-directory = "core"
    strategy.max-parallel = 1
    steps = [{ if = "needs.probe.outputs.migrate == 'true'", run = 'echo "migrate $N $WORD ${PWD##*/}"' }]
    """
    adopt(act, pack)
    run = pull_request(act)
    assert run.jobs == dict.fromkeys(["setup", "probe", "test", "gate"], "success")
    assert {"migrate 1 shared core", "migrate 2 shared core"} <= set(run.printed)


@pytest.mark.parametrize(
    ("broken", "results"),
    [
        ("bench", {"bench": "failure", "deploy": "success", "smoke": "success", "gate": "success"}),
        ("lint", {"lint": "failure", "deploy": "skipped", "smoke": "skipped", "gate": "failure"}),
    ],
)
def test_after_outlasts_a_skip_and_a_failure_that_is_not_required(act, broken, results):
    pack = f"""
    format = 2
    workflows."ci.yml".env.BROKEN = "{broken}"
    jobs.nightly = {{ when.event = "schedule", run = "false" }}
    jobs.lint.run = 'test "$BROKEN" != lint'
    jobs.bench = {{ required = false, run = 'test "$BROKEN" != bench' }}
    jobs.deploy = {{ after = ["nightly", "lint", "bench"], run = "true" }}
    jobs.smoke = {{ needs = ["deploy"], run = "true" }}
    """
    adopt(act, pack)
    run = pull_request(act)
    assert {job: run.jobs.get(job, "skipped") for job in results} == results


def test_a_workflow_that_the_last_release_generated_is_green_with_todays_action(act):
    shutil.copytree(ROOT / "tests/stored/workflows/c12e1bc/artifacts", act.workspace.root, dirs_exist_ok=True)
    act.workspace.commit()
    run = pull_request(act)
    assert run.jobs == dict.fromkeys(["setup", "base", "extra", "build", "chain_test", "test", "gate"], "success")
    assert ".github/workflows/ci.yml matches the rules" in run.printed
    assert "test ubuntu-24.04-arm slow https://real.example/ubuntu-24.04-arm https://real.example/extra" in run.printed


def test_a_pipeline_that_fails_anywhere_turns_the_gate_red(act):
    adopt(act, 'format = 2\njobs.piped.steps = [{ run = "false | tee log" }]')
    assert pull_request(act).jobs == {"setup": "success", "piped": "failure", "gate": "failure"}


def test_a_stale_workflow_turns_its_own_gate_red(act):
    adopt(act, HAND_OFF)
    run = pull_request(act, files={"ci-rules/pack.toml": HAND_OFF.replace("echo base", "echo tidy")})
    assert run.jobs == {"setup": "failure", "gate": "failure"}
    assert "+      - run: echo tidy" in run.log


def test_each_leg_hands_its_url_on_past_a_prebuilt_and_a_skipped_producer(act):
    adopt(act, HAND_OFF)
    run = pull_request(act, "ci:copied", "ci:no-extra")
    assert run.jobs == dict.fromkeys(["setup", "build", "chain_test", "test", "gate"], "success")
    assert [line for line in run.printed if line.startswith("test ") and "https:" in line] == [
        "test $(touch pwned)'\" https://real.example/16"
    ]


def test_a_failed_producer_stops_what_is_two_steps_below_it(act):
    adopt(act, HAND_OFF)
    assert pull_request(act, BREAK=1).jobs == {
        "setup": "success",
        "base": "failure",
        "extra": "success",
        "gate": "failure",
    }


def test_a_called_workflow_gets_the_row_and_a_non_blocking_leg_may_fail(act):
    pack = """
    format = 2
    jobs.call = { matrix = { name = ["a", "b"], deep = ["false"] }, uses = "./.github/workflows/called.yml" }
    [jobs.flaky]
    matrix.name = ["c"]
    row = { name = "{name}", continue_on_error = true }
    run = "exit 1"
    """
    called = """
on: {workflow_call: {inputs: {name: {type: string}, deep: {type: boolean}}}}
jobs:
  inner:
    runs-on: ubuntu-24.04
    steps: [{run: 'echo "called $NAME"', env: {NAME: "${{ inputs.deep && 'deep' || inputs.name }}"}}]
"""
    adopt(act, pack, {".github/workflows/called.yml": called})
    run = pull_request(act)
    assert sorted(line for line in run.printed if line.startswith("called ")) == ["called a", "called b"]
    assert run.jobs["flaky"] == "failure"


@pytest.mark.parametrize(("verdict", "is_finished"), [("success", True), ("failure", True), ("success", False)])
def test_an_idle_label_does_no_work_and_repeats_the_verdict(act, verdict, is_finished):
    adopt(act, FIVE_LINES, {"Makefile": f"api:\n\t@exit {int(verdict == 'failure')}\nlint:\n"})
    payload = act.workspace.pull_request({"core/a.c": "a"})
    first = act.run("pull_request", payload)
    assert first.jobs == {"setup": "success", "api": verdict, "lint": "success", "gate": verdict}

    ended, stop = (dict(first.entry["run"]), first.entry["jobs"]), threading.Event()

    def end_once_the_gate_waits():
        while not stop.wait(0.1):
            if any(path.endswith(f"/actions/runs/{first.id}") for _, path in list(act.github.requests)):
                first.entry["run"], first.entry["jobs"] = ended
                return

    if not is_finished:
        first.entry["run"] |= {"status": "in_progress", "conclusion": None}
        first.entry["jobs"] = [("setup", "success")]
        threading.Thread(target=end_once_the_gate_waits, daemon=True).start()
    label = {"name": "bug"}
    payload["pull_request"]["labels"] = [label]
    try:
        second = act.run("pull_request", payload | {"action": "labeled", "label": label})
    finally:
        stop.set()
    assert second.jobs == {"setup": "success", "gate": verdict}
    assert first.entry["run"]["status"] == "completed"


def test_a_release_with_twice_as_many_families_runs(act):
    reports = {
        "build_rocm_python": 'echo "package_find_links_url=https://real.example/$PLATFORM" >> "$GITHUB_OUTPUT"',
        "build_tarballs": r'echo "tarball_urls={\"multiarch\": \"https://real.example/$PLATFORM.tgz\"}"'
        ' >> "$GITHUB_OUTPUT"',
        "build_jax": 'echo "jax $AMDGPU_FAMILY $TAR_URL"',
    }
    groups = json.loads(cli("plan", "--rules", "therock", "--format", "json").stdout)["jobs"]
    jobs = "".join(f"jobs.{group}.run = {json.dumps(reports.get(group, 'true'))}\n" for group in groups)
    adopt(act, f'format = 2\nextends = "therock"\n{twins()}{jobs}workflows."ci.yml".on = ["workflow_dispatch"]')
    # Of its 750 legs, act runs those of one family and one Python.
    few = ("--matrix", "amdgpu_family:gfx94xb-dcgpu", "--matrix", "amdgpu_family:", "--matrix", "python_version:3.12")
    run = act.run("workflow_dispatch", {}, options=few, **{name.upper(): value for name, value in LARGEST.items()})
    assert len(run.outputs["plan"]) > 300_000
    assert (run.jobs["gate"], set(run.jobs.values())) == ("success", {"success"})
    assert "jax gfx94xb-dcgpu https://real.example/linux.tgz" in run.printed
