"""The plan says only what TheRock's workflows will do, with and without the patches."""

import json
import re

import pytest
from support.running import ROOT, RULES, cli, cli_plan, plan, write
from support.therock_workflows import workflow_files

from control_plane import load_rules

CHANGE = {"CMakeLists.txt": "changed"}
FAMILIES = ["gfx94X-dcgpu", "gfx110X-all", "gfx1151", "gfx120X-all"]
BUMP = {"labels": ["ci:run-all-archs", "ci:asan"], "branch": "bump-rocm-systems-4b7e5b7"}
EXTRA_GROUP = 'format = 2\nextends = "therock"\njobs.build_extra = { needs = ["build_rocm"] }'

STAGE_JOBS = "jobs:\n" + "".join(
    f"  {name}:\n    with:\n      stage_name: {name}\n" for name in RULES.stages.on("windows")
)
TESTS_SCRIPT = "build_tools/github_actions/fetch_test_configurations.py"
TEST_MATRIX = """_rocgdb_common = {"platform": ["linux"]}
test_matrix = {
    "hipfile": {
        "platform": ["linux"],
    },
    "rocgdb-cpu": {
        **_rocgdb_common,
    },
    "sanity": {
        "total_shards_dict": {
            "linux": 1,
        },
        "platform": ["linux", "windows"],
    },
}
"""


def child_pack(text):
    return {"ci-rules/pack.toml": f'format = 2\nextends = "therock"\n{text}'}


def real_run(workspace, last_patch, *labels, workflow="multi_arch_ci.yml", branch="topic", files=CHANGE, **variables):
    workspace.commit(workflow_files(last_patch))
    payload = workspace.pull_request(files, labels=labels, branch=branch)
    reference = f"ROCm/TheRock/.github/workflows/{workflow}@refs/pull/7/merge"
    run = workspace.configure("pull_request", payload, GITHUB_WORKFLOW_REF=reference, **variables)
    run.config = json.loads(run.outputs["linux_build_config"] or "null")
    return run


def test_with_its_patch_the_label_builds_jax_from_each_familys_tarball(workspace):
    run = real_run(workspace, 2, "ci:build-jax")
    rows = [row for row in run.plan["jobs"]["build_jax"]["matrix"] if row["tar_url"]]
    assert [row["amdgpu_family"] for row in rows] == FAMILIES
    assert all(f"-linux-{row['amdgpu_family']}-" in row["tar_url"] for row in rows)
    assert {(row["jax_label"], row["jax_repository"], row["rocm_package_find_links_url"]) for row in rows} == {
        ("0.11.1", "ROCm/jax", "")
    }
    assert run.config["build_tarballs"] is True
    assert [row["amdgpu_family"] for row in run.config["jax_tarball_matrix"]] == FAMILIES
    assert len(run.config["jax_build_matrix"]) == 1
    assert sorted(row["amdgpu_family"] for row in run.config["jax_test_matrix"]) == ["gfx94X-dcgpu", "multiarch"]
    assert run.warnings == ""


def test_the_cost_counts_the_jobs_that_the_patch_starts(workspace):
    result = real_run(workspace, 2, "ci:build-jax").plan
    assert result["jobs"]["build_tarballs"]["cost"]["jobs"] == 1
    runners = result["cost"]["runners"]
    # Each family has a "Find Tarball" job and a build. The multiarch wheels have only a build.
    assert (runners["ubuntu-24.04"]["jobs"], runners["azure-linux-scale-rocm"]["jobs"]) == (4, 5)
    assert runners["ubuntu-24.04"]["minutes"] == 4


@pytest.mark.parametrize("labels", [[], ["ci:build-jax"]])
def test_an_edit_to_what_only_the_label_runs_is_run_or_asks_for_the_label(workspace, labels):
    edit = {"external-builds/jax/install_rocm_tarball.py": "changed"}
    run = real_run(workspace, 3, *labels, files=edit, JOB_PRUNING="true")
    assert (run.outputs["build_tarballs"] == "run") == bool(labels)
    assert ("which this run lacks; add the label ci:build-jax" in run.warnings) != bool(labels)
    assert run.outputs["build_pytorch"] == "skip"


def test_an_edit_that_affects_everything_does_not_ask_for_the_label(workspace):
    assert real_run(workspace, 2, files={"ci-rules/pack.toml": 'format = 2\nextends = "therock"'}).warnings == ""


def test_without_the_label_no_tarball_is_built(workspace):
    run = real_run(workspace, 3)
    assert (run.outputs["build_tarballs"], run.config["build_tarballs"]) == ("skip", False)
    assert (len(run.config["jax_build_matrix"]), run.config["jax_tarball_matrix"]) == (1, [])


