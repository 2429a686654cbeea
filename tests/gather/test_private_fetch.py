"""Fetching from a private repository whose checkout kept no credentials."""

import base64

import pytest
from support.git_server import GitServer
from support.running import write

TOKEN = "ghs_a-token-of-this-run"
PATHS = ["README.md", "core/new.c"]


@pytest.fixture
def server(workspace):
    with GitServer(workspace.folder, TOKEN) as running:
        yield running


@pytest.fixture
def plan_push(workspace, server):
    """A push of two commits, checked out as a generated workflow does it. The API cannot be reached."""
    workspace.commit({"core/new.c": "int new;"})
    payload = {"ref": "refs/heads/main", "before": workspace.base, "after": workspace.commit({"README.md": "new"})}
    workspace.clone(depth=2)
    workspace.git("remote", "set-url", "origin", f"{server.url}/repository")

    def configure(**variables):
        given = {"GITHUB_SERVER_URL": server.url, "GITHUB_TOKEN": TOKEN, "STAGE_REUSE_MODE": "off"}
        return workspace.configure("push", payload, **given | variables)

    return configure


def test_the_token_fetches_the_base_and_is_left_nowhere(workspace, plan_push):
    trace, store = workspace.folder / "trace", workspace.folder / "credentials"
    settings = write(workspace.folder / "gitconfig", f"[credential]\nhelper = store --file {store}\n")
    run = plan_push(GIT_TRACE=trace, GIT_CONFIG_GLOBAL=settings)
    assert (run.paths, run.warnings) == (PATHS, "")
    assert "fetch" in trace.read_text()  # The trace has the arguments of every process that git started.
    written = b"".join(path.read_bytes() for path in workspace.folder.rglob("*") if path.is_file())
    for spelling in (TOKEN.encode(), base64.b64encode(f"x-access-token:{TOKEN}".encode())):
        assert spelling not in written + run.log.encode()


def test_credentials_that_the_checkout_kept_are_not_sent_twice(workspace, server, plan_push):
    workspace.git("config", f"http.{server.url}/.extraheader", f"AUTHORIZATION: {server.expected}")
    assert plan_push().paths == PATHS


def test_a_partial_clone_fetches_with_the_token_too(workspace, plan_push):
    workspace.git("-C", "../repository", "config", "uploadpack.allowFilter", "true")
    workspace.git("config", "remote.origin.promisor", "true")
    workspace.git("config", "remote.origin.partialCloneFilter", "tree:0")
    assert plan_push().paths == PATHS


@pytest.mark.parametrize("route", ["remote", "redirect", "rewriting", "no server"])
def test_no_other_server_gets_the_token(workspace, server, plan_push, route):
    with GitServer(workspace.folder, TOKEN) as other:
        if route == "redirect":
            server.moved_to = other.url
        elif route == "rewriting":
            workspace.git("config", f"url.{other.url}/.insteadOf", f"{server.url}/")
        else:
            workspace.git("remote", "set-url", "origin", f"{other.url}/repository")
        run = plan_push(GITHUB_SERVER_URL="" if route == "no server" else server.url)
    assert other.authorizations == [[]]
    assert (run.paths, run.outputs["build_rocm"]) == (None, "run")


def test_a_refused_token_runs_everything_and_is_not_shown(plan_push):
    run = plan_push(GITHUB_TOKEN="ghs_another-token")
    assert (run.paths, run.outputs["build_rocm"]) == (None, "run")
    assert "Authentication failed" in run.warnings
    assert "another-token" not in run.log + run.summary
