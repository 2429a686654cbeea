"""Files that are too large are refused by name, before they fill the memory."""

import json
import resource
import subprocess

import pytest
from support.running import BIN, cli, cli_plan, write

from control_plane.common import files
from control_plane.gather.fixtures import files as fixture_files
from control_plane.gather.fixtures import paths, read

PUSH = {"event": "push"}
MANY = range(200)
SMALL_PACK = "--rules=starter"  # The snapshot of TheRock is over the small limits.


@pytest.fixture
def small_limits(monkeypatch):
    """The limits keep their order of size, so that small files can meet each one."""
    monkeypatch.setattr(files, "MAX_JSON_VALUES", 1000)
    monkeypatch.setattr(files, "MAX_JSON_CONTAINERS", 500)
    monkeypatch.setattr(fixture_files, "MAX_FIXTURES", 100)
    monkeypatch.setattr(read, "MAX_KEYS", 100)
    monkeypatch.setattr(read, "MAX_OTHER_VALUES", 100)
    monkeypatch.setattr(paths, "MAX_PATHS", 300)


@pytest.mark.usefixtures("small_limits")
@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("f.json", PUSH | {"x": [1] * 2000}, "more than 1,000 values"),
        ("f.json", PUSH | {"x": [[]] * 600}, "more than 500 lists and objects"),
        ("f.jsonl", '{"x": [[], [], [], [], [], [], [], []]}\n' * 90, "more than 500 lists and objects"),
        ("f.jsonl", '{"event": "push"}\n' * 200, "more than 100 fixtures"),
        ("f.json", [PUSH] * 200, "more than 100 fixtures"),
        ("f.json", PUSH | {f"key{n}": n for n in MANY}, "more than 100 keys"),
        ("f.json", PUSH | {"changed_paths": [None] * 200}, "more than 100 values besides its paths"),
        ("f.json", PUSH | {"expect_rows": {"changed_paths": ["a"] * 200}}, "more than 100 values besides its paths"),
        ("f.json", PUSH | {"changed_paths": ["a"] * 400}, "more than 300 paths"),
        ("f.json", PUSH | {"changed_paths": ["a/" * 20_000]}, "a path of over 32,767 characters"),
        ("f.toml", f'event = "push"\nbaselines = {[*MANY]}', "more than 100 values besides its paths"),
    ],
    ids=lambda value: str(value)[:40],
)
def test_each_shape_meets_a_limit(name, content, message):
    problem = cli("plan", SMALL_PACK, write(name, content), status=2).stderr
    assert problem.startswith(f"error: {name}: ")
    assert message in problem


@pytest.mark.usefixtures("small_limits")
def test_paths_do_not_count_as_other_values():
    paths = [f"core/{n}.c" for n in MANY]
    baseline = {"run_id": "1", "sha": "a" * 40, "repository": "a/b", "age_hours": 1, "ancestor": True}
    fixture = PUSH | {"changed_paths": paths, "added_paths": paths, "baselines": [baseline | {"changed_paths": paths}]}
    assert cli_plan(SMALL_PACK, write("f.json", fixture))["jobs"]["build"]["action"] == "run"


def test_a_plan_with_too_many_values_never_reaches_the_validator():
    plan = write("plan.json", {"jobs": {"a": {"matrix": [None] * files.MAX_VALUES}}})
    done = cli("gate", "--plan", plan, "--needs", write("needs.json", {}), status=2)
    assert "plan.json: more than 500,000 values" in done.stderr


def test_toml_that_would_take_minutes_is_refused_at_once():
    fixture = write("f.toml", 'event = "push"\n#' + "x" * files.MAX_TOML_CHARACTERS)
    assert "f.toml: TOML may be 16 MiB at most" in cli("plan", fixture, status=2).stderr


def test_a_toml_key_that_would_fill_the_memory_is_refused_at_once():
    fixture = write("f.toml", "a." * 100_000 + "a = 1")
    assert "f.toml: nested more than 100 levels" in cli("plan", fixture, status=2).stderr


def test_under_a_small_cap_a_small_file_is_read_and_a_large_one_refused():
    def plan(name):
        cap = (200 * 2**20, 200 * 2**20)
        command = [BIN / "control-plane", "plan", "--rules=starter", name]
        return subprocess.run(
            command, capture_output=True, text=True, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, cap)
        )

    assert plan(write("small.json", PUSH)).returncode == 0
    done = plan(write("large.json", json.dumps(PUSH)[:-1] + ', "x": [' + '{"a":1},' * 1_500_000 + "1]}"))
    assert (done.returncode, done.stderr.partition(";")[0]) == (
        2,
        "error: large.json: too large for the memory that is free",
    )
