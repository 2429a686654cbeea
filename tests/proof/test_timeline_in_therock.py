"""With every saving on, and with a sound earlier run at hand, a change still runs the jobs that it can break."""

import json

import pytest
from support.running import cli, plan, write

SAVINGS = {"job_pruning": True, "stage_reuse_mode": "reuse-stage", "stage_reuse_wait_minutes": 300}
HARMLESS = ["tests/test_rocm_sanity.py"]
# Each changed path, with a platform and the group or stage that must run there.
MUST_RUN = [
    ("math-libs/BLAS/CMakeLists.txt", "windows", "math-libs"),
    ("comm-libs/CMakeLists.txt", "linux", "comm-libs"),
    ("debug-tools/rocgdb/source", "linux", "debug-tools"),
    ("compiler/amd-llvm", "linux", "media-libs"),
    ("CMakeLists.txt", "linux", "compiler-runtime"),
    ("build_tools/packaging/linux/package.json", "linux", "build_native_linux"),
    ("external-builds/pytorch/build_prod_wheels.py", "windows", "build_pytorch"),
]


def replay(entries, *arguments):
    write("timeline.jsonl", "".join(json.dumps({"inputs": SAVINGS} | entry) + "\n" for entry in entries))
    return cli("replay", "timeline.jsonl", "--timeline", "--workflow=multi_arch_ci.yml", *arguments).stdout


def pull_request(day, number, paths, **more):
    return {"event": "pull_request", "time": f"2026-07-0{day}", "pr": number, "changed_paths": paths, **more}


def what_runs(plan):
    groups = {(platform, group) for group, decision in plan["jobs"].items() for platform in decision["platforms"]}
    return groups | {(row["platform"], row["stage"]) for row in plan["jobs"]["build_rocm"]["matrix"]}


def test_a_change_runs_what_it_can_break_as_a_first_push_and_as_a_second():
    entries = [{"event": "push", "time": "2026-07-01", "changed_paths": ["CMakeLists.txt"], "warm_up": True}]
    for number, (path, _, _) in enumerate(MUST_RUN, start=1):
        entries.append(pull_request(2, number, [path], id=f"first {path}"))
        entries.append(pull_request(2, 100 + number, HARMLESS, id="harmless"))
    for number, (path, _, _) in enumerate(MUST_RUN, start=101):
        entries.append(pull_request(3, number, [*HARMLESS, path], since_previous_push=[path], id=f"second {path}"))

    plans = {line["id"]: line["plan"] for line in map(json.loads, replay(entries, "--format=jsonl").splitlines())}

    assert plans["harmless"]["jobs"]["build_rocm"]["action"] == "prebuilt"
    for path, platform, name in MUST_RUN:
        assert (platform, name) in what_runs(plans[f"first {path}"]), path
        assert (platform, name) in what_runs(plans[f"second {path}"]), path


def test_the_run_without_savings_costs_what_a_plan_with_no_inputs_does():
    paths = ["math-libs/artifact-fft.toml"]
    default = plan(paths=paths, facts={"workflow": "multi_arch_ci.yml"})

    found = json.loads(replay([pull_request(1, 1, paths)], "--format=json"))

    assert found["minutes_without_savings"] == pytest.approx(default.cost.minutes, abs=0.1)
    assert found["minutes"] < found["minutes_without_savings"]
