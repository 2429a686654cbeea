"""ROCm's graph: from a changed path to the stages that are rebuilt and the tests that run."""

import ast

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.running import RULES, cli, outcome, plan

from control_plane import load_rules
from control_plane.errors import InputError
from control_plane.report.outputs import plan_outputs

LINUX, WINDOWS = (set(RULES.stages.on(platform)) for platform in ("linux", "windows"))
CORE = "compiler-runtime"
ALL, NONE = set(), {"sanity"}
ROCGDB = {"rocgdb-corefile", "rocgdb-cpu", "rocgdb-gpu"}
LIBRARIES, SYSTEMS = ({"external_repo": {"repository": f"ROCm/rocm-{name}"}} for name in ("libraries", "systems"))
FFT = "math-libs/artifact-fft.toml"


def saving(paths, *labels, **inputs):
    options = {"stage_reuse_mode": "reuse-stage", "job_pruning": True} | inputs
    return outcome(*labels, paths=paths, facts={"assume_baseline": True}, **options)


def built(result, platform="linux"):
    return {row["stage"] for row in result.plan.jobs["build_rocm"].matrix if row["platform"] == platform}


def chosen(result, platform="linux"):
    """The test components of a platform, on which its rows and its output must agree."""
    rows = [row for row in result.plan.jobs["test_rocm"].matrix if row["platform"] == platform]
    if not rows:
        return NONE
    (listed,) = {row["test_components"] for row in rows}
    names = listed.split(",") if listed else []
    assert ast.literal_eval(plan_outputs(result)[f"{platform}_test_labels"] or "[]") == [f"test:{n}" for n in names]
    return set(names)


@pytest.mark.parametrize(
    ("path", "linux", "windows", "tests"),
    [
        (FFT, {"math-libs"}, {"math-libs"}, {"rocfft", "hipfft"}),
        ("third-party/fftw3/CMakeLists.txt", {CORE, "math-libs"}, {CORE, "math-libs"}, {"rocfft", "hipfft"}),
        ("core/artifact-core-hiptests.toml", {"runtime-tests"}, {"runtime-tests"}, {"hip-tests"}),
        ("debug-tools/pre_hook_rocgdb.cmake", {"debug-tools"}, set(), ROCGDB),
        ("debug-tools/a-new-file", {"debug-tools"}, {"debug-tools"}, {*ROCGDB, "rocr-debug-agent"}),
        ("patches/third-party/gmp/a.patch", {CORE, "debug-tools"}, set(), ROCGDB),
        pytest.param("third-party/grpc/a.sh", {"dctools-core"}, set(), NONE, id="built inside its consumer's stage"),
        pytest.param("storage-libs/CMakeLists.txt", {"storage-libs"}, {CORE}, {"hipfile"}, id="Windows configures it"),
        ("storage-libs/artifact-hipfile.toml", {"storage-libs"}, set(), {"hipfile"}),
        ("build_tools/packaging/linux/deb_package.py", set(), set(), NONE),
        (".github/workflows/multi_arch_build_windows.yml", set(), WINDOWS, NONE),
        (".github/workflows/multi_arch_build_portable_linux.yml", LINUX, set(), ALL),
        pytest.param("tests/dlopen-hip.c", LINUX, set(), ALL, id="every Linux stage compiles it"),
        ("tests/test_rocm_sanity.py", set(), set(), ALL),
        ("test_tools/test_policies.toml", set(), set(), ALL),
        ("build_tools/github_actions/amdgpu_family_matrix.py", LINUX, WINDOWS, ALL),
        ("test_tools/therock_consumer_graph.json", LINUX, WINDOWS, ALL),
        ("BUILD_TOPOLOGY.toml", LINUX, WINDOWS, ALL),
        ("base/aux-overlay/CMakeLists.txt", LINUX, WINDOWS, ALL),
        pytest.param("third-party/sysdeps/common/zlib/a", LINUX, WINDOWS, ALL, id="the walk goes to the end"),
        ("third-party/a-new-library/CMakeLists.txt", LINUX, WINDOWS, ALL),
    ],
)
def test_a_path_of_therock(path, linux, windows, tests):
    result = saving([path])
    assert (built(result), built(result, "windows"), chosen(result)) == (linux, windows, tests)


