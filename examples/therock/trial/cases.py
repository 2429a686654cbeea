"""The trial's cases. Each asserts what must hold, and yields what it saw."""

import json
import re
import sys
from collections import Counter
from collections.abc import Iterator
from urllib.parse import unquote, urljoin

import requests
from reuse_cases import other_copies, several_runs, waiting
from runs import STORE, Run, Trial
from series import PATCHES, git, output_of
from stand_in import BUCKET, wheel_was_built_from
from support.running import RULES
from support.workspace import HOME

Findings = Iterator[str]

CONTROL_PLANE = [sys.executable, "-m", "control_plane"]
# As in TheRock's .pre-commit-config.yaml.
ACTIONLINT = ["actionlint", "-shellcheck=", "-ignore", 'label ".+" is unknown']
# The Linux families of a pull request, with their GPU targets.
FAMILIES = {
    "gfx110X-all": "gfx1100,gfx1101,gfx1102,gfx1103",
    "gfx1151": "gfx1151",
    "gfx120X-all": "gfx1200,gfx1201",
    "gfx94X-dcgpu": "gfx942",
}
# These keep a run small where the rest of it is beside the point.
LITTLE_ELSE = ["ci:platform:linux", "ci:skip-pytorch", "ci:skip-native-linux", "test:rocblas"]


def series(trial: Trial) -> Findings:
    """After each patch, the workflows pass actionlint and `check`."""
    for patch in PATCHES:
        git(trial.origin, "checkout", "--detach", patch.stem)
        output_of(ACTIONLINT, trial.origin)
        report = output_of([*CONTROL_PLANE, "check", "--workflows", ".github/workflows"], trial.origin)
        assert report.endswith(" 0 problems, 0 warnings."), report
        yield f"{patch.name}: actionlint is clean, and check finds 0 problems, 0 warnings"


def label(trial: Trial) -> Findings:
    """With ci:build-jax, each family's JAX is built from its own tarball."""
    run = trial.run(trial.pull_request("ci:build-jax"))
    assert (run.failed_jobs, run.gate) == ([], "success")
    assert run.plan["warnings"] == []

    urls = tarball_builds(run)
    assert urls == json.loads(run.outputs["tarball_urls"])
    assert sorted(urls) == list(FAMILIES)
    assert len(set(urls.values())) == 4
    stored = [name for name in run.stored("tarballs") if name.endswith(".tar.gz")]
    assert sorted(stored) == sorted(unquote(url.rpartition("/")[2]) for url in urls.values())
    assert urls == {
        row["amdgpu_family"]: row["tar_url"] for row in run.plan["jobs"]["build_jax"]["matrix"] if row["tar_url"]
    }
    for family, targets in FAMILIES.items():
        assert "%2B" in urls[family]
        assert built_from(run, family) == {"tarball_families": [family], "targets": targets, "image_has_rocm": False}
        yield f"{urls[family].partition('-linux/')[2]} -> python/{family}/, for {targets}"

    assert built_from(run, "") == {"tarball_families": [], "targets": None, "image_has_rocm": True}
    assert requests.get(f"{STORE}/{BUCKET}/{run.id}-linux/python/index.html", timeout=10).text.count('.whl"') == 3
    yield "python/index.html lists only ROCm's package and the two wheels that were built from it"

    own = ["gfx94X-dcgpu"]
    assert sorted(run.jax_tests, key=lambda test: test["wheels_from"]) == [
        {"wheels_from": [], "tarball_families": [], "has_rocminfo": False, "has_pip_rocm": True},
        {"wheels_from": own, "tarball_families": own, "has_rocminfo": True, "has_pip_rocm": False},
    ]
    planned_runners = [row["test_runs_on"] for row in run.plan["jobs"]["test_jax"]["matrix"]]
    assert sorted(job.runner for job in run.started("test_jax_wheels")) == sorted(planned_runners)
    yield "gfx94X-dcgpu's wheels were tested with its tarball and no other ROCm, and the multiarch wheels as before"

    job_ids = {
        "build_tarballs": ["build_tarballs"],
        "build_jax": ["find_tarball", "build_jax_wheels"],
        "test_jax": ["test_jax_wheels"],
    }
    started = {group: sum(len(run.started(job_id)) for job_id in ids) for group, ids in job_ids.items()}
    assert started == {group: run.plan["jobs"][group]["cost"]["jobs"] for group in job_ids}
    for job_id in ("build_tarballs", "find_tarball", "build_jax_wheels"):
        assert {job.runner for job in run.started(job_id)} <= run.plan["cost"]["runners"].keys()
    counts = ", ".join(f"{group} {count}" for group, count in started.items())
    yield f"the plan's cost counts the jobs that started: {counts}"
    yield f"{len(run.jobs)} jobs in all; the plan has no warning; the gate passes"


