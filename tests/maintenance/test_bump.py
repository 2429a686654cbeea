"""`bump` against a stateful GitHub."""

import copy
import datetime
import json
import os
from contextlib import suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import openapi
from support.bumps import ACTION, GDB, LIBRARIES, SYSTEMS, WORKFLOW, World, action_text, open_pulls, workflow_text
from support.github import BOT, ago, error, is_valid_ref
from support.running import ROOT, RULES, cli, cli_plan, write
from support.servers import DROP
from support.workspace import HOME

from control_plane import ControlPlaneError
from control_plane.cli.main import main
from control_plane.common.environment import read_environment
from control_plane.model.bumps import bump_branch


@pytest.fixture
def world(github):
    return World(github)


def test_the_fake_is_judged_by_githubs_description():
    if not openapi.DESCRIPTION.exists():
        pytest.skip("GitHub's OpenAPI description is missing, so the fake's answers go unchecked; run `make tools`")
    with pytest.raises(ValueError, match="no field"):
        openapi.checked_answer("GET", "/repos/{owner}/{repo}", 200, '{"main_branch": "main"}')


def test_a_bump_changes_only_the_gitlink_and_shows_its_plan(world):
    pin, tip = world.pins[SYSTEMS], world.advance(SYSTEMS)
    world.bump(SYSTEMS)
    (pull,) = world.home.pulls
    assert (pull["head"], pull["title"]) == (
        f"bump-rocm-systems-{tip[:7]}",
        f"Bump rocm-systems from {pin[:7]} to {tip[:7]}",
    )
    assert pull["labels"] == ["ci:asan", "ci:build-jax", "ci:run-all-archs"]
    assert f"https://github.com/ROCm/rocm-systems/compare/{pin}...{tip}" in pull["body"]
    assert "| build_jax | 🟢 run |" in pull["body"]
    assert world.home.tree(pull["head"]) == world.home.tree("main") | {SYSTEMS: ["gitlink", tip]}
    assert world.home.history(pull["head"])[1] == world.first


def test_a_dry_run_writes_nothing_and_neither_does_a_second_run(world):
    world.advance(GDB)
    steps = json.loads(world.bump("--format", "json", apply=False).stdout)["steps"]
    assert [(s["action"], s["status"]) for s in steps if s["subject"] == GDB] == [
        ("create-branch", "planned"),
        ("open", "planned"),
        ("label", "planned"),
    ]
    assert world.github.writes == []
    world.bump()
    assert len(world.home.pulls) == 3
    assert "Nothing to do." in world.bump().stdout
    assert world.github.writes == []


def test_an_upstream_with_nothing_new_or_behind_the_pin_needs_nothing(world):
    assert "is current" in world.bump(GDB).stdout
    world.home.commit("main", {GDB: ["gitlink", world.upstream(GDB).commit("fix", {}, parent=world.pins[GDB])]})
    assert "ahead of upstream" in world.bump(GDB).stdout
    assert world.home.pulls == []


def test_an_earlier_bump_stays_until_main_moves_and_is_found_on_any_page(world):
    for _ in range(2):
        world.advance(GDB)
        world.bump(GDB)
    assert len(open_pulls(world.home)) == 2
    for number in range(120):
        world.home.open_pull(f"topic-{number}", author="someone")
    world.land(GDB)
    world.bump(GDB)
    assert [(pull["state"], len(pull["comments"])) for pull in world.home.pulls[:2]] == [("closed", 1)] * 2
    assert (list(world.home.branches), len(open_pulls(world.home))) == (["main"], 120)


def test_a_stale_bump_to_the_same_commit_is_made_anew(world):
    middle, tip = world.advance(GDB), world.advance(GDB)
    world.bump(GDB)
    world.home.pulls[0]["title"] = "Someone edited this"
    world.home.commit("main", {GDB: ["gitlink", middle]})
    world.bump(GDB)
    assert [pull["title"] for pull in open_pulls(world.home)] == [f"Bump {GDB} from {middle[:7]} to {tip[:7]}"]


