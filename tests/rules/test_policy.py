"""The therock pack: inputs, labels, families, runners, versions and the groups other than JAX."""

from collections import Counter

import pytest
from support.packs import pack
from support.running import SHA, cli, column, config, outcome, plan, running, step_outputs, write

from control_plane import InputError
from control_plane.report.outputs import plan_outputs

PRESUBMIT = ["gfx94X-dcgpu", "gfx110X-all", "gfx1151", "gfx120X-all"]
GFX94X_POOL = {"linux-gfx942-1gpu-ccs-ossci-rocm", "linux-gfx942-1gpu-ccs-csp-ossci-rocm"}


def families(result, platform="linux"):
    return [name for name, target in result.targets.get(platform, {}).items() if target.action == "run"]


def runners(result, platform="linux"):
    found = {name: target.facts.get("test_runner") for name, target in result.targets[platform].items()}
    return {name: runner for name, runner in found.items() if runner}


@pytest.mark.parametrize(
    ("event", "linux", "windows"),
    [
        ("pull_request", 4, 3),
        ("pull_request_target", 4, 3),
        ("merge_group", 4, 3),
        ("push", 6, 4),
        ("schedule", 16, 13),
        ("workflow_dispatch", 0, 0),
    ],
)
def test_default_families(event, linux, windows):
    result = plan(event=event)
    assert (len(families(result)), len(families(result, "windows"))) == (linux, windows)
    assert families(result)[:4] == PRESUBMIT[:linux]


def test_a_run_without_families_warns_and_keeps_builds_enabled():
    result = plan(event="workflow_dispatch")
    assert "no family is selected" in result.warnings[0]
    assert running(result) == set()
    assert step_outputs(event="workflow_dispatch")["enable_build_jobs"] == "true"


@pytest.mark.parametrize("label", ["gfx950", "ci:gfx950", " GFX950-DCGPU ", "ci:gfx950-dcgpu-linux", "gfx950-linux"])
def test_spellings_of_a_family_label(label):
    assert families(plan(label)) == [*PRESUBMIT, "gfx950-dcgpu"]


def test_a_build_target_spells_its_family_and_an_ending_limits_it():
    result = plan("gfx1031-windows")
    assert (families(result), families(result, "windows")[-1]) == (PRESUBMIT, "gfx103X-all")
    assert "does not exist on windows" in plan("gfx950-windows").warnings[0]


@pytest.mark.parametrize("event", ["pull_request", "push", "schedule", "workflow_dispatch"])
def test_a_family_input_replaces_the_default_in_the_order_given(event):
    result = plan(event=event, linux_amdgpu_families="gfx950; GFX942 gfx950-dcgpu", windows_amdgpu_families="none")
    assert (families(result), families(result, "windows")) == (["gfx950-dcgpu", "gfx94X-dcgpu"], [])


def test_platform_labels():
    assert families(plan("ci:platform:linux"), "windows") == []
    assert families(plan("ci:platform:windows")) == []
    assert plan("ci:platform:linux", "ci:platform:windows").fingerprint == plan().fingerprint
    misspelt = plan("ci:platform:linx")
    assert misspelt.fingerprint == plan().fingerprint
    assert "'ci:platform:linux'" in misspelt.warnings[0]


