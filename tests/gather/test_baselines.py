"""Looking baselines up for TheRock's pack: the setup step against GitHub and a bucket on loopback."""

import re

import pytest
from support.github import error
from support.running import RULES, cli, cli_plan, write
from support.servers import DROP
from support.stage_runs import BUCKET, TheRock
from support.store import ARTIFACTS, topology
from support.therock_workflows import workflow_files

from control_plane.gather.history import evidence

STAGES = ["compiler-runtime", "math-libs", "comm-libs", "debug-tools"]


@pytest.fixture
def therock(workspace, github, site):
    workspace.commit(workflow_files())
    return TheRock(workspace, github, site)


@pytest.fixture
def whole_therock(therock):
    """With every stage and artifact of TheRock's."""
    therock.commit({"BUILD_TOPOLOGY.toml": topology()})
    return therock


def but(*lost):
    return [stage for stage in STAGES if stage not in lost]


def as_fixture(run):
    return write("run.json", run.record["facts"])


# Which run


def test_files_as_therock_names_them_are_reused_and_the_run_replays(therock):
    therock.push().finish()
    main = therock.push({"comm-libs/a": "a"}).finish()

    run = therock.pull_request()

    assert (run.baseline, run.prebuilt, run.outputs["build_rocm"]) == (main.id, STAGES, "prebuilt")
    assert run.config("windows")["baseline_run_id"] == main.id
    assert cli_plan(as_fixture(run).resolve(), cwd=therock.workspace.root) == run.plan


def test_a_later_push_with_other_sources_is_no_baseline(therock):
    main = therock.push().finish()
    base = therock.workspace.git("rev-parse", "main")
    therock.push().finish()
    therock.workspace.git("checkout", "-B", "main", base)

    run = therock.pull_request()

    assert (run.baseline, run.prebuilt) == (main.id, STAGES)


def test_commits_since_the_baseline_count(therock):
    main = therock.push().finish()
    therock.commit({"comm-libs/a": "a"})

    run = therock.pull_request()

    assert run.prebuilt == but("comm-libs")
    assert f"comm-libs/a differs from run {main.id}" in run.reason("comm-libs")


def test_a_submodule_that_moved_since_the_baseline_rebuilds_what_the_move_itself_does(whole_therock):
    whole_therock.push(gitlinks={"compiler/hipify": "1" * 40, "rocm-libraries": "1" * 40, "math-libs/new": "1" * 40})
    whole_therock.push().finish()

    for submodule in ("rocm-libraries", "math-libs/new"):
        the_move = whole_therock.push(gitlinks={submodule: "2" * 40})
        the_move.entry["run"] |= {"status": "completed", "conclusion": "cancelled"}
        assert "math-libs" in the_move.built
        assert whole_therock.pull_request().built == the_move.built
        whole_therock.commit(gitlinks={submodule: "1" * 40})


def test_pushes_that_edit_only_documents_do_not_lose_the_baseline(therock):
    main = therock.push().finish()
    for number in range(8):
        assert therock.push({"docs/a.md": str(number)}).finish().built == set()

    run = therock.pull_request()

    assert (run.baseline, run.prebuilt) == (main.id, STAGES)


def test_a_push_reuses_the_run_before_it(therock):
    therock.push().finish()
    assert therock.push({"tests/a.py": "a"}, STAGE_REUSE_COMMIT_HISTORY="1").prebuilt == STAGES


def test_the_limit_on_pushes_since_the_baseline(therock):
    main = therock.push().finish()
    therock.push({"docs/a.md": "a"}).finish()

    assert therock.pull_request(STAGE_REUSE_COMMIT_HISTORY="2").prebuilt == STAGES
    run = therock.pull_request(STAGE_REUSE_COMMIT_HISTORY="1")
    assert run.prebuilt == []
    assert f"run {main.id} is not among the branch's last 1 pushes" in run.reason("math-libs")


@pytest.mark.parametrize(
    ("fields", "source", "hours"),
    [
        ({"event": "pull_request"}, None, 1),
        ({"event": "workflow_dispatch"}, None, 1),
        ({"head_branch": "other"}, None, 1),
        ({}, "someone/TheRock", 1),
        ({}, None, 80),
    ],
)
def test_an_unfit_run_is_not_used_nor_even_read(therock, fields, source, hours):
    main = therock.push(source=source, hours=hours).finish()
    main.entry["run"] |= fields

    run = therock.pull_request()

    assert run.prebuilt == []
    assert not any("artifacts" in path for path in run.requests)