@pytest.mark.parametrize("people", [{"author": "someone"}, {"author": BOT, "committer": "someone"}])
def test_a_persons_commit_keeps_a_stale_bump_and_its_branch(world, people):
    world.advance(GDB)
    world.bump(GDB)
    world.home.commit(world.home.pulls[0]["head"], {"fix": "x"}, **people)
    world.land(GDB)
    assert "someone else has committed" in world.bump(GDB).stdout
    assert world.github.writes == []


def test_what_is_not_its_own_is_left_alone(world):
    tip, prefix = world.advance(GDB), "bump-debug-tools-rocgdb-source-"
    stale = f"Bump {GDB} from 0000000 to 1111111"
    for branch in (prefix + tip[:7], prefix + "1111111", prefix + "notes"):
        world.home.commit(branch, {"x": "x"}, parent=world.first, author="someone")
    world.home.open_pull(prefix + "1111111", stale, author="someone")
    world.home.open_pull(prefix + "2222222", stale, source="someone/TheRock")
    assert "left alone" in world.bump(GDB).stdout
    assert world.github.writes == []


def test_a_bump_that_a_person_closed_is_not_opened_again(world):
    world.advance(GDB)
    world.bump(GDB)
    world.home.pulls[0]["state"] = "closed"
    assert "not opened again" in world.bump(GDB).stdout
    assert open_pulls(world.home) == []


@pytest.mark.parametrize("keeps_branch", [True, False])
@pytest.mark.parametrize("upstream", [False, True], ids=["bump", "back-reference"])
def test_nor_is_one_that_was_retitled_and_closed(world, keeps_branch, upstream):
    repo = world.upstream(SYSTEMS) if upstream else world.home
    if upstream:
        world.land(SYSTEMS)
    world.bump(SYSTEMS)
    (pull,) = repo.pulls
    pull |= {"state": "closed", "title": "[do not merge] breaks the build"}
    if not keeps_branch:
        del repo.branches[pull["head"]]
    for _ in range(2):
        assert "not opened again" in world.bump(SYSTEMS).stdout
    assert repo.pulls == [pull]


def stale_bump(world):
    world.advance(GDB)
    world.bump(GDB)
    world.land(GDB)
    return world.home.pulls[0]


@pytest.mark.parametrize("edit", ["second commit", "amended file", "amended pin"])
def test_work_by_the_tokens_own_account_is_kept(world, edit):
    pull, home = stale_bump(world), world.home
    made = home.commits[home.branches[pull["head"]]]
    files = {GDB: ["gitlink", "f" * 40]} if edit == "amended pin" else {GDB: home.tree(pull["head"])[GDB], "fix": "x"}
    parent = None if edit == "second commit" else world.first
    home.commit(pull["head"], files, parent=parent, author=BOT, message=made["message"])
    assert "left alone" in world.bump(GDB).stdout
    assert world.github.writes == []


@pytest.mark.parametrize("files", [{WORKFLOW: workflow_text("f" * 40) + "name: x"}, {WORKFLOW: "["}, {"fix": "x"}])
def test_an_amended_back_reference_is_kept(world, files):
    upstream = world.upstream(SYSTEMS)
    world.land(SYSTEMS)
    world.bump(SYSTEMS)
    branch = upstream.pulls[0]["head"]
    amended = upstream.commit(branch, files, parent=upstream.branches["develop"], author=BOT)
    world.advance(SYSTEMS)
    world.land(SYSTEMS)
    world.bump(SYSTEMS)
    assert (upstream.branches.get(branch), upstream.pulls[0]["state"]) == (amended, "open")