@pytest.mark.parametrize(
    ("labels", "inputs", "message"),
    [
        (["gfx95O"], {}, "did you mean 'gfx950'"),
        (["ci:gfx94x-all"], {}, "unknown family"),
        (["ci:test:gfx9"], {}, "unknown family"),
        (["test_runner:oen"], {}, "did you mean 'test_runner:oem'"),
        (["test_filter:quik"], {}, "did you mean 'test_filter:quick'"),
        ([], {"release_type": "nighty"}, "RELEASE_TYPE: .* did you mean 'nightly'"),
        ([], {"build_variant": "hostasan"}, "did you mean 'host-asan'"),
        ([], {"build_jax": "ture"}, "BUILD_JAX: .* did you mean 'true'"),
        ([], {"buld_jax": "true"}, "did you mean 'build_jax'"),
        ([], {"python_version": "3.12; rm"}, "PYTHON_VERSION: 'rm'"),
        ([], {"windows_amdgpu_families": "gfx950"}, "does not exist on windows"),
        ([], {"linux_amdgpu_families": "none,gfx950"}, "cannot be combined"),
        ([], {"linux_test_labels": "rccl"}, "did you mean 'test:rccl'"),
        ([], {"prebuilt_stages": "mathlibs", "baseline_run_id": "1"}, "did you mean 'math-libs'"),
        ([], {"prebuilt_stages": "math-libs"}, "set BASELINE_RUN_ID"),
        ([], {"prebuilt_stages": "math-libs", "baseline_run_id": "latest"}, "BASELINE_RUN_ID: 'latest'"),
        ([], {"prerelease_version": "rc1"}, "such as 2"),
        ([], {"external_repo": "{"}, "EXTERNAL_REPO: not valid JSON"),
        ([], {"external_repo": "{}"}, "OWNER/NAME"),
        ([], {"external_family_overrides": '{"gfx94x": {"linux": {"test-runs-on": 1}}}'}, "must be text"),
        ([], {"external_family_overrides": '{"gfx94x": {"linx": {}}}'}, "did you mean 'linux'"),
    ],
)
def test_bad_input_names_the_cause_and_the_fix(labels, inputs, message):
    with pytest.raises(InputError, match=message):
        plan(*labels, **inputs)


@pytest.mark.parametrize("word", ["TRUE", "1", "Yes", "on", True])
def test_booleans(word):
    assert "build_jax" in running(plan(build_jax=word))


def test_unknown_labels_warn_with_a_suggestion_and_others_are_ignored():
    assert "did you mean 'ci:build-jax'" in plan("ci:build-jaks").warnings[0]
    assert "did you mean 'test:rocblas'" in plan("test:rocblass").warnings[0]
    assert plan("documentation", "test:rocgdb").warnings == []


def test_labels_do_not_count_on_a_push():
    result = plan("ci:skip", event="push")
    assert "build_rocm" in running(result)
    assert "labels are ignored" in result.warnings[0]


@pytest.mark.parametrize(
    ("paths", "runs"),
    [
        ([], False),
        (None, True),
        (["docs/a/b.png", "deep/folder/README.md"], False),
        (["README.md", "CMakeLists.txt"], True),
        ([".github/workflows/codeql.yml"], False),
        ([".github/workflows/test_component.yml"], True),
        ([".github/workflows/multi_arch_ci_asan.yml"], True),
    ],
)
def test_relevant_paths(paths, runs):
    assert bool(running(plan(paths=paths))) == runs


def test_skipping_order_force_and_overridden_labels():
    assert running(plan("ci:force", paths=["README.md"])) == running(plan())
    assert running(plan("ci:force", "ci:skip")) == set()
    assert running(plan("ci:force", build_variant="asan")) == set()
    assert running(plan(event="merge_group", build_variant="asan")) == set()
    assert "overrides ci:build-jax, gfx950" in plan("ci:build-jax", "gfx950", "bug", paths=["README.md"]).warnings[0]


@pytest.mark.parametrize(
    ("labels", "event", "variant", "runner"),
    [
        (["ci:asan"], "pull_request", "asan", ""),
        (["ci:host-asan"], "pull_request", "host-asan", ""),
        ([], "push", "host-asan", ""),
        ([], "schedule", "asan", "linux-mi325-gpu-rocm-cpu-sandbox"),
    ],
)
def test_asan(labels, event, variant, runner):
    linux = config(*labels, event=event, build_variant="asan")
    assert (linux["build_variant_label"], linux["per_family_info"][0]["test-runs-on"]) == (variant, runner)
    assert linux["build_runs_on"] == "azure-linux-scale-rocm-heavy-ramdisk"
    assert (linux["build_python_packages"], linux["build_pytorch"]) == (False, False)
    assert config(*labels, platform="windows", event=event, build_variant="asan") is None


def test_a_family_without_the_variant_is_left_out_with_the_reason():
    target = plan(build_variant="tsan").targets["linux"]["gfx1151"]
    assert (target.action, target.reason) == ("skip", "it has no tsan variant")


