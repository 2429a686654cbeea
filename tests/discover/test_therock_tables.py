"""A pull request that edits one of TheRock's Python tables gets its plan with no edit to the pack."""

import json
from copy import deepcopy
from functools import cached_property
from pathlib import Path

import pytest
from support.running import plan as plan_of
from support.running import write
from support.therock_tables import (
    BOTH,
    CMAKE_TARGETS,
    NIGHTLY,
    PRESUBMIT,
    TABLES,
    cmake_targets,
    code_of,
    family,
    variant,
)

from control_plane import InputError, load_rules
from control_plane.discover.files import WorkingFiles
from control_plane.discover.therock import (
    amdgpu_targets,
    families,
    jax,
    pytorch,
    reader,
    test_owners,
    tests,
    wheel_tests,
)
from control_plane.model.discovery import Source

FFT = "math-libs/artifact-fft.toml"


class Checkout:
    """The working folder, with tables that a test may edit until it first plans."""

    def __init__(self, part):
        self.part = part
        self.tables = {own: deepcopy(TABLES.get(own)) for own in (families, part)}
        self.more_code = ""
        write(amdgpu_targets.FILE, CMAKE_TARGETS)

    def __getitem__(self, name):
        return self.tables[self.part][name]

    def save(self):
        for part, tables in self.tables.items():
            write(part.SOURCE, code_of(tables) + (self.more_code if part is self.part else ""))

    def doubts(self):
        self.save()
        return reader.read(WorkingFiles(Path()), Source(reader="therock")).doubts

    @cached_property
    def rules(self):
        self.save()
        return load_rules("therock", checkout=".")

    def plan(self, *labels, changed=None, warnings=False, **more):
        result = plan_of(*labels, rules=self.rules, paths=[changed or self.part.SOURCE], **more)
        assert warnings or result.warnings == []
        return result

    def saving(self, *labels, **more):
        savings = {"job_pruning": True, "stage_reuse_mode": "reuse-stage", "facts": {"assume_baseline": True}}
        return self.plan(*labels, **savings, **more)


def rows(plan, group, *keys, platform="linux"):
    matrix = [row for row in plan.jobs[group].matrix if row.get("platform", "linux") == platform]
    return [" ".join(str(row[key]) for key in keys) for row in matrix]


def built(plan, platform="linux"):
    return [name for name in rows(plan, "build_rocm", "amdgpu_family", platform=platform) if name]


def test_each_table_has_its_triggers():
    checkout = Checkout(families)
    assert built(checkout.plan()) == ["gfx94X-dcgpu", "gfx110X-all"]
    assert built(checkout.plan(), "windows") == ["gfx110X-all"]
    assert built(checkout.plan(event="push")) == ["gfx94X-dcgpu", "gfx110X-all", "gfx950-dcgpu"]
    assert built(checkout.plan(event="schedule"))[2:] == ["gfx950-dcgpu", "gfx125X-dcgpu"]


def test_a_family_that_moves_to_presubmit_is_built_whatever_the_savings():
    checkout = Checkout(families)
    checkout[PRESUBMIT]["gfx125x"] = checkout[NIGHTLY].pop("gfx125x")
    plan = checkout.saving()
    assert built(plan) == ["gfx94X-dcgpu", "gfx110X-all", "gfx125X-dcgpu"]
    assert {stage.action for stage in plan.stages.values()} == {"run"}
    assert rows(plan, "test_rocm", "test_runs_on") == ["mi300", "navi"]


def test_a_new_family_has_its_labels_and_its_build_targets():
    checkout = Checkout(families)
    checkout[NIGHTLY]["spirv"] = {"linux": family("generic")}
    cmake = """
        therock_add_amdgpu_target(amdgcnspirv "SPIR-V (portable)" FAMILY generic # ) FAMILY other
          PLATFORM_INDEPENDENT EXCLUDE_TARGET_PROJECTS gfx94X-dcgpu)
    """
    write(amdgpu_targets.FILE, cmake)
    assert "gives the targets of gfx94X-dcgpu" in checkout.doubts()[0]
    write(amdgpu_targets.FILE, cmake + CMAKE_TARGETS)
    assert "generic" not in built(checkout.plan())
    for label in ("spirv", "ci:generic", "ci:build:amdgcnspirv"):
        assert built(checkout.plan(label))[-1] == "generic"