@pytest.mark.parametrize(
    ("moment", "change", "state"),
    [
        ("/pulls", "push", "open"),
        ("/issues/1/comments", "push", "open"),
        ("/pulls/1", "push", "closed"),
        ("/pulls/1", "reopen", "open"),
        ("/pulls/1", "stack", "closed"),
    ],
)
def test_a_branch_that_comes_into_use_during_the_run_is_kept(world, moment, change, state):
    pull = stale_bump(world)
    changes = {
        "push": lambda: world.home.commit(pull["head"], {"fix": "x"}),
        "reopen": lambda: pull.update(state="open"),
        "stack": lambda: world.home.open_pull("topic", base=pull["head"], author="someone"),
    }

    def interfere(_, method, path):
        if path.endswith(moment) and change in changes:
            changes.pop(change)()

    world.github.after = interfere
    assert "not taken: " + GDB + ": delete the branch" in world.bump(GDB).stdout
    assert (pull["head"] in world.home.branches, pull["state"]) == (True, state)


def test_a_live_bump_that_slips_between_two_pages_is_still_found(world):
    world.advance(GDB)
    world.bump(GDB)
    others = [world.home.open_pull(f"topic-{number}", author="someone") for number in range(100)]
    world.advance(GDB)
    world.github.after = lambda _, method, path: others[0].update(state="closed") if path.endswith("/pulls") else None
    assert "#1 (" + world.home.pulls[0]["head"] + ") stays open" in world.bump(GDB).stdout
    assert world.home.pulls[0]["state"] == "open"


def test_a_renamed_repository_is_followed_and_its_pull_requests_are_recognised(world):
    github = world.github
    world.advance(GDB)
    home = github.repos["other/name"] = world.home
    github.renamed[HOME] = "other/name"
    world.bump(GDB)
    assert [pull["labels"] for pull in open_pulls(home)] == [["ci:run-all-archs", "test:rocgdb"]]
    assert "stays open" in world.bump(GDB).stdout
    home.pulls[0]["state"] = "closed"
    assert "not opened again" in world.bump(GDB).stdout


def caller_text(commit, date):
    return f"""# Written 2020-01-01
jobs:
  both:
    uses: ROCm/TheRock/.github/workflows/setup.yml@{commit} # {date}
    with: {{repository: ROCm/TheRock, ref: {commit}}} # {date} commit
  ref-alone:
    uses: ROCm/TheRock/.github/workflows/setup.yml@{commit}
    with:
      ref: '{commit}'
      since: 2020-01-01 # 2020-01-01
  other-sources:
    uses: ROCm/TheRock/.github/workflows/setup.yml@{commit}
    with: {{repository: ROCm/other, ref: {"d" * 40}}} # 2020-01-01
  local:
    uses: ./.github/workflows/build.yml
    with:
      repository: rocm/therock
      ref: >- # {date}
        {commit}
      other: x # 2020-01-01
  step:
    steps:
      - uses: ./.github/actions/fetch
        with: {{repository: ROCm/TheRock, ref: &pin {commit}}}
      - uses: actions/checkout@v5
        with: {{repository: ROCm/TheRock, ref: *pin}}
      - uses: actions/checkout@v5
        with: {{repository: ROCm/TheRock, ref: main}} # 2020-01-01
"""


@pytest.mark.parametrize("path", [SYSTEMS, LIBRARIES])
def test_every_pin_in_every_workflow_moves_with_its_date(world, path):
    upstream = world.upstream(path)
    names = [f".github/workflows/{name}" for name in ("therock-multi-arch-ci.yml", "media-libs-ci.yml", "x.yaml")]
    files = dict.fromkeys(names, caller_text(world.first, "2020-01-01")) | {".github/workflows/broken.yml": "["}
    upstream.commit("develop", files)
    world.home.add_run(22, commit := world.land(path))
    days = [datetime.datetime.now(datetime.UTC).date()]
    world.bump(path)
    days.append(datetime.datetime.now(datetime.UTC).date())
    for name in names:
        assert upstream.tree(upstream.pulls[0]["head"])[name] in [caller_text(commit, day) for day in days]


USES = "jobs:\n  a:\n    uses: ROCm/TheRock/.github/workflows/setup.yml@PIN\n"
CHECKOUT = "jobs:\n  a:\n    steps:\n      - uses: actions/checkout@v5\n        with:\n          repository: "