def no_label(trial: Trial) -> Findings:
    """Without the label there is no tarball, and the same jobs start as with the first patch alone."""
    first = PATCHES[0].stem
    before = trial.run(trial.pull_request(base=trial.main(patched_up_to=first)), workflows_of=first)
    run = trial.run(trial.pull_request())
    assert (before.failed_jobs, run.failed_jobs, run.gate) == ([], [], "success")
    assert job_names(run) == job_names(before)
    assert (run.started("build_tarballs"), run.stored("tarballs")) == ([], [])
    assert [test["has_pip_rocm"] for test in run.jax_tests] == [True]
    yield f"{len(run.jobs)} jobs, with the same names as before; no tarball; the gate passes"


def older_branch(trial: Trial) -> Findings:
    """The patched workflows build a checkout that has only the first patch, as they would a release branch."""
    base = trial.main(patched_up_to=PATCHES[0].stem)
    run = trial.run(trial.pull_request("ci:platform:linux", "ci:skip-pytorch", "test:rocblas", base=base))
    assert (run.failed_jobs, run.gate) == ([], "success")
    assert "rocblas" in component_runners(run, "gfx94X-dcgpu")
    assert (len(run.jax_tests), len(run.started("test_native_linux_packages_install"))) == (1, 4)
    yield "the component, JAX and install tests all ran; the gate passes"


def docs_only(trial: Trial) -> Findings:
    """A change to documents builds nothing."""
    payload = trial.pull_request(changed="README.md")
    for workflow, others in {"multi_arch_ci.yml": ["generate-report"], "multi_arch_ci_asan.yml": []}.items():
        run = trial.run(payload, workflow=workflow)
        assert (sorted(job.id for job in run.jobs), run.gate) == (["gate", *others, "setup"], "success")
        yield f"{workflow} started only {', '.join(sorted(job_names(run)))}; the gate passes"


def failed_tarball(trial: Trial) -> Findings:
    """One family's tarball cannot be written. It is the family that has a GPU runner."""
    payload = trial.pull_request("ci:build-jax", *LITTLE_ELSE)
    run = trial.run(payload, TRIAL_FAILING_TARBALL="gfx94X-dcgpu")
    assert "gfx94X-dcgpu" not in json.loads(run.outputs["tarball_urls"])
    assert not any("gfx94X" in name for name in run.stored("tarballs"))
    yield from _only_that_family_failed(run, "gfx94X-dcgpu", "reported no tarball_urls entry")
    assert [test["wheels_from"] for test in run.jax_tests] == [[]]

    again = trial.run(with_label(payload, "bug"))
    assert (again.outputs["idle"], again.gate) == ("true", "failure")
    yield "a label that changes nothing then starts an idle run, whose gate fails too"


def lost_tarball(trial: Trial) -> Findings:
    """One family's tarball is reported but cannot be downloaded. No Python package is built."""
    payload = trial.pull_request("ci:build-jax", "ci:skip-python-packages", *LITTLE_ELSE)
    run = trial.run(payload, TRIAL_LOST_TARBALL="gfx1151")
    assert run.started("build_rocm_wheels") == []
    yield from _only_that_family_failed(run, "gfx1151", "404")
    assert [test["wheels_from"] for test in run.jax_tests] == [["gfx94X-dcgpu"]]


def _only_that_family_failed(run: Run, family: str, cause: str) -> Findings:
    assert (run.failed_jobs, run.gate) == (["find_tarball"], "failure")
    errors = {line for line in run.log.splitlines() if line.startswith("[find_tarball]") and "build_jax [" in line}
    assert errors
    assert all(f"build_jax [{family} " in error and cause in error for error in errors), errors
    yield "build_jax [" + min(errors).partition("build_jax [")[2].replace("%25", "%")  # An annotation escapes each %.

    others = [other for other in FAMILIES if other != family]
    assert sorted(tarball_builds(run)) == others
    assert [built_from(run, other)["tarball_families"] for other in others] == [[other] for other in others]
    assert not any(f"-{family}-" in job.inputs["tar_url"] for job in run.started("test_jax_wheels"))
    assert {job.runner for job in run.started("find_tarball")} == {"ubuntu-24.04"}
    yield f"no JAX build or test started for {family}; {', '.join(others)} were built; the gate fails"


def second_patch(trial: Trial) -> Findings:
    """The label works before the third patch, when TheRock's own script is still the required check."""
    second = PATCHES[1].stem
    payload = trial.pull_request("ci:build-jax", *LITTLE_ELSE, base=trial.main(patched_up_to=second))
    run = trial.run(payload, workflows_of=second)
    assert (run.failed_jobs, run.plan["warnings"]) == ([], [])
    assert [built_from(run, family)["tarball_families"] for family in FAMILIES] == [[family] for family in FAMILIES]
    assert sorted(test["wheels_from"] for test in run.jax_tests) == [[], ["gfx94X-dcgpu"]]
    assert "All required jobs succeeded." in run.log
    yield "each family was built from its own tarball, both kinds of wheels were tested, and workflow_summary.py passes"


