import json
import os
import pty
import subprocess
import tomllib

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.github import ago, error
from support.past_runs import TimedJob
from support.records import PullRequest
from support.running import BIN, ROOT, cli, cli_plan, write

from control_plane.common.word_index import WordIndex
from control_plane.maintenance.timings.file import MARK

PACK = """
format = 2
repository = "acme/app"
workflows."ci.yml".on = ["push"]
jobs.lint.run = "make lint"
jobs.unit_tests = { run = "make test", matrix.python = ["3.11", "3.12"], matrix.db = ["pg", "pg-old"] }
"""
LINUX, WINDOWS = "Linux::release / ", "Windows::release / "
STAGES, TESTS = "Build Multi-Arch Stages / ", "Test gfx94X-dcgpu / "
JAX = f"{LINUX}Build JAX Wheels (3.12, rocm-jaxlib-v0.11.1, 0.11.1, ROCm/jax, device-all) / "
# Names as GitHub makes them from TheRock's workflows, each with the entry that it is to give.
THEROCK = {
    f"{LINUX}{STAGES}compiler-runtime / Stage - Compiler Runtime": ("build_rocm", "linux release compiler-runtime"),
    f"{WINDOWS}{STAGES}compiler-runtime / Stage - Compiler Runtime": ("build_rocm", "windows release compiler-runtime"),
    f"{LINUX}{STAGES}dctools-core / Stage - DC Tools Core": ("build_rocm", "linux release dctools-core"),
    f"{LINUX}{STAGES}runtime-tests / Stage - Runtime Tests": ("build_rocm", "linux release runtime-tests"),
    f"{LINUX}{STAGES}math-libs (gfx1151, gfx1151, false) / Stage - Math Libs (gfx1151)": (
        "build_rocm",
        "linux release math-libs gfx1151",
    ),
    f"{LINUX}{TESTS}Test Sanity Check / Test sanity (shard 1/1) (gfx94X-dcgpu)": (
        "test_rocm",
        "linux gfx94X-dcgpu sanity quick",
    ),
    f"{LINUX}{TESTS}Test hipdnn / Test hipdnn (shard 1/1) (gfx94X-dcgpu)": (
        "test_rocm",
        "linux gfx94X-dcgpu hipdnn quick",
    ),
    f"{LINUX}{TESTS}Test hipdnn-samples / Test hipdnn-samples (shard 1/1) (gfx94X-dcgpu)": (
        "test_rocm",
        "linux gfx94X-dcgpu hipdnn-samples quick",
    ),
    f"{WINDOWS}Test gfx110X-all / Test hip-tests (PAL) / Test hip-tests (PAL) (shard 1/1) (gfx110X-all)": (
        "test_rocm",
        "windows gfx110X-all hip-tests quick",
    ),
    f"{LINUX}Build DEB Packages / Build deb packages": ("build_native_linux", "deb"),
    f"{LINUX}Test RPM Install - rhel8 / Test Native Linux Packages Installation - rhel8": (
        "test_native_linux",
        "rpm rhel8",
    ),
    f"{WINDOWS}Build Python Packages / Build Python | multi-arch-release": ("build_rocm_python", "windows"),
    f"{LINUX}Test Python (gfx94X-dcgpu, linux-gfx942, 3.10) / Test ROCm wheels | gfx94X-dcgpu | py3.10 | ubi10": (
        "test_rocm_python",
        "linux gfx94X-dcgpu 3.10 ubi10",
    ),
    f"{LINUX}Build PyTorch (fat + split) / Build PyTorch | multi-arch-release | torch release/2.13 | py3.12": (
        "build_pytorch",
        "linux 3.12 release/2.13",
    ),
    f"{JAX}Build JAX | multi-arch-release | jax rocm-jaxlib-v0.11.1 | py 3.12": ("build_jax", "multiarch 0.11.1 3.12"),
    f"{JAX}Test | gfx94X-dcgpu | small | all / Test JAX | small | all | gfx94X-dcgpu": (
        "test_jax",
        "multiarch 0.11.1 3.12 all small",
    ),
}
THEROCK_HELPERS = [
    "setup / setup",
    "CI Summary",
    f"{LINUX}Copy Prebuilt Stages",
    f"{LINUX}{STAGES}Quartz - started - build ROCm",
    f"{LINUX}Validate Artifact Structure / Validate artifact structure",
    f"{LINUX}{TESTS}Configure test matrix (gfx94X-dcgpu)",
    f"{LINUX}{TESTS}Quartz - completed - test ROCm artifacts",
    f"{LINUX}Test DEB Install - ubuntu2404 / Prepare install context (package type, GPU arch, container image)",
    f"{LINUX}Test DEB Install - ubuntu2404 / Quartz - completed - test rpm/deb install",
    f"{JAX}Configure JAX Tests",
]