@pytest.mark.parametrize(
    ("labels", "more", "test_type"),
    [
        ([], {}, "quick"),
        ([], {"paths": ["rocm-systems"]}, "standard"),
        ([], {"event": "schedule"}, "comprehensive"),
        ([], {"event": "schedule", "release_type": "prerelease"}, "full"),
        ([], {"release_type": "nightly-bkc"}, "comprehensive"),
        ([], {"release_type": "nightly", "windows_test_labels": "test:rccl"}, "full"),
        (["test:rccl", "test_filter:quick"], {}, "quick"),
        (["test_filter:standard", "test_filter:full", "test_filter:comprehensive"], {}, "full"),
    ],
)
def test_test_type(labels, more, test_type):
    assert plan(*labels, **more).outputs["test_type"] == test_type


def test_test_labels_keep_to_their_platform_and_never_hold_filters():
    result = outcome("test:rccl", "test_filter:quick", linux_test_labels="test:miopen,test_filter:full")
    outputs = plan_outputs(result)
    assert (outputs["linux_test_labels"], outputs["windows_test_labels"]) == (
        "['test:miopen', 'test:rccl']",
        "['test:rccl']",
    )
    assert "test_filter:full is used" in result.plan.warnings[0]


def test_trigger_gates_and_their_reasons():
    result = plan("gfx950", "gfx900")
    assert list(runners(result)) == ["gfx94X-dcgpu"]
    reasons = {name: target.reasons["test_runner"] for name, target in result.targets["linux"].items()}
    assert "schedule or dispatch" in reasons["gfx1151"]
    assert "submodule" in reasons["gfx950-dcgpu"]
    assert "no test runner" in reasons["gfx900"]
    assert "gfx950-dcgpu" in runners(plan("gfx950", paths=["rocm-systems"]))


def test_a_test_label_overrides_the_gates_of_its_family_alone():
    assert list(runners(plan("ci:test:gfx950", "gfx90a"))) == ["gfx94X-dcgpu", "gfx950-dcgpu"]
    assert "no linux runner" in plan("ci:test:gfx900").warnings[0]


def test_a_kernel_label_tests_only_where_that_kernel_is():
    result = plan("test_runner:oem")
    assert (runners(result), runners(result, "windows")) == ({"gfx1151": "linux-strix-halo-gpu-rocm-oem"}, {})


def test_pools_are_drawn_by_weight_and_by_run():
    drawn = Counter(
        runner
        for run_id in range(60)
        for runner in column(outcome(facts={"run_id": run_id}).plan.jobs["test_rocm_python"], "test_runs_on")[:6]
    )
    assert set(drawn) == GFX94X_POOL
    assert 0.1 < drawn["linux-gfx942-1gpu-ccs-ossci-rocm"] / drawn.total() < 0.21  # 5 of 33.


def test_external_callers():
    overrides = {
        "gfx94x": {"linux": {"run-full-tests-only": True}},
        "gfx1300": {"linux": {"test-runs-on": "new-gpu", "fetch-gfx-targets": ["gfx1301"]}},
    }
    external = {"external_repo": {"repository": "ROCm/rocm-systems"}, "external_family_overrides": overrides}
    result = plan("gfx1300", paths=["README.md"], **external)
    assert result.outputs["test_type"] == "standard"
    assert runners(result)["gfx1300"] == "new-gpu"
    assert list(runners(plan("test_filter:quick", **external))) == []
    assert plan(external_family_overrides="null").fingerprint == plan().fingerprint
    assert "did you mean 'gfx94x'" in plan(external_family_overrides={"gfx94": {"linux": {}}}).warnings[0]


@pytest.mark.parametrize(
    ("name", "group"),
    [
        ("pytorch", "build_pytorch"),
        ("python-packages", "build_rocm_python"),
        ("native-linux", "build_native_linux"),
        ("jax", "build_jax"),
    ],
)
def test_a_skip_label_beats_a_build_label_which_beats_the_input(name, group):
    variable = "build_" + name.replace("-", "_")
    assert group not in running(plan(**{variable: False}))
    assert group in running(plan(f"ci:build-{name}", **{variable: False}))
    assert group not in running(plan(f"ci:build-{name}", f"ci:skip-{name}", **{variable: True}))


