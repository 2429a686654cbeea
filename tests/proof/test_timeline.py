"""`replay --timeline`, on timelines that are small enough to work out by hand. Times are minutes from the start."""

import json
from datetime import UTC, datetime, timedelta

import pytest
from support.running import RULES, cli, write

from control_plane.gather.fixtures.read import to_fixture

START = datetime(2026, 7, 1, tzinfo=UTC)
FIRST_COMMIT = "f" * 7

JOBS = """
format = 2
skip_passed = true
push_base = "before"
ignore = ["**.md"]
components.api.paths = ["api/**"]
components.web.paths = ["web/**"]
jobs.api = { when = { affected = "api" }, run = "make api" }
jobs.web = { when = { affected = "web" }, run = "make web" }
minutes = { api = 30, web = 20 }
"""
STAGES = """
format = 2
push_base = "before"
batch_pushes = "{batch}"
inputs = { batch.default = false, wait.default = "0" }
stages = { core = {}, app.needs = ["core"] }
components.core = { paths = ["core/**"], stage = "core" }
components.app = { paths = ["app/**"], stage = "app", needs = ["core"] }
jobs.build = { matrix.stage = "stages", run = "make $STAGE" }
minutes.build = { core = 60, app = 10 }
reuse = { mode = "apply", several_runs = true, wait_minutes = "{wait}" }
"""


def entry(event, minute, paths, more):
    time = (START + timedelta(minutes=minute)).isoformat()
    return {"id": f"at {minute}", "event": event, "time": time, "changed_paths": list(paths), **more}


def push(minute, *paths, **more):
    return entry("push", minute, paths, more)


def pull_request(minute, *paths, pr=1, since=None, **more):
    return entry("pull_request", minute, paths, {"pr": pr, "since_previous_push": since, **more})


def replay(pack, entries, *arguments, status=0):
    write("ci-rules/pack.toml", pack)
    write("timeline.jsonl", "".join(json.dumps(one) + "\n" for one in entries))
    return cli("replay", "timeline.jsonl", *arguments, status=status)


def figures(pack, entries, *arguments):
    return json.loads(replay(pack, entries, "--timeline", "--format=json", *arguments).stdout)


def minutes(pack, entries, *arguments):
    found = figures(pack, entries, *arguments)
    return found["minutes"], found["minutes_without_savings"]


def plans(pack, entries, *arguments):
    lines = replay(pack, entries, "--timeline", "--format=jsonl", *arguments).stdout.splitlines()
    return {line["id"]: line["plan"] for line in map(json.loads, lines)}


def test_a_second_push_repeats_only_what_it_touches():
    entries = [pull_request(0, "api/a", "web/w"), pull_request(60, "api/a", "web/w", since=["web/w"])]

    assert figures(JOBS, entries) == {
        "minutes": 50 + 20,
        "minutes_without_savings": 50 + 50,
        "stage_builds": 0,
        "stage_builds_without_savings": 0,
        "mean_minutes_to_green": (30 + 20) / 2,
    }


@pytest.mark.parametrize(
    ("second", "its_minutes"),
    [
        ({"since": ["README.md"]}, 0),
        ({"since": None}, 50),
        ({"since": [], "pr": 2}, 50),
        ({"since": [], "fork": True}, 50),
        ({"since": [], "labels": ["ci:force"]}, 50),
        ({"since": [], "base": "abcdef0"}, 50),
        ({"since": [], "changed_paths": None}, 50),
    ],
)
def test_a_second_push_is_spared_only_what_is_known_to_be_the_same(second, its_minutes):
    entries = [pull_request(0, "api/a", "web/w"), pull_request(60, "api/a", "web/w", **second)]

    assert minutes(JOBS, entries) == (50 + its_minutes, 100)


@pytest.mark.parametrize(
    ("later", "their_minutes"),
    [
        ({300: ["core/b"]}, 70),
        ({300: ["core/b"], 600: []}, 70),
        ({300: ["core/b"], 305: []}, 5 + 70),
        ({300: ["core/b"], 600: ["core/b"]}, 70 + 70),
    ],
)
def test_a_path_that_only_since_previous_push_names_has_changed(later, their_minutes):
    entries = [pull_request(0, "app/a"), *(pull_request(at, "app/a", since=since) for at, since in later.items())]

    assert figures(STAGES, entries)["minutes"] == 70 + their_minutes


def test_a_path_that_main_changed_between_two_pushes_is_still_as_on_main():
    on_main = push(100, "core/b", warm_up=True)
    entries = [pull_request(0, "app/a"), on_main, pull_request(300, "app/a", since=["core/b"])]

    assert figures(STAGES, entries)["minutes"] == 70 + 10


@pytest.mark.parametrize(("hours", "its_minutes"), [(71, 0), (73, 30)])
def test_a_proof_expires(hours, its_minutes):
    entries = [pull_request(0, "api/a"), pull_request(hours * 60, "api/a", since=[])]

    assert minutes(JOBS, entries) == (30 + its_minutes, 60)


