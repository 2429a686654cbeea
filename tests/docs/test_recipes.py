"""Each recipe of docs/therock/recipes.md, as the page spells it, in a copy of `therock` and in a child of it."""

import json
import re

import pytest
from support import manual
from support.running import ROOT, STORE, column, config, outcome, plan, running, write

from control_plane import InputError, load_rules
from control_plane.report.outputs import plan_outputs

BUDGETS = {
    "Run a job when some paths change": 2,
    "Add a JAX version, and make it CI's": 2,
    "Add a GPU family": 6,
    "Test a family on another trigger": 1,
    "Make a family's tests non-blocking": 1,
    "Add a variant like an existing one": 2,
    "Add a key to the build config": 1,
    "Add a key for each family": 1,
    "Add a framework that is built from the ROCm packages": 10,
}
BLOCKS = manual.blocks("therock/recipes.md")
PLATFORMS = ("linux", "windows")


def prefix_in_a_child(heading):
    page = (ROOT / "docs/therock/recipes.md").read_text(encoding="utf-8")
    recipe = page.split(f"## {heading}\n")[1].split("\n## ")[0]
    prefix = re.search(r"In a child, put `([^`]+)` before", recipe)
    return prefix[1] if prefix else ""


@pytest.fixture(params=["copy", "child"])
def cook(request):
    """Makes the edit under a heading, runs the commands that follow it, and gives the pack."""

    def edited(heading):
        own = [block for block in BLOCKS if block.heading == heading]
        (diff,) = (block.text for block in own if block.language == "diff")
        lines = manual.added_lines(diff)
        manual.run("git init -q")
        if request.param == "copy":
            manual.run("control-plane init --rules therock ci-rules")
            manual.apply(diff, "ci-rules")
        else:
            lines = [prefix_in_a_child(heading) + line for line in lines]
            write("ci-rules/pack.toml", "\n".join(["format = 2", 'extends = "therock"', *lines]))
        assert 0 < len(lines) <= BUDGETS[heading]
        manual.follow(own)
        return load_rules("./ci-rules")

    return edited


def family(name, *labels, **more):
    return next((own for own in config(*labels, **more)["per_family_info"] if own["amdgpu_family"] == name), None)


def test_every_recipe_has_a_budget():
    assert [block.heading for block in BLOCKS if block.language == "diff"] == list(BUDGETS)


@pytest.mark.parametrize("pruning", [False, True])
def test_a_job_for_some_paths(cook, pruning):
    rules = cook("Run a job when some paths change")
    for paths, runs in ((["cmake/a.cmake"], True), (["CMakeLists.txt"], True), (["setup.cfg"], False)):
        result = plan(rules=rules, paths=paths, job_pruning=pruning)
        assert running(result) == running(plan(paths=["CMakeLists.txt"])) | ({"lint_cmake"} if runs else set())
    assert "lint_cmake" in running(plan(rules=rules, paths=None, job_pruning=pruning))
    reusing = {"stage_reuse_mode": "reuse-stage", "facts": {"assume_baseline": True}}
    assert config(rules=rules, paths=["cmake/a.cmake"], **reusing)["prebuilt_stages"] == ""


def test_a_jax_version(cook):
    rules = cook("Add a JAX version, and make it CI's")
    result = plan(rules=rules, build_jax=True)
    assert column(result.jobs["build_jax"], "jax_ref") == ["rocm-jaxlib-v0.11.2"]
    assert column(result.jobs["test_jax"], "jax_version") == ["0.11.2"]
    assert [row["jax_label"] for row in config(rules=rules, build_jax=True)["jax_build_matrix"]] == ["0.11.2"]
    promoted = plan(rules=rules, build_jax=True, event="schedule", release_type="nightly").jobs["promote_jax"].matrix
    for version in ("0.11.1", "0.11.2"):
        assert [row["python_version"] for row in promoted if row["jax_label"] == version] == ["3.12", "3.13", "3.14"]


def test_a_family(cook):
    rules, name, runner = cook("Add a GPU family"), "gfx130X-all", "linux-gfx130X-gpu-rocm"
    assert plan(rules=rules).fingerprint == plan().fingerprint
    linux, windows = (family(name, rules=rules, event="push", platform=platform) for platform in PLATFORMS)
    assert (linux["test-runs-on"], linux["amdgpu_targets"], windows["test-runs-on"]) == (runner, "gfx1300", "")
    pushed = plan(rules=rules, event="push")
    assert [row["platform"] for row in pushed.jobs["build_rocm"].matrix if row["amdgpu_family"] == name] == [*PLATFORMS]
    assert all(runner in column(pushed.jobs[group], "test_runs_on") for group in ("test_rocm", "test_rocm_python"))
    assert all(name in names for names in column(pushed.jobs["build_pytorch"], "amdgpu_families"))
    for label, wanted in (
        ("gfx130x", runner),
        ("gfx1301", runner),
        ("ci:test:gfx130x", runner),
        ("ci:build:gfx130x", ""),
    ):
        assert family(name, label, rules=rules)["test-runs-on"] == wanted


def test_another_trigger(cook):
    rules, runner = cook("Test a family on another trigger"), "linux-gfx950-1gpu-ccs-ossci-rocm"
    assert family("gfx950-dcgpu", event="push")["test-runs-on"] == ""
    assert family("gfx950-dcgpu", event="push", rules=rules)["test-runs-on"] == runner
    assert runner in column(plan(event="push", rules=rules).jobs["test_rocm"], "test_runs_on")
    assert plan("gfx950", rules=rules).fingerprint == plan("gfx950").fingerprint


