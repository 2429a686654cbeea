"""Calls from other repositories: the setup step in TheRock's checkout, with the caller on GitHub on loopback."""

import ast
import json

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from support.github import error
from support.records import upload
from support.running import RULES, cli, cli_plan, plan, write
from support.store import run_files, topology
from support.workspace import HOME

SYSTEMS, LIBRARIES, GDB = "ROCm/rocm-systems", "ROCm/rocm-libraries", "ROCm/ROCgdb"
FOLDERS = {SYSTEMS: "rocm-systems", LIBRARIES: "rocm-libraries", GDB: "debug-tools/rocgdb/source"}
WORKFLOW = "therock-multi-arch-ci.yml"
CORE, ALL = "compiler-runtime", set(RULES.stages.entries)
RCCL, RDC, JPEG, CLR = (f"projects/{name}/a.cc" for name in ("rccl", "rdc", "rocjpeg", "clr"))
BLAS, RPP = "projects/rocblas/a.cpp", "projects/rpp/a.cpp"


class Caller:
    """TheRock pins the caller's first commit, and is checked out two commits deep, as its setup job does."""

    def __init__(self, workspace, github, site, name):
        self.workspace, self.github, self.site, self.name = workspace, github, site, name
        self.repo, self.home = github.repos[name], github.repos[HOME]
        self.pin = self.repo.commit("develop", {"README.md": "read me"})
        self.move_therock(self.pin, {"BUILD_TOPOLOGY.toml": topology()})

    def move_therock(self, pin, files=None):
        self.therock = self.workspace.commit(files, {FOLDERS[self.name]: pin})
        self.home.commit("main", (files or {}) | {FOLDERS[self.name]: ["gitlink", pin]}, sha=self.therock)

    def commit(self, *paths, branch="develop", **more):
        return self.repo.commit(branch, dict.fromkeys(paths, str(len(self.repo.commits))), **more)

    def therock_run(self, run_id=11, **fields):
        self.home.add_run(run_id, self.therock, **{"hours": 9} | fields)
        self.site.keys += [f"therock-ci-artifacts/{key}" for key in run_files(self.workspace.root, run_id)]

    def own_run(self, run_id=21, therock=None, **fields):
        sha = therock or self.therock
        called = [{"path": f"{HOME}/.github/workflows/setup_multi_arch.yml@{sha}", "sha": sha}]
        fields = {"workflow": WORKFLOW, "head_branch": "develop", "referenced_workflows": called} | fields
        self.repo.add_run(run_id, self.repo.branches["develop"], **fields)
        folder = f"therock-ci-artifacts-external/{self.name.replace('/', '-')}"
        self.site.keys += [f"{folder}/{key}" for key in run_files(self.workspace.root, run_id)]

    def pull_request(self, *paths, files=None, **options):
        base, branch = self.repo.branches["develop"], f"topic-{len(self.repo.pulls)}"
        head = self.commit(*paths, branch=branch, parent=base)
        merge = self.repo.store(self.repo.tree(head), [base, head], "merge", "web-flow")
        number = self.repo.open_pull(branch, base="develop", files=files or list(paths))["number"]
        ends = {"base": ("develop", base), "head": (branch, head)}
        pull = {end: {"ref": ref, "sha": sha, "repo": {"full_name": self.name}} for end, (ref, sha) in ends.items()}
        return self.configure("pull_request", {"pull_request": pull | {"number": number}}, merge, **options)

    def push(self, *paths, **options):
        before, after = self.repo.branches["develop"], self.commit(*paths)
        return self.configure("push", {"ref": "refs/heads/develop", "before": before, "after": after}, after, **options)

    def configure(self, event, payload, sha, call=None, status=0, **variables):
        given = self.github.env | {
            "GITHUB_REPOSITORY": self.name,
            "GITHUB_SHA": sha,
            "GITHUB_WORKFLOW_REF": f"{self.name}/.github/workflows/{WORKFLOW}@refs/heads/develop",
            "EXTERNAL_REPO": json.dumps({"repository": self.name, "ref": sha} | (call or {})),
            "THEROCK_REPOSITORY": HOME,
            "STAGE_REUSE_MODE": "reuse-stage",
            "ARTIFACT_STORE_ENDPOINT": self.site.url,
            "LINUX_AMDGPU_FAMILIES": "gfx94X",
            "WINDOWS_AMDGPU_FAMILIES": "gfx110X",
        }
        payload = payload | {"repository": {"full_name": self.name}}
        run = self.workspace.configure(event, payload, status, **given | variables)
        if not status:
            run.built = {name for name, stage in run.plan["stages"].items() if stage["action"] == "run"}
            config = json.loads(run.outputs["linux_build_config"] or "{}")
            run.baseline = config.get("baseline_repository"), config.get("baseline_run_id")
            run.tests = ast.literal_eval(run.outputs["linux_test_labels"] or "[]")
            run.notes = "\n".join(run.plan["savings"]["notes"])
        return run