def test_a_build_label_pulls_in_a_producer_but_an_input_does_not():
    pulled = plan("ci:build-pytorch", build_python_packages=False)
    assert {"build_rocm_python", "build_pytorch"} <= running(pulled)
    assert "needed by build_pytorch" in pulled.jobs["build_rocm_python"].reason
    for blocked in (plan(build_python_packages=False), plan("ci:build-pytorch", "ci:skip-python-packages")):
        assert "build_rocm_python is skipped" in blocked.jobs["build_pytorch"].reason
        assert [warning for warning in blocked.warnings if "build_pytorch is on but cannot run" in warning]
    assert plan(build_pytorch=False).warnings == []


def test_native_packages():
    rows = plan().jobs["test_native_linux"].matrix
    assert [(row["package_type"], row["os_profile"]) for row in rows] == [
        ("deb", "ubuntu2404"),
        ("rpm", "rhel8"),
        ("rpm", "rhel10"),
        ("rpm", "sles16"),
    ]
    assert config(build_native_linux=False)["build_native_linux"] is False


def test_pytorch_release_rows():
    result = plan(
        event="schedule",
        release_type="nightly",
        linux_amdgpu_families="gfx90c,gfx94x",
        windows_amdgpu_families="gfx90c,gfx1151",
    )
    rows = {(r["platform"], r["python_version"], r["pytorch_git_ref"]): r for r in result.jobs["build_pytorch"].matrix}
    assert len(rows) == 40
    assert rows["linux", "3.10", "release/2.12"]["amdgpu_families"] == "gfx90c;gfx94X-dcgpu"
    assert rows["linux", "3.10", "release/2.14"]["amdgpu_families"] == "gfx94X-dcgpu"
    assert rows["windows", "3.10", "release/2.12"]["amdgpu_families"] == "gfx1151"
    assert rows["windows", "3.14", "nightly"]["test_amdgpu_families"] == "none"
    assert Counter(column(result.jobs["test_pytorch"], "amdgpu_families")) == {"gfx94X-dcgpu": 20, "gfx1151": 19}


def test_python_versions_may_be_a_list():
    assert set(column(plan(python_version="3.11, 3.13").jobs["build_pytorch"], "python_version")) == {"3.11", "3.13"}


def test_stages():
    rows = plan().jobs["build_rocm"].matrix
    assert Counter(row["platform"] for row in rows) == {"linux": 14, "windows": 6}
    assert [row["amdgpu_family"] for row in rows if row["stage"] == "math-libs"][:4] == PRESUBMIT
    manual = {"prebuilt_stages": "math-libs compiler-runtime", "baseline_run_id": "9", "event": "schedule"}
    assert config(**manual)["prebuilt_stages"] == "math-libs,compiler-runtime"
    assert plan(**manual | {"prebuilt_stages": "all"}).jobs["build_rocm"].action == "prebuilt"
    assert config(**manual, stage_reuse_mode="off")["prebuilt_stages"] == ""


@pytest.mark.parametrize(
    ("release_type", "wheel", "deb", "rpm", "bucket"),
    [
        ("ci", f"10.1.0.dev0+{SHA}", "10.1.0~dev20260822", "10.1.0~20260822g89553ce3", "ci"),
        ("dev-bkc", f"10.1.0.dev0+{SHA}", "10.1.0~dev20260822", "10.1.0~20260822g89553ce3", "dev"),
        ("nightly", "10.1.0a20260822", "10.1.0~20260822", "10.1.0~20260822", "nightly"),
        (
            "nightly-bkc",
            "10.1.0a20260801+bkc.20260822",
            "10.1.0~20260801.bkc.20260822",
            "10.1.0~20260801.bkc.20260822",
            "nightly",
        ),
        ("prerelease", "10.1.0rc3", "10.1.0~pre3", "10.1.0~rc3", "prerelease"),
    ],
)
@pytest.mark.parametrize("base_date", ["20260801", "2026-08-01"])
def test_versions_and_buckets(release_type, wheel, deb, rpm, bucket, base_date):
    result = plan(
        "ci:build-jax", release_type=release_type, prerelease_version="3", facts={"checkout": {"base_date": base_date}}
    )
    assert [result.outputs[f"rocm_{kind}package_version"] for kind in ("", "deb_", "rpm_")] == [wheel, deb, rpm]
    assert result.jobs["build_jax"].matrix[0]["tar_url"] == (
        f"https://therock-{bucket}-artifacts.s3.amazonaws.com/42-linux/tarballs/"
        f"therock-dist-linux-gfx94X-dcgpu-{wheel.replace('+', '%2B')}.tar.gz"
    )