def test_a_fork_uses_therocks_own_store(therock):
    main = therock.push().finish()
    run = therock.pull_request(source="someone/TheRock")
    assert (run.prebuilt, run.baseline, run.config()["baseline_repository"]) == (STAGES, main.id, "ROCm/TheRock")


def test_a_sanitizer_run_gets_only_its_own_variant(therock):
    asan = {"workflow": "multi_arch_ci_asan.yml", "BUILD_VARIANT": "asan"}
    therock.push().finish()
    of_release = {"STAGE_REUSE_BASELINE_WORKFLOW": "multi_arch_ci.yml"}
    run = therock.pull_request(labels=["ci:host-asan"], **asan, **of_release)
    assert run.built == set(STAGES)

    host_asan = therock.push({"tests/b.py": "b"}, **asan).finish()
    assert host_asan.built == set(STAGES)
    assert therock.pull_request(labels=["ci:host-asan"], **asan).baseline == host_asan.id
    assert therock.pull_request(labels=["ci:asan"], **asan).built == set(STAGES)


@pytest.mark.parametrize(("built", "wanted"), [("tsan", "release"), ("release", "tsan")])
def test_a_run_of_another_variant_is_no_baseline_whatever_its_workflow_is_called(therock, built, wanted):
    of_main = {"STAGE_REUSE_BASELINE_WORKFLOW": "multi_arch_ci.yml"}
    main = therock.push(BUILD_VARIANT=built, **of_main).finish()
    assert therock.pull_request(BUILD_VARIANT=wanted, **of_main).prebuilt == []
    assert therock.pull_request(BUILD_VARIANT=built, **of_main).baseline == main.id


@pytest.mark.parametrize(
    "options", [{"labels": ["ci:force"]}, {"CONTROL_PLANE_FORCE": "true"}, {"RELEASE_TYPE": "dev"}]
)
def test_a_release_and_a_forced_run_use_no_proof(therock, options):
    therock.push().finish()
    listings = len(therock.site.requests)

    run = therock.pull_request(**options)

    assert (run.built, run.baseline) == (set(STAGES), "")
    assert len(therock.site.requests) == listings


def test_dry_run_mode_reports_and_changes_nothing(therock):
    therock.push().finish()
    therock.commit({"comm-libs/a": "a"})
    run = therock.pull_request(STAGE_REUSE_MODE="")
    assert (run.prebuilt, run.baseline) == ([], "")
    assert "Stage reuse would save 3 of 4 stages: " in run.summary


def test_nothing_is_asked_without_a_token(therock):
    assert "none was looked up" in therock.pull_request(GITHUB_TOKEN="").summary
    assert therock.github.requests == therock.site.requests == []


def test_the_snapshot_does_not_vouch_for_a_stored_stage(therock):
    path = therock.workspace.root / "BUILD_TOPOLOGY.toml"
    text = path.read_text()
    therock.workspace.git("rm", path.name)
    main = therock.push()
    path.write_text(text)  # The store's files are named after its artifacts.
    main.finish()
    path.unlink()

    run = therock.pull_request()

    assert run.prebuilt == []
    assert "the checkout has no BUILD_TOPOLOGY.toml" in str(run.plan)


def test_no_store_is_listed_when_nothing_could_be_saved(therock):
    therock.push().finish()
    assert therock.pull_request({"CMakeLists.txt": "x"}).prebuilt == []
    assert therock.site.requests == []


# Its record


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        ("absent", "it has no run record"),
        ("expired", "its record has expired"),
        ("twice", "it has several run records"),
        ("{", "its record"),
        ('{"rules": {}, "variant": "release", "facts": {}, "plan": {"jobs": {}}}', "its record has no keys"),
    ],
)
def test_a_baseline_whose_record_cannot_be_believed_is_passed_over(therock, damage, cause):
    main = therock.push().finish()
    [artifact] = main.entry["artifacts"]
    if damage == "expired":
        artifact["expired"] = True
    elif damage == "twice":
        main.entry["artifacts"].append(artifact | {"id": 99})
    else:
        main.entry["artifacts"].clear()
    if damage.startswith("{"):
        therock.repo.add_artifact(main.id, artifact["name"], {"record.json": damage})

    run = therock.pull_request()

    assert run.prebuilt == []
    assert f"run {main.id} passed over: {cause}" in run.notes


