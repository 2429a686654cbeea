"""Looking baselines up: the setup step against GitHub and a bucket on loopback."""

import json
import re

import pytest
from support.github import error
from support.records import upload
from support.running import RULES, cli, cli_plan, write
from support.servers import DROP
from support.store import ARTIFACTS, run_files, topology
from support.workspace import HOME

import control_plane
from control_plane.gather.history import baselines

BUCKET = "therock-ci-artifacts"
STAGES = ["compiler-runtime", "math-libs", "comm-libs", "debug-tools"]


class World:
    """main is three commits on GitHub, of which the last is the checkout's."""

    def __init__(self, workspace, github, site):
        self.workspace, self.github, self.site, self.repo = workspace, github, site, github.repos[HOME]
        self.old = self.repo.commit("main", {"a": "a"})
        self.recent = self.repo.commit("main", {"comm-libs/a": "a"})
        self.base = self.repo.commit("main", {"docs/a": "a"}, sha=workspace.base)
        self.payload = workspace.pull_request({"tests/a.py": "a"})
        self.env = github.env | {"STAGE_REUSE_MODE": "reuse-stage", "ARTIFACT_STORE_ENDPOINT": site.url}

    def add_run(self, run_id, sha, without="\0", **fields):
        self.repo.add_run(run_id, sha, **fields)
        keys = run_files(self.workspace.root, run_id)
        self.site.keys += [f"{BUCKET}/{key}" for key in keys if not re.search(without, key)]

    def configure(self, event="pull_request", payload=None, **variables):
        run = self.workspace.configure(event, payload or self.payload, **self.env | variables)
        run.prebuilt = [name for name, stage in run.plan["stages"].items() if stage["action"] == "prebuilt"]
        run.baseline = run.plan["savings"]["baseline_run_id"]
        return run


@pytest.fixture
def world(workspace, github, site):
    return World(workspace, github, site)


def test_files_as_therock_names_them_are_reused_and_the_run_replays(world):
    world.add_run(11, world.old, hours=9)
    world.add_run(12, world.recent, hours=5)
    world.add_run(13, world.repo.commit("main", {"later": "x"}), hours=1)
    run = world.configure()
    assert (run.baseline, run.prebuilt, run.outputs["build_rocm"]) == ("12", STAGES, "prebuilt")
    assert json.loads(run.outputs["windows_build_config"])["baseline_run_id"] == "12"
    assert len(world.github.requests) == 5
    assert cli_plan(write("run.json", run.facts)) == run.plan
    assert "run 13 passed over: its commit is not among" in cli("explain", "math-libs", "run.json").stdout


def test_commits_since_the_baseline_are_fetched(world):
    world.add_run(11, world.old)
    assert world.configure().prebuilt == ["compiler-runtime", "math-libs", "debug-tools"]


def test_a_run_that_built_nothing_gives_way_to_an_older_one(world):
    world.repo.add_run(13, world.base)
    world.add_run(12, world.recent, hours=5)
    assert world.configure().baseline == "12"


@pytest.mark.parametrize(
    ("without", "lost", "file"),
    [
        ("fft_lib_gfx1151", ["math-libs"], "fft_lib_gfx1151.tar.zst"),
        ("_gfx1151", ["math-libs", "comm-libs"], "blas_lib_gfx1151.tar.zst"),
        ("fft_lib_generic", ["math-libs"], "fft_lib_generic.tar.zst"),
        ("windows/amd-dbgapi", ["debug-tools"], "amd-dbgapi_lib_generic.tar.zst"),
        ("core-hipinfo", STAGES, "core-hipinfo_lib_generic.tar.zst"),
    ],
)
@pytest.mark.parametrize("emptied", [False, True])
def test_a_stage_is_rebuilt_if_a_file_is_missing_or_empty_and_the_file_is_named(world, without, lost, file, emptied):
    world.add_run(12, world.base, "\0" if emptied else without)
    world.site.empty = {key for key in world.site.keys if without in key}
    run = world.configure()
    assert run.prebuilt == [stage for stage in STAGES if stage not in lost]
    assert file in run.plan["stages"][lost[0]]["reason"] + str(run.plan["savings"]["notes"])