@pytest.mark.parametrize(
    "text",
    [
        USES + "    with: {therock_ref: PIN, other: " + "d" * 40 + "}",
        USES + "    with:\n      ref: ${{ inputs.ref || 'PIN' }}",
        USES + "    with: {ref: SHORT}",
        "env: {REF: PIN}\n" + USES,
        USES + "  b:\n    steps:\n      - run: |\n          git fetch origin PIN\n          git checkout SHORT\n",
        CHECKOUT + "${{ inputs.repo || 'ROCm/TheRock' }}\n          ref: PIN",
        CHECKOUT + "ROCm/TheRock\n          ref: ${{ inputs.ref || 'PIN' }}",
        "env: {REF: PIN, REPO: ROCm/TheRock}\n" + CHECKOUT + "${{ env.REPO }}\n          ref: ${{ env.REF }}",
        "on: {workflow_call: {inputs: {r: {default: PIN}}}}\n"
        + CHECKOUT
        + "ROCm/TheRock\n          ref: ${{ inputs.r }}",
    ],
)
def test_a_pinned_commit_moves_wherever_it_stands(world, text):
    def files(commit, short):
        texts = {WORKFLOW: text, ".github/workflows/other.yml": "env: {REF: PIN}"}
        return {name: text.replace("PIN", commit).replace("SHORT", short) for name, text in texts.items()}

    upstream = world.upstream(SYSTEMS)
    upstream.commit("develop", files(world.first, world.first[:10]))
    for _ in range(2):  # The second run must know the first one's edits for its own.
        world.advance(SYSTEMS)
        commit = world.land(SYSTEMS)
        assert "still names" not in world.bump(SYSTEMS).stdout
        (pull,) = open_pulls(upstream)
        assert upstream.tree(pull["head"]) == upstream.tree("develop") | files(commit, commit)


def test_an_old_commit_that_is_left_is_named(world):
    upstream, broken = world.upstream(SYSTEMS), ".github/workflows/broken.yml"
    comment = f"# Since {world.first[:7]}\n"
    upstream.commit("develop", {WORKFLOW: comment + workflow_text(world.first), broken: f"[\n{world.first}"})
    commit = world.land(SYSTEMS)
    said = world.bump(SYSTEMS).stdout
    assert f"line 1 of {WORKFLOW} in ROCm/rocm-systems still names the old commit" in said
    assert f"line 2 of {broken} in" in said
    assert upstream.tree(upstream.pulls[0]["head"])[WORKFLOW] == comment + workflow_text(commit)


def test_two_submodules_moved_by_one_push_get_both_back_references(world):
    world.bump(SYSTEMS, LIBRARIES)
    commit = world.land(SYSTEMS, LIBRARIES)
    world.home.commit("main", {"README.md": "later"})
    world.home.add_run(22, commit)
    world.home.add_run(23, commit, conclusion="cancelled")
    world.home.add_run(24, commit, event="workflow_dispatch")
    world.bump(SYSTEMS, LIBRARIES)
    assert open_pulls(world.home) == []
    for path, file, text in ((SYSTEMS, WORKFLOW, workflow_text(commit)), (LIBRARIES, ACTION, action_text(commit, 22))):
        upstream = world.upstream(path)
        (pull,) = upstream.pulls
        assert (pull["base"], upstream.tree(pull["head"])) == ("develop", upstream.tree("develop") | {file: text})


def test_a_back_reference_waits_for_its_run_and_never_names_a_cancelled_one(world):
    commit, upstream = world.land(LIBRARIES), world.upstream(LIBRARIES)
    world.home.add_run(22, commit, status="in_progress", conclusion=None)
    assert "waits for multi_arch_ci.yml" in world.bump(LIBRARIES).stdout
    assert upstream.pulls == []
    world.home.runs[0]["run"] |= {"status": "completed", "conclusion": "cancelled"}
    world.bump(LIBRARIES)
    assert upstream.tree(upstream.pulls[0]["head"])[ACTION] == action_text(commit, "")


