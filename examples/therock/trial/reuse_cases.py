"""The trial's cases that copy stages. Every earlier run in them was planned and built by the same workflows."""

import contextlib
import json
from collections.abc import Iterator
from typing import Any

import requests
from runs import STORE, Run, Trial
from series import git
from stand_in import BUCKET, EXTERNAL_BUCKET
from support import stand_ins
from support.running import RULES
from support.workspace import HOME

Findings = Iterator[str]
Stage = tuple[str, str]  # A platform and the name of a stage.

STAGES = {(platform, stage) for platform in ("linux", "windows") for stage in RULES.stages.on(platform)}
FILES = {stage: RULES.stages.value(stage, "files", "linux") for stage in RULES.stages.entries}
STAGE_FILES = {"TRIAL_STAGE_FILES": json.dumps(FILES)}
# Packages, frameworks and tests are beside the point here.
ONLY_STAGES = """format = 2
extends = "therock"
jobs.build_native_linux.switch.off = { why = "this is a trial", when = { event = true } }
jobs.build_rocm_python.switch.off = { why = "this is a trial", when = { event = true } }
jobs.build_jax.switch.off = { why = "this is a trial", when = { event = true } }
jobs.build_pytorch.switch.off = { why = "this is a trial", when = { event = true } }
jobs.test_rocm.switch.off = { why = "this is a trial", when = { event = true } }
"""
MATH_LIBS = "math-libs/BLAS/CMakeLists.txt"
DEBUG_TOOLS = "debug-tools/CMakeLists.txt"
MEDIA_LIBS = "media-libs/artifact-rocdecode.toml"
NO_STAGE = "build_tools/fetch_artifacts.py"


def several_runs(trial: Trial) -> Findings:
    """A pull request's second push copies from main's run and from its own first push."""
    base = trial.main({"ci-rules/pack.toml": ONLY_STAGES})
    main = push(trial, base)
    assert (built(main), main.gate) == (STAGES, "success")

    first_payload = trial.pull_request(changed=MEDIA_LIBS, base=base)
    first = reusing(trial, first_payload)
    assert (built(first), first.gate) == ({("linux", "media-libs")}, "success")
    yield "the first push built media-libs, and copied the other stages from main"

    # Main moves on, so neither run has all that the second push can copy.
    base = trial.commit({DEBUG_TOOLS: "# Changed on main.\n"}, on=base)
    later = push(trial, base)
    debug_tools = {("linux", "debug-tools"), ("windows", "debug-tools")}
    assert (built(later), later.gate) == (debug_tools, "success")

    head = first_payload["pull_request"]["head"]["sha"]
    second = reusing(trial, trial.pull_request(changed=MATH_LIBS, base=base, after=head))
    math_libs = {("linux", "math-libs"), ("windows", "math-libs")}
    assert (built(second), second.failed_jobs, second.gate) == (math_libs, [], "success")
    assert sources(second, "linux") == {later.id, first.id}
    expected = dict.fromkeys(STAGES, main.id) | {("linux", "media-libs"): first.id}
    expected |= dict.fromkeys(debug_tools, later.id) | dict.fromkeys(math_libs, second.id)
    assert builders(second) == expected
    assert second.plan["warnings"] == []
    yield "the second built math-libs, and copied the first's media-libs and the debug-tools of a later push to main"


def waiting(trial: Trial) -> Findings:
    """A pull request waits for a stage that main's run is still building."""
    base = trial.main({"ci-rules/pack.toml": ONLY_STAGES})
    earlier = push(trial, base, "BATCH_PUSHES=true")
    base = trial.commit({MEDIA_LIBS: "# Changed on main.\n"}, on=base)
    main = push(trial, base, "BATCH_PUSHES=true")
    assert (built(main), main.plan["warnings"]) == ({("linux", "media-libs")}, [])
    yield "a batched push to main built media-libs alone"

    def wait_for(conclusion: str) -> Run:
        payload = trial.pull_request(changed=NO_STAGE, base=base)
        with still_building(trial, main, "media-libs", ends_as=conclusion):
            return reusing(trial, payload, "STAGE_REUSE_WAIT_MINUTES=120")

    failed = wait_for("failure")
    assert (failed.failed_jobs, failed.gate) == (["wait_for_linux_stages"], "failure")
    assert [job.workflow for job in failed.started("copy_prebuilt_stages")] == ["multi_arch_ci_windows.yml"]
    assert f"was left to run {main.id}" in failed.log
    yield "when the stage fails there, the wait and the gate fail, and no Linux job starts"

    run = wait_for("success")
    assert (built(run), run.failed_jobs, run.gate) == (set(), [], "success")
    assert [job.runner for job in run.started("wait_for_linux_stages")] == ["ubuntu-24.04"]
    assert run.started("wait_for_windows_stages") == []
    assert builders(run) == dict.fromkeys(STAGES, earlier.id) | {("linux", "media-libs"): main.id}
    assert len(run.started("test_artifact_structure")) == 2
    yield "when it passes there, it is copied; no stage is built, and the later jobs run on both platforms"