@pytest.fixture
def pack(tmp_path):
    return write(tmp_path / "rules/pack.toml", PACK).parent


@pytest.fixture
def therock(tmp_path):
    return write(tmp_path / "ours/pack.toml", 'format = 2\nextends = "therock"').parent


def push(github, *jobs, repository="acme/app", workflow="ci.yml", path="CMakeLists.txt", **fields):
    repo = github.repos[repository]
    repo.commit("main", {})
    sha = repo.commit("main", {path: str(len(repo.runs))})
    repo.add_run(len(repo.runs) + 1, sha, workflow=workflow, jobs=[TimedJob(*job) for job in jobs], **fields)


def pull_request(github, labels, *jobs):
    repo = github.repos["ROCm/TheRock"]
    branch = f"topic-{len(repo.pulls)}"
    repo.open_pull(branch, labels=labels, files=["CMakeLists.txt"])
    sha, timed = repo.commit(branch, {"CMakeLists.txt": branch}), [TimedJob(*job) for job in jobs]
    repo.add_run(len(repo.runs) + 1, sha, event="pull_request", head_branch=branch, jobs=timed)


def timings(github, pack, *arguments, status=0):
    return cli("timings", "--rules", pack, *arguments, env=github.env, status=status)


def learned(pack):
    return tomllib.loads((pack / "timings.toml").read_text())["minutes"]


def test_the_plan_is_priced_with_the_median_of_the_jobs_that_succeeded(github, pack):
    for minutes in (2, 3, 40):
        push(github, ("lint", minutes), ("unit_tests (3.12 pg)", 10), ("unit_tests (3.12 pg-old)", 20), ("gate", 1))
    push(github, ("lint", 0.1, "failure"), ("unit_tests (3.11 pg)", 1, "cancelled"), ("unit_tests (3.9 pg)", 7))
    done = timings(github, pack)
    assert learned(pack) == {"lint": {"*": 3}, "unit_tests": {"3.12 pg": 10, "3.12 pg-old": 20}}
    assert "  unit_tests (3.9 pg): 7.0 minutes in 1 run\n  gate: 3.0 minutes in 3 runs" in done.stderr
    assert "No successful job was found for unit_tests: 3.11 pg, 3.11 pg-old" in done.stderr
    cost = cli_plan("--rules", pack)["cost"]
    assert (cost["minutes"], cost["assumed_minutes"], cost["unpriced_jobs"]) == (33, 0, 2)
    assert github.writes == []


def test_jobs_are_matched_by_the_names_that_the_pack_gives_them(github, pack):
    named = PACK.replace('run = "make test"', 'run = "make test", name = "Py {python}"') + 'jobs.lint.name = "Style"'
    write(pack / "pack.toml", named)
    push(github, ("Style", 2), ("Py 3.12 (pg)", 10), ("Py 3.12 (pg-old)", 20), ("Py 3.11 (pg)", 5), ("Py 3.9 (pg)", 1))
    push(github, ("Py 3.12 (mysql)", 99))
    timings(github, pack)
    assert learned(pack) == {"lint": {"*": 2}, "unit_tests": {"3.12 pg": 10, "3.12 pg-old": 20, "3.11 pg": 5}}


def test_therocks_own_job_names_are_matched_and_its_helpers_are_not(github, therock):
    pull_request(github, [], *((name, index + 1) for index, name in enumerate([*THEROCK, *THEROCK_HELPERS])))
    done = timings(github, therock)
    found = {(g, frozenset(name.split())): m for g, table in learned(therock).items() for name, m in table.items()}
    assert found == {(g, frozenset(name.split())): index + 1 for index, (g, name) in enumerate(THEROCK.values())}
    assert all(f"  {name}: " in done.stderr for name in THEROCK_HELPERS)


def test_a_shorter_time_replaces_the_one_that_the_parent_measured(github, therock):
    pull_request(github, [], (f"{LINUX}{STAGES}comm-libs / Stage - Comm Libs", 4))
    timings(github, therock)
    assert cli_plan("--rules", therock)["stages"]["comm-libs"]["cost"]["minutes"] == 4