def test_a_bump_that_was_not_the_tip_of_its_push_points_at_the_commit_that_was_built(world):
    world.land(LIBRARIES)
    built, later = (world.home.commit("main", {"README.md": text}) for text in ("fix-up", "later"))
    world.home.add_run(22, built)
    world.home.add_run(23, later)
    world.bump(LIBRARIES)
    upstream = world.upstream(LIBRARIES)
    assert upstream.tree(upstream.pulls[0]["head"])[ACTION] == action_text(built, 22)
    assert "Nothing to do." in world.bump(LIBRARIES).stdout


def test_a_bump_whose_run_was_replaced_points_at_the_batch_that_built_it(world):
    world.home.add_run(21, world.land(LIBRARIES), conclusion="cancelled")
    built = world.home.commit("main", {"README.md": "later"})
    world.home.add_run(22, built)
    world.bump(LIBRARIES)
    upstream = world.upstream(LIBRARIES)
    assert upstream.tree(upstream.pulls[0]["head"])[ACTION] == action_text(built, 22)


def test_emptying_a_block_scalar_keeps_the_file_whole(world):
    upstream, commit = world.upstream(LIBRARIES), world.land(LIBRARIES)
    upstream.commit("develop", {ACTION: action_text(world.first, 12).replace("'12'", ">-\r\n      12")})
    world.home.add_run(22, commit, conclusion="failure")
    world.bump(LIBRARIES)
    assert upstream.tree(upstream.pulls[0]["head"])[ACTION] == action_text(commit, "").replace("''", '""')


def test_a_refused_read_or_an_unknown_pin_names_the_fix(world):
    world.land(LIBRARIES)
    world.upstream(SYSTEMS).commit("develop", {WORKFLOW: workflow_text("e" * 40)})
    world.github.before = lambda _, method, path: error(403, "No") if path.endswith("/runs") else None
    errors = world.bump(SYSTEMS, LIBRARIES, status=1).stderr
    assert "lacks the permission actions: read" in errors
    assert f"pins {'e' * 40}, which ROCm/TheRock does not have" in errors


def test_a_wrong_author_claims_nobodys_branch(world):
    world.home.commit("bump-debug-tools-rocgdb-source-1111111", {"x": "x"}, parent=world.first, author="someone")
    world.bump(GDB, "--author", "someone")
    assert world.github.writes == []


def test_a_later_back_reference_replaces_an_earlier_one_and_never_moves_a_pin_back(world):
    upstream = world.upstream(SYSTEMS)
    for _ in range(2):
        world.advance(SYSTEMS)
        commit = world.land(SYSTEMS)
        world.bump(SYSTEMS)
    assert [pull["head"] for pull in open_pulls(upstream)] == [f"bump-therock-{commit[:7]}"]
    upstream.commit("develop", {WORKFLOW: workflow_text(world.home.commit("main", {"README.md": "later"}))})
    world.bump(SYSTEMS)
    assert open_pulls(upstream) == []


def test_finding_no_pin_is_an_error_that_stops_nothing_else(world):
    world.upstream(SYSTEMS).commit("develop", {WORKFLOW: "jobs: {}"})
    del world.github.repos["ROCm/rocgdb"]
    errors = world.bump(status=1).stderr
    assert "rocm-systems: found no pin of ROCm/TheRock" in errors
    assert f"{GDB}: ROCm/rocgdb has no branch amd-staging" in errors
    assert len(open_pulls(world.home)) == 2