@pytest.mark.parametrize("cmake", [None, "add_gpu(gfx942 FAMILY gfx94X-dcgpu)", "if("])
def test_build_targets_that_cannot_be_read_are_a_doubt_and_lose_no_family(cmake):
    checkout = Checkout(families)
    checkout[PRESUBMIT]["new"] = {"linux": family("new")}
    Path(amdgpu_targets.FILE).unlink()
    if cmake:
        write(amdgpu_targets.FILE, cmake)
    plan = checkout.plan(warnings=True)
    (warning,) = plan.warnings
    assert f"every component counts as changed: {amdgpu_targets.FILE}: " in warning
    assert "new" in built(plan)


@pytest.mark.parametrize(("labels", "inputs"), [(["gfx777"], {}), ([], {"linux_amdgpu_families": "gfx777"})])
def test_asking_for_a_family_that_an_unreadable_table_may_hide_names_that_table(labels, inputs):
    checkout = Checkout(families)
    checkout.more_code = f"{PRESUBMIT}['gfx777'] = new_family()"
    with pytest.raises(InputError, match=f"unknown family 'gfx777'.*{families.SOURCE}, line 6"):
        checkout.plan(*labels, **inputs)


def test_a_family_in_two_tables_is_built_as_the_first_says_and_is_as_the_last():
    checkout = Checkout(families)
    checkout[PRESUBMIT]["gfx950"] = {"linux": family("gfx950-dcgpu", "other", nightly_check_only_for_family=True)}
    assert rows(checkout.plan(), "test_rocm", "test_runs_on") == ["mi300", "navi", "mi350"]


def test_a_familys_gates():
    checkout = Checkout(families)
    nightly, bump = {"nightly_check_only_for_family": True}, {"submodule_bump_tests_only": True}
    gates = {"nightly": nightly, "bump": bump, "both": nightly | bump, "full": {"run-full-tests-only": True}}
    write(amdgpu_targets.FILE, CMAKE_TARGETS + cmake_targets(gates))
    for name, keys in gates.items():
        checkout[PRESUBMIT][name] = {"linux": family(name, "gpu", **keys)}

    def tested(**more):
        return rows(checkout.plan(linux_amdgpu_families=list(gates), **more), "test_rocm", "amdgpu_family")

    assert tested() == []
    assert tested(changed="rocm-systems") == ["bump", "full"]
    assert tested(event="schedule") == ["nightly", "full"]
    assert tested(event="workflow_dispatch") == ["nightly", "bump", "both"]


def test_a_new_build_runner_builds_every_stage():
    checkout = Checkout(families)
    checkout["BUILD_RUNNER_LABELS"]["linux"]["sanitizer"] = [{"label": "larger", "weight": 0}]
    plan = checkout.saving("ci:asan", build_variant="asan")
    assert set(rows(plan, "build_rocm", "runs_on")) == {"larger"}
    assert len(rows(plan, "build_rocm", "stage")) == len(plan.stages)


def test_a_sanitizer_that_gains_windows_is_built_there():
    checkout = Checkout(families)
    checkout["all_build_variants"]["windows"]["asan"] = variant("asan", "asan", "windows-asan")
    checkout[PRESUBMIT]["gfx110x"]["windows"]["build_variants"] = ["asan"]
    plan = checkout.plan("ci:asan", build_variant="asan")
    assert set(rows(plan, "build_rocm", "cmake_preset", "runs_on", platform="windows")) == {"windows-asan win"}


def test_a_new_variant(workspace):
    tables = deepcopy(TABLES[families])
    tables["all_build_variants"]["linux"]["debug"] = variant("debug", "dbg", "linux-debug")
    tables[PRESUBMIT]["gfx110x"]["linux"]["build_variants"] = ["debug"]
    payload = workspace.pull_request({families.SOURCE: code_of(tables), amdgpu_targets.FILE: CMAKE_TARGETS})
    result = workspace.configure("pull_request", payload, BUILD_VARIANT="debug")
    config = json.loads(result.outputs["linux_build_config"])
    keys = ("dist_amdgpu_families", "artifact_group", "build_variant_suffix", "build_variant_cmake_preset")
    assert [config[key] for key in keys] == ["gfx110X-all", "multi-arch-dbg", "dbg", "linux-debug"]


def test_the_families_that_the_pack_names_may_go():
    checkout = Checkout(families)
    del checkout[PRESUBMIT]["gfx94x"], checkout[NIGHTLY]["gfx125x"]
    assert built(checkout.plan(event="schedule")) == ["gfx110X-all", "gfx950-dcgpu"]