@pytest.fixture
def systems(workspace, github, site):
    return Caller(workspace, github, site, SYSTEMS)


@pytest.fixture
def libraries(workspace, github, site):
    return Caller(workspace, github, site, LIBRARIES)


def replayed(run):
    return cli_plan(write("run.json", run.facts))


# The caller's own change


@pytest.mark.parametrize("event", [Caller.pull_request, Caller.push])
def test_the_paths_come_from_the_api_and_the_run_replays(systems, event):
    systems.therock_run()
    systems.workspace.clone(depth=2)
    run = event(systems, RCCL, JOB_PRUNING="true")
    assert (run.paths, run.built, run.tests) == ([RCCL], {CORE, "comm-libs"}, ["test:rccl"])
    assert (run.baseline, run.outputs["windows_build_config"], run.warnings) == ((HOME, "11"), "", "")
    assert run.outputs["test_type"] == "standard"
    assert replayed(run) == run.plan


def test_both_names_of_a_renamed_file_count(systems):
    run = systems.pull_request(RCCL, files=[{"filename": RCCL, "status": "renamed", "previous_filename": RDC}])
    assert run.paths == [RCCL, RDC]


@pytest.mark.parametrize("cause", ["no permission", "a later push"])
def test_the_commits_are_compared_where_the_list_of_files_cannot_serve(systems, cause):
    def before(_, method, path):
        if "/pulls/" in path and cause == "no permission":
            return error(403, "Resource not accessible by integration")
        systems.repo.branches["topic-0"] = systems.pin
        return None

    systems.github.before = before
    assert systems.pull_request(RCCL, files=[RDC]).paths == [RCCL]


@pytest.mark.parametrize(("event", "files"), [(Caller.pull_request, 3001), (Caller.push, 300)])
def test_a_list_that_is_cut_off_means_the_whole_repository(libraries, event, files):
    libraries.therock_run()
    paths = (f"projects/hipcub/{n}" for n in range(files))
    run = event(libraries, *paths, JOB_PRUNING="true", CHANGED_PROJECTS="projects/hipcub")
    assert (run.paths, run.built) == (None, {CORE, "math-libs", "cv-libs"})
    assert {"test:rpp", "test:miopen"} <= {*run.tests}
    assert "so all of it counts as changed" in run.warnings
    assert "cut off" in run.warnings
    assert replayed(run) == run.plan


def test_a_long_list_replays_from_the_few_paths_that_the_summary_keeps(systems):
    paths = [*(f"projects/rccl/{n}" for n in range(310)), "projects/clr/README.md", "docs/a"]
    run = systems.pull_request(
        *paths, JOB_PRUNING="true", CHANGED_PROJECTS="projects/clr,projects/rccl,projects/rocjpeg"
    )
    assert (run.tests, len(run.paths) < 9) == (["test:rccl", "test:rocjpeg"], True)
    assert replayed(run) == run.plan


@pytest.mark.parametrize(
    ("payload", "cause"),
    [
        ({"ref": "refs/heads/new", "before": "0" * 40}, "created or deleted"),
        ({"ref": "refs/tags/v1", "before": "1" * 40}, "a tag"),
        ({"ref": "refs/heads/develop", "before": "1" * 40}, "404"),
    ],
)
def test_a_push_with_no_base_is_unknown(systems, payload, cause):
    run = systems.configure("push", payload | {"after": systems.pin}, systems.pin)
    assert (run.paths, run.built) == (None, ALL)
    assert cause in run.warnings


def test_another_repositorys_event_says_nothing_about_the_caller(systems):
    run = systems.pull_request(RCCL, GITHUB_REPOSITORY=HOME)
    assert (run.paths, systems.github.requests) == (None, [])
    assert f"the pull_request is that of {HOME}" in run.warnings


@pytest.mark.parametrize(
    "options",
    [{"CHANGED_PROJECTS": "projects/rccl"}, {"call": {"projects": "projects/rccl"}}, {"call": {"projects": [RCCL]}}],
)
def test_named_folders_add_to_the_listed_paths(systems, options):
    run = systems.pull_request("projects/rocjpeg/a.c", JOB_PRUNING="true", **options)
    assert run.tests == ["test:rccl", "test:rocjpeg"]


