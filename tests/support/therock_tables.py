"""Made-up tables in the forms of TheRock's scripts."""

from control_plane.discover.therock import amdgpu_targets, families, jax, pytorch, test_owners, tests


def family(name, runner="", targets=(), **more):
    return {"family": name, "test-runs-on": runner, "fetch-gfx-targets": targets, "build_variants": ["release"]} | more


def variant(name, suffix="", preset=""):
    return {"build_variant_label": name, "build_variant_suffix": suffix, "build_variant_cmake_preset": preset}


def line(version, **more):
    return {"jax_ref": f"rocm-jaxlib-v{version}", "jax_repository": "ROCm/jax", "gfx_arch": "device-all"} | more


PRESUBMIT, POSTSUBMIT, NIGHTLY = (
    f"amdgpu_family_info_matrix_{tier}" for tier in ("presubmit", "postsubmit", "nightly")
)
BOTH = ["linux", "windows"]
TABLES = {
    families: {
        "BUILD_RUNNER_LABELS": {
            "linux": {"default": [{"label": "small", "weight": 1.0}], "sanitizer": [{"label": "large", "weight": 1.0}]},
            "windows": {"default": [{"label": "win", "weight": 1.0}]},
        },
        "all_build_variants": {
            "linux": {
                "release": variant("release"),
                "asan": variant("asan", "asan", "linux-release-asan"),
                "host-asan": variant("host-asan", "host-asan", "linux-release-host-asan"),
            },
            "windows": {"release": variant("release", preset="windows-release")},
        },
        PRESUBMIT: {
            "gfx94x": {"linux": family("gfx94X-dcgpu", "mi300", ["gfx942"], build_variants=["release", "asan"])},
            "gfx110x": {"linux": family("gfx110X-all", "navi", ["gfx1100"]), "windows": family("gfx110X-all")},
        },
        POSTSUBMIT: {"gfx950": {"linux": family("gfx950-dcgpu", "mi350")}},
        NIGHTLY: {"gfx125x": {"linux": family("gfx125X-dcgpu")}},
    },
    tests: {
        "TEST_LABEL_GROUPS": {},
        "test_matrix": {name: {"platform": BOTH} for name in ("sanity", "hipfft", "rocfft", "rocblas", "rocrand")},
    },
    pytorch: {
        "RELEASE_PYTHON_VERSIONS": ["3.12", "3.15"],
        "CI_PYTHON_VERSIONS": {"linux": ["3.12"], "windows": ["3.15"]},
        "RELEASE_STABLE_PYTORCH_REFS": {"linux": ["release/3.0"], "windows": []},
        "RELEASE_PYTORCH_REFS": {"linux": ["release/3.0", "nightly"], "windows": ["nightly"]},
        "CI_PYTORCH_REFS": {"linux": ["release/3.0"], "windows": ["nightly"]},
        "UNSUPPORTED_AMDGPU_FAMILIES": {"linux": {"release/3.0": {}}, "windows": {}},
    },
    jax: {
        "RELEASE_PYTHON_VERSIONS": ["3.10", "3.12", "3.13"],
        "CI_PYTHON_VERSIONS": {"linux": ["3.13"]},
        "JAX_REF_CONFIGS": {"old": line("0.12.0"), "new": line("0.13.0", exclude_python_versions=["3.10"])},
        "RELEASE_JAX_REFS": {"linux": ["old", "new"]},
        "CI_JAX_REFS": {"linux": ["new"]},
    },
}


def code_of(tables):
    return "".join(f"{name} = {table!r}\n" for name, table in tables.items())


def cmake_targets(names):
    return "".join(f"therock_add_amdgpu_target(of-{name} Name FAMILY {name})\n" for name in names)


CMAKE_TARGETS = cmake_targets(["gfx94X-dcgpu", "gfx110X-all", "gfx950-dcgpu", "gfx125X-dcgpu"])
# With the files of `small_therock`, these make a checkout that lacks only the optional part.
SCRIPTS = {part.SOURCE: code_of(tables) for part, tables in TABLES.items()}
SCRIPTS |= {test_owners.SOURCE: "", amdgpu_targets.FILE: CMAKE_TARGETS}