# Its files


@pytest.mark.parametrize(
    ("without", "emptied", "lost", "file"),
    [
        ("fft_lib_gfx1151", False, ["math-libs"], "fft_lib_gfx1151.tar.zst"),
        ("fft_lib_gfx1151", True, ["math-libs"], "fft_lib_gfx1151.tar.zst"),
        ("_gfx1151", False, ["math-libs", "comm-libs"], "blas_lib_gfx1151.tar.zst"),
        ("fft_lib_generic", False, ["math-libs"], "fft_lib_generic.tar.zst"),
        ("windows/amd-dbgapi", True, ["debug-tools"], "amd-dbgapi_lib_generic.tar.zst"),
        ("core-hipinfo", False, ["compiler-runtime"], "core-hipinfo_lib_generic.tar.zst"),
    ],
)
def test_a_stage_is_rebuilt_if_a_file_is_missing_or_empty_and_the_file_is_named(therock, without, emptied, lost, file):
    therock.push().finish(without="\0" if emptied else without)
    therock.site.empty = {key for key in therock.site.keys if without in key}

    run = therock.pull_request()

    assert run.prebuilt == but(*lost)
    assert file in run.reason(lost[0])


def test_explain_names_the_missing_file(therock):
    therock.push().finish(without="core-hipinfo")
    explained = cli("explain", "compiler-runtime", as_fixture(therock.pull_request()))
    assert "core-hipinfo_lib_generic.tar.zst" in explained.stdout


def test_a_family_needs_only_some_of_its_gpu_targets(therock):
    therock.push().finish(without="_gfx110[123]")
    assert therock.pull_request().prebuilt == STAGES


def test_test_archives_alone_are_not_a_stage(therock):
    therock.push().finish(without="blas_(?!test)")
    assert any("blas_test_generic" in key for key in therock.site.keys)
    assert therock.pull_request().prebuilt == but("math-libs")


def test_every_stage_is_found_in_a_store_of_what_cmake_provides(whole_therock):
    whole_therock.push().finish()
    assert not any(re.search("/(fmt|sparse|openmpi|core-hiptests)_lib", key) for key in whole_therock.site.keys)
    assert whole_therock.pull_request().prebuilt == list(RULES.stages.entries)


def test_the_pack_names_only_artifacts_that_are_always_made():
    for name, files in RULES.reuse.files.items():
        always = {key for key, made in ARTIFACTS[name].items() if made["components"] and not made.get("optional")}
        assert set() < set(files) <= always


# Its jobs


@pytest.mark.parametrize("conclusion", ["success", "failure"])
def test_a_failed_job_rules_out_its_own_stage_and_no_other_even_in_a_green_run(whole_therock, conclusion):
    results = {"dctools-core": "failure", "wsl-rocdxg": "skipped", "math-libs (gfx94X-dcgpu": "timed_out"}
    others = [
        ("Linux::release / Build Multi-Arch Stages / Quartz - started - build ROCm", "failure"),
        ("Linux::release / Build Python Packages / Build Python", "failure"),
        ("CI Summary", "failure"),
    ]
    whole_therock.push().finish(conclusion, results=results, others=others)

    run = whole_therock.pull_request()

    assert run.built == {"dctools-core", "wsl-rocdxg", "math-libs"}
    assert "its job ended as failure" in run.reason("dctools-core")


@pytest.mark.parametrize("conclusion", ["success", "failure", "cancelled", None])
def test_a_run_that_lists_no_job_of_a_stage_provides_none(therock, conclusion):
    main = therock.push().finish(conclusion)
    del main.entry["jobs"][1:]
    assert therock.pull_request().prebuilt == []