@pytest.mark.parametrize(
    "options", [{}, {"CHANGED_PROJECTS": "projects/rccl"}, {"call": {"projects": "projects/rccl"}}]
)
def test_if_the_paths_cannot_be_listed_everything_runs_whatever_folders_are_named(systems, options):
    run = systems.pull_request(RCCL, "shared/new/a.c", GITHUB_TOKEN="", JOB_PRUNING="true", **options)
    assert (run.tests, run.built, systems.github.requests) == ([], ALL, [])
    assert "there is no GITHUB_TOKEN" in run.warnings


def test_a_path_outside_the_named_folders_still_counts(systems):
    run = systems.pull_request(RCCL, "shared/new/a.c", JOB_PRUNING="true", CHANGED_PROJECTS="projects/rccl")
    assert (run.tests, run.built) == ([], ALL)


@pytest.mark.parametrize("projects", [7, ["a", 1], "../rocm-libraries"])
def test_projects_that_are_no_folders_are_refused(systems, projects):
    assert 'EXTERNAL_REPO: "projects"' in systems.pull_request(RCCL, call={"projects": projects}, status=2).log


def test_a_change_to_the_calling_workflow_affects_everything(libraries):
    libraries.therock_run()
    run = libraries.pull_request(f".github/workflows/{WORKFLOW}", JOB_PRUNING="true")
    assert (run.built, run.tests) == (ALL, [])


def test_rocgdb_rebuilds_only_what_it_feeds(workspace, github, site):
    gdb = Caller(workspace, github, site, GDB)
    gdb.therock_run()
    gdb.commit("gdb/later.c")
    run = gdb.pull_request("gdb/a.c", call={"extra_cmake_options": "-DTHEROCK_USE_EXTERNAL_ROCGDB=ON"})
    assert run.built == {CORE, "debug-tools"}
    assert not any("/compare/" in path for _, path in github.requests)


# TheRock's runs as baselines


def test_what_changed_since_the_pin_is_rebuilt_and_not_tested(systems):
    systems.therock_run()
    systems.commit(JPEG, "docs/a")
    run = systems.pull_request(RCCL, JOB_PRUNING="true")
    assert (run.built, run.tests) == ({CORE, "comm-libs", "media-libs"}, ["test:rccl"])
    assert f"since run 11, rocm-systems/{JPEG} changed" in run.plan["stages"]["media-libs"]["reason"]
    assert JPEG in cli("explain", "media-libs", write("run.json", run.facts)).stdout


def test_the_pin_is_the_baselines_and_not_the_checkouts(systems):
    systems.therock_run()
    systems.move_therock(systems.commit(RDC), {"storage-libs/artifact-hipfile.toml": "a"})
    assert systems.pull_request(RCCL).built == {CORE, "comm-libs", "dctools-core", "storage-libs"}


def test_a_pin_that_is_ahead_of_the_base_counts_too(systems):
    systems.move_therock(systems.commit(RDC, branch="later", parent=systems.pin))
    systems.therock_run()
    assert systems.pull_request(RCCL).built == {CORE, "comm-libs", "dctools-core"}


def test_therocks_runs_never_read_the_callers_workflows(systems):
    systems.therock_run()
    systems.commit(f".github/workflows/{WORKFLOW}", ".github/actions/ci-env/action.yml")
    assert systems.pull_request(RCCL).built == {CORE, "comm-libs"}
    systems.commit(".github/scripts/a.py")
    assert systems.pull_request(RCCL).built == ALL


@pytest.mark.parametrize("doubt", ["cut off", "a lost pin", "a branch"])
def test_drift_that_cannot_be_listed_is_a_move_of_the_whole_submodule(libraries, doubt):
    if doubt == "a lost pin":
        libraries.move_therock("1" * 40)
    libraries.therock_run()
    libraries.commit(*(f"docs/{n}" for n in range(300 if doubt == "cut off" else 1)))
    run = libraries.pull_request(BLAS, call={"ref": "develop"} if doubt == "a branch" else {})
    assert run.built == {CORE, "math-libs", "cv-libs"}


def test_without_a_ref_the_events_commit_is_built(systems):
    systems.therock_run()
    run = systems.pull_request(RCCL, EXTERNAL_REPO="", THEROCK_REPOSITORY="", CONTROL_PLANE_RULES="rocm-systems")
    assert (run.built, run.baseline) == ({CORE, "comm-libs"}, (HOME, "11"))


