"""The files that TheRock's build uses, and that `check` finds the pack to have given to too little."""

from pathlib import Path

import pytest
from support.running import RULES, cli, write
from support.store import topology

from control_plane import load_rules
from control_plane.adapters.base import adapter_for

BUILD_WORKFLOW = ".github/workflows/multi_arch_build_portable_linux_artifacts.yml"


def checkout(files):
    for name, text in {"BUILD_TOPOLOGY.toml": topology(), **files}.items():
        write(name, text)


def drift(rules=RULES):
    found = adapter_for(rules, Path.cwd()).pack_drift()
    return [f"{file}: {message}" for file, messages in found.items() for message in messages]


@pytest.mark.parametrize(
    ("files", "message"),
    [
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
    ],
)
def test_drift_in_the_build_files(files, message):
    checkout(files)
    (found,) = drift()
    assert message in found


def test_check_reports_drift():
    checkout({"CMakeLists.txt": "add_executable(a tests/a.c)", "tests/a.c": ""})
    assert "drift: it names tests/a.c" in cli("check", status=1).stdout


def test_the_pack_of_a_caller_is_held_to_therocks_own_paths():
    checkout({"cv-libs/a.cmake": "include(${THEROCK_SOURCE_DIR}/ml-libs/b.txt)", "ml-libs/b.txt": ""})
    assert drift(load_rules("rocm-libraries")) == drift() != []


def test_comments_submodules_and_build_folders_are_no_drift():
    stray = "add_executable(a tests/a.c)"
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
