"""A made-up checkout in TheRock's formats. It has a few of the real names, so that the pack's rules apply to it."""

from pathlib import Path

from control_plane import load_rules
from support.running import plan, write

GRAPH = "test_tools/therock_consumer_graph.json"
LINUX_JOBS = ".github/workflows/multi_arch_build_portable_linux.yml"
WINDOWS_JOBS = ".github/workflows/multi_arch_build_windows.yml"
SYSTEMS = "${THEROCK_ROCM_SYSTEMS_SOURCE_DIR}/projects"
LIBRARIES = "${THEROCK_ROCM_LIBRARIES_SOURCE_DIR}/projects"


def declare(name, source, needs="", more=""):
    return (
        f'therock_cmake_subproject_declare({name}\n  EXTERNAL_SOURCE_DIR "{source}"\n  {more} BUILD_DEPS {needs}\n)\n'
    )


def provide(artifact, subprojects):
    return f"therock_provide_artifact({artifact} DESCRIPTOR artifact-{artifact}.toml SUBPROJECT_DEPS {subprojects})\n"


def stage_jobs(*stages):
    return "jobs:\n" + "".join(f"  {stage}:\n    with:\n      stage_name: {stage}\n" for stage in stages)


FILES = {
    "BUILD_TOPOLOGY.toml": """
[build_stages]
compiler-runtime = { artifact_groups = ["core"] }
math-libs = { artifact_groups = ["math"], type = "per-arch" }
media-libs = { artifact_groups = ["media"] }
[artifacts]
core-hip = { artifact_group = "core" }
fft = { artifact_group = "math", artifact_deps = ["core-hip"] }
rand = { artifact_group = "math", artifact_deps = ["core-hip"] }
rocjpeg = { artifact_group = "media", artifact_deps = ["core-hip"] }
""",
    "cmake/therock_subproject.cmake": "",
    "build_tools/configure_stage.py": "",
    LINUX_JOBS: stage_jobs("compiler-runtime", "math-libs", "media-libs"),
    WINDOWS_JOBS: stage_jobs("compiler-runtime", "math-libs"),
    "CMakeLists.txt": """
set(THEROCK_ROCM_SYSTEMS_SOURCE_DIR "${THEROCK_SOURCE_DIR}/rocm-systems" CACHE STRING "Where it is")
set(THEROCK_ROCM_LIBRARIES_SOURCE_DIR "${THEROCK_SOURCE_DIR}/rocm-libraries" CACHE STRING "Where it is")
add_subdirectory(core)
add_subdirectory(math-libs)
add_subdirectory(media-libs)
""",
    "core/CMakeLists.txt": declare("hip-clr", f"{SYSTEMS}/clr") + provide("core-hip", "hip-clr"),
    "math-libs/CMakeLists.txt": (
        declare("rocRAND", f"{LIBRARIES}/rocrand", more="COMPILER_TOOLCHAIN amd-hip")
        + provide("rand", "rocRAND")
        + declare("rocFFT", f"{LIBRARIES}/rocfft", "hip-clr")
        + provide("fft", "rocFFT")
    ),
    "media-libs/CMakeLists.txt": declare("rocjpeg", f"{SYSTEMS}/rocjpeg", "hip-clr") + provide("rocjpeg", "rocjpeg"),
    GRAPH: {"hip-clr": {"consumers": ["rocrand", "rocfft", "rocjpeg"]}},
}


def checkout(files=None, add=None):
    """Write the checkout into the current folder. `files` replace its own or, with None, remove them."""
    added = {name: FILES.get(name, "") + text for name, text in (add or {}).items()}
    for name, content in (FILES | added | (files or {})).items():
        if content is None:
            Path(name).unlink(missing_ok=True)
        else:
            write(name, content)


def loaded(files=None, add=None, pack="therock"):
    checkout(files, add)
    return load_rules(pack)


def saving_plan(rules, *paths):
    options = {"stage_reuse_mode": "reuse-stage", "job_pruning": True}
    return plan(rules=rules, paths=list(paths), facts={"assume_baseline": True}, **options)


def built(rules, path):
    """Return the stages that a change to a path builds on Linux, and those on Windows."""
    rows = saving_plan(rules, path).jobs["build_rocm"].matrix
    return tuple({row["stage"] for row in rows if row["platform"] == platform} for platform in ("linux", "windows"))