@pytest.mark.parametrize(
    ("reply", "message"),
    [
        (error(403, "Resource not accessible: secret-token"), "lacks the permission pull-requests: write"),
        (error(403, "You have exceeded a secondary rate limit", retry_after="60"), "try again in 60 seconds"),
        (error(502, "Bad gateway"), "answered 502"),
        (DROP, "refused or dropped"),
    ],
)
def test_a_failed_write_is_sent_once_and_is_exit_1(world, reply, message):
    world.advance(GDB)
    world.github.before = lambda _, method, path: reply if path.endswith("/labels") else None
    done = world.bump(GDB, status=1)
    assert message in done.stderr
    assert "failed: " in done.stdout
    assert "secret-token" not in done.stdout + done.stderr
    assert [path for _, path in world.github.writes].count(f"/repos/{HOME}/issues/1/labels") == 1


def test_tokens_and_authors(world):
    assert "--apply needs a token" in world.bump(status=2, env={"GITHUB_TOKEN": ""}).stderr
    assert "did you mean 'rocm-systems'" in world.bump("rocm-system", status=2).stderr
    world.github.login = "bumper[bot]"
    assert "--author" in world.bump(SYSTEMS, status=1).stderr
    world.github.tokens.clear()
    for _ in range(2):
        text = world.bump(SYSTEMS, "--author", "bumper[bot]", env={"ROCM_SYSTEMS_TOKEN": "its-own"}).stdout
    assert ("stays open" in text, world.github.tokens) == (True, {"token its-own"})


@given(st.text(" .~^:?*[\\/@{#%é\t\x7fa", min_size=1, max_size=8))
def test_git_accepts_the_branch_of_any_path_and_a_name_that_it_always_accepted_stays(path):
    branch = bump_branch(path, "1234567")
    assert is_valid_ref(f"refs/heads/{branch}")
    plain = f"bump-{path.replace('/', '-')}-1234567"
    assert (branch == plain) == is_valid_ref(f"refs/heads/{plain}")


@pytest.mark.parametrize(
    ("path", "spelt"),
    [("Third Party/lib", "Third-Party-lib"), ("deps/c#[1]", "deps-c#-1]"), ("größe/50%", "größe-50%")],
)
def test_a_submodule_at_any_path_is_bumped_and_later_closed(world, path, spelt):
    submodule = f'submodules."{path}" = {{ repository = "ROCm/mesa-fork", branch = "main", labels = ["slow"] }}'
    write(
        "pack/pack.toml",
        f'format = 2\nlabels.slow = "Slow"\njobs.a = {{ run = "a", when.labels = "slow" }}\n{submodule}',
    )
    upstream = world.github.repos["ROCm/mesa-fork"]
    world.home.commit("main", {path: ["gitlink", upstream.branches["main"]]})
    tip = upstream.commit("main", {"x": "x"})
    world.bump(path, "--rules", "pack")
    assert [pull["head"] for pull in open_pulls(world.home)] == [f"bump-{spelt}-{tip[:7]}"]
    # The first run starts before the label arrives, and knows it from the branch.
    first_run = write("run.json", {"event": "pull_request", "head_ref": world.home.pulls[0]["head"]})
    assert cli_plan(first_run, "--rules", "pack")["jobs"]["a"]["action"] == "run"
    world.home.commit("main", {path: ["gitlink", tip]})
    world.bump(path, "--rules", "pack")
    assert (open_pulls(world.home), list(world.home.branches)) == ([], ["main"])


@pytest.mark.parametrize("keeps_old_commits", [True, False])
def test_after_upstream_is_rewritten_the_bump_warns_and_replaces_the_one_to_a_lost_commit(world, keeps_old_commits):
    upstream = world.upstream(GDB)
    lost = world.advance(GDB)
    world.bump(GDB)
    upstream.branches.clear()
    if not keeps_old_commits:
        upstream.commits.clear()
    tip = world.advance(GDB)
    assert "probably rewritten" in world.bump(GDB, apply=False).stdout
    world.bump(GDB)
    old, new = world.home.pulls
    assert old["state"] == "closed"
    assert f"{lost[:7]} is no longer on upstream's branch" in old["comments"][0]
    assert world.home.tree(new["head"])[GDB] == ["gitlink", tip]
    assert "probably rewritten" in new["body"]
    assert "Nothing to do." in world.bump(GDB).stdout