def test_a_childs_key_for_all_platforms_wins_over_its_parents_for_one():
    text = (
        'format = 2\nextends = "therock"\ntargets.gfx110x = { tested_on = ["push"], windows.tested_on = ["schedule"] }'
    )
    rules = load_rules(write("child/pack.toml", text).parent)
    found = [family("gfx110X-all", event="push", rules=rules, platform=own)["test-runs-on"] for own in PLATFORMS]
    assert found == ["linux-gfx110X-gpu-rocm", ""]


def test_non_blocking_tests(cook):
    rules = cook("Make a family's tests non-blocking")
    before, after = plan(event="schedule"), plan(event="schedule", rules=rules)
    for group in ("test_rocm", "test_rocm_python"):
        rows = after.jobs[group].matrix
        assert len(rows) == len(before.jobs[group].matrix)
        excused = {(row["platform"], row["amdgpu_family"]) for row in rows if row["continue_on_error"]}
        assert excused == {("windows", "gfx110X-all")}
    found = [family("gfx110X-all", rules=rules, platform=own).get("continue_on_error") for own in PLATFORMS]
    assert found == [None, True]


def test_a_variant(cook):
    rules = cook("Add a variant like an existing one")
    assert running(plan(rules=rules, build_variant="asan-lto")) == set()
    for labels, event in (
        (["ci:asan"], "pull_request"),
        (["ci:host-asan"], "pull_request"),
        ([], "push"),
        ([], "schedule"),
    ):
        sibling = config(*labels, event=event, build_variant="asan")
        endings = {key: f"{sibling[key]}-lto" for key in ("build_variant_label", "build_variant_cmake_preset")}
        assert config(*labels, event=event, build_variant="asan-lto", rules=rules) == sibling | endings
        assert config(*labels, event=event, build_variant="asan-lto", rules=rules, platform="windows") is None
    tests = plan(event="schedule", build_variant="asan-lto", rules=rules).jobs["test_rocm"]
    assert set(column(tests, "test_runs_on")) == {"linux-mi325-gpu-rocm-cpu-sandbox"}


def test_a_variant_with_a_preset_of_its_own():
    text = 'format = 2\nextends = "therock"\nvariants.small = { like = "release", linux.preset = "linux-small" }'
    rules = load_rules(write("child/pack.toml", text).parent)
    found = [
        config(rules=rules, build_variant="small", platform=own)["build_variant_cmake_preset"] for own in PLATFORMS
    ]
    assert found == ["linux-small", "windows-release"]


def test_a_key_at_the_top(cook):
    rules = cook("Add a key to the build config")
    for platform in PLATFORMS:
        given = {"platform": platform, "release_type": "dev"}
        assert config(rules=rules, **given) == config(**given) | {"release_type": "dev"}
    assert config("ci:skip", rules=rules) is None
    fixture = {"event": "schedule", "inputs": {"release_type": "nightly"}}
    write("new-key.json", fixture | {"expect_outputs": {"linux_build_config": {"release_type": "nightly"}}})
    manual.run("control-plane check new-key.json", "1 fixture: 0 problems")


def test_a_key_for_each_family(cook):
    rules, found = cook("Add a key for each family"), {}
    for platform in PLATFORMS:
        after = config(rules=rules, platform=platform)
        found[platform] = [own.pop("benchmark-runs-on") for own in after["per_family_info"]]
        assert after == config(platform=platform)
    assert found == {
        "linux": ["linux-gfx942-8gpu-ossci-rocm", "", "", ""],
        "windows": ["", "windows-gfx1151-gpu-rocm", ""],
    }


def test_a_childs_refusal_joins_its_parents():
    text = """
        format = 2
        extends = "therock"
        facts._wants_jax.when.labels = "ci:build-jax"
        error = [{ when = { _wants_jax = true, labels = "ci:platform:windows" }, why = "JAX is built on Linux only." }]
    """
    rules = load_rules(write("child/pack.toml", text).parent)
    labels = ("ci:build-jax", "ci:platform:windows")
    with pytest.raises(InputError, match="JAX is built on Linux only"):
        plan(*labels, rules=rules)
    for label in labels:
        assert plan(label, rules=rules).fingerprint == plan(label).fingerprint
    with pytest.raises(InputError, match="ci:exactly"):
        plan("ci:exactly", rules=rules)


def test_a_framework(cook):
    rules, label = cook("Add a framework that is built from the ROCm packages"), "ci:build-vllm"
    rows = json.loads(plan_outputs(outcome(label, rules=rules))["build_vllm_matrix"])
    assert [(row["python_version"], row["find_links_url"], row["runs_on"]) for row in rows] == [
        (python, f"{STORE}/python/index.html", "aws-linux-scale-rocm-prod") for python in ("3.12", "3.13")
    ]
    assert running(plan(rules=rules)) == running(plan(label, "ci:skip-vllm", rules=rules)) == running(plan())
    assert "build_vllm" not in running(plan(label, "ci:asan", build_variant="asan", rules=rules))
    for less in ({"build_python_packages": False}, {"job_pruning": True, "paths": ["external-builds/jax/a.py"]}):
        assert {"build_vllm", "build_rocm_python"} <= running(plan(label, rules=rules, **less))
    supplied = plan(label, rules=rules, rocm_package_find_links_url="https://example.com/a/").jobs["build_vllm"]
    assert (supplied.needs, set(column(supplied, "find_links_url"))) == ([], {"https://example.com/a/"})


@pytest.mark.parametrize("heading", ["Build JAX from this tarball URL", "Build JAX from last night's tarballs"])
def test_jax_from_given_tarballs(heading):
    own = [block for block in BLOCKS if block.heading == heading]
    assert [block.language for block in own] == ["sh", "console"]
    manual.follow(own)
