"""Calls from other repositories: the setup step in TheRock's checkout, with the caller on GitHub on loopback."""

import ast
import json

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from support.github import error
from support.running import RULES, cli, cli_plan, plan, write
from support.stage_runs import TheRock
from support.store import topology
from support.therock_workflows import workflow_files
from support.workspace import HOME

SYSTEMS, LIBRARIES, GDB = "ROCm/rocm-systems", "ROCm/rocm-libraries", "ROCm/ROCgdb"
FOLDERS = {SYSTEMS: "rocm-systems", LIBRARIES: "rocm-libraries", GDB: "debug-tools/rocgdb/source"}
WORKFLOW = "therock-multi-arch-ci.yml"
CORE, ALL = "compiler-runtime", set(RULES.stages.entries)
RCCL, RDC, JPEG, CLR = (f"projects/{name}/a.cc" for name in ("rccl", "rdc", "rocjpeg", "clr"))
BLAS, RPP = "projects/rocblas/a.cpp", "projects/rpp/a.cpp"


class Caller:
    """TheRock pins the caller's first commit, and the caller's runs check TheRock's main out."""

    def __init__(self, workspace, github, site, name):
        self.workspace, self.github, self.site, self.name = workspace, github, site, name
        self.repo, self.home = github.repos[name], github.repos[HOME]
        self.therock = TheRock(workspace, github, site)
        self.pin = self.repo.commit("develop", {"README.md": "read me"})
        self.move_therock(self.pin, {"BUILD_TOPOLOGY.toml": topology(), **workflow_files(3)})

    def move_therock(self, pin, files=None):
        sha = self.therock.commit(files, {FOLDERS[self.name]: pin})
        self.home.commit("main", {FOLDERS[self.name]: ["gitlink", pin]}, sha=sha)

    def commit(self, *paths, branch="develop", **more):
        return self.repo.commit(branch, dict.fromkeys(paths, str(len(self.repo.commits))), **more)

    def therock_run(self, hours=9):
        """Let a push to TheRock build everything."""
        run = self.therock.push(hours=hours).finish()
        self.home.commit("main", {}, sha=run.entry["run"]["head_sha"])
        return run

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

    def configure(self, event, payload, sha, call=None, *, status=0, hours=None, **variables):
        given = {
            "GITHUB_REPOSITORY": self.name,
            "GITHUB_SHA": sha,
            "EXTERNAL_REPO": json.dumps({"repository": self.name, "ref": sha} | (call or {})),
            "THEROCK_REPOSITORY": HOME,
            "LINUX_AMDGPU_FAMILIES": "gfx94X",
            "WINDOWS_AMDGPU_FAMILIES": "gfx110X",
        } | variables
        payload = payload | {"repository": {"full_name": self.name}}
        if status:
            return self.workspace.configure(event, payload, status, **self.therock.env | given)
        place = {"repository": self.name, "branch": "develop" if event == "push" else "topic", "workflow": WORKFLOW}
        run = self.therock.start(event, payload, sha, hours=hours, **place, **given)
        run.source = run.config().get("baseline_repository"), run.config().get("baseline_run_id")
        run.tests = ast.literal_eval(run.outputs["linux_test_labels"] or "[]")
        return run


@pytest.fixture
def systems(workspace, github, site):
    return Caller(workspace, github, site, SYSTEMS)


@pytest.fixture
def libraries(workspace, github, site):
    return Caller(workspace, github, site, LIBRARIES)


def replayed(run):
    return cli_plan(write("run.json", run.record["facts"]))


# The caller's own change


@pytest.mark.parametrize("event", [Caller.pull_request, Caller.push])
def test_the_paths_come_from_the_api_and_the_run_replays(systems, event):
    systems.therock_run()
    systems.workspace.clone(depth=2)
    run = event(systems, RCCL, JOB_PRUNING="true")
    assert (run.paths, run.built, run.tests) == ([RCCL], {CORE, "comm-libs"}, ["test:rccl"])
    assert (run.source, run.outputs["windows_build_config"], run.warnings) == ((HOME, "101"), "", "")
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
    assert cli_plan(write("run.json", run.facts)) == run.plan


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
    assert run.paths is None
    assert not any(path.endswith("/files") or "/compare/" in path for path in run.requests)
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


# TheRock's runs as baselines