@pytest.mark.parametrize("last_patch", [1, 3])
def test_an_empty_list_of_jax_tests_binds_only_a_checkout_that_has_the_patches(workspace, last_patch):
    config = real_run(workspace, last_patch, "test_runner:oem").config
    assert config["jax_test_matrix"] == []
    assert config.get("jax_tests_are_planned", False) == (last_patch == 3)


def test_without_its_patch_the_label_names_the_patch_once(workspace):
    run = real_run(workspace, 1, "ci:build-jax")
    assert [row["amdgpu_family"] for row in run.plan["jobs"]["build_jax"]["matrix"]] == ["multiarch"]
    assert len(run.plan["warnings"]) == 1
    shown = cli("plan", "--base", "main", "--label", "ci:build-jax", cwd=workspace.root).stdout
    assert shown.count("2-jax-from-tarballs.patch") == 1


def test_each_patch_that_the_pack_names_exists():
    text = (ROOT / "rules/therock/patches.toml").read_text()
    named = set(re.findall(r"examples/therock/[\w-]+\.patch", text))
    assert len(named) == 3
    assert all((ROOT / name).is_file() for name in named)


@pytest.mark.parametrize("last_patch", [1, 3])
@pytest.mark.parametrize("workflow", ["multi_arch_ci.yml", "multi_arch_ci_asan.yml"])
@pytest.mark.parametrize("more", [[], ["ci:build-jax"]])
def test_a_bump_has_no_warning(workspace, last_patch, workflow, more):
    run = real_run(workspace, last_patch, *BUMP["labels"], *more, workflow=workflow, branch=BUMP["branch"])
    assert (run.outputs["build_rocm"], run.warnings) == ("run", "")


@pytest.mark.parametrize(("more", "builds"), [([], 0), (["ci:build-jax"], 16)])
def test_a_bump_builds_tarballs_only_once_it_has_the_label(workspace, more, builds):
    run = real_run(workspace, 2, *BUMP["labels"], *more, branch=BUMP["branch"])
    assert (run.config["build_tarballs"], len(run.config["jax_tarball_matrix"])) == (bool(builds), builds)
    assert len(run.config["jax_build_matrix"]) == 1


def test_the_pack_in_the_message_of_the_bump_patch_takes_the_label_off_bumps():
    message = (ROOT / "examples/therock/4-bumps.patch").read_text().partition("\ndiff --git")[0]
    pack = write("pack/pack.toml", "\n".join(re.findall(r"(?m)^    (.+)", message))).parent
    bumps = load_rules(pack).bump
    assert bumps["rocm-systems"].labels == bumps["rocm-libraries"].labels == tuple(BUMP["labels"])


def test_a_label_for_the_main_workflow_is_no_warning_in_the_skipped_asan_one(workspace):
    run = real_run(workspace, 3, "ci:build-jax", workflow="multi_arch_ci_asan.yml")
    assert (run.outputs["build_rocm"], run.warnings) == ("skip", "")
    overridden = real_run(workspace, 3, "ci:asan", "ci:skip", workflow="multi_arch_ci_asan.yml")
    assert "overrides ci:asan" in overridden.warnings


@pytest.mark.parametrize("last_patch", [2, 3])
def test_the_oem_runner_is_obeyed_or_said_not_to_be(workspace, last_patch):
    run = real_run(workspace, last_patch, "test_runner:oem")
    planned = {info["amdgpu_family"]: info["planned_runner"] for info in run.config["per_family_info"]}
    if last_patch == 3:
        assert planned == dict.fromkeys(FAMILIES, "") | {"gfx1151": "linux-strix-halo-gpu-rocm-oem"}
        assert (run.warnings, run.outputs["test_jax"]) == ("", "skip")
    else:
        assert len(run.plan["warnings"]) == 1
        assert "stock kernel" in run.warnings
        assert "3-savings-and-gate.patch" in run.warnings


def test_the_planned_runner_is_the_one_that_the_row_drew(workspace):
    run = real_run(workspace, 3)
    drawn = run.plan["jobs"]["test_rocm"]["matrix"][0]["test_runs_on"]
    assert run.config["per_family_info"][0]["planned_runner"] == drawn
    assert run.config["per_family_info"][0]["planned_multi_gpu_runner"] == "linux-gfx942-8gpu-ossci-rocm"


