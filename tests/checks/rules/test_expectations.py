"""What a fixture can assert, and what `check` says when that is not so."""

import pytest
from support.running import cli, write

PACK = """format = 2
jobs.test.matrix = { python = ["3.10", "3.12"], os = ["linux", "mac"] }
jobs.test.row = { python = "{python}", os = "{os}", shards = 2, slow.when.os = "mac" }
jobs.test.named_by = ["python", "os"]
jobs.docs.when.event = "schedule"
outputs.kind = "quick"
warn = [{ why = "a fork has no secrets", when.fork = true }]
step_outputs.config.json = { tested.when.plan.running = "test", rows = { from = "test", json.os = "{item.os}" } }
"""


def check(expectations, status):
    write("pack/pack.toml", PACK)
    done = cli("check", "--rules", "pack", write("f.json", {"event": "push"} | expectations), status=status)
    return done.stdout + done.stderr


def test_expectations_that_are_met():
    expectations = {
        "expect": {"Test": "RUN", "docs": "skip"},
        "expect_rows": {"test": [{"python": "3.10", "os": "mac", "slow": True}, {"shards": 2}], "docs": 0},
        "expect_no_rows": {"test": [{"os": "linux", "slow": True}]},
        "expect_outputs": {"kind": "quick", "docs": "skip", "config": {"tested": True, "rows": [{"os": "mac"}]}},
    }
    assert "1 fixture: 0 problems" in check(expectations | {"expect_warnings": []}, 0)
    assert "1 fixture: 0 problems" in check({"fork": True, "expect_warnings": ["no secrets"]}, 0)


@pytest.mark.parametrize(
    ("expectations", "message"),
    [
        ({"expect": {"docs": "run"}}, "docs should be run, but is skip: it runs only if event is schedule"),
        ({"expect_rows": {"test": 9}}, "test should have 9 rows, but has 4"),
        (
            {"expect_rows": {"test": [{"python": "3.12", "os": "mac", "shards": 3}]}},
            'the nearest has python = "3.12", os = "mac", shards = 2',
        ),
        ({"expect_no_rows": {"test": [{"slow": True}]}}, 'but has python = "3.10", os = "mac", slow = true'),
        ({"expect_outputs": {"kind": "full"}}, 'the output kind should be "full", but is "quick"'),
        ({"expect_outputs": {"kind": {"a": 1}}}, "the output kind should be JSON"),
        ({"expect_outputs": {"config": {"tested": 1}}}, "config.tested should be 1, but is true"),
        ({"expect_outputs": {"config": {"testd": True}}}, "did you mean 'tested'"),
        ({"expect_outputs": {"config": {"rows": []}}}, "config.rows should be []"),
        (
            {"expect_outputs": {"config": {"rows": [{"os": "bsd"}]}}},
            'in the nearest, config.rows[0].os should be "bsd"',
        ),
        ({"expect_outputs": {"docs_matrix": [{}]}}, "but is []"),
        ({"expect_warnings": ["no secrets"]}, 'should have a warning with "no secrets", but has none'),
        ({"fork": True, "expect_warnings": []}, "should have no warning, but has: a fork has no secrets"),
    ],
)
def test_misses(expectations, message):
    found = check(expectations, 1)
    assert "problem: f.json: " in found
    assert message in found


@pytest.mark.parametrize(
    ("expectations", "message"),
    [
        ({"expect": {"tests": "run"}}, "did you mean 'test'"),
        ({"expect_no_rows": {"test": [{"pyton": "3.9"}]}}, "did you mean 'python'"),
        ({"expect_no_rows": {"test": [{"python": 3.10}]}}, "put python in quotes"),
        ({"expect_rows": {"test": []}}, "asserts nothing"),
        ({"expect_rows": {"test": [{}]}}, "asserts nothing"),
        ({"expect_rows": {"test": {"os": "mac"}}}, "a number or a list of rows"),
        ({"expect_outputs": {"knd": "quick"}}, "did you mean 'kind'"),
        ({"expect_warnings": [" "]}, "asserts nothing"),
    ],
)
def test_an_expectation_that_could_never_be_tested_is_bad_input(expectations, message):
    found = check(expectations, 2)
    assert "f.json: " in found
    assert message in found


def test_an_ignored_key_gets_a_note():
    assert "'author' is unknown and ignored" in check({"author": "a"}, 0)


@pytest.mark.parametrize("key", ["expect_output", "Expect-Warning", "expected_machine_hours"])
def test_an_unknown_expectation_is_a_problem(key):
    assert f"f.json: nothing tests the unknown key {key.lower().replace('-', '_')!r}" in check({key: {}}, 1)