def test_what_changed_since_the_pin_is_rebuilt_and_not_tested(systems):
    systems.therock_run()
    systems.commit(JPEG, "docs/a")
    run = systems.pull_request(RCCL, JOB_PRUNING="true")
    assert (run.built, run.tests) == ({CORE, "comm-libs", "media-libs"}, ["test:rccl"])
    assert f"since run 101, rocm-systems/{JPEG} changed" in run.plan["stages"]["media-libs"]["reason"]
    assert JPEG in cli("explain", "media-libs", write("run.json", run.record["facts"])).stdout


def test_a_run_that_pinned_another_commit_of_the_caller_provides_none_of_its_stages(libraries):
    libraries.therock_run()
    libraries.move_therock(libraries.commit(RPP))
    assert libraries.pull_request(BLAS).built == {CORE, "math-libs", "cv-libs"}


def test_the_run_of_the_checkouts_commit_is_found_however_far_therock_has_moved_on(systems):
    pinned = systems.therock_run(hours=200)
    for hours in (190, 150, 110, 70, 30):
        systems.therock_run(hours)
    systems.workspace.git("checkout", "--detach", pinned.entry["run"]["head_sha"])

    run = systems.pull_request(RCCL, STAGE_REUSE_MAX_AGE_HOURS="240", STAGE_REUSE_COMMIT_HISTORY="2")

    assert (run.built, run.source) == ({CORE, "comm-libs"}, (HOME, pinned.id))


def test_the_work_of_a_stage_that_the_checkout_lacks_could_be_anywhere(libraries):
    libraries.move_therock(libraries.pin, {"BUILD_TOPOLOGY.toml": topology().replace("cv-libs", "vision")})
    libraries.therock_run()
    assert libraries.pull_request(RPP).prebuilt == []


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
    assert (run.built, run.source) == ({CORE, "comm-libs"}, (HOME, "101"))


@pytest.mark.parametrize(
    ("header", "built"),
    [(f"diff --git a/{RDC} b/{RDC}", {CORE, "comm-libs", "dctools-core"}), ('diff --git "a/x y" "b/x y"', ALL)],
)
def test_what_therock_patches_is_drift(systems, header, built):
    patches = {f"patches/amd-mainline/{name}/0001.patch": header for name in ("rocm-systems", "llvm-project")}
    systems.move_therock(systems.pin, patches | {"patches/amd-mainline/rocm-libraries/0001.patch": "?"})
    systems.therock_run()
    assert systems.pull_request(RCCL).built == built


@pytest.mark.parametrize(("folders", "built"), [("projects/rccl", {CORE, "comm-libs"}), ("", ALL)])
def test_a_dispatch_has_a_baseline_only_if_it_names_what_changed(systems, folders, built):
    systems.therock_run()
    assert systems.configure("workflow_dispatch", {}, systems.pin, CHANGED_PROJECTS=folders).built == built


OPTIONS = {"extra_cmake_options": "-DTHEROCK_FLAG_X=ON"}


def test_build_options_rule_out_the_runs_that_were_built_without_them(systems):
    systems.therock_run()
    run = systems.pull_request(RCCL, call=OPTIONS)
    assert run.built == ALL
    assert "the build's options differs from run 101" in run.reason("math-libs")


@pytest.mark.parametrize("place", [f"{SYSTEMS}/compare/", f"{HOME}/actions/"])
def test_a_failed_look_up_means_a_full_build(systems, place):
    systems.therock_run()
    systems.github.before = lambda _, method, path: error(403, "no") if place in path else None
    run = systems.pull_request(RCCL)
    assert (run.paths, run.built) == ([RCCL], ALL)
    assert "every stage is rebuilt: GitHub answered 403" in run.warnings


def test_therocks_run_serves_although_the_callers_own_cannot_be_listed(systems):
    systems.therock_run()
    systems.github.before = lambda _, method, path: error(403, "no") if f"{SYSTEMS}/actions/" in path else None
    assert systems.pull_request(RCCL).built == {CORE, "comm-libs"}


# The caller's own pushes as baselines


def test_the_callers_own_push_saves_what_drift_would_cost(systems):
    systems.therock_run()
    own = systems.push(CLR)
    assert systems.pull_request(RCCL).built == ALL

    own.finish()
    systems.commit(RDC)
    run = systems.pull_request(RCCL)

    assert (run.built, run.source) == ({CORE, "comm-libs", "dctools-core"}, (SYSTEMS, own.id))
    assert run.plan["savings"]["baseline_repository"] == SYSTEMS
    assert replayed(run) == run.plan