@pytest.mark.parametrize(("labels", "counts"), [([], [5, 28]), (["test_runner:oem"], [])])
def test_the_components_draw_from_the_pool_unless_the_family_has_a_special_runner(workspace, labels, counts):
    pools = real_run(workspace, 3, *labels).config["per_family_info"][0]["planned_pools"]
    assert [runner["count"] for runner in pools.get("single_gpu", [])] == counts
    assert pools["multi_gpu"] == [{"label": "linux-gfx942-8gpu-ossci-rocm", "count": 10}]


def test_a_stage_that_its_platforms_workflow_lacks_is_a_warning(workspace):
    workspace.commit({".github/workflows/multi_arch_build_windows.yml": STAGE_JOBS})
    workspace.commit(child_pack('stages.comm-libs.platforms = ["linux", "windows"]'))
    (warning,) = real_run(workspace, 3).plan["warnings"]
    assert warning.startswith(
        "nothing builds the stage comm-libs on windows as planned, because multi_arch_build_windows.yml"
    )


@pytest.mark.parametrize(
    ("pack", "test", "platforms"),
    [
        ("", "hipfile", []),
        ("", "rocgdb-cpu", []),
        ("tests.newtest = {}", "newtest", ["linux", "windows"]),
        ('tests.hipfile.platforms = ["linux", "windows"]', "hipfile", ["windows"]),
    ],
)
def test_a_test_that_therocks_script_lacks_is_a_warning(workspace, pack, test, platforms):
    workspace.commit({TESTS_SCRIPT: TEST_MATRIX} | child_pack(pack))
    warnings = real_run(workspace, 3, f"test:{test}").plan["warnings"]
    assert [text.partition(",")[0] for text in warnings] == [f"nothing runs the test {test} on {p}" for p in platforms]


@pytest.mark.parametrize(
    ("pack", "variables", "count"),
    [
        ('jax."0.11.0".built_for = ["ci"]', {}, 1),
        ("", {"PYTHON_VERSION": "3.12,3.13"}, 1),
        ("", {"PYTHON_VERSION": "3.11,3.12"}, 0),  # The line does not support 3.11.
    ],
)
def test_several_jax_builds_from_one_tarball_are_a_warning(workspace, pack, variables, count):
    workspace.commit(child_pack(pack))
    warnings = real_run(workspace, 2, "ci:build-jax", **variables).plan["warnings"]
    assert sum("several JAX builds" in text for text in warnings) == count


@pytest.mark.parametrize(("last_patch", "mentions"), [(2, 1), (3, 0)])
def test_what_pruning_would_save_says_whether_it_can_be_turned_on(workspace, last_patch, mentions):
    run = real_run(workspace, last_patch, files={"external-builds/jax/a.py": "changed"})
    assert run.plan["savings"]["prunable_jobs"]
    assert sum("3-savings-and-gate.patch" in note for note in run.plan["savings"]["notes"]) == mentions


@pytest.mark.parametrize("has_job", [False, True])
def test_a_childs_group_needs_a_job_of_its_own(workspace, has_job):
    workspace.commit({"ci-rules/pack.toml": EXTRA_GROUP})
    main = ".github/workflows/multi_arch_ci.yml"
    edit = {main: workflow_files()[main] + "  build_extra: { needs: setup }\n"} if has_job else CHANGE
    run = real_run(workspace, 3, files=edit)
    assert ("nothing runs build_extra" in run.warnings) != has_job
    jobs = ["linux_build_and_test", "windows_build_and_test", *(["build_extra"] if has_job else [])]
    needs = write("needs.json", {job: {"result": "success"} for job in jobs})
    verdict = cli("gate", "--plan", write("plan.json", run.plan), "--needs", needs, status=0 if has_job else 1)
    assert ("build_extra: it has no job" in verdict.stderr) != has_job


@pytest.mark.parametrize(
    ("workflow", "inputs", "advice"),
    [
        ("multi_arch_release.yml", {"release_type": "nightly"}, "add a job of that name to multi_arch_release.yml"),
        ("multi_arch_ci.yml", {"external_repo": '{"repository": "ROCm/rocm-libraries"}'}, "of ROCm/rocm-libraries"),
    ],
)
def test_a_release_and_a_call_do_not_run_a_childs_group_either(workspace, workflow, inputs, advice):
    release = {".github/workflows/multi_arch_release.yml": "on: workflow_call\njobs: { setup: {} }"}
    workspace.commit(workflow_files(3) | release | {"ci-rules/pack.toml": EXTRA_GROUP})
    fixture = write(workspace.root / "run.json", {"event": "schedule", "workflow": workflow, "inputs": inputs})
    warnings = cli_plan(fixture, cwd=workspace.root)["warnings"]
    (warning,) = [text for text in warnings if text.startswith("nothing runs build_extra")]
    assert advice in warning