def test_a_new_test_with_no_known_subproject_runs_with_any_other():
    checkout = Checkout(tests)
    checkout["test_matrix"]["conformance"] = {"platform": ["linux"], "test_script": "x", "timeout_minutes": 5}
    plan = checkout.saving(changed=FFT)
    assert set(rows(plan, "test_rocm", "test_components")) == {"conformance,hipfft,rocfft"}
    assert set(rows(checkout.plan("test:conformance"), "test_rocm", "test_components")) == {"conformance"}
    assert rows(checkout.saving(), "test_rocm", "test_components") == ["", ""]  # Empty means all.


def test_a_test_belongs_to_the_subproject_of_its_name_or_of_its_group():
    checkout = Checkout(tests)
    checkout["test_matrix"].update({name: {"platform": BOTH} for name in ("rocm_half", "fft-a", "fft-b")})
    del checkout["test_matrix"]["hipfft"]
    checkout["TEST_LABEL_GROUPS"]["hipfft"] = ["fft-a", "fft-b"]
    write(test_owners.SOURCE, "")
    assert set(rows(checkout.saving(changed=FFT), "test_rocm", "test_components")) == {"fft-a,fft-b,rocfft"}


def test_a_policy_includes_tests_and_the_tests_of_subprojects():
    checkout = Checkout(tests)
    checkout["test_matrix"].update({name: {"platform": BOTH} for name in ("hipblaslt", "tensilelite")})
    policy = '[component.hipFFT]\nlevel = 5\ntest_include = ["rocBLAS", "hipblaslt"]\ntest_exclude = ["rocfft"]'
    write(test_owners.SOURCE, policy)
    chosen = rows(checkout.saving(changed=FFT), "test_rocm", "test_components")
    assert set(chosen) == {"hipblaslt,hipfft,rocblas,rocfft,tensilelite"}


def test_the_jobs_that_each_test_starts():
    checkout = Checkout(tests)
    checkout.tables[families][PRESUBMIT]["gfx94x"]["linux"]["test-runs-on-multi-gpu"] = "eight"
    keys_and_jobs = {
        "sharded": ({"total_shards_dict": {"linux": 3}}, 6),
        "excluded": ({"exclude_family": {"linux": ["gfx1100"]}}, 1),
        "included": ({"include_family": {"linux": ["gfx94X-dcgpu"]}}, 1),
        "unmatched": ({"include_family": {"linux": ["gfx900"]}}, 0),
        "multi": ({"multi_gpu": {"linux": ["gfx94X-dcgpu"]}}, 1),
    }
    for name, (keys, _) in keys_and_jobs.items():
        checkout["test_matrix"][name] = {"platform": ["linux"]} | keys
    checkout["test_matrix"]["off"] = {"platform": []}
    sanity_jobs = 2
    for name, (_, jobs) in keys_and_jobs.items():
        assert checkout.plan(f"test:{name}").jobs["test_rocm"].cost.jobs == sanity_jobs + jobs, name
    assert "off" not in checkout.rules.catalogs["tests"].entries


def test_pytorchs_refs_and_pythons():
    checkout = Checkout(pytorch)
    keys = ("python_version", "pytorch_git_ref")
    plan = checkout.saving()
    assert rows(plan, "build_pytorch", *keys) == ["3.12 release/3.0"]
    assert rows(plan, "build_pytorch", *keys, platform="windows") == ["3.15 nightly"]
    plan = checkout.plan(release_type="prerelease", prerelease_version=1)
    assert rows(plan, "build_pytorch", *keys) == ["3.12 release/3.0", "3.15 release/3.0"]
    assert len(rows(checkout.plan(release_type="nightly"), "build_pytorch", *keys)) == 4


@pytest.mark.parametrize(
    "table",
    [
        {"UNSUPPORTED_AMDGPU_FAMILIES": {"linux": {"release/3.0": {"GFX110X-all", "gfx94x"}}}},
        {"ARCH_INDEPENDENT_FAMILIES": {"gfx110X-all"}},
    ],
)
def test_the_families_that_pytorch_leaves_out(table):
    checkout = Checkout(pytorch)
    checkout.tables[pytorch] |= table
    assert rows(checkout.plan(), "build_pytorch", "amdgpu_families") == ["gfx94X-dcgpu"]


