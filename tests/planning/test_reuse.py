"""Impact, pruning and the choice of a baseline, as pure decisions."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.packs import pack, planned
from support.running import RULES, config, outcome, plan, running

from control_plane.report.outputs import plan_outputs
from control_plane.report.summary.step_summary import summary

STAGES = set(RULES.stages.entries)
JAX_ONLY = ["external-builds/jax/build.py"]
EVERYTHING = {platform: dict.fromkeys(STAGES, list(RULES.targets.entries)) for platform in RULES.platforms}  # noqa: RUF024


def baseline(run_id="100", **changes):
    found = {"run_id": run_id, "sha": "a" * 40, "repository": "ROCm/TheRock", "variant": "release", "age_hours": 1}
    return found | {"ancestor": True, "changed_paths": [], "stored": EVERYTHING} | changes


def reusing(paths, *baselines, labels=(), facts=None, **inputs):
    facts = {"baselines": baselines or [baseline()]} | (facts or {})
    return plan(*labels, paths=paths, facts=facts, **{"stage_reuse_mode": "reuse-stage"} | inputs)


def rebuilt(result):
    return {name for name, stage in result.stages.items() if stage.action == "run"}


@pytest.mark.parametrize(
    ("paths", "expected"),
    [
        (JAX_ONLY, set()),
        (["rocm-libraries", "README.md"], {"math-libs", "cv-libs"}),
        (["third-party/sysdeps/linux/amd-mesa/mesa-fork"], {"media-libs"}),
        (None, STAGES),
        pytest.param(["rocm-libraries", "compiler/amd-llvm"], STAGES, id="never a stale compiler"),
        pytest.param(["math-libs/a", "cmake/b"], STAGES, id="an unlisted path beside a listed one"),
        pytest.param(["math-libs/a", ".github/actions/setup/action.yml"], STAGES, id="an action"),
        pytest.param([".github/workflows/multi_arch_ci_linux.yml"], STAGES, id="a workflow"),
    ],
)
def test_impact(paths, expected):
    assert rebuilt(reusing(paths)) == expected


def test_commits_since_the_baseline_count():
    result = reusing(JAX_ONLY, baseline(changed_paths=["comm-libs/a", "docs/b"]))
    assert rebuilt(result) == {"comm-libs"}
    assert result.stages["comm-libs"].reason.endswith("since run 100, comm-libs/a changed, which affects rccl")


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"event": "pull_request"}, "not a push"),
        ({"repository": "someone/TheRock"}, "it built someone/TheRock"),
        ({"variant": "host-asan"}, "host-asan variant"),
        ({"age_hours": 73}, "73 hours old"),
        ({"ancestor": False}, "not among the last 50"),
        ({"changed_paths": None}, "cannot be listed in full"),
        ({"changed_paths": ["rocm-systems"]}, "rocm-systems changed"),
        ({"failed_stages": ["compiler-runtime"]}, "compiler-runtime failed"),
        ({"stored": {"linux": EVERYTHING["linux"]}}, "lacks windows files"),
    ],
)
def test_a_run_is_passed_over_with_the_cause(changes, cause):
    result = reusing(JAX_ONLY, baseline(**changes))
    assert rebuilt(result) == STAGES
    assert cause in result.savings.notes[0]


def test_a_missing_family_rebuilds_its_stage_alone():
    stored = EVERYTHING | {"linux": EVERYTHING["linux"] | {"math-libs": ["gfx94x"]}}
    assert rebuilt(reusing(JAX_ONLY, baseline(stored=stored))) == {"math-libs"}
    assert rebuilt(reusing(JAX_ONLY, baseline(stored=stored), linux_amdgpu_families="gfx94x")) == set()


def test_the_run_that_saves_most_wins_and_then_the_newest():
    runs = [baseline("1", age_hours=9), baseline("2", age_hours=5), baseline("3", failed_stages=["math-libs"])]
    assert reusing(JAX_ONLY, *runs).savings.baseline_run_id == "2"


def test_stated_baselines_provide_stages_from_one_run_only():
    runs = [baseline("1", failed_stages=["math-libs"]), baseline("2", age_hours=5, failed_stages=["comm-libs"])]
    result = reusing(JAX_ONLY, *runs)
    assert (rebuilt(result), result.savings.baseline_run_id) == ({"comm-libs"}, "2")


def test_what_never_reuses_automatically():
    assert rebuilt(reusing(JAX_ONLY, release_type="dev")) == STAGES
    assert rebuilt(reusing(JAX_ONLY, stage_reuse_mode="off")) == STAGES
    assert rebuilt(reusing(JAX_ONLY, facts={"baseline_error": "it broke"})) == STAGES
    manual = reusing(JAX_ONLY, baseline_run_id="7", prebuilt_stages="comm-libs")
    assert (STAGES - rebuilt(manual), manual.savings.baseline_run_id) == ({"comm-libs"}, "7")


BY_HAND = {"prebuilt_stages": "math-libs,comm-libs", "baseline_run_id": "7"}


@pytest.mark.parametrize("inputs", [{}, BY_HAND])
def test_a_forced_run_copies_no_stage(inputs):
    result = reusing(JAX_ONLY, labels=["ci:force"], **inputs)
    assert rebuilt(result) == STAGES
    assert "ci:force" in result.stages["comm-libs"].reason
    assert any("built although listed as prebuilt" in warning for warning in result.warnings) == bool(inputs)


@pytest.mark.parametrize("event", ["pull_request", "pull_request_target", "push", "merge_group"])
def test_a_stage_that_is_listed_by_hand_is_built_if_the_change_affects_it(event):
    result = plan(event=event, paths=["math-libs/artifact-fft.toml"], **BY_HAND)
    assert STAGES - rebuilt(result) == {"comm-libs"}
    assert "math-libs: built although listed as prebuilt, because math-libs/artifact-fft" in result.warnings[0]


@pytest.mark.parametrize(
    ("event", "copied"),
    [
        ("workflow_dispatch", {"math-libs", "comm-libs"}),
        ("schedule", {"math-libs", "comm-libs"}),
        ("pull_request", set()),
        ("push", set()),
        ("issue_comment", set()),
    ],
)
def test_without_a_diff_only_a_dispatch_or_a_schedule_copies_what_is_listed(event, copied):
    result = plan(event=event, paths=None, linux_amdgpu_families="gfx94x", **BY_HAND)
    assert STAGES - rebuilt(result) == copied


IMAGE = """
    reuse.mode = "apply"
    stages = { app = {}, image.needs = "app", bundle.needs = "image", other = {} }
    jobs.build.matrix.stage = "stages"
    components.app = { paths = "app", stage = "app" }
    components.helper = { paths = "helper", stage = "app" }