def test_therocks_run_wins_if_it_saves_more(systems):
    systems.therock_run()
    systems.push(RCCL, STAGE_REUSE_MODE="dry-run").finish("failure", results={"math-libs": "failure"})
    run = systems.pull_request(RCCL)
    assert (run.built, run.source) == ({CORE, "comm-libs"}, (HOME, "101"))


@pytest.mark.parametrize("unfit", ["no push", "a fork", "too old", "no record", "another TheRock", "a sanitizer"])
def test_an_unfit_push_is_passed_over(systems, unfit):
    own = systems.push(CLR, hours=80 if unfit == "too old" else 1).finish()
    if unfit == "no push":
        own.entry["run"]["event"] = "pull_request"
    elif unfit == "a fork":
        own.entry["source"] = "someone/rocm-systems"
    elif unfit == "no record":
        own.entry["artifacts"].clear()
    elif unfit == "another TheRock":
        systems.move_therock(systems.pin, {"cmake/a.cmake": "other"})

    run = systems.pull_request(RCCL, BUILD_VARIANT="host-asan" if unfit == "a sanitizer" else "release")

    assert run.built == ALL


@pytest.mark.parametrize(
    ("since", "cause"),
    [([".github/actions/ci-env/action.yml"], "action.yml was different in it"), (range(300), "cannot show")],
)
def test_a_push_is_passed_over_if_the_call_may_have_changed_since(libraries, since, cause):
    libraries.push(BLAS).finish()
    libraries.commit(*map(str, since))
    run = libraries.pull_request(BLAS)
    assert run.built == ALL
    assert cause in run.notes


def test_a_push_that_changed_the_call_provides_nothing(libraries):
    libraries.push(f".github/workflows/{WORKFLOW}").finish()
    assert libraries.pull_request(BLAS).built == ALL


def test_a_push_that_cannot_be_compared_is_passed_over_with_the_cause(libraries):
    libraries.push(BLAS).finish()
    libraries.github.before = lambda _, method, path: error(403, "no") if "/compare/" in path else None
    run = libraries.pull_request(BLAS)
    assert run.built == ALL
    assert "every stage is rebuilt: GitHub answered 403" in run.warnings


@pytest.mark.parametrize(("by_hand", "more"), [(False, set()), (True, {"cv-libs"})])
def test_a_stage_that_a_push_copied_counts_unless_it_was_chosen_by_hand(systems, by_hand, more):
    therock = systems.therock_run()
    listed = {"PREBUILT_STAGES": "cv-libs", "BASELINE_RUN_ID": therock.id} if by_hand else {}
    own = systems.push(RDC, **listed).finish()
    assert "cv-libs" in own.prebuilt
    systems.site.keys = [key for key in systems.site.keys if f"/{therock.id}-" not in key]

    run = systems.pull_request(RCCL)

    assert (run.built, run.source) == ({CORE, "comm-libs", *more}, (SYSTEMS, own.id))


@pytest.mark.parametrize(
    ("pushed", "asked", "cause"),
    [
        (OPTIONS, OPTIONS, "run 101 provides"),
        (OPTIONS, {}, "options differs from run 101"),
        ({}, OPTIONS, "options differs from run 101"),
        ({"ref": "3" * 40}, {}, "not asked to build the commit that was pushed"),
        ({"ref": "develop"}, {}, "no trusted run has passed it"),
    ],
)
def test_a_record_says_how_a_push_called(systems, pushed, asked, cause):
    systems.push(RDC, call=pushed).finish()
    run = systems.pull_request(RCCL, call=asked)
    assert cause in run.notes + run.reason("math-libs")
    assert bool(run.prebuilt) == (pushed == asked)


# Stages that are listed by hand

BY_HAND = {"PREBUILT_STAGES": ",".join(sorted(ALL - {"math-libs"})), "BASELINE_RUN_ID": "101"}


@pytest.mark.parametrize(
    ("since", "path", "more"), [("docs/a", BLAS, set()), ("docs/a", RPP, {"cv-libs"}), (RPP, BLAS, {"cv-libs"})]
)
def test_a_listed_stage_is_built_if_the_caller_has_changed_it(libraries, since, path, more):
    libraries.therock_run(hours=500)
    libraries.move_therock(libraries.commit(since))
    run = libraries.pull_request(path, **BY_HAND)
    assert (run.built, run.source) == ({CORE, "math-libs", *more}, (HOME, "101"))
    assert "built although listed as prebuilt" in run.warnings
    assert replayed(run) == run.plan