def test_each_test_level_is_learned_apart_and_a_run_that_contradicts_its_plan_is_left_out(github, therock):
    name = LINUX + TESTS + "Test {0} / Test {0} (shard {1}) (gfx94X-dcgpu)"
    pull_request(github, [], (name.format("rocfft", "1/1"), 3))
    pull_request(github, ["test_filter:full"], (name.format("rocfft", "1/2"), 50), (name.format("rocfft", "2/2"), 60))
    pull_request(github, ["test_filter:full"], (name.format("rocfft", "1/1"), 3), (name.format("rpp", "1/1"), 3))
    done = timings(github, therock)
    assert learned(therock) == {
        "test_rocm": {"linux gfx94X-dcgpu rocfft quick": 3, "linux gfx94X-dcgpu rocfft long full": 55}
    }
    assert "Left out of 1 run: test_rocm had other shards" in done.stderr


@pytest.mark.parametrize(("source", "level"), [("ROCm/TheRock", "long full"), ("someone/TheRock", "quick")])
def test_a_record_says_how_a_run_was_planned_unless_it_is_a_forks(github, workspace, therock, source, level):
    pull = PullRequest(workspace, github, source)
    pull.start(1, "opened", labels=["test_filter:full"])
    pull.finish(1)
    entry = pull.repo.run(1)
    entry["jobs"] = [TimedJob(f"{LINUX}{TESTS}Test rpp / Test rpp (shard 1/1) (gfx94X-dcgpu)", 9)]
    # The pull request has lost the label since.
    entry["run"]["head_branch"], pull.repo.branches["topic"] = "topic", entry["run"]["head_sha"]
    pull.pull |= {"files": ["CMakeLists.txt"], "source": source}
    pull.repo.pulls[:-1] = [other | {"head": "other"} for other in pull.repo.pulls[:-1]]
    timings(github, therock)
    assert learned(therock) == {"test_rocm": {f"linux gfx94X-dcgpu rpp {level}": 9}}


def test_a_push_is_planned_from_the_files_of_its_commit(github, therock):
    job = (f"{LINUX}{TESTS}Test rpp / Test rpp (shard 1/1) (gfx94X-dcgpu)", 9)
    push(github, job, repository="ROCm/TheRock", workflow="multi_arch_ci.yml", path="rocm-libraries")
    timings(github, therock)
    assert learned(therock) == {"test_rocm": {"linux gfx94X-dcgpu rpp long standard": 9}}


def test_runs_whose_facts_are_lost_are_left_out_with_the_reason(github, pack):
    push(github, ("lint", 2))
    push(github, ("lint", 50), event="workflow_dispatch")
    push(github, ("lint", 50), event="pull_request")
    push(github, ("lint", 50))
    github.before = lambda number, method, path: error(404, "Not Found") if path.endswith("/4/jobs") else None
    done = timings(github, pack)
    assert learned(pack) == {"lint": {"*": 2}}
    assert all(reason in done.stderr for reason in ("inputs of a dispatch", "no pull request", "has been deleted"))


def test_a_renamed_job_is_found_by_its_words_or_by_rename(github, pack):
    push(github, ("CI / Unit tests | py3.11 | PG", 5), ("Style", 2))
    assert "  Style: " in timings(github, pack).stderr
    assert learned(pack) == {"unit_tests": {"3.11 pg": 5}}
    done = timings(github, pack, "--rename", "Style=lint", "--rename", "Gone=lint")
    assert learned(pack)["lint"] == {"*": 2}
    assert "no job's name has 'Gone'" in done.stderr


def test_a_name_that_fits_two_jobs_equally_is_not_guessed(github, pack):
    push(github, ("lint", 1), ("unit_tests (3.11 3.12 pg)", 5))
    assert "  unit_tests (3.11 3.12 pg): " in timings(github, pack).stderr
    assert "unit_tests" not in learned(pack)


def test_runs_and_jobs_are_read_past_the_first_page(github, pack):
    for _ in range(100):
        push(github, event="workflow_dispatch")
    push(github, *((f"other {index}", 1) for index in range(100)), ("lint", 6))
    assert "nothing was written" in timings(github, pack, "--runs", 100, status=1).stderr
    timings(github, pack, "--runs", 101)
    assert learned(pack) == {"lint": {"*": 6}}


def test_a_short_rate_limit_is_waited_out(github, pack):
    push(github, ("lint", 2))
    github.before = lambda number, *_: error(403, "secondary rate limit", Retry_After="0") if number == 3 else None
    timings(github, pack)
    assert learned(pack) == {"lint": {"*": 2}}