def test_a_branch_with_a_history_of_its_own_or_without_the_submodule_is_left_alone(world):
    world.home.commit("bump-debug-tools-rocgdb-source-1111111", {"x": "x"}, author=BOT)
    world.home.commit("bump-debug-tools-rocgdb-source-2222222", {GDB: None}, parent=world.first, author=BOT)
    assert world.bump(GDB).stdout.count("is left alone") == 2
    assert world.github.writes == []


def test_a_path_that_is_no_submodule_names_the_fix(world):
    world.home.commit("main", {GDB: None})
    assert f"{GDB} is not a submodule of ROCm/TheRock; correct the pack" in world.bump(GDB, status=1).stderr


@pytest.mark.parametrize("queued", [False, True], ids=["deleted", "queued for good"])
@pytest.mark.parametrize(("hours", "waits"), [(1, True), (72, False)])
def test_a_back_reference_does_not_wait_for_ever(world, queued, hours, waits):
    commit, upstream = world.land(LIBRARIES), world.upstream(LIBRARIES)
    world.home.commits[commit]["date"] = ago(hours=hours)
    if queued:
        world.home.add_run(22, commit, hours=hours, status="queued", conclusion=None)
    assert ("waits for" in world.bump(LIBRARIES).stdout) == waits
    proposed = [upstream.tree(pull["head"])[ACTION] for pull in upstream.pulls]
    assert proposed == ([] if waits else [action_text(commit, "")])


def test_a_label_that_the_token_may_not_create_keeps_no_other_off(world):
    world.home.labels = ["ci:run-all-archs", "ci:asan"]
    errors = world.bump(SYSTEMS, status=1).stderr
    assert "#1 lacks ci:build-jax" in errors
    assert "issues: write" in errors
    assert world.home.pulls[0]["labels"] == ["ci:asan", "ci:run-all-archs"]
    world.home.labels.append("ci:build-jax")
    world.bump(SYSTEMS)
    assert world.home.pulls[0]["labels"] == ["ci:asan", "ci:build-jax", "ci:run-all-archs"]


THEROCKBOT = "therockbot@amd.com"
APPS = {"systems-token": "systems-assistant[bot]", "libraries-token": "assistant-librarian[bot]"}


@pytest.mark.parametrize("in_one_run", [True, False])
def test_two_apps_commit_under_one_name_and_each_closes_its_own(world, in_one_run):
    def bump():
        name = ["--commit-as", f"therockbot <{THEROCKBOT}>"]
        systems, libraries = (["--author", login] for login in APPS.values())
        if in_one_run:
            tokens = {"GITHUB_TOKEN": "systems-token", "ROCM_LIBRARIES_TOKEN": "libraries-token"}
            world.bump(*systems, *libraries, *name, env=tokens)
        else:
            world.bump(SYSTEMS, GDB, *systems, *name, env={"GITHUB_TOKEN": "systems-token"})
            world.bump(LIBRARIES, *libraries, *name, env={"GITHUB_TOKEN": "libraries-token"})

    world.github.logins = APPS
    world.advance(GDB)
    bump()
    systems, libraries = APPS.values()
    authors = {pull["title"].split()[1]: pull["author"] for pull in world.home.pulls}
    assert authors == {SYSTEMS: systems, GDB: systems, LIBRARIES: libraries}
    made = [world.home.commits[world.home.branches[pull["head"]]] for pull in world.home.pulls]
    assert {commit[role] for commit in made for role in ("author", "committer")} == {THEROCKBOT}
    world.home.add_run(22, world.land(SYSTEMS, LIBRARIES, GDB))
    bump()
    assert (open_pulls(world.home), list(world.home.branches)) == ([], ["main"])
    assert [world.upstream(path).pulls[0]["author"] for path in (SYSTEMS, LIBRARIES)] == [systems, libraries]


