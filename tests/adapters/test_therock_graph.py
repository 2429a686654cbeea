"""The edges that a TheRock checkout adds, and the drift that `check` finds there."""

from pathlib import Path

import pytest
from support.running import RULES, cli, cli_plan, write

from control_plane import load_rules
from control_plane.adapters.base import adapter_for
from control_plane.adapters.therock.subprojects import GRAPH_FILE, subprojects

TOPOLOGY = "".join(
    f"[build_stages.{name}]\nartifact_groups = ['{name}']\n"
    + "type = 'per-arch'\n" * (name == "math-libs")
    + "".join(f"[artifacts.{file}]\nartifact_group = '{name}'\n" for file in RULES.reuse.files[name])
    for name in RULES.stages.entries
)
FFT = "math-libs/artifact-fft.toml"
BUILD_WORKFLOW = ".github/workflows/multi_arch_build_portable_linux_artifacts.yml"
DECLARE = 'therock_cmake_subproject_declare({}\n  EXTERNAL_SOURCE_DIR "${{THEROCK_ROCM_LIBRARIES_SOURCE_DIR}}/{}"\n)\n'


def checkout(files=None, **consumers):
    """One that agrees with the pack, but for these files and these subprojects' consumers. None removes one."""
    names = subprojects(RULES.components)
    graph = {name: [other for other in names if name in RULES.components.value(other, "needs")] for name in names}
    graph["rocjpeg"].append("rocprofiler-sdk")  # An optional edge.
    write("BUILD_TOPOLOGY.toml", TOPOLOGY)
    write(GRAPH_FILE, {name: {"consumers": own} for name, own in (graph | consumers).items() if own is not None})
    write("math-libs/CMakeLists.txt", DECLARE.format("rocFFT", "projects/rocfft"))
    for name, text in (files or {}).items():
        write(name, text)


def work(path):
    """The stages that a change rebuilds, and its Linux tests."""
    saving = ["--assume-baseline", "--input", "stage_reuse_mode=reuse-stage", "--input", "job_pruning=true"]
    plan = cli_plan("--changed", path, *saving)
    stages = {name for name, stage in plan["stages"].items() if stage["action"] == "run"}
    return stages, next((row["test_components"] for row in plan["jobs"]["test_rocm"]["matrix"]), "sanity")


def drift():
    found = adapter_for(RULES, Path.cwd()).pack_drift()
    return [f"{file}: {message}" for file, messages in found.items() for message in messages]


EVERYTHING = set(RULES.stages.entries), ""


def test_a_checkout_that_agrees_adds_nothing():
    checkout()
    assert "component_needs" not in adapter_for(RULES, Path.cwd()).checkout_facts()
    assert work("media-libs/artifact-rocjpeg.toml") == ({"media-libs"}, "rocjpeg")
    assert drift() == []


def test_the_pack_of_a_caller_is_held_to_therocks_own_paths():
    checkout({"core/CMakeLists.txt": "therock_cmake_subproject_declare(hrx\n)"})
    assert not any(adapter_for(load_rules("rocm-libraries"), Path.cwd()).pack_drift().values())


def test_a_new_edge_counts():
    checkout(hipfft=["rpp"])
    assert adapter_for(RULES, Path.cwd()).checkout_facts()["component_needs"] == {"rpp": ["hipfft"]}
    assert work(FFT) == ({"math-libs", "cv-libs"}, "hipfft,rocfft,rpp")
    assert drift() == [f"{GRAPH_FILE}: the subproject rpp should need hipfft"]


def test_an_edge_that_is_gone_still_counts():
    checkout(rocfft=[])
    assert work("rocm-libraries/projects/rocfft/a") == ({"math-libs"}, "hipfft,rocfft")
    assert drift() == [f"{GRAPH_FILE}: the pack says that hipfft needs rocfft, and the graph does not"]


def test_an_unknown_subproject_widens_any_change_to_a_subproject():
    checkout(newlib=[])
    assert work(FFT) == EVERYTHING
    assert work("external-builds/pytorch/a.py")[0] == set()
    assert drift() == [f"{GRAPH_FILE}: the pack lacks the subproject newlib"]
    assert "the pack lacks the subproject newlib, so a change to any subproject" in cli_plan()["warnings"][0]
    assert "drift: the pack lacks the subproject newlib" in cli("check", status=1).stdout