def test_check_finds_each_workflow_that_has_no_job_for_a_childs_group(workspace):
    left_out = '\nworkflows."multi_arch_ci_asan.yml".jobs = ["!build_extra"]'
    workspace.commit(workflow_files(3) | {"ci-rules/pack.toml": EXTRA_GROUP + left_out})
    report = cli("check", "--workflows", ".github/workflows", cwd=workspace.root, status=1).stdout
    assert re.findall(r"(\w+\.yml):\d+: nothing runs build_extra", report) == ["multi_arch_ci.yml"]


def test_a_dry_run_names_the_inputs_that_its_workflow_cannot_pass(workspace):
    call = "{ uses: ./.github/workflows/setup_multi_arch.yml, with: { jax: true } }"
    main = f"on: workflow_dispatch\njobs: {{ setup: {call} }}"
    setup = """
on: workflow_call
jobs:
  setup:
    steps:
      - run: configure_multi_arch_ci
        env:
          BUILD_JAX: ${{ inputs.jax }}
          PYTHON_VERSION: ${{ inputs.python }}
"""
    files = {".github/workflows/multi_arch_ci.yml": main, ".github/workflows/setup_multi_arch.yml": setup}
    workspace.commit(workflow_files(2) | files)
    url = "https://example.com/therock-dist-linux-{family}-10.1.0a20260822.tar.gz"
    inputs = ["--input=build_jax=true", "--input=python_version=3.12", f"--input=jax_tar_url={url}"]
    dispatch = ["--workflow=multi_arch_ci.yml", "--event=workflow_dispatch", "--input=linux_amdgpu_families=gfx94x"]
    done = cli("plan", *dispatch, *inputs, cwd=workspace.root)
    never_passed = set(re.findall(r"does not pass (\w+)", done.stderr))
    assert never_passed == {"JAX_TAR_URL", "PYTHON_VERSION", "LINUX_AMDGPU_FAMILIES"}
    assert "dispatch multi_arch_build_linux_jax_wheels_ci.yml with tar_url" in done.stdout


def test_explain_offers_the_label_for_tarballs_and_no_input_that_cannot_be_set(workspace):
    setup = "on: workflow_call\njobs: { setup: { steps: [{ run: configure_multi_arch_ci }] } }"
    workspace.commit(workflow_files(2) | {".github/workflows/setup_multi_arch.yml": setup})
    shown = cli("explain", "build_tarballs", "--changed", "CMakeLists.txt", cwd=workspace.root).stdout
    assert "Add the label ci:build-jax: it runs" in shown
    assert "Set RELEASE_TYPE" not in shown


def test_one_cause_is_one_warning():
    assert plan(build_rocm=False).warnings == [
        "build_native_linux, build_rocm_python and build_pytorch are on but cannot run, "
        "because build_rocm is skipped: BUILD_ROCM is false"
    ]


def test_a_release_shows_its_version_and_where_wheels_go_and_says_once_what_python_rules_out():
    shown = cli("plan", ROOT / "fixtures/nightly-release.json").stdout
    assert "as nightly 10.1.0a20260823" in shown.splitlines()[0]
    promoted = shown.partition("Where the JAX wheels are promoted to")[2].split()
    for folder in ("multiarch", "gfx94X-dcgpu", "gfx1153"):
        assert f"https://rocm.nightlies.amd.com/v2/{folder}/" in promoted
    assert shown.count(">=3.12") == 1


@pytest.mark.parametrize("release_type", ["nightly-bkc", "dev-bkc"])
def test_a_bkc_release_promotes_nothing_into_the_ordinary_index(release_type):
    result = plan(event="schedule", release_type=release_type, build_jax=True, rocm_package_version="10.1.0a20260822")
    assert (result.jobs["test_jax"].action, result.jobs["promote_jax"].action) == ("run", "skip")
    assert {(row["index_url"], row["promote_subdir"]) for row in result.jobs["build_jax"].matrix} == {("", "")}


def test_a_mistyped_test_label_narrows_nothing():
    mistyped = plan("test:rocblass")
    assert mistyped.fingerprint == plan().fingerprint
    assert "did you mean 'test:rocblas'" in mistyped.warnings[0]


def test_a_childs_test_that_no_component_lists_runs_in_a_narrowed_run():
    pack = write("pack/pack.toml", 'format = 2\nextends = "therock"\ntests.extra = {}').parent
    narrowed = ("--rules", pack, "--input", "job_pruning=true", "--changed", "math-libs/support/CMakeLists.txt")
    for row in cli_plan(*narrowed)["jobs"]["test_rocm"]["matrix"]:
        assert "extra" in row["test_components"].split(",")
        assert "rocgdb" not in row["test_components"]