def other_copies(trial: Trial) -> Findings:
    """A fork copies from main, a dispatch from the run that it names, and a forced run from none."""
    base = trial.main({"ci-rules/pack.toml": ONLY_STAGES})
    main = push(trial, base)

    payload = trial.pull_request(changed=NO_STAGE, base=base)
    payload["pull_request"]["head"]["repo"] = {"full_name": "someone/TheRock", "fork": True}
    fork = reusing(trial, payload)
    assert (built(fork), fork.failed_jobs, fork.gate) == (set(), [], "success")
    assert builders(fork, f"{EXTERNAL_BUCKET}/ROCm-TheRock") == dict.fromkeys(STAGES, main.id)
    yield f"a fork copied every stage from {BUCKET} into {EXTERNAL_BUCKET}"

    inputs = {"linux_amdgpu_families": "gfx94x", "windows_amdgpu_families": "gfx110x"}
    inputs |= {"prebuilt_stages": "compiler-runtime,comm-libs", "baseline_run_id": str(main.id)}
    by_hand = trial.run({"inputs": inputs}, event="workflow_dispatch", commit=base, **STAGE_FILES)
    named = {("linux", "compiler-runtime"), ("linux", "comm-libs"), ("windows", "compiler-runtime")}
    assert (by_hand.failed_jobs, by_hand.gate) == ([], "success")
    assert builders(by_hand) == dict.fromkeys(STAGES, by_hand.id) | dict.fromkeys(named, main.id)
    yield "a dispatch copied the stages that it named, and built the others"

    forced = reusing(trial, trial.pull_request(changed=NO_STAGE, base=base), "CONTROL_PLANE_FORCE=true")
    assert (built(forced), forced.started("copy_prebuilt_stages"), forced.gate) == (STAGES, [], "success")
    yield "with CONTROL_PLANE_FORCE every stage was built"


def reusing(trial: Trial, payload: dict[str, Any], *variables: str, **how: str) -> Run:
    """Run with reuse-stage and some other repository variables."""
    options = [f"--var={variable}" for variable in ("STAGE_REUSE_MODE=reuse-stage", *variables)]
    return trial.run(payload, options=options, **how, **STAGE_FILES)


def push(trial: Trial, commit: str, *variables: str) -> Run:
    payload = {"ref": "refs/heads/main", "before": git(trial.origin, "rev-parse", f"{commit}^"), "after": commit}
    return reusing(trial, payload | {"repository": {"full_name": HOME}}, *variables, event="push", commit=commit)


@contextlib.contextmanager
def still_building(trial: Trial, run: Run, stage: str, *, ends_as: str) -> Iterator[None]:
    """Put an ended run back to building a Linux stage, until a waiting job has looked at it twice."""
    entry = trial.github.repos[HOME].run(run.id)
    (place,) = [place for place, (name, _) in enumerate(entry["jobs"]) if f" / {stage} / " in name]
    job_name = entry["jobs"][place][0]
    entry["run"] |= {"status": "in_progress", "conclusion": None}
    entry["jobs"][place] = (job_name, None)

    store = stand_ins.client(STORE)
    keys = [f"{run.id}-linux/{name}" for name in files_of(stage, f"{BUCKET}/{run.id}-linux")]
    for key in keys:
        move(store, key, f"unfinished/{key}")
    earlier_waits = trial.count_started("wait_for_linux_stages")
    looks = 0

    def end_at_second_look(_: int, method: str, path: str) -> None:
        nonlocal looks
        if path.endswith(f"/runs/{run.id}/jobs") and trial.count_started("wait_for_linux_stages") > earlier_waits:
            looks += 1
            if looks == 2:
                for key in keys:
                    move(store, f"unfinished/{key}", key)
                entry["jobs"][place] = (job_name, ends_as)

    usual_hook = trial.github.before
    trial.github.before = end_at_second_look
    try:
        yield
    finally:
        trial.github.before = usual_hook
    assert looks >= 2, "no job waited"


def move(store: Any, source: str, destination: str) -> None:
    store.copy_object(Bucket=BUCKET, Key=destination, CopySource={"Bucket": BUCKET, "Key": source})
    store.delete_object(Bucket=BUCKET, Key=source)


def files_of(stage: str, folder: str) -> list[str]:
    return [name for name in stand_ins.listing(folder, STORE) if name.partition("_")[0] in FILES[stage]]


def built(run: Run) -> set[Stage]:
    return {(job.platform, job.inputs["stage_name"]) for job in run.started("build_stage")}


def sources(run: Run, platform: str) -> set[int]:
    """Return the ids of the runs that a platform's copy job was told to copy from."""
    config = json.loads(run.outputs[f"{platform}_build_config"])
    return {int(source.partition(":")[0]) for source in config["prebuilt_sources"].split()}


def builders(run: Run, bucket: str = BUCKET) -> dict[Stage, int]:
    """Return the run that built each stage in this run's store, as the files themselves say."""
    found = {}
    for platform, stage in STAGES:
        folder = f"{bucket}/{run.id}-{platform}"
        answers = [requests.head(f"{STORE}/{folder}/{name}", timeout=10) for name in files_of(stage, folder)]
        run_ids = {int(answer.headers["x-amz-meta-run"]) for answer in answers}
        assert len(run_ids) == 1, f"{folder} has {stage} from the runs {run_ids}"
        found[platform, stage] = run_ids.pop()
    return found