@pytest.mark.parametrize(
    ("caller", "path", "stages", "tests"),
    [
        (LIBRARIES, "projects/rpp/a.cpp", {"cv-libs"}, {"rpp"}),
        (LIBRARIES, "projects/hipdnn/samples/a.cpp", {"math-libs"}, {"hipdnn-samples"}),
        (LIBRARIES, "projects/rocthrust/a.h", {"math-libs"}, {"rocthrust", "hipthreads_examples"}),
        (LIBRARIES, "projects/hipfft/LICENSE", {"math-libs"}, {"hipfft"}),
        (SYSTEMS, "projects/rocr-runtime/libhsakmt/tests/kfdtest/a.cpp", set(), NONE),
        (SYSTEMS, "projects/rocdecode/a.cpp", {"media-libs"}, {"rocdecode"}),
        (SYSTEMS, "projects/rdc/a.cc", {"dctools-core"}, NONE),
        (SYSTEMS, "projects/a-new-project/a.c", LINUX, ALL),
        ({"external_repo": {"repository": "ROCm/ROCgdb"}}, "gdb/a.c", {"debug-tools"}, ROCGDB),
    ],
)
def test_a_path_of_a_caller(caller, path, stages, tests):
    result = saving([path], **caller)
    assert (built(result), chosen(result)) == ({CORE, *stages}, tests)


def test_a_callers_documents_need_nothing():
    result = saving(["docs/a.png", "projects/rccl/a.rst", "projects/rdc/source/docs/conf.py"], **SYSTEMS)
    assert (built(result), built(result, "windows"), chosen(result)) == (set(), set(), NONE)


def test_in_its_projects_a_caller_skips_documents_alone():
    assert built(saving(["projects/rdc/.gitignore"], **SYSTEMS)) == {CORE, "dctools-core"}
    assert (
        built(saving([".github/CODEOWNERS", "projects/rdc/docs/.gitignore", "projects/rdc/a.md"], **SYSTEMS)) == set()
    )


@pytest.mark.parametrize("name", ["docs", "cv-libs", "stranger"])
def test_a_caller_that_is_no_submodule_affects_everything(name):
    result = saving(["a.c"], external_repo={"repository": f"someone/{name}"})
    assert (built(result), chosen(result)) == (LINUX, ALL)
    assert f"someone/{name} is not among the pack's submodules" in result.plan.warnings[0]


def test_a_fork_of_a_caller_has_its_folder():
    result = saving(["projects/rpp/a"], external_repo={"repository": "someone/ROCm-Libraries"})
    assert (built(result), result.plan.warnings) == ({CORE, "cv-libs"}, [])


def test_a_callers_pull_request_with_no_call_is_pointed_out():
    assert "EXTERNAL_REPO is not set" in plan(facts={"repository": "ROCm/rocm-systems"}).warnings[0]
    assert plan(facts={"repository": "ROCm/rocm-systems"}, **SYSTEMS).warnings == []


def test_each_platform_has_its_own_tests():
    result = saving(["shared/amdgpu-windows-interop/a.lib", "projects/rocjpeg/a.cpp"], **SYSTEMS)
    assert (chosen(result), chosen(result, "windows")) == ({"rocjpeg"}, ALL)


def test_further_tests_are_for_a_subproject_that_changed_itself():
    assert "rocblas" in chosen(saving(["projects/rocsparse/a"], **LIBRARIES))
    through_rocprim = chosen(saving(["projects/rocprim/a"], **LIBRARIES))
    assert "rocsparse" in through_rocprim
    assert "rocblas" not in through_rocprim
    # rocprofiler-sdk asks for it, and is not built into it.
    assert "rocfft" in chosen(saving(["profiler/CMakeLists.txt"]))


def test_chosen_tests_leave_the_test_type_alone():
    assert plan_outputs(saving([FFT]))["test_type"] == "quick"


@pytest.mark.parametrize(
    ("label", "tests"),
    [("test:rccl", {"rccl"}), ("test_filter:full", ALL), ("gfx950", ALL), ("ci:test:gfx950", ALL), ("ci:force", ALL)],
)
def test_what_a_label_asks_for_stays(label, tests):
    assert chosen(saving([FFT], label)) == tests


def test_a_release_and_an_unknown_change_test_everything():
    assert chosen(saving([FFT], release_type="dev")) == chosen(saving(None)) == ALL


def test_without_pruning_the_tests_are_only_reported():
    result = outcome(paths=[FFT])
    assert chosen(result) == ALL
    assert result.plan.fingerprint == plan().fingerprint
    assert "With JOB_PRUNING, linux would test only hipfft, rocfft." in result.plan.savings.notes
    assert "linux would test only hipfft, rocfft" in cli("plan", "--changed", FFT, "--format", "markdown").stdout
    assert plan().savings.notes == []
    assert not any("would test" in note for note in saving([FFT]).plan.savings.notes)