def test_explain_names_the_missing_file(world):
    world.add_run(12, world.base, "core-hipinfo")
    facts = write("run.json", world.configure().facts)
    assert "core-hipinfo_lib_generic.tar.zst" in cli("explain", "debug-tools", facts).stdout


def test_a_family_needs_only_some_of_its_gpu_targets(world):
    world.add_run(12, world.base, "_gfx110[123]")
    assert world.configure().prebuilt == STAGES


def test_test_archives_alone_are_not_a_stage(world):
    world.add_run(12, world.base, "blas_(?!test)")
    assert any("blas_test_generic" in key for key in world.site.keys)
    assert world.configure().prebuilt == ["compiler-runtime", "comm-libs", "debug-tools"]


@pytest.fixture
def whole_world(workspace, github, site):
    """With every stage and artifact of TheRock's."""
    workspace.base = workspace.commit({"BUILD_TOPOLOGY.toml": topology()})
    return World(workspace, github, site)


def test_every_stage_is_found_in_a_store_of_what_cmake_provides(whole_world):
    whole_world.add_run(12, whole_world.base)
    assert not any(re.search("/(fmt|sparse|openmpi|core-hiptests)_lib", key) for key in whole_world.site.keys)
    assert whole_world.configure().prebuilt == list(RULES.stages.entries)


def test_the_pack_names_only_artifacts_that_are_always_made():
    for name, files in RULES.reuse.files.items():
        always = {key for key, made in ARTIFACTS[name].items() if made["components"] and not made.get("optional")}
        assert set() < set(files) <= always


@pytest.mark.parametrize(
    ("job", "lost"),
    [
        ("dctools-core / Stage - DC Tools Core", ["dctools-core"]),
        ("Stage - DC Tools Core", ["dctools-core"]),
        ("wsl-rocdxg / Stage - WSL ROCDXG", ["wsl-rocdxg"]),
        ("Stage - Math Libs (gfx94X-dcgpu)", ["math-libs"]),
        ("Quartz - started - build ROCm", []),
        ("Quartz - completed - build ROCm", []),
    ],
)
@pytest.mark.parametrize("conclusion", ["success", "failure"])
def test_a_failed_job_rules_out_its_own_stage_even_in_a_green_run(whole_world, job, lost, conclusion):
    jobs = [(f"Linux::release / Build Multi-Arch Stages / {job}", "failure")]
    whole_world.add_run(12, whole_world.base, conclusion=conclusion, jobs=jobs)
    assert whole_world.configure().prebuilt == [stage for stage in RULES.stages.entries if stage not in lost]


@pytest.mark.parametrize("conclusion", ["failure", "cancelled", "timed_out", None])
@pytest.mark.parametrize("jobs", [[], [("setup", "success")]])
def test_a_failure_that_no_job_accounts_for_rules_out_every_stage(world, conclusion, jobs):
    world.add_run(12, world.base, conclusion=conclusion, jobs=jobs)
    assert world.configure().prebuilt == []


def test_gitmodules_is_read_as_git_reads_it(workspace):
    workspace.commit({".gitmodules": '[Submodule "llvm-project"]\n\tPath = "tests/llvm" ; moved here\n'})
    payload = workspace.pull_request(gitlinks={"tests/llvm": "1" * 40})
    assert (
        workspace.configure("pull_request", payload).plan["stages"]["compiler-runtime"]["reason"]
        == "tests/llvm changed"
    )


def test_a_failed_job_on_any_page_rules_out_its_stage_but_a_copied_stage_counts(world):
    jobs = [("Linux / Stage - Compiler Runtime", "skipped"), *[(f"Test rocblas {n}", "failure") for n in range(150)]]
    world.add_run(
        12, world.base, conclusion="failure", jobs=[*jobs, ("Linux / Stage - Math Libs (gfx1151)", "cancelled")]
    )
    assert world.configure().prebuilt == ["compiler-runtime", "comm-libs", "debug-tools"]


@pytest.mark.parametrize(
    ("name", "prebuilt"),
    [("build_rocm", []), ("Linux / Copy prebuilt stages", []), ("build_rocm_python", STAGES), ("gate", STAGES)],
)
def test_a_failed_job_that_builds_or_copies_unnamed_stages_rules_out_all(world, name, prebuilt):
    world.add_run(12, world.base, conclusion="failure", jobs=[(name, "failure")])
    assert world.configure().prebuilt == prebuilt