@pytest.mark.parametrize(
    ("reply", "message"),
    [
        (error(429, "rate limit", Retry_After="900"), "try again in 900 seconds. Nothing was written. 1 of 2 runs"),
        (error(401, "Bad credentials"), "check the token"),
    ],
)
def test_a_failure_part_way_leaves_the_file_as_it_was(github, pack, reply, message):
    push(github, ("lint", 2))
    timings(github, pack)
    push(github, ("lint", 8))
    github.before = lambda number, method, path: reply if path.endswith("/2/jobs") else None
    assert message in timings(github, pack, status=1).stderr
    assert learned(pack) == {"lint": {"*": 2}}
    assert sorted(os.listdir(pack)) == ["pack.toml", "timings.toml"]


def test_learning_again_keeps_what_was_not_seen_again(github, pack):
    push(github, ("lint", 2), ("unit_tests (3.11 pg)", 5))
    timings(github, pack)
    github.repos["acme/app"].runs.clear()
    push(github, ("lint", 1))
    timings(github, pack)
    assert learned(pack) == {"lint": {"*": 1}, "unit_tests": {"3.11 pg": 5}}


def test_what_another_file_sets_stays_and_is_not_set_twice(github, pack):
    write(
        pack / "mine.toml", 'minutes.lint = 9\nminutes.unit_tests = { "PG 3.11" = 9 }\nassumed_minutes.unit_tests = 1'
    )
    push(github, ("lint", 2), ("unit_tests (3.11 pg)", 5), ("unit_tests (3.12 pg)", 6))
    assert "mine.toml sets lint '*', and that stays" in timings(github, pack).stderr
    assert learned(pack) == {"unit_tests": {"3.12 pg": 6}}
    assert cli_plan("--rules", pack)["cost"]["minutes"] == 9 + 9 + 6 + 1 + 1


def test_a_duration_is_named_by_what_lasts_from_run_to_run(github, pack):
    write(pack / "more.toml", 'components.api.paths = ["api/**"]\njobs.pack.matrix.part = "affected"')
    write(pack / "row.toml", 'jobs.pack.row = { commit = "{sha}", part = "{part}" }')
    push(github, (f"pack ({'f' * 40} api)", 2), path="api/a.py")
    timings(github, pack)
    assert learned(pack) == {"pack": {"api": 2}}
    assert cli_plan("--rules", pack)["jobs"]["pack"]["cost"]["minutes"] == 2


def test_names_stay_text(github, pack):
    write(pack / "more.toml", """jobs.odd.matrix.word = ['a"b\\c', "é]"]""")
    push(github, ('odd (a"b\\c)', 2), ("odd (é])", 3), ("::error::x\n\x1b[2J", 1))
    done = timings(github, pack)
    assert learned(pack) == {"odd": {'a"b\\c': 2, "é]": 3}}
    assert "\x1b" not in done.stderr
    assert not any(line.lstrip().startswith("::") for line in done.stderr.splitlines())


@pytest.mark.parametrize(
    "text", ["minutes.lint = 4\n", '# Written by `control-plane timings`.\njobs.mine.run = "make"\n']
)
def test_a_file_with_someone_elses_work_is_never_overwritten(github, pack, text):
    write(pack / "timings.toml", text)
    assert "timings.toml" in timings(github, pack, status=2).stderr
    assert (pack / "timings.toml").read_text() == text
    assert github.requests == []


def test_a_built_in_pack_is_only_printed_for(github):
    pull_request(github, [], (f"{LINUX}Build DEB Packages / Build deb packages", 4))
    assert 'extends = "therock"' in timings(github, "therock", status=2).stderr
    assert tomllib.loads(timings(github, "therock", "--dry-run").stdout) == {
        "minutes": {"build_native_linux": {"deb": 4}}
    }
    assert not (ROOT / "rules/therock/timings.toml").exists()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--runs", "0"], "from 1 to 1000"),
        (["--repo", "acme"], "OWNER/NAME"),
        (["--repo", "acme/other"], "was not found"),
        (["--workflow", "cii.yml"], "did you mean 'ci.yml'"),
        (["--rename", "lint"], "OLD=NEW"),
    ],
)
def test_bad_input_names_the_fix(github, pack, arguments, message):
    push(github, ("lint", 2))
    assert message in timings(github, pack, "--repo", "acme/app", *arguments, status=2).stderr
    assert not (pack / "timings.toml").exists()