@pytest.mark.parametrize(
    ("header", "built"),
    [(f"diff --git a/{RDC} b/{RDC}", {CORE, "comm-libs", "dctools-core"}), ('diff --git "a/x y" "b/x y"', ALL)],
)
def test_what_therock_patches_is_drift(systems, header, built):
    patches = {f"patches/amd-mainline/{name}/0001.patch": header for name in ("rocm-systems", "llvm-project")}
    systems.move_therock(systems.pin, patches | {"patches/amd-mainline/rocm-libraries/0001.patch": "?"})
    systems.therock_run()
    assert systems.pull_request(RCCL).built == built


OPTIONS = {"extra_cmake_options": "-DTHEROCK_FLAG_X=ON"}


def test_build_options_rule_out_the_runs_that_have_no_record_of_them(systems):
    systems.therock_run()
    systems.own_run()
    run = systems.pull_request(RCCL, call=OPTIONS)
    assert run.built == ALL
    assert "run 11 passed over: it was built without -DTHEROCK_FLAG_X=ON" in run.notes
    assert "run 21 passed over: it has no record to say that it was built with -DTHEROCK_FLAG_X=ON" in run.notes


@pytest.mark.parametrize("place", [f"{SYSTEMS}/compare/", f"{SYSTEMS}/actions/", "/contents/"])
def test_a_failed_look_up_means_a_full_build(systems, place):
    systems.therock_run()
    systems.move_therock(systems.commit(RDC))
    systems.github.before = lambda _, method, path: error(403, "no") if place in path else None
    run = systems.pull_request(RCCL)
    assert (run.paths, run.built) == ([RCCL], ALL)
    assert "every stage is rebuilt: GitHub answered 403" in run.warnings


# The caller's own pushes as baselines


@pytest.fixture
def drifted(systems):
    """Since the pin, the caller has changed what every stage is built from."""
    systems.therock_run()
    systems.commit(CLR)
    return systems


def test_the_callers_own_push_saves_what_drift_would_cost(drifted):
    assert drifted.pull_request(RCCL).built == ALL
    drifted.own_run()
    drifted.commit(RDC)
    run = drifted.pull_request(RCCL)
    assert (run.built, run.baseline) == ({CORE, "comm-libs", "dctools-core"}, (SYSTEMS, "21"))
    assert run.plan["savings"]["baseline_repository"] == SYSTEMS
    assert replayed(run) == run.plan


def test_therocks_run_wins_if_it_saves_more(systems):
    systems.therock_run()
    systems.own_run(conclusion="failure", jobs=[("Linux::release / Stage - Math Libs (gfx94X-dcgpu)", "failure")])
    run = systems.pull_request(RCCL)
    assert (run.built, run.baseline) == ({CORE, "comm-libs"}, (HOME, "11"))


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"therock": "2" * 40}, f"it used {HOME} at 222222222222"),
        ({"referenced_workflows": None}, "nothing says which commit"),
        ({"event": "pull_request"}, "not a push"),
        ({"source": "someone/rocm-systems"}, "it built someone/rocm-systems"),
        ({"hours": 80}, "80 hours old"),
        ({"jobs": [("Linux::release / Build Multi-Arch Stages / cv-libs", "skipped")]}, "no record to say why"),
    ],
)
def test_an_unfit_push_is_passed_over(drifted, fields, cause):
    drifted.own_run(**fields)
    run = drifted.pull_request(RCCL)
    assert run.built == ALL
    assert cause in run.notes


@pytest.mark.parametrize(
    ("since", "cause"),
    [([".github/actions/ci-env/action.yml"], "may have built another way"), (range(300), "cannot be listed in full")],
)
def test_a_push_is_passed_over_if_the_call_may_have_changed_since(libraries, since, cause):
    libraries.own_run()
    libraries.commit(*map(str, since))
    run = libraries.pull_request(BLAS)
    assert run.built == ALL
    assert cause in run.notes


def test_a_push_with_no_record_is_no_sanitizer_build(drifted):
    drifted.own_run()
    assert "it built the release variant" in drifted.pull_request(RCCL, BUILD_VARIANT="host-asan").notes


@pytest.mark.parametrize(
    ("variables", "moves", "cause"),
    [
        ({}, False, "run 21 provides"),
        ({"PREBUILT_STAGES": "cv-libs", "BASELINE_RUN_ID": "11"}, False, "chosen by hand"),
        ({}, True, f"it used {HOME} at"),
    ],
)
def test_a_record_says_what_a_push_checked_out_and_copied(systems, variables, moves, cause):
    systems.therock_run()
    push = systems.push(RDC, CONTROL_PLANE_RECORDS="records", **variables)
    assert push.plan["stages"]["cv-libs"]["action"] == "prebuilt"
    systems.own_run(referenced_workflows=None, jobs=[("Linux / cv-libs", "skipped")])
    upload(systems.repo, 21, push.outputs)
    if moves:
        systems.move_therock(systems.pin, {"docs/a": "a"})
    assert cause in systems.pull_request(RCCL).notes