"""


@pytest.mark.parametrize(
    ("more", "stages"),
    [
        ("", {"app", "image", "bundle"}),
        ('components.docker = { paths = "docker", affects = "image" }', {"app", "image", "bundle"}),
        ('components.docker = { paths = "docker", stage = "image" }', {"app", "image", "bundle"}),
        ('components.docker = { paths = "docker", stage = "image", needs = "helper" }', {"app", "bundle"}),
    ],
)
def test_a_stage_follows_what_it_needs_unless_its_components_need_only_another_part(more, stages):
    result = planned(pack(IMAGE + more), "app/a.c", assume_baseline=True)
    assert rebuilt(result) == stages
    assert result.stages["bundle"].reason == "needs app, and app/a.c changed"


def test_the_checkouts_topology_outranks_a_pack_that_lags():
    stages = {"compiler-runtime": {}, "comm-libs": {"sources": ["rocm-libraries"]}, "brand-new": {}}
    assert rebuilt(reusing(["rocm-libraries"], facts={"stages": stages | {"math-libs": {}, "cv-libs": {}}})) == {
        *("math-libs", "cv-libs", "comm-libs", "brand-new")
    }
    # The work of a stage that is gone has moved, and it could be anywhere.
    assert rebuilt(reusing(["rocm-libraries"], facts={"stages": stages})) == set(stages)


def test_a_jax_only_change_with_both_on():
    options = {"paths": JAX_ONLY, "build_jax": True, "job_pruning": True, "stage_reuse_mode": "reuse-stage"}
    options["facts"] = {"baselines": [baseline()]}
    assert running(plan(**options)) == {"build_rocm_python", "build_jax", "test_jax"}
    assert plan(**options).jobs["build_rocm"].action == "prebuilt"
    linux = config(**options)
    assert [linux[f"build_{name}"] for name in ("python_packages", "jax", "pytorch", "native_linux")] == [
        True,
        True,
        False,
        False,
    ]
    assert linux["pytorch_build_matrix"] == linux["test_python_packages_matrix"] == []
    assert {family["test-runs-on"] for family in linux["per_family_info"]} == {""}
    assert (linux["prebuilt_stages"], linux["baseline_run_id"]) == (",".join(RULES.stages.entries), "100")
    assert linux["baseline_repository"] == "ROCm/TheRock"


def test_with_both_off_the_summary_says_what_they_would_save():
    result = outcome(paths=JAX_ONLY, build_jax=True)
    assert result.plan.fingerprint == plan(build_jax=True).fingerprint
    assert "Stage reuse would save 11 of 11 stages, if an earlier run has them" in summary(result)
    saved = result.plan.cost.jobs - plan(paths=JAX_ONLY, build_jax=True, job_pruning=True).cost.jobs
    assert f"Job pruning would save {saved} jobs" in summary(result)
    assert "test_rocm" in result.plan.savings.prunable_jobs


@pytest.mark.parametrize(
    ("label", "kept"),
    [
        ("ci:build-pytorch", {"build_rocm", "build_rocm_python", "build_pytorch", "test_pytorch"}),
        ("ci:build-native-linux", {"build_rocm", "build_native_linux", "test_native_linux"}),
        ("test:rccl", {"build_rocm", "test_rocm"}),
        ("gfx950", {"build_rocm", "test_rocm"}),
        ("ci:run-all-archs", {"build_rocm", "test_rocm"}),
        ("ci:force", running(plan())),
        ("bug", set()),
    ],
)
def test_pruning_never_removes_what_a_label_asked_for(label, kept):
    result = outcome(label, paths=["build_tools/bump_submodules.py"], job_pruning=True)
    assert running(result.plan) == kept
    assert plan_outputs(result)["enable_build_jobs"] == str(bool(kept)).lower()


def test_a_release_is_never_pruned():
    assert (
        plan(paths=JAX_ONLY, job_pruning=True, release_type="dev").fingerprint == plan(release_type="dev").fingerprint
    )


# An independent model: what each stage reads, as a table of paths. None stands for every stage.
READERS = {
    "README.md": [],
    "tests/a.py": [],
    "external-builds/jax/a.py": [],
    "rocm-libraries": ["math-libs", "cv-libs"],
    "ml-libs/a": ["math-libs"],
    "comm-libs/a": ["comm-libs"],
    "debug-tools/rocgdb/source": ["debug-tools"],
    "dctools/a": ["dctools-core"],
    "storage-libs/a": ["storage-libs"],
    "media-libs/a": ["media-libs"],
    "compiler/amd-llvm": None,
    ".github/workflows/multi_arch_ci.yml": None,
}
commits = st.lists(st.sampled_from(list(READERS)), min_size=1, max_size=2)
runs = st.fixed_dictionaries(
    {
        "at": st.integers(0, 6),
        "failed": st.lists(st.sampled_from(sorted(STAGES)), max_size=1),
        "lost": st.lists(st.sampled_from(sorted(STAGES)), max_size=1),
        "variant": st.sampled_from(["release"] * 4 + ["host-asan"]),
    }
)


def inputs_of(stage, history):
    """The commits that went into a stage: two builds are alike only if these are."""
    return [i for i, paths in enumerate(history) if any(READERS[p] is None or stage in READERS[p] for p in paths)]


@given(st.lists(commits, max_size=5), commits, st.lists(runs, min_size=1, max_size=4))
def test_no_stage_is_prebuilt_if_anything_that_it_reads_changed_since_the_baseline(main, change, earlier):
    baselines = [
        baseline(
            str(index),
            ancestor=run["at"] <= len(main),
            changed_paths=[path for paths in main[run["at"] :] for path in paths],
            variant=run["variant"],
            failed_stages=run["failed"],
            stored={p: {s: t for s, t in stages.items() if s not in run["lost"]} for p, stages in EVERYTHING.items()},
        )
        for index, run in enumerate(earlier)
    ]
    result = reusing([*change, "tests/a.py"], *baselines)  # With only a document changed, the run would be skipped.

    def sound(run):
        good = {s for s in STAGES if inputs_of(s, main[: run["at"]]) == inputs_of(s, [*main, change])}
        good -= {*run["failed"], *run["lost"]}
        return good if run["at"] <= len(main) and run["variant"] == "release" and "compiler-runtime" in good else set()

    chosen = result.savings.baseline_run_id
    assert STAGES - rebuilt(result) == (sound(earlier[int(chosen)]) if chosen else set())
    assert bool(chosen) == any(map(sound, earlier))


@pytest.mark.parametrize(("edited", "stages"), [("multi_arch_ci_asan.yml", set()), ("multi_arch_ci.yml", STAGES)])
def test_an_edit_to_the_sanitizers_workflow_rebuilds_nothing_in_the_main_one(edited, stages):
    facts = {"workflow": "multi_arch_ci.yml"}
    assert rebuilt(plan(paths=[f".github/workflows/{edited}"], facts=facts, job_pruning=True)) == stages
