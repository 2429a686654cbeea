"""The guards around every request to GitHub, seen through `prune`, which lists releases and deletes a file."""

import json
import sys

import pytest
from support.github import ago, error
from support.running import cli, execute
from support.servers import DROP

RELEASES = "/repos/acme/app/releases"


@pytest.fixture
def prune(github):
    def asset(number, days):
        dates = {"created_at": ago(days=days), "updated_at": ago(days=days)}
        return {"id": number, "name": f"{number}.whl", "size": 9, **dates}

    release = {"id": 1, "tag_name": "te-rocm-wheels", "created_at": ago(days=99), "published_at": ago(days=99)}
    github.repos["acme/app"].releases.append(release | {"assets": [asset(1, 1), asset(2, 60)]})
    return lambda status: cli("prune", "--repo", "acme/app", "--apply", env=github.env, status=status)


def on_list(reply):
    return lambda _, __, path: reply if path.startswith(RELEASES) else None


def next_link(url):
    return {"Link": f'<{url}>; rel="next"'}


@pytest.mark.parametrize("body", [b"", b"null", b"{}", b"[null]", b"<html>a proxy's page</html>"])
def test_a_malformed_page_is_never_an_empty_list(github, prune, body):
    github.before = on_list((200, {}, body))
    done = prune(status=1)
    assert "is not a list" in done.stderr or "cannot be read" in done.stderr


@pytest.mark.parametrize("status", [302, 304, 307])
def test_a_redirected_page_is_never_an_empty_list(github, prune, status):
    github.before = on_list((status, {}, b"[]"))
    assert f"answered {status}" in prune(status=1).stderr


def test_an_empty_page_does_not_end_a_list_that_goes_on(github, prune):
    github.before = on_list((200, next_link(f"{github.url}{RELEASES}?page=2"), b"[]"))
    assert "cut off" in prune(status=1).stderr


def test_a_list_that_never_ends_is_given_up_and_its_links_lead_to_no_other_server(github, site, prune):
    page = json.dumps(github.repos["acme/app"].releases).encode()
    github.before = on_list((200, next_link(f"{site.url}{RELEASES}?page=2"), page))
    assert "longer than 200 pages" in prune(status=1).stderr
    assert (site.requests, github.writes) == ([], [])


@pytest.mark.parametrize("status", [202, 502])
def test_a_read_is_tried_three_times(github, prune, status):
    github.before = on_list(error(status, "later"))
    assert f"kept answering {status}" in prune(status=1).stderr
    assert github.requests.count(("GET", RELEASES)) == 3


def test_a_read_that_breaks_off_is_tried_three_times(github, prune):
    github.before = on_list((200, {"Content-Length": 99}, b'[{"na'))
    prune(status=1)
    assert github.requests.count(("GET", RELEASES)) == 3


def test_a_circle_of_redirects_is_left_soon(github, prune):
    github.before = lambda number, *_: error(301, "moved", Location=f"{github.url}{RELEASES}/{number}")
    assert "kept answering 301" in prune(status=1).stderr
    assert len(github.requests) == 4


@pytest.mark.parametrize("status", [301, 302, 307])
@pytest.mark.parametrize("method", ["GET", "DELETE"])
def test_a_redirect_takes_no_request_to_another_server(github, site, prune, status, method):
    github.before = lambda _, asked, path: error(status, "moved", Location=site.url + path) if asked == method else None
    assert f"answered {status}" in prune(status=1).stderr
    assert site.requests == []


@pytest.mark.parametrize("reply", [error(502, "down"), error(429, "slow", retry_after="0"), DROP, (200, {}, b"<html>")])
def test_a_failed_write_is_not_repeated_and_is_not_success(github, prune, reply):
    github.before = lambda _, method, __: reply if method == "DELETE" else None
    assert prune(status=1).stdout.startswith("failed: ")
    assert len(github.writes) == 1


@pytest.mark.parametrize("status", [403, 429, 503])
def test_a_long_rate_limit_is_reported_and_not_waited_for(github, prune, status):
    github.before = on_list(error(status, "slow down", retry_after="3600"))
    assert "try again in 3600 seconds" in prune(status=1).stderr
    assert github.requests.count(("GET", RELEASES)) == 1


def test_a_token_that_an_answer_repeats_is_not_shown(github, prune):
    github.before = on_list(error(401, "secret-token is not valid"))
    done = prune(status=1)
    assert "*** is not valid; check the token in GITHUB_TOKEN" in done.stderr
    assert "secret-token" not in done.stdout + done.stderr


def test_pygithub_and_requests_are_imported_only_for_a_request():
    code = "import sys, control_plane.cli.setup_step, control_plane.cli.commands.prune; print(*sys.modules)"
    modules = execute([sys.executable, "-c", code]).stdout.split()
    assert "control_plane.clients.github" in modules
    assert {"github", "requests"}.isdisjoint(modules)
