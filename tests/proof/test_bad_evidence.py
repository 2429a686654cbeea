"""Evidence that cannot be used proves nothing: the row runs, planning goes on, and the plan says why.

Each test spoils one history in many ways, because making a history takes much longer than planning it again.
"""

import copy
import json
import threading

import pytest
import urllib3
from support.github import error
from support.project import Project
from support.running import ROOT
from support.servers import DROP

from control_plane.gather.history import evidence, records

FAILURES = {
    **{status: error(status, "no") for status in (401, 403, 404, 410, 429, 500, 502, 503)},
    "rate limit": error(403, "API rate limit exceeded", Retry_After=3600),
    "malformed JSON": (200, {}, b"{"),
    "wrong shape": (200, {}, b'{"workflow_runs": [{}], "artifacts": [{}], "jobs": [{}]}'),
    "no answer": DROP,
}


@pytest.fixture
def project(tmp_path, github, monkeypatch):
    monkeypatch.setattr(urllib3.Retry, "sleep", lambda *_: None)
    github.checks_answers = False
    return Project(tmp_path, github)


@pytest.fixture
def first(project):
    return project.push_to_pull_request({"api/a.c": "2"}).finish()


@pytest.fixture
def second(project, first):
    """A run that leaves `api` out, as long as the first can be believed."""
    run = project.push_to_pull_request({"README.md": "more"})
    assert run.job_names == []
    return run


def why_api_runs(run):
    assert "api" in run.plan_again().job_names
    return run.notes("api")


def changed(record, path, value):
    """Return a record with another value at one dotted path."""
    record = copy.deepcopy(record)
    *way, last = (int(key) if key.isdecimal() else key for key in path.split("."))
    owner = record
    for key in way:
        owner = owner[key]
    owner[last] = value
    return record


def test_a_record_that_is_missing_or_has_expired(first, second):
    first.replace_record(first.record, expired=True)
    assert f"run {first.id} passed over: its record has expired" in why_api_runs(second)

    first.entry["artifacts"].clear()
    assert f"run {first.id} passed over: it has no run record" in why_api_runs(second)


def test_a_record_that_cannot_be_read(first, second):
    released = (ROOT / "tests/stored/c12e1bc/record.json").read_text()
    cases = [
        (b"no archive", "not a zip file"),
        ("", "its record"),
        ("{", "its record"),
        ("[" * 100_000, "its record"),
        ("[]", "its record is malformed"),
        ("{}", "its record is malformed"),
        (first.record | {"schema_version": 2}, "needs a later release"),
        (released, "its record has no keys"),
    ]
    for record, cause in cases:
        first.replace_record(record)
        assert cause in why_api_runs(second).partition(f"run {first.id} passed over: ")[2]


def test_a_record_that_is_too_large(first, second, monkeypatch):
    first.replace_record(first.record, size_in_bytes=records.MAX_BYTES + 1)
    assert "too large to read" in why_api_runs(second)

    monkeypatch.setattr(records, "MAX_BYTES", 2**20)
    first.replace_record(json.dumps(first.record) + " " * 2**20)
    assert "too large to read" in why_api_runs(second)


def test_a_ledger_with_wrong_types_or_absurd_values(project, first, second):
    project.repo.runs.remove(first.entry)
    carrier = second.finish()
    third = project.push_to_pull_request({"README.md": "again"})
    assert third.job_names == []

    cases = [
        ("ledger", "text"),
        ("ledger.rows", {"a": 1}),
        ("ledger.rows.0.key", 7),
        ("ledger.rows.0.jobs", [{"name": "api", "count": -1}]),
        ("ledger.rows.0.jobs", [{"name": "*?" * 50_000}]),
        ("ledger.rows.0.ready_minutes", 1e308),
        ("ledger.rows.0.ready_minutes", "nan"),
        ("ledger.settled", {"101": "yes"}),
        ("ledger.proofs.0", None),
        ("ledger.proofs.0.date", "2026-01-01"),
        ("ledger.proofs.0.date", "9999-12-31T23:59:59-23:59"),
        ("ledger.proofs.0.job", ""),
        ("ledger.proofs.0.url", "x" * 1_000_000),
        ("ledger.proofs.0.run.id", ""),
        ("ledger.proofs.0.run.id", "../7"),
    ]
    for path, value in cases:
        carrier.replace_record(changed(carrier.record, path, value))
        assert f"run {carrier.id} passed over: its record is malformed" in why_api_runs(third), path


def test_a_pattern_that_fits_no_job_or_every_job(first, second):
    cases = {"": "does not list", "[z-a": "does not list", "*a" * 500: "does not list", "*": "cannot be told"}
    for pattern, cause in cases.items():
        first.replace_record(changed(first.record, "ledger.rows.0.jobs.0.name", pattern))
        assert cause in why_api_runs(second)


@pytest.mark.parametrize("path_end", ["/runs", "/artifacts", "/zip", "/jobs"])
def test_each_failure_of_a_request(github, second, path_end):
    for kind, reply in FAILURES.items():
        github.before = lambda _number, _method, path, reply=reply: path.endswith(path_end) and reply
        why = why_api_runs(second)
        if (path_end, kind) == ("/runs", 404):  # That is the answer for a workflow which has never run.
            assert why.endswith("no trusted run has passed it")
        elif (path_end, kind) == ("/zip", 410):
            assert "its record has expired" in why
        else:
            assert "GitHub" in why, kind
            assert path_end in why, kind


def test_each_failure_of_the_host_that_records_come_from(github, site, second):
    github.before = lambda _number, _method, path: path.endswith("/zip") and (302, {"Location": f"{site.url}/r"}, b"")
    for reply in FAILURES.values():
        site.pages["/r"] = reply
        cause = why_api_runs(second).partition("passed over: ")[2]
        assert site.url in cause or cause.startswith("its record")


def test_a_push_runs_everything_after_each_failure_of_a_request(project, github):
    project.push({"core/c.c": "1"}).finish()
    push = project.push({"README.md": "more"})
    assert push.job_names == []

    for path_end in ("/runs", "/artifacts", "/zip", "/jobs"):
        for kind in (403, 404, 502, "malformed JSON"):
            github.before = lambda _n, _m, path, end=path_end, kind=kind: path.endswith(end) and FAILURES[kind]
            assert push.plan_again().job_names == ["api", "web"]
            assert path_end in "".join(push.plan["warnings"])


def test_a_request_that_hangs(github, second, monkeypatch):
    monkeypatch.setattr(evidence, "DEADLINE_SECONDS", 0.2)
    earlier_threads = set(threading.enumerate())
    for path_end in ("/runs", "/artifacts", "/zip", "/jobs"):
        github.before = lambda _number, _method, path, end=path_end: path.endswith(end) and github.hang()
        assert "reading earlier runs took more than 0.2 seconds" in why_api_runs(second)

    # The look-ups that were given up on would go on into the next test.
    github.stopping.set()
    for thread in set(threading.enumerate()) - earlier_threads:
        thread.join()


def test_a_plan_takes_few_requests_however_long_the_history_is(project):
    requests = []
    for version in range(2, 7):
        on_main = project.push({"core/c.c": str(version)}).finish()
        on_pull_request = project.push_to_pull_request({"web/w.js": str(version)}).finish()
        requests.append((on_main.requests, on_pull_request.requests))

    assert requests[1:] == [(4, 9)] * 4