def test_a_job_counts_on_any_page_and_a_large_run_takes_about_twenty_requests(whole_therock):
    tests = [(f"Linux::release / Test gfx94X-dcgpu / Test {number}", "failure") for number in range(180)]
    whole_therock.push().finish("failure", others=tests)
    whole_therock.push({"comm-libs/a": "a"}).list_jobs({"comm-libs": None}, tests).store()
    whole_therock.push({"math-libs/a": "a"}).finish("failure", results={"gfx1151": "cancelled"}, others=tests)

    run = whole_therock.pull_request()

    assert run.built == {"math-libs"}
    assert len(run.requests) <= 20


def test_a_stage_counts_once_its_job_has_passed_though_the_run_goes_on(therock):
    main = therock.push().list_jobs({"math-libs": None}).store()

    run = therock.pull_request()

    assert (run.prebuilt, run.baseline) == (but("math-libs"), main.id)
    assert f"run {main.id} has not finished it" in run.reason("math-libs")


def test_a_run_whose_copy_failed_provides_nothing(therock):
    first = therock.push().finish()
    copy_failed = [("Linux::release / Copy Prebuilt Stages", "failure")]
    second = therock.push({"comm-libs/a": "a"})
    second.finish("failure", results={"comm-libs": "skipped"}, others=copy_failed)

    run = therock.pull_request()

    assert (run.prebuilt, run.baseline) == (but("comm-libs"), first.id)


# Failures


def assert_full_build(run, cause):
    assert (run.prebuilt, run.outputs["build_rocm"]) == ([], "run")
    assert cause in run.summary


MALFORMED = (200, {}, b'{"total_count": 1, "workflow_runs": [{"id": 1}], "jobs": [{}], "artifacts": [{}]}')
RATE_LIMIT = error(403, "API rate limit exceeded", x_ratelimit_reset="4102444800")


@pytest.mark.parametrize(
    ("place", "reply", "cause"),
    [
        ("/runs", error(503, "down"), "kept answering 503"),
        ("/runs", RATE_LIMIT, "rate limit"),
        ("/runs", MALFORMED, "GitHub's answer for"),
        ("/artifacts", error(403, "Resource not accessible by integration"), "403"),
        ("/artifacts", MALFORMED, "GitHub's answer for"),
        ("/zip", error(410, "Gone"), "has expired"),
        ("/zip", RATE_LIMIT, "rate limit"),
        ("/jobs", DROP, "refused or dropped"),
        ("/jobs", MALFORMED, "GitHub's answer for"),
        ("/jobs", (200, {}, b'{"total_count": 5, "jobs": []}'), "cut off at 0 of 5"),
    ],
)
def test_a_github_failure_means_a_full_build(therock, place, reply, cause):
    therock.push().finish()
    therock.github.before = lambda _, method, path: reply if path.endswith(place) else None
    assert_full_build(therock.pull_request(), cause)


def test_a_baseline_workflow_that_github_does_not_know_is_named(therock):
    therock.github.before = lambda _, method, path: error(404, "Not Found") if "misspelt.yml" in path else None
    run = therock.pull_request(STAGE_REUSE_BASELINE_WORKFLOW="misspelt.yml")
    assert_full_build(run, "misspelt.yml")
    assert "every stage is rebuilt: GitHub answered 404" in run.warnings


@pytest.mark.parametrize(
    ("page", "cause"),
    [
        ("<ListBucketResult><Contents>", "not valid XML"),
        ("<Error/>", "not a bucket listing"),
        ("<ListBucketResult><IsTruncated>true</IsTruncated></ListBucketResult>", "cut off"),
        ((403, {}, b""), "answered 403"),
    ],
)
def test_a_store_failure_means_a_full_build(therock, page, cause):
    therock.push().finish()
    therock.site.pages[f"/{BUCKET}/"] = page
    run = therock.pull_request()
    assert_full_build(run, cause)
    assert cause in run.warnings


def test_a_slow_server_is_abandoned(therock, monkeypatch):
    monkeypatch.setattr(evidence, "DEADLINE_SECONDS", 0.2)
    therock.github.before = lambda _, method, path: therock.github.hang() if path.endswith("/runs") else None
    run = therock.pull_request()
    assert_full_build(run, "took more than 0.2 seconds")
    assert "took more than 0.2 seconds" in run.warnings