@pytest.mark.parametrize(
    "fields",
    [
        {"event": "pull_request"},
        {"source": "someone/TheRock"},
        {"hours": 80},
        {"status": "in_progress"},
        {"head_branch": "other"},
    ],
)
def test_unfit_runs_are_not_used(world, fields):
    world.add_run(12, world.base, **fields)
    assert world.configure().prebuilt == []


def test_the_commit_history_limit(world):
    world.add_run(12, world.recent)
    assert world.configure(STAGE_REUSE_COMMIT_HISTORY="1").prebuilt == []


def test_a_sanitizer_run_gets_only_its_own_variant(world):
    world.add_run(12, world.base)
    assert world.configure(BUILD_VARIANT="host-asan", STAGE_REUSE_BASELINE_WORKFLOW="multi_arch_ci.yml").prebuilt == []
    world.add_run(14, world.base, workflow="multi_arch_ci_asan.yml")
    assert world.configure(BUILD_VARIANT="host-asan").baseline == "14"
    assert world.configure(BUILD_VARIANT="tsan").prebuilt == []
    world.payload["pull_request"]["labels"] = [{"name": "ci:asan"}]
    assert world.configure(BUILD_VARIANT="asan").prebuilt == []


def test_a_fork_and_an_external_caller_use_therocks_own_store(world):
    world.add_run(12, world.base)
    world.payload["pull_request"]["head"]["repo"] = {"full_name": "someone/TheRock"}
    assert world.configure().prebuilt == STAGES
    world.workspace.git("checkout", "main")
    world.payload["pull_request"]["base"]["ref"] = "develop"
    caller = {"CONTROL_PLANE_RULES": "rocm-libraries", "GITHUB_REPOSITORY": "ROCm/rocm-libraries"}
    assert world.configure(**caller).prebuilt == []  # The checkout has no cv-libs, so rpp could be built anywhere.
    file = world.workspace.root / "BUILD_TOPOLOGY.toml"
    write(file, file.read_text().replace("[build_stages]\n", "[build_stages]\ncv-libs = {}\n"))
    assert world.configure(**caller).prebuilt == ["comm-libs", "debug-tools"]


def test_a_push_reuses_the_run_before_it(world):
    world.add_run(12, world.base)
    assert world.configure("push", {"ref": "refs/heads/main", "before": world.base}).prebuilt == STAGES


def test_dry_run_mode_reports_and_changes_nothing(world):
    world.add_run(11, world.old)
    run = world.configure(STAGE_REUSE_MODE="")
    assert (run.prebuilt, run.baseline) == ([], "")
    assert "Stage reuse would save 3 of 4 stages: " in run.summary


def test_nothing_is_asked_without_a_token_or_when_nothing_could_be_saved(world):
    assert "none was looked up" in world.configure(GITHUB_TOKEN="").summary
    world.configure(payload=world.workspace.pull_request({"CMakeLists.txt": "x"}))
    assert world.github.requests == world.site.requests == []


def test_any_pack_finds_its_files_by_pattern(world):
    write(
        "pack/pack.toml",
        f"""
        format = 2
        reuse.mode = "apply"
        reuse.workflow = "multi_arch_ci.yml"
        reuse.bucket_url = "{world.site.url}/own"
        reuse.prefix = "{{run_id}}/"
        targets = {{ x86 = {{}}, arm = {{}} }}
        stages = {{ core = {{ files = ["core-{{target}}.*"] }}, app = {{ files = ["app-{{target}}.*"] }} }}
        components.tests = {{ paths = "tests", affects = "test" }}
        jobs.build.matrix = {{ stage = "stages" }}
        jobs.test = {{}}
    """,
    )
    world.repo.add_run(12, world.base)
    world.site.keys = ["own/12/core-x86.tgz", "own/12/core-arm.tgz", "own/12/app-x86.tgz"]
    run = world.configure(CONTROL_PLANE_RULES="pack")
    assert run.prebuilt == ["core"]
    assert "app-arm.*" in run.plan["stages"]["app"]["reason"]
    world.site.empty = {"own/12/core-arm.tgz"}
    assert world.configure(CONTROL_PLANE_RULES="pack").prebuilt == []


def assert_full_build(run, cause):
    assert (run.prebuilt, run.outputs["build_rocm"]) == ([], "run")
    assert cause in run.summary