def given_url(trial: Trial) -> Findings:
    """The JAX workflow is dispatched with the URL of an earlier run's tarball."""
    earlier = trial.run(trial.pull_request("ci:build-jax", "ci:skip-python-packages", *LITTLE_ELSE))
    url = tarball_builds(earlier)["gfx120X-all"]
    inputs = {"artifact_group": "gfx120X-all", "jax_ref": "rocm-jaxlib-v0.11.1", "rocm_version": "10.1.0"}

    def dispatch(**sources: str) -> Run:
        workflow = "multi_arch_build_linux_jax_wheels_ci.yml"
        return trial.run({"inputs": inputs | sources}, event="workflow_dispatch", workflow=workflow)

    run = dispatch(tar_url=unquote(url), test_amdgpu_family="gfx120X-all")
    assert run.failed_jobs == []
    assert f"Downloading {url}" in run.log
    assert built_from(run, "gfx120X-all")["targets"] == FAMILIES["gfx120X-all"]
    assert [test["tarball_families"] for test in run.jax_tests] == [["gfx120X-all"]]
    yield "a bare + was escaped, the targets came from the family, and the wheels were built and tested"

    for refused in (dispatch(), dispatch(tar_url=url, rocm_package_find_links_url=url)):
        assert refused.failed_jobs == ["build_jax_wheels"]
        assert "Set exactly one of tar_url" in refused.log
        assert "Run Main Checkout" not in refused.log
    yield "with no source of ROCm, or two, the first step fails"


def build_stages(trial: Trial) -> Findings:
    """A dispatch names the stages to build."""
    inputs = {"linux_amdgpu_families": "gfx94x", "windows_amdgpu_families": "gfx110x"}
    inputs["build_stages"] = "compiler-runtime,comm-libs"
    run = trial.run({"inputs": inputs}, event="workflow_dispatch")
    assert (run.failed_jobs, run.gate) == ([], "success")
    built = sorted((job.workflow.split("_")[-2], job.inputs["stage_name"]) for job in run.started("build_stage"))
    assert built == [("linux", "comm-libs"), ("linux", "compiler-runtime"), ("windows", "compiler-runtime")]
    assert run.started("build_rocm_wheels") + run.started("build_native_packages") == []
    runners = component_runners(run, "gfx94X-dcgpu")
    assert "rocblas" not in runners
    assert "8gpu" in runners["rccl"]
    yield f"three stage jobs and no package; Linux tests {', '.join(sorted(runners))}; the gate passes"


def pruning(trial: Trial) -> Findings:
    """With the variable JOB_PRUNING, a change to JAX's scripts runs no other test."""
    payload = trial.pull_request(changed="external-builds/jax/run_jax_tests.py")
    run = trial.run(payload, options=["--var=JOB_PRUNING=true"])
    assert (run.failed_jobs, run.gate, len(run.jax_tests)) == ([], "success", 1)
    pruned = ("test_component", "test_wheels", "build_pytorch_wheels", "test_native_linux_packages_install")
    assert [job.name for job in run.jobs if job.id in pruned] == []
    yield f"{len(run.jobs)} jobs, of which the only test is JAX's; the gate passes"

    again = trial.run(with_label(payload, "bug"), options=["--var=JOB_PRUNING=true"])
    assert (sorted(job.id for job in again.jobs), again.gate) == (["gate", "generate-report", "setup"], "success")
    yield "a label that changes nothing then starts an idle run, which builds nothing and passes"


def runners(trial: Trial) -> Findings:
    """Tests go to the plan's runners, and may fail only where the plan says so."""
    pack = """format = 2
extends = "therock"
targets.gfx1151.blocking = false

[targets.gfx9new]
family = "gfx9new-dcgpu"
platforms = ["linux"]
built_on = ["pull_request"]
test_runs_on = "linux-new-gpu"
"""
    base = trial.main({"ci-rules/pack.toml": pack})
    small = [*LITTLE_ELSE, "ci:skip-jax"]
    for failing in ("rocblas", "wheels"):
        run = trial.run(trial.pull_request("test_runner:oem", *small, base=base), TRIAL_FAILING_TEST=failing)
        assert {job.runner for job in run.started("test_component")} == {"linux-strix-halo-gpu-rocm-oem"}
        assert "Failed but continue next step" in run.log
        assert (run.failed_jobs, run.gate) == ([], "success")
    yield "test_runner:oem tests gfx1151 on the OEM pool; it does not block, so its failing tests pass the gate"

    run = trial.run(trial.pull_request(*small, "ci:skip-python-packages", base=base), TRIAL_FAILING_TEST="rocblas")
    assert component_runners(run, "gfx9new-dcgpu") == {"sanity": "linux-new-gpu", "rocblas": "linux-new-gpu"}
    assert (run.failed_jobs, run.gate) == (["test_component"], "failure")
    yield "a family that only the pack has is tested on its runner; it blocks, so the same failure fails the gate"