def test_a_cancelled_run_is_charged_what_it_spent_and_proves_only_what_had_ended():
    entries = [pull_request(0, "api/a", "web/w"), pull_request(25, "api/a", "web/w", since=["README.md"])]

    found = figures(JOBS, entries)

    assert (found["minutes"], found["minutes_without_savings"]) == (25 + 20 + 30, 25 + 20 + 50)
    assert found["mean_minutes_to_green"] == (55 + 30) / 2


def test_a_change_on_the_base_runs_what_it_affects_again():
    entries = [
        pull_request(0, "api/a", "web/w", base=FIRST_COMMIT),
        push(40, "api/b", base=FIRST_COMMIT, sha="a" * 7, warm_up=True),
        pull_request(100, "api/a", "web/w", base="a" * 7, since=["api/b"]),
    ]

    assert minutes(JOBS, entries) == (50 + 30, 100)


def test_a_pull_request_does_not_rely_on_its_run_with_another_pack():
    entries = [
        pull_request(0, "api/a"),
        pull_request(60, "api/a", "ci-rules/pack.toml", since=["ci-rules/pack.toml"]),
        pull_request(120, "api/a", since=["ci-rules/pack.toml"]),
    ]

    [left_out] = plans(JOBS, entries)["at 120"]["jobs"]["api"]["left_out"]

    assert left_out["proof"]["run_id"] == "1"
    assert minutes(JOBS, entries) == (30 + 50 + 0, 30 + 50 + 30)


def test_a_push_answers_for_those_that_have_not_passed_yet():
    pack = JOBS.replace('push_base = "before"', "").replace("skip_passed = true", "")
    entries = [push(0, "api/a", warm_up=True), push(100, "api/a"), push(110, "web/w"), push(200, "web/w")]

    assert minutes(pack, entries) == (30 + 50 + 20, 30 + 50 + 20)


def test_a_workflow_in_the_checkout_decides_what_has_a_key():
    pack = JOBS.replace('run = "make web"', 'run = "make web", env.ID = "${{ github.sha }}"')
    write("ci-rules/pack.toml", pack)
    cli("workflow", "--action", "acme/control-plane@v1", "--output", ".github/workflows/ci.yml")
    entries = [pull_request(0, "api/a", "web/w"), pull_request(60, "api/a", "web/w", since=[])]

    assert minutes(pack, entries) == (50 + 20, 100)


@pytest.mark.parametrize(("minute", "its_minutes", "stages"), [(59, 70, 2), (60, 10, 1), (600, 10, 1)])
def test_a_stage_is_copied_only_once_its_job_has_ended(minute, its_minutes, stages):
    entries = [push(0, "core/c", warm_up=True), pull_request(minute, "app/a")]

    assert figures(STAGES, entries) == {
        "minutes": its_minutes,
        "minutes_without_savings": 70,
        "stage_builds": stages,
        "stage_builds_without_savings": 2,
        "mean_minutes_to_green": its_minutes,
    }


def test_a_branch_copies_nothing_from_a_pull_request():
    entries = [pull_request(0, "README.md", changed_paths=[], warm_up=True), push(100, "app/a")]

    assert minutes(STAGES, entries) == (70, 70)


@pytest.mark.parametrize(
    ("paths", "limit", "its_minutes", "to_green"),
    [(["app/a"], 40, 10, 40 + 10), (["app/a"], 39, 70, 70), (["core/c"], 300, 70, 70), ([], 300, 0, 50)],
)
def test_a_run_that_waits_ends_no_earlier_than_what_it_waits_for(paths, limit, its_minutes, to_green):
    entries = [push(0, "core/c", warm_up=True), pull_request(20, *paths)]

    found = figures(STAGES, entries, "--input", f"wait={limit}")

    assert (found["minutes"], found["mean_minutes_to_green"]) == (its_minutes, to_green)


def test_a_workflow_with_no_job_that_waits_builds_the_stage_too():
    write("ci-rules/pack.toml", STAGES)
    cli("workflow", "--action", "acme/control-plane@v1", "--output", ".github/workflows/ci.yml")
    entries = [push(0, "core/c", warm_up=True), pull_request(20, "app/a"), pull_request(60, "app/a", pr=2)]

    done = replay(STAGES, entries, "--timeline", "--format=json", "--input=wait=300")

    assert json.loads(done.stdout)["minutes"] == 70 + 10
    assert "has no job that runs `wait`" in done.stderr


def test_a_batch_runs_once_for_all_that_was_pushed_meanwhile():
    entries = [push(0, "core/c"), push(10, "core/c"), push(20, "app/a")]

    assert figures(STAGES, entries, "--input=batch=true") == {
        "minutes": 70 + 70,
        "minutes_without_savings": 3 * 70,
        "stage_builds": 4,
        "stage_builds_without_savings": 6,
        "mean_minutes_to_green": round((70 + 130 + 120) / 3, 1),
    }