@pytest.mark.parametrize("place", ["/runs", "/commits", "/compare/", "/jobs"])
@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (error(503, "down"), "kept answering 503"),
        (error(403, "API rate limit exceeded", x_ratelimit_reset="4102444800"), "rate limit"),
        (DROP, "refused or dropped"),
        ((200, {}, b'{"total_count": 1, "workflow_runs": [{"id": 1}], "jobs": [{}]}'), "GitHub's answer for"),
    ],
)
def test_a_github_failure_means_a_full_build(world, place, reply, cause):
    world.add_run(12, world.recent, conclusion="failure")
    world.github.before = lambda _, method, path: reply if place in path else None
    assert_full_build(world.configure(), cause)


def test_cut_off_lists_mean_a_full_build(world):
    world.add_run(12, world.recent, conclusion="failure")
    short = (200, {}, b'{"total_count": 5, "jobs": []}')
    world.github.before = lambda _, method, path: short if path.endswith("/jobs") else None
    assert_full_build(world.configure(), "cut off at 0 of 5")
    world.repo.commit("main", {f"docs/{n}": "x" for n in range(400)}, parent=world.recent, sha=world.base)
    assert_full_build(world.configure(), "cannot be listed in full")


@pytest.mark.parametrize(
    ("page", "cause"),
    [
        ("<ListBucketResult><Contents>", "not valid XML"),
        ("<Error/>", "not a bucket listing"),
        ("<ListBucketResult><IsTruncated>true</IsTruncated></ListBucketResult>", "cut off"),
        ((403, {}, b""), "answered 403"),
    ],
)
def test_a_store_failure_means_a_full_build(world, page, cause):
    world.add_run(12, world.base)
    world.site.pages[f"/{BUCKET}/"] = page
    assert_full_build(world.configure(), cause)


def test_a_slow_server_is_abandoned(world, monkeypatch):
    monkeypatch.setattr(baselines, "DEADLINE_SECONDS", 0.2)
    world.github.before = lambda *_: world.github.hang()
    result = control_plane.configure_multi_arch_ci(
        world.workspace.environment("pull_request", world.payload, **world.env)
    )
    assert result.jobs["build_rocm"].action == "run"
    assert "took more than 0.2 seconds" in result.warnings[0]


@pytest.mark.parametrize(
    ("variants", "wanted", "baseline"),
    [
        (["release"], "release", "12"),
        (["tsan"], "release", ""),
        (["tsan"], "tsan", "12"),
        (["release", "tsan"], "tsan", ""),
    ],
)
def test_a_record_says_which_variant_a_baseline_built(world, variants, wanted, baseline):
    world.add_run(12, world.recent)
    for variant in variants:
        run = world.workspace.configure("schedule", {}, BUILD_VARIANT=variant, CONTROL_PLANE_RECORDS="records")
        upload(world.repo, 12, run.outputs)
    world.repo.run(12)["workflow"] = "any.yml"
    pack = write("pack/pack.toml", 'format = 2\nextends = "therock"\nreuse.workflow = "any.yml"').parent
    run = world.configure(BUILD_VARIANT=wanted, CONTROL_PLANE_RULES=pack)
    assert [found["variant"] for found in run.facts["baselines"]] == [" and ".join(variants)]
    assert run.baseline == baseline


@pytest.mark.parametrize(
    ("text", "fields", "baseline"),
    [
        ("{", {}, ""),
        ("{", {"expired": True}, "12"),
        ('{"rules": {}, "variant": "release", "facts": {}, "plan": {"jobs": {}}}', {}, "12"),
        ('{"rules": {}, "variant": "release", "facts": {"fork": true}, "plan": {"jobs": {}}}', {}, ""),
    ],
)
def test_a_baseline_whose_record_cannot_be_believed_is_passed_over(world, text, fields, baseline):
    world.add_run(12, world.recent)
    world.repo.add_artifact(12, f"control-plane-record-1-works-{'0' * 32}-ab", {"record.json": text}, **fields)
    assert world.configure().baseline == baseline


def test_the_record_of_a_forks_run_is_not_even_read(world):
    world.add_run(12, world.recent, source="stranger/TheRock")
    assert world.configure().baseline == ""
    assert not any("artifacts" in path for _, path in world.github.requests)