def test_an_unknown_change_may_be_in_any_listed_stage_of_the_caller(libraries):
    assert libraries.pull_request(BLAS, GITHUB_TOKEN="", **BY_HAND).built == {CORE, "math-libs", "cv-libs"}


def test_if_the_listed_run_cannot_be_looked_up_no_stage_of_the_callers_is_copied(libraries):
    run = libraries.pull_request(BLAS, **BY_HAND)
    assert (run.built, run.source) == ({CORE, "math-libs", "cv-libs"}, (HOME, "101"))
    assert "built although listed as prebuilt, because the caller's commits since run 101 are unknown" in run.warnings


def test_a_dispatch_copies_what_a_person_lists(libraries):
    run = libraries.configure("workflow_dispatch", {}, libraries.pin, **BY_HAND)
    assert (run.built, run.requests) == ({"math-libs"}, [])
    assert f"{CORE}: copied as asked, although the stages that are built may fail" in run.warnings


# An independent model: the stages that are built from each path, besides compiler-runtime.
READERS = {"docs/a": set(), RCCL: {"comm-libs"}, RDC: {"dctools-core"}, JPEG: {"media-libs"}, CLR: ALL, "new/a": ALL}
commits = st.lists(st.sampled_from([*READERS, RCCL, RDC, JPEG]), min_size=1, max_size=2, unique=True)


@settings(max_examples=6, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(commits, max_size=3), st.integers(0, 3), commits)
def test_no_copied_stage_was_built_from_other_sources(systems, history, own, change):
    systems.repo.runs, systems.repo.branches["develop"] = [], systems.pin
    if not systems.home.runs:
        systems.therock_run()
    for number, paths in enumerate(history):
        if number == own:
            systems.push(*paths).finish()
        else:
            systems.commit(*paths)
    run = systems.pull_request(*change)
    since = history[own + 1 :] if run.source[0] == SYSTEMS else history
    stale = {stage for paths in (*since, change) for path in paths for stage in READERS[path]}
    assert run.built - {CORE} == stale - {CORE}
    assert (CORE in run.built) == bool(stale)


def test_a_fixtures_baseline_that_says_nothing_of_the_caller_holds_none_of_its_stages():
    stored = {platform: {stage: list(RULES.targets.entries) for stage in ALL} for platform in RULES.platforms}
    found = {"run_id": "9", "sha": "a" * 40, "repository": HOME, "variant": "release", "age_hours": 1}
    facts = {"baselines": [found | {"ancestor": True, "changed_paths": [], "stored": stored}]}
    result = plan(paths=[BLAS], facts=facts, external_repo={"repository": LIBRARIES}, stage_reuse_mode="reuse-stage")
    assert {name for name, stage in result.stages.items() if stage.action == "run"} == {CORE, "math-libs", "cv-libs"}


def test_a_callers_push_does_not_serve_a_pull_request_with_more_families(libraries):
    libraries.push("README2.txt")
    push = libraries.push(BLAS, hours=2).finish(without="gfx950")
    assert "runtime-tests" in libraries.pull_request(BLAS).config()["prebuilt_stages"]

    run = libraries.pull_request(BLAS, LINUX_AMDGPU_FAMILIES="gfx94X,gfx950")

    assert not run.config()["prebuilt_stages"]
    assert run.plan["stages"]["runtime-tests"]["copied_from"] == {"windows": push.id}


def test_an_override_cannot_claim_that_therock_built_a_family(libraries):
    main = libraries.therock_run()
    overrides = json.dumps({"gfx1150": {"linux": {"built_on": ["pull_request", "push"]}}})

    run = libraries.pull_request(BLAS, LINUX_AMDGPU_FAMILIES="gfx94X,gfx1150", EXTERNAL_FAMILY_OVERRIDES=overrides)

    assert run.plan["stages"]["runtime-tests"]["copied_from"] == {"windows": main.id}


@pytest.mark.parametrize(
    ("keys", "is_copied"),
    [({"test-runs-on": "big"}, True), ({"family": "gfx94X-all"}, False), ({"build_targets": ["gfx940"]}, False)],
)
def test_a_family_that_an_override_redefines_is_another_one(libraries, keys, is_copied):
    libraries.therock_run()

    run = libraries.pull_request(BLAS, EXTERNAL_FAMILY_OVERRIDES=json.dumps({"gfx94X": {"linux": keys}}))

    assert ("runtime-tests" in run.config()["prebuilt_stages"]) == is_copied