@pytest.mark.parametrize(
    ("release_type", "cause"), [("prerelease", "PRERELEASE_VERSION"), ("nightly-bkc", "base-date")]
)
def test_an_unknown_version_is_empty_with_a_warning(release_type, cause):
    result = plan("ci:build-jax", release_type=release_type)
    assert result.outputs["rocm_package_version"] == result.jobs["build_jax"].matrix[0]["tar_url"] == ""
    assert [warning for warning in result.warnings if cause in warning]


@pytest.mark.parametrize(
    ("facts", "prefix"), [({"fork": True}, "ROCm-TheRock"), ({"repository": "ROCm/rocm-systems"}, "ROCm-rocm-systems")]
)
def test_forks_and_other_repositories_use_the_external_bucket(facts, prefix):
    url = plan(build_jax=True, facts=facts).jobs["build_jax"].matrix[0]["rocm_package_find_links_url"]
    assert url == f"https://therock-ci-artifacts-external.s3.amazonaws.com/{prefix}/42-linux/python/index.html"


def test_a_bump_branch_implies_its_labels_but_not_from_a_fork_or_a_caller():
    bump = {"head_ref": "bump-rocm-libraries-abc1234"}
    labelled = plan("ci:run-all-archs", "ci:asan", "ci:build-jax", paths=["rocm-libraries"])
    assert plan(paths=["rocm-libraries"], facts=bump).fingerprint == labelled.fingerprint
    assert {"build_jax", "test_jax"} <= running(labelled)
    assert "build_jax" not in running(plan(facts=bump | {"fork": True}))
    assert "build_jax" not in running(plan(facts=bump, external_repo={"repository": "ROCm/rocm-systems"}))
    assert "build_jax" not in running(plan(facts={"head_ref": "bump-rocm-libraries-by-hand"}))
    assert plan(facts={"head_ref": "bump-debug-tools-rocgdb-source-abc1234"}).outputs["test_type"] == "full"


def test_githubs_limits():
    everything = {"event": "workflow_dispatch", "linux_amdgpu_families": "all", "windows_amdgpu_families": "all"}
    everything |= {"release_type": "dev", "build_jax": True, "jax_refs": "all", "facts": {"date": "2026-08-23"}}
    assert len(step_outputs(**everything)["plan"]) > 2**17
    with pytest.raises(InputError, match=r"build_jax would have \d+ rows, and GitHub allows 256"):
        plan(**everything, python_version=" ".join(f"3.{minor}" for minor in range(11, 26)))
    with pytest.raises(InputError, match="GitHub's limit"):
        step_outputs(**everything, jax_tar_url=f"https://example.com/{'x' * 5000}-7.0.0.tar.gz")


@pytest.mark.parametrize(("tested", "may_fail"), [(["gfx94x"], True), (["gfx94x", "gfx950"], False)])
def test_pytorch_tests_may_fail_if_no_family_that_they_test_blocks(tested, may_fail):
    rules = pack('extends = "therock"\ntargets.gfx94x.blocking = false')
    labels = ["ci:platform:linux", *(f"ci:test:{name}" for name in tested)]
    result = plan(*labels, rules=rules)
    assert set(column(result.jobs["test_pytorch"], "continue_on_error")) == {may_fail}
    needs = {group: {"result": "success"} for group in running(result)} | {"test_pytorch": {"result": "failure"}}
    files = "--plan", write("plan.json", result.model_dump_json()), "--needs", write("needs.json", needs)
    cli("gate", *files, status=int(not may_fail))


@pytest.mark.parametrize(("variant", "built"), [("asan-debug", PRESUBMIT[:2]), ("asan", PRESUBMIT[:1])])
def test_a_family_may_have_a_variant_without_its_base(variant, built):
    rules = pack('extends = "therock"\ntargets.gfx110x.build_variants = ["release", "asan-debug"]')
    assert families(plan("ci:asan", rules=rules, build_variant=variant)) == built