def test_jaxs_lines_and_pythons():
    checkout = Checkout(jax)
    checkout["JAX_REF_CONFIGS"]["old"] |= {"jax_ref": "main", "jax_repository": "a/jax", "gfx_arch": "device-gfx942"}
    checkout["JAX_REF_CONFIGS"]["old"]["exclude_python_versions"] = ["3.12"]
    keys = ("python_version", "jax_ref", "jax_repository", "gfx_arch")
    newest = "3.13 rocm-jaxlib-v0.13.0 ROCm/jax device-all"
    assert rows(checkout.saving(build_jax="true"), "build_jax", *keys) == [newest]
    assert rows(checkout.plan(build_jax="true", release_type="nightly", warnings=True), "build_jax", *keys) == [
        "3.10 main a/jax device-gfx942",
        "3.12 rocm-jaxlib-v0.13.0 ROCm/jax device-all",
        "3.13 main a/jax device-gfx942",
        newest,
    ]


def test_where_wheels_are_tested():
    checkout = Checkout(wheel_tests)
    places = [("3.13", "debian"), ("3.13", "fedora"), ("3.14", "fedora")]
    linux = [{"python_version": a, "container_image_name": b, "container_image_url": f"images/{b}"} for a, b in places]
    checkout.tables[wheel_tests] = {"LINUX_TEST_ENVIRONMENTS": linux, "WINDOWS_TEST_ENVIRONMENTS": []}
    found = rows(
        checkout.saving(linux_amdgpu_families="gfx94x"), "test_rocm_python", "python_version", "container_image_url"
    )
    assert found == ["3.13 images/debian", "3.13 images/fedora", "3.14 images/fedora"]


@pytest.mark.parametrize(
    ("part", "code", "cause"),
    [
        (families, f"{PRESUBMIT}.update(more())", f"line 6: {PRESUBMIT}: this line may change"),
        (families, "amdgpu_family_info_matrix_weekly = {}", "line 6: amdgpu_family_info_matrix_weekly: this table is"),
        (families, "def broken(", "line 6: it is not valid Python"),
        (tests, "del test_matrix['rocblas']", "line 3: test_matrix: this line may change"),
        (tests, "_common_settings = {'platform': []}", "line 3: _common_settings.platform: this key is unknown"),
        (pytorch, "WEEKLY_REFS = ['main']", "line 7: WEEKLY_REFS: this table is unknown"),
        (jax, "CI_JAX_REFS = refs()", "line 6: CI_JAX_REFS: this line may change"),
    ],
)
def test_a_table_that_cannot_be_read_is_a_doubt(part, code, cause):
    checkout = Checkout(part)
    checkout.more_code = code
    (doubt,) = checkout.doubts()
    assert doubt.startswith(part.SOURCE)
    assert cause in doubt


@pytest.mark.parametrize(
    ("part", "keys", "value", "cause"),
    [
        (
            families,
            (PRESUBMIT, "gfx94x", "linux", "weekly_only"),
            True,
            "gfx94x.linux.weekly_only: this key is unknown",
        ),
        (families, (PRESUBMIT, "gfx94x", "linux", "family"), "a; b", "gfx94x.linux.family: String should match"),
        (families, (PRESUBMIT, "gfx94x", "macos"), family("a"), "it should be 'linux' or 'windows'"),
        (families, ("BUILD_RUNNER_LABELS", "linux", "small"), [], "linux.small: this pool is unknown"),
        (families, ("BUILD_RUNNER_LABELS", "linux", "default"), [], "it has no default runners"),
        (tests, ("test_matrix", "rocblas", "after"), "rocfft", "rocblas.after: this key is unknown"),
        (tests, ("test_matrix", "rocblas"), {}, "rocblas.platform: this key is required"),
        (jax, ("CI_JAX_REFS", "linux"), ["newest"], "JAX_REF_CONFIGS has no newest"),
        (pytorch, ("CI_PYTHON_VERSIONS", "linux"), [3.1], "linux[0]: it should be a valid string"),
    ],
)
def test_an_unknown_key_or_a_wrong_value_is_a_doubt(part, keys, value, cause):
    checkout = Checkout(part)
    holder = checkout
    for key in keys[:-1]:
        holder = holder[key]
    holder[keys[-1]] = value
    (doubt,) = checkout.doubts()
    assert doubt.startswith(part.SOURCE)
    assert cause in doubt


@pytest.mark.parametrize("code", ["def broken(", "_common_settings = {'new': 1}"])
def test_a_doubt_affects_everything(code):
    checkout = Checkout(tests)
    checkout.more_code = code
    plan = checkout.saving(changed=FFT, warnings=True)
    (warning,) = plan.warnings
    assert f"{tests.SOURCE}, line 3" in warning
    assert {stage.action for stage in plan.stages.values()} == {"run"}
    assert set(rows(plan, "test_rocm", "test_components")) == {""}