def bumps(trial: Trial) -> Findings:
    """Each App bumps its own submodules, on each of the workflow's triggers."""
    home = trial.github.repos[HOME]
    pins = {}
    for path, submodule in RULES.bump.items():
        upstream = trial.github.repos[submodule.upstream]
        pins[path] = upstream.commit(submodule.branch, {"name": path})
    first = home.commit("main", {path: ["gitlink", pin] for path, pin in pins.items()})
    call = f"jobs:\n  ci:\n    uses: {HOME}/.github/workflows/setup_multi_arch.yml@{first}\n"
    outputs = f"outputs:\n  therock-ref:\n    value: {first}\n  baseline-run-id:\n    value: '1'\n"
    for submodule in RULES.bump.values():
        files = {".github/workflows/ci.yml": call, ".github/actions/ci-env/action.yml": outputs}
        trial.github.repos[submodule.upstream].commit(submodule.branch, files)

    def opened_by(event: str, payload: dict, commit: str = "") -> dict[str, str]:
        known = len(home.pulls)
        secrets = ["--secret=ROCM_SYSTEMS_APP_ID=systems-app", "--secret=ROCM_LIBRARIES_APP_ID=libraries-app"]
        run = trial.run(payload, event=event, workflow="bump_submodules.yml", commit=commit, options=secrets)
        assert run.failed_jobs == []
        return {pull["title"].split()[1]: pull["author"] for pull in home.pulls[known:]}

    assert opened_by("workflow_dispatch", {"inputs": {"submodule": "rocgdb"}}) == {
        "debug-tools/rocgdb/source": "systems-app[bot]"
    }
    before = trial.main()
    git(trial.origin, "update-index", "--cacheinfo", f"160000,{pins['rocm-libraries']},rocm-libraries")
    git(trial.origin, "commit", "-m", "Bump rocm-libraries")
    pushed = git(trial.origin, "rev-parse", "HEAD")
    assert opened_by("push", {"before": before, "after": pushed}, pushed) == {"rocm-libraries": "libraries-app[bot]"}
    assert opened_by("schedule", {}) == {
        "rocm-systems": "systems-app[bot]",
        "third-party/sysdeps/linux/amd-mesa/mesa-fork": "systems-app[bot]",
    }
    yield "a dispatch bumped the named submodule, a push the one that it moved, and the schedule the other two"


def tarball_builds(run: Run) -> dict[str, str]:
    """Return the URL that each family's JAX build received."""
    builds = [job.inputs for job in run.started("build_jax_wheels") if job.inputs["tar_url"]]
    assert not any(inputs["rocm_package_find_links_url"] for inputs in builds)
    return {inputs["artifact_group"]: inputs["tar_url"] for inputs in builds}


def built_from(run: Run, folder: str) -> dict[str, object]:
    """Return what the JAX plugin that an index page under python/ links to says of its build."""
    page = f"{STORE}/{BUCKET}/{run.id}-linux/python/{folder}".rstrip("/") + "/index.html"
    (link,) = re.findall(r'href="([^"]*_plugin-[^"+]*\.whl)"', requests.get(page, timeout=10).text)
    return wheel_was_built_from(requests.get(urljoin(page, link), timeout=10).content)


def job_names(run: Run) -> Counter[str]:
    return Counter(" ".join(job.name.split()) for job in run.jobs)


def component_runners(run: Run, family: str) -> dict[str, str]:
    tests = [job for job in run.started("test_component") if job.inputs["amdgpu_families"] == family]
    return {json.loads(job.inputs["component"])["job_name"]: job.runner for job in tests}


def with_label(payload: dict, name: str) -> dict:
    """Return the payload of the event that adding a label to the pull request starts."""
    pull = payload["pull_request"] | {"labels": [*payload["pull_request"]["labels"], {"name": name}]}
    return payload | {"action": "labeled", "label": {"name": name}, "pull_request": pull}


CASES = {
    case.__name__.replace("_", "-"): case
    for case in (
        series,
        label,
        no_label,
        docs_only,
        failed_tarball,
        lost_tarball,
        second_patch,
        older_branch,
        given_url,
        build_stages,
        pruning,
        several_runs,
        waiting,
        other_copies,
        runners,
        bumps,
    )
}