@pytest.mark.parametrize(("committer", "state"), [(THEROCKBOT, "closed"), ("someone", "open")])
def test_a_bump_that_therocks_script_made_is_taken_over_unless_it_was_amended(world, committer, state):
    pin, tip = world.pins[GDB], world.advance(GDB)
    branch, title = f"bump-debug-tools-rocgdb-source-{tip[:7]}", f"Bump {GDB} from {pin[:7]} to {tip[:7]}"
    people = {"author": THEROCKBOT, "committer": committer}
    world.home.commit(branch, {GDB: ["gitlink", tip]}, parent=world.first, message=title, **people)
    pull = world.home.open_pull(branch, title)
    world.land(GDB)
    world.bump(GDB, "--commit-as", f"therockbot <{THEROCKBOT}>")
    assert pull["state"] == state


def test_bad_input_is_refused_before_any_request(world):
    assert "'NAME <EMAIL>'" in world.bump("--commit-as", "therockbot", status=2).stderr
    assert world.github.requests == []


@pytest.mark.parametrize(
    ("table", "problem"),
    [
        ('{ files = ["a.yml"], run_id_key = "a.b" }', "needs commit_key and workflow"),
        ('{ commit_key = "a.b" }', "needs the key 'files'"),
        ('{ files = [".github/actions/*/action.yml"] }', "Name each folder"),
    ],
)
def test_a_back_reference_that_bump_cannot_follow_fails_the_check(table, problem):
    submodule = f'submodules.lib = {{ repository = "acme/lib", branch = "main", back_reference = {table} }}'
    write("pack/pack.toml", f'format = 2\njobs.a.run = "a"\n{submodule}')
    assert problem in cli("check", "--rules", "pack", status=2).stderr


@pytest.mark.parametrize("moment", ["before", "after"])
@pytest.mark.parametrize("lasting", [True, False], ids=["killed", "one failure"])
@pytest.mark.parametrize("path", [SYSTEMS, LIBRARIES])
def test_failing_at_each_request_and_running_again_ends_in_the_same_state(world, monkeypatch, moment, lasting, path):
    github = world.github
    world.bump(path)
    world.home.add_run(22, world.land(path))
    world.advance(path)
    start = copy.deepcopy(github.repos)
    # The therock pack's submodules with one job, since each of the many runs plans its pull requests.
    submodules = (ROOT / "rules/therock/callers.toml").read_text().partition("[submodules.rocm-systems]")
    labels = "".join(f'labels."{label}" = "A label"\n' for label in RULES.bump[SYSTEMS].labels)
    write("small/pack.toml", f'format = 2\njobs.a.run = "a"\n{labels}{"".join(submodules[1:])}')
    for name, value in github.env.items():
        monkeypatch.setenv(name, value)

    def apply(fails=lambda number: False):
        github.requests.clear()
        setattr(github, moment, lambda number, *_: error(400, "injected") if fails(number) else None)
        main(["bump", path, "--rules", "./small", "--repo", HOME, "--apply"], read_environment(os.environ))

    mended = set()  # Many failures leave the same state, and each state is run from once.
    apply()
    expected, methods = world.state(), [method for method, _ in github.requests]
    assert {*methods} == {"GET", "POST", "PATCH", "DELETE"}
    assert [len(pull["labels"]) for pull in open_pulls(world.home)] == [3]
    # A read leaves the same state whether it fails before or after it is served.
    for failing in (number for number, method in enumerate(methods, 1) if moment == "before" or method != "GET"):
        github.repos = copy.deepcopy(start)
        with suppress(ControlPlaneError):
            apply(lambda number, n=failing: number >= n if lasting else number == n)
            pytest.fail(f"the failure of request {failing} went unreported")
        if (left := json.dumps(world.state(), sort_keys=True)) not in mended:
            mended.add(left)
            apply()
            assert without_numbers(world.state()) == without_numbers(expected), f"request {failing}"
    assert len(mended) > 1


def without_numbers(state):
    return {
        name: (branches, sorted(json.dumps(pull | {"number": 0}) for pull in pulls))
        for name, (branches, pulls) in state.items()
    }