def test_a_subproject_that_is_gone_widens_a_change_to_it():
    checkout(hipfft=None, **{name: [] for name in RULES.components.value("hipfft", "needs") if "/" not in name})
    assert work(FFT) == EVERYTHING
    assert work("media-libs/artifact-rocjpeg.toml") == ({"media-libs"}, "rocjpeg")
    assert f"{GRAPH_FILE}: the pack has the subproject hipfft, which is gone" in drift()
    assert "lacks the subproject hipfft, so a change that reaches it affects everything" in cli_plan()["warnings"][0]


@pytest.mark.parametrize("text", ["{", "[1]", '{"rocfft": {"consumers": "hipfft"}}', '{"rocfft": {}}'])
def test_a_graph_that_cannot_be_read_widens_the_run(text):
    checkout({GRAPH_FILE: text})
    assert work(FFT) == EVERYTHING
    assert f"{GRAPH_FILE} is empty or cannot be read" in cli_plan()["warnings"][0]
    assert GRAPH_FILE in cli("check", status=2).stderr


TEST_JOBS = [name for name in RULES.catalogs["tests"].entries if name != "rocgdb"]  # That one stands for others.


def script_of_tests(names):
    entries = "".join(f'    "{name}": {{\n    }},\n' for name in names)
    return {"build_tools/github_actions/fetch_test_configurations.py": f"test_matrix = {{\n{entries}}}"}


@pytest.mark.parametrize(
    ("files", "message"),
    [
        (
            {"math-libs/CMakeLists.txt": DECLARE.format("rocFFT", "shared/rocfft")},
            "rocfft is built from rocm-libraries/shared/rocfft, which is not in its paths",
        ),
        ({"cv-libs/CMakeLists.txt": DECLARE.format("rocFFT", "projects/rocfft")}, "it configures rocfft"),
        ({"cv-libs/pre_hook_rocFFT.cmake": ""}, "it configures rocfft"),
        ({"cv-libs/CMakeLists.txt": DECLARE.format("rocCV", "projects/roccv")}, "lacks the subproject roccv"),
        (
            {"cv-libs/CMakeLists.txt": "therock_provide_artifact(rpp\n  SUBPROJECT_DEPS\n    hipFFT\n)"},
            "hipfft is part of rpp, so its stage should be cv-libs",
        ),
        (
            {"cv-libs/CMakeLists.txt": "therock_provide_artifact(fft DESCRIPTOR fft.toml)"},
            "cv-libs/fft.toml describes an artifact of math-libs",
        ),
        (
            {"CMakeLists.txt": "add_executable(a tests/a.c)", "tests/a.c": ""},
            "CMakeLists.txt: it names tests/a.c, which belongs to rocm-tests and so does not rebuild compiler-runtime",
        ),
        (
            {"cv-libs/a.cmake": 'include("${THEROCK_SOURCE_DIR}/ml-libs/b.txt")', "ml-libs/b.txt": ""},
            "it names ml-libs/b.txt, which belongs to ml-libs/ and so does not rebuild cv-libs",
        ),
        (
            {"cv-libs/a.cmake": "configure_file(${THEROCK_SOURCE_DIR}/docs/a.in a)", "docs/a.in": ""},
            "it names docs/a.in, which is ignored and so does not rebuild cv-libs",
        ),
        (
            {BUILD_WORKFLOW: "run: python ./build_tools/memory_monitor.py", "build_tools/memory_monitor.py": ""},
            "it names build_tools/memory_monitor.py, which belongs to unused-tools",
        ),
        (
            {
                BUILD_WORKFLOW: "run: python build_tools/configure_stage.py",
                "build_tools/configure_stage.py": "from _therock_utils import log_utils",
                "build_tools/_therock_utils/log_utils.py": "",
            },
            "through build_tools/configure_stage.py, it uses build_tools/_therock_utils/log_utils.py",
        ),
        (script_of_tests([*TEST_JOBS, "roccv"]), "the pack lacks the test roccv"),
        (script_of_tests(TEST_JOBS[1:]), f"the pack has the test {TEST_JOBS[0]}, which this script does not run"),
    ],
)
def test_drift_in_the_build_files(files, message):
    checkout(files)
    (found,) = drift()
    assert message in found


def test_comments_submodules_and_build_folders_are_no_drift():
    stray = DECLARE.format("rocCV", "projects/roccv")
    checkout(
        {
            "CMakeLists.txt": "# See tests/a.c",
            "tests/a.c": "",
            "rocm-libraries/CMakeLists.txt": stray,
            "build/CMakeCache.txt": "",
            "build/a.cmake": stray,
            "experimental/CMakeLists.txt": stray,
        }
    )
    assert drift() == []