@pytest.mark.parametrize("pruning", [True, False])
def test_no_downstream_test(pruning):
    def narrowed(paths, *labels):
        return saving(paths, "ci:no-downstream-test", *labels, job_pruning=pruning, **LIBRARIES)

    assert chosen(narrowed(["projects/rocprim/a"])) == {"rocprim"}
    assert chosen(narrowed(["projects/rocprim/a"], "test:rocfft")) == {"rocprim", "rocfft"}
    assert chosen(narrowed(["projects/composablekernel/a"])) == NONE
    unknown = outcome("ci:no-downstream-test", paths=None, job_pruning=pruning)
    assert chosen(unknown) == ALL
    assert "ci:no-downstream-test narrows nothing on linux" in unknown.plan.warnings[0]


def test_changed_projects_stand_for_all_that_is_in_them():
    result = saving([], changed_projects="projects/rocprofiler-systems,projects/rocjpeg", **SYSTEMS)
    assert (built(result), chosen(result)) == (
        {CORE, "profiler-apps", "media-libs"},
        {"rocprofiler-systems", "rocjpeg"},
    )
    assert "CHANGED_PROJECTS is ignored" in plan(changed_projects="projects/rocblas").warnings[0]


@pytest.mark.parametrize("caller", [LIBRARIES, SYSTEMS])
@pytest.mark.parametrize("folder", ["shared", "emulation", "dnn-providers", "projects/rocr-runtime"])
def test_a_named_folder_runs_all_that_a_new_file_in_it_would(caller, folder):
    whole, file = saving([], changed_projects=folder, **caller), saving([f"{folder}/new/a.c"], **caller)
    assert built(whole) >= built(file)
    assert chosen(whole) == ALL or chosen(whole) >= chosen(file) != ALL


def test_build_stages_fills_in_the_tests_that_can_run():
    result = outcome(build_stages=f"{CORE},comm-libs")
    in_core = {"amdsmi", "aqlprofile", "rocprofiler-compute", "rocprofiler-sdk"}
    assert (chosen(result), chosen(result, "windows")) == ({*in_core, "rccl", "rocshmem"}, NONE)
    assert plan_outputs(result)["test_type"] == "quick"
    assert chosen(outcome("test:rccl", build_stages=f"{CORE},comm-libs")) == {"rccl"}
    copied = outcome(build_stages="cv-libs", prebuilt_stages=CORE, baseline_run_id="7")
    assert chosen(copied) == {*in_core, "rpp"}


@pytest.mark.parametrize("label", ["test:rocblas", "test:rocgdb"])
def test_a_test_label_that_needs_a_skipped_stage_is_refused(label):
    with pytest.raises(InputError, match=f"{label} needs a stage that BUILD_STAGES leaves out"):
        plan(label, build_stages=f"{CORE},comm-libs")


def test_pruning_never_chooses_a_test_whose_stage_is_skipped():
    assert chosen(saving(["emulation/a", FFT], build_stages=f"{CORE},comm-libs")) == {"rccl"}


def test_every_test_belongs_to_a_subproject():
    tests = RULES.catalogs["tests"]
    groups = {name for name in tests.entries if tests.value(name, "stands_for")}
    assert set(RULES.components.values_of("tests")) == set(tests.entries) - groups - NONE


def test_a_path_that_one_component_leaves_out_belongs_to_another():
    left_out = {pattern.exact for owner in RULES.paths.owners for pattern in owner.patterns if pattern.negated}
    assert len(left_out) > 20
    assert [path for path in left_out if not outcome(paths=[f"{path}/a"]).plan.changed_components] == []


def test_the_callers_packs_call():
    result = outcome(paths=["projects/rccl/a.cc"], rules=load_rules("rocm-systems"), job_pruning=True)
    assert chosen(result) == {"rccl"}


OWNED = sorted({p.exact for owner in RULES.paths.owners for p in owner.patterns if p.exact})


@settings(max_examples=40)
@given(st.lists(st.sampled_from(OWNED), min_size=1, max_size=2), st.sampled_from([*OWNED, "cmake/a"]))
def test_adding_a_path_never_removes_work(paths, another):
    before, after = saving(paths), saving([*paths, another])
    for platform in RULES.platforms:
        assert built(before, platform) <= built(after, platform)
        fewer, more = chosen(before, platform), chosen(after, platform)
        assert more == ALL or (fewer != ALL and fewer - NONE <= more)


@pytest.mark.parametrize(("workflows", "runs"), [(None, False), ([], False), (["multi_arch_build_tarballs.yml"], True)])
def test_the_workflow_that_builds_tarballs_is_relevant_only_where_ci_calls_it(workflows, runs):
    result = plan(paths=[".github/workflows/multi_arch_build_tarballs.yml"], facts={"workflows": workflows})
    assert (result.jobs["build_rocm"].action == "run") == runs