@pytest.mark.parametrize(
    ("pushed", "asked", "cause"),
    [
        (OPTIONS, OPTIONS, "run 21 provides"),
        (OPTIONS, {}, "built with other options"),
        ({}, OPTIONS, "built with other options"),
        ({"ref": "3" * 40}, {}, "not asked to build the commit that was pushed"),
    ],
)
def test_a_record_says_how_a_push_called(systems, pushed, asked, cause):
    push = systems.push(RDC, CONTROL_PLANE_RECORDS="records", call=pushed)
    systems.own_run()
    upload(systems.repo, 21, push.outputs)
    assert cause in systems.pull_request(RCCL, call=asked).notes


# Stages that are listed by hand

BY_HAND = {"PREBUILT_STAGES": ",".join(sorted(ALL - {"math-libs"})), "BASELINE_RUN_ID": "11"}


@pytest.mark.parametrize(
    ("since", "path", "more"), [("docs/a", BLAS, set()), ("docs/a", RPP, {"cv-libs"}), (RPP, BLAS, {"cv-libs"})]
)
def test_a_listed_stage_is_built_if_the_caller_has_changed_it(libraries, since, path, more):
    libraries.therock_run(hours=500)
    libraries.move_therock(libraries.commit(since))
    run = libraries.pull_request(path, **BY_HAND)
    assert (run.built, run.baseline) == ({CORE, "math-libs", *more}, (HOME, "11"))
    assert "built although listed as prebuilt" in run.warnings
    assert replayed(run) == run.plan


def test_an_unknown_change_may_be_in_any_listed_stage_of_the_caller(libraries):
    assert libraries.pull_request(BLAS, GITHUB_TOKEN="", **BY_HAND).built == {CORE, "math-libs", "cv-libs"}


def test_if_the_listed_run_cannot_be_looked_up_no_stage_of_the_callers_is_copied(libraries):
    run = libraries.pull_request(BLAS, **BY_HAND)
    assert (run.built, run.baseline) == ({CORE, "math-libs", "cv-libs"}, (HOME, "11"))
    assert "built although listed as prebuilt, because the caller's commits since run 11 are unknown" in run.warnings


def test_a_dispatch_copies_what_a_person_lists(libraries):
    run = libraries.configure("workflow_dispatch", {}, libraries.pin, **BY_HAND)
    assert (run.built, libraries.github.requests) == ({"math-libs"}, [])
    assert f"{CORE}: copied as asked, although the stages that are built may fail" in run.warnings


# An independent model: the stages that are built from each path, besides compiler-runtime.
READERS = {"docs/a": set(), RCCL: {"comm-libs"}, RDC: {"dctools-core"}, JPEG: {"media-libs"}, CLR: ALL, "new/a": ALL}
commits = st.lists(st.sampled_from([*READERS, RCCL, RDC, JPEG]), min_size=1, max_size=2, unique=True)


@settings(max_examples=12, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(commits, max_size=3), st.integers(0, 3), commits)
def test_no_copied_stage_was_built_from_other_sources(systems, history, own, change):
    systems.repo.runs, systems.home.runs, systems.site.keys, systems.repo.branches["develop"] = [], [], [], systems.pin
    systems.therock_run()
    for number, paths in enumerate(history):
        systems.commit(*paths)
        if number == own:
            systems.own_run()
    run = systems.pull_request(*change)
    since = history[own + 1 :] if run.baseline[1] == "21" else history
    stale = {stage for paths in (*since, change) for path in paths for stage in READERS[path]}
    assert run.built - {CORE} == stale - {CORE}
    assert (CORE in run.built) == bool(stale)


def test_a_fixtures_baseline_that_says_nothing_of_the_caller_holds_none_of_its_stages():
    stored = {platform: {stage: list(RULES.targets.entries) for stage in ALL} for platform in RULES.platforms}
    found = {"run_id": "9", "sha": "a" * 40, "repository": HOME, "variant": "release", "age_hours": 1}
    facts = {"baselines": [found | {"ancestor": True, "changed_paths": [], "stored": stored}]}
    result = plan(paths=[BLAS], facts=facts, external_repo={"repository": LIBRARIES}, stage_reuse_mode="reuse-stage")
    assert {name for name, stage in result.stages.items() if stage.action == "run"} == {CORE, "math-libs", "cv-libs"}