def test_a_pack_that_names_no_repository_or_workflow_asks_for_them(github, pack):
    write(pack / "pack.toml", 'format = 2\njobs.lint.run = "make lint"')
    push(github, ("lint", 2))
    assert "--repo" in timings(github, pack, status=2).stderr
    assert "--workflow. acme/app has: ci.yml" in timings(github, pack, "--repo", "acme/app", status=2).stderr
    timings(github, pack, "--repo", "acme/app", "--workflow", "ci.yml")
    assert learned(pack) == {"lint": {"*": 2}}


def test_only_a_terminal_gets_a_progress_bar(github, pack):
    push(github, ("lint", 2))
    assert "Reading runs" not in timings(github, pack).stderr
    screen, terminal = pty.openpty()
    command = [BIN / "control-plane", "timings", "--rules", pack]
    subprocess.run(command, env=github.env | {"TERM": "xterm"}, stderr=terminal, check=True, timeout=60)
    assert b"Reading runs" in os.read(screen, 65536)
    os.close(screen), os.close(terminal)


def test_a_forks_run_is_planned_as_the_pull_request_that_it_belonged_to(github, therock):
    repo = github.repos["ROCm/TheRock"]
    fork = {"source": "someone/TheRock", "files": ["CMakeLists.txt"], "state": "closed"}
    repo.open_pull("patch-1", created_at=ago(days=9), **fork)
    repo.open_pull("patch-1", created_at=ago(days=5), labels=["test_filter:full"], **fork)
    repo.open_pull("patch-1", created_at=ago(days=4), **fork | {"source": "another/TheRock"})
    repo.open_pull("patch-1", created_at=ago(days=1), **fork)
    job = TimedJob(f"{LINUX}{TESTS}Test rpp / Test rpp (shard 1/1) (gfx94X-dcgpu)", 9)
    repo.add_run(1, "a" * 40, hours=72, event="pull_request", head_branch="patch-1", source=fork["source"], jobs=[job])
    timings(github, therock)
    assert learned(therock) == {"test_rocm": {"linux gfx94X-dcgpu rpp long full": 9}}


def label_event(kind, name, hours):
    return {"event": kind, "label": {"name": name, "color": "ffffff"}, "created_at": ago(hours=hours)}


@pytest.mark.parametrize(
    ("labels", "events", "level"),
    [
        (["test_filter:full"], [("labeled", 1)], "quick"),
        (["test_filter:full"], [("labeled", 9)], "long full"),
        ([], [("labeled", 9), ("unlabeled", 3), ("labeled", 2), ("unlabeled", 1)], "long full"),
    ],
)
def test_a_run_with_no_record_is_planned_from_the_labels_and_files_of_its_time(github, therock, labels, events, level):
    repo = github.repos["ROCm/TheRock"]
    then = repo.commit("topic", {"CMakeLists.txt": "changed"}, parent=repo.commit("main", {}))
    repo.commit("topic", {"rocm-libraries": ["gitlink", "b" * 40]})  # Today's files would raise the test level.
    history = [label_event(kind, "test_filter:full", hours) for kind, hours in events]
    repo.open_pull("topic", labels=labels, files=["CMakeLists.txt", "rocm-libraries"], events=history)
    job = TimedJob(f"{LINUX}{TESTS}Test rpp / Test rpp (shard 1/1) (gfx94X-dcgpu)", 9)
    repo.add_run(1, then, hours=5, event="pull_request", head_branch="topic", jobs=[job])
    timings(github, therock)
    assert learned(therock) == {"test_rocm": {f"linux gfx94X-dcgpu rpp {level}": 9}}


def priced_alone(pack, group, **matrix):
    """Return the minutes of the group when its matrix has only this one row."""
    axes = "\n".join(f"jobs.{group}.matrix.{key} = [{json.dumps(value)}]" for key, value in matrix.items())
    write("alone/pack.toml", f'format = 2\njobs.{group}.run = "x"\n{axes}')
    write("alone/timings.toml", (pack / "timings.toml").read_text())
    return cli_plan("--rules", "./alone")["jobs"][group]["cost"]["minutes"]


CROSS = 'jobs.cross = { run = "make", matrix.host = ["x86", "arm"], matrix.guest = ["x86", "arm"] }'
CROSS_MINUTES = {("x86", "x86"): 90, ("x86", "arm"): 10, ("arm", "x86"): 50, ("arm", "arm"): 3}