def test_a_batch_runs_the_jobs_of_the_pushes_that_it_replaced():
    pack = "batch_pushes = true" + JOBS
    entries = [push(0, "api/a"), push(100, "api/a"), push(105, "web/w"), push(110, "README.md")]

    found = plans(pack, entries)

    assert list(found) == ["at 0", "at 100", "at 110"]
    assert [found["at 110"]["jobs"][group]["action"] for group in ("api", "web")] == ["skip", "run"]


def test_many_replaced_pushes_do_not_hide_the_run_before_them():
    replaced = [push(minute, "app/a") for minute in range(1, 13)]
    entries = [push(0, "core/c", warm_up=True), *replaced]

    assert minutes(STAGES, entries, "--input=batch=true") == (10, 12 * 70)


def test_the_text_sets_the_figures_side_by_side():
    entries = [push(0, "core/c"), pull_request(100, "app/a")]

    lines = [" ".join(line.split()) for line in replay(STAGES, entries, "--timeline").stdout.splitlines()]

    assert lines[0] == "Played in time, 2 pushes take 1.3 machine hours: 57.1% of the time without savings."
    assert "stage builds 3 4 75.0%" in lines
    assert "mean time to green 40 min 1 h 10 min 57.1%" in lines


def test_a_pack_with_no_durations_is_told_so():
    done = replay(JOBS.partition("minutes")[0], [push(0, "api/a")], "--timeline")

    assert "no time" in done.stdout
    assert "give their `minutes`" in done.stderr


def test_a_base_that_no_push_made_is_named():
    entries = [push(0, "core/c", base=FIRST_COMMIT, warm_up=True), pull_request(100, "app/a", base="abcdef0")]

    done = replay(STAGES, entries, "--timeline", "--format=json")

    assert json.loads(done.stdout)["minutes"] == 70
    assert "unlike any other commit: abcdef0" in done.stderr


def test_a_plain_replay_of_a_timeline_says_once_what_it_leaves_aside():
    done = replay(JOBS, [pull_request(0, "api/a"), push(5, "web/w", warm_up=True)], "--format=jsonl")

    assert [json.loads(line)["plan"]["warnings"] for line in done.stdout.splitlines()] == [[], []]
    assert done.stderr.count("--timeline") == 1


@pytest.mark.parametrize(
    ("entries", "arguments", "words"),
    [
        ([{"event": "push"}], [], "timeline.jsonl:1: with --timeline, each fixture needs an event and a time"),
        ([push(0, time="noon")], [], "must be a time such as"),
        ([push(0, time="9999-12-31T23:59:00Z")], [], "in a year from"),
        ([push(5), push(4)], [], "timeline.jsonl:2: its time is before that of timeline.jsonl:1"),
        ([push(0, base="main")], [], "base: must be a commit id"),
        ([pull_request(0, pr="one")], [], "pr: should be a valid integer"),
        ([pull_request(0, pr=True)], [], "pr: should be a valid integer"),
        ([push(0, pr=3)], [], "remove pr, since only a pull request has it"),
        ([push(0, since_previous_push=[])], [], "remove since_previous_push"),
        (
            [push(0), push(1), push(2, warm_up=True)],
            [],
            "timeline.jsonl:3: it has warm_up, but follows timeline.jsonl:1",
        ),
        ([pull_request(0), pull_request(1, warm_up=True)], [], "it has warm_up, but follows"),
        ([pull_request(0, since="api/a")], [], "since_previous_push must be a list"),
        ([push(0, warmup=True)], [], "did you mean 'warm_up'?"),
        ([push(0, warm_up=True)], [], "nothing to count"),
        ([push(0, assume_baseline=True)], [], "remove assume_baseline"),
        ([push(0)], ["--against=starter"], "leave out --against"),
        ([push(0)], ["--assume-baseline"], "leave out --assume-baseline"),
    ],
)
def test_a_bad_timeline_is_refused(entries, arguments, words):
    done = replay(JOBS, entries, "--timeline", "--format=jsonl", *arguments, status=2)

    assert words in done.stderr
    assert done.stdout == ""


def test_the_options_of_a_timeline_need_each_other():
    assert "add --timeline" in replay(JOBS, [push(0)], "--format=json", status=2).stderr
    assert "needs a file" in cli("replay", "--timeline", "--commits=HEAD", status=2).stderr


def test_other_changed_paths_drop_the_keys_and_evidence_of_a_saved_run():
    saved = {"event": "push", "key_facts": {}, "evidence": {"now": START.isoformat()}}

    assert to_fixture("saved", saved, RULES, {}).evidence
    changed = to_fixture("saved", saved, RULES, {"changed_paths": ["api/a"]})
    assert (changed.key_facts, changed.evidence) == (None, None)