@pytest.mark.parametrize("name", ["cross ({} {})", "cross ({}, {})", "CI / Cross build on {} for {}"])
def test_the_same_words_in_another_order_are_another_job(github, pack, name):
    write(pack / "cross.toml", CROSS)
    push(github, *((name.format(*row), minutes) for row, minutes in CROSS_MINUTES.items()))
    timings(github, pack)
    assert {row: priced_alone(pack, "cross", host=row[0], guest=row[1]) for row in CROSS_MINUTES} == CROSS_MINUTES


def test_an_earlier_releases_file_keeps_its_meaning_until_its_average_is_learned_apart(github, pack):
    write(pack / "cross.toml", CROSS)
    write(pack / "timings.toml", f'{MARK}\n[minutes.cross]\n"x86 arm" = 30\n"arm arm" = 3\n')
    assert [priced_alone(pack, "cross", host="arm", guest=guest) for guest in ("x86", "arm")] == [30, 3]
    push(github, ("cross (x86 arm)", 10), ("cross (arm x86)", 50))
    timings(github, pack)
    assert learned(pack) == {"cross": {"arm arm": 3, "x86>arm": 10, "arm>x86": 50}}


def test_a_job_that_is_learned_again_without_its_twin_stays_apart_from_it(github, pack):
    write(pack / "cross.toml", 'jobs.cross = { run = "make", matrix.host = ["x86"], matrix.guest = ["arm"] }')
    write(pack / "timings.toml", f'{MARK}\n[minutes.cross]\n"x86>arm" = 10\n"arm>x86" = 50\n')
    push(github, ("cross (x86 arm)", 12), ("cross (arm x86)", 70))
    timings(github, pack)
    assert learned(pack) == {"cross": {"x86>arm": 12, "arm>x86": 50}}


def test_order_counts_beside_a_commit_and_gives_way_to_a_figure_set_by_hand(github, pack):
    row = 'row = { commit = "{sha}", host = "{host}", guest = "{guest}" }'
    write(pack / "cross.toml", CROSS.replace('run = "make"', f'run = "make", {row}'))
    push(github, *((f"cross ({'f' * 40} {host} {guest})", own) for (host, guest), own in CROSS_MINUTES.items()))
    timings(github, pack)
    assert cli_plan("--rules", pack)["jobs"]["cross"]["cost"]["minutes"] == 90 + 10 + 50 + 3
    write(pack / "mine.toml", 'minutes.cross."arm x86" = 1')
    assert "mine.toml sets cross 'x86>arm'" in timings(github, pack).stderr
    assert cli_plan("--rules", pack)["jobs"]["cross"]["cost"]["minutes"] == 90 + 1 + 1 + 3


def test_names_that_differ_only_in_punctuation_are_two_jobs(github, pack):
    minutes = {"c": 1, "c#": 2, "numpy<2": 3, "numpy>2": 4, "a-b": 5, "ab": 6}
    write(pack / "more.toml", f"jobs.odd.matrix.word = {list(minutes)}")
    push(github, *((f"odd ({word})", own) for word, own in minutes.items()))
    timings(github, pack)
    assert learned(pack) == {"odd": minutes}


@pytest.mark.parametrize(
    ("systems", "jobs", "expected"),
    [
        (["ubuntu-24.04", "ubuntu-24.04-arm"], ["(ubuntu-24.04)", "(ubuntu-24.04-arm)"], [5, 40]),
        (["linux"], ["linux (ubuntu-24.04)", "linux (ubuntu-24.04-arm)"], [5]),
        (["linux"], ["linux", "linux"], [5]),
        (["linux", "linux arm64"], ["windows", "linux"], []),
    ],
)
def test_a_job_on_an_arm_runner_is_not_taken_for_an_x86_one(github, pack, systems, jobs, expected):
    write(pack / "more.toml", f"jobs.wheels.matrix.os = {systems}")
    x86, arm = (f"Wheels {name}" for name in jobs)
    push(github, ("lint", 1), (x86, 5), (arm, 40, "success", "ubuntu-24.04-arm"))
    timings(github, pack)
    assert learned(pack).get("wheels", {}) == dict(zip(systems, expected, strict=False))


WORDS = st.sets(st.sampled_from("abcdef"))


@given(st.lists(WORDS), WORDS)
def test_the_index_of_words_finds_what_trying_each_would(items, words):
    index = WordIndex()
    for number, own in enumerate(items):
        index.add(own, number)
    assert sorted(index.within(words)) == [number for number, own in enumerate(items) if own <= words]
