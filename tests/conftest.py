import os

import pytest
from hypothesis import settings
from support.github import FakeGitHub
from support.servers import Site
from support.workspace import Workspace

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=150)
settings.load_profile("seeded")


@pytest.fixture(autouse=True)
def isolated(monkeypatch, tmp_path):
    """No test sees the machine's tokens or git settings, and the API's default address is a closed local port."""
    for name in list(os.environ):
        if name.startswith(("GITHUB_", "GH_", "GIT_")) or name.endswith("_TOKEN") or name == "CONTROL_PLANE_RULES":
            monkeypatch.delenv(name)
    monkeypatch.setenv("GITHUB_API_URL", "http://127.0.0.1:9")
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
    monkeypatch.setenv("GIT_CONFIG_SYSTEM", os.devnull)
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def workspace(tmp_path):
    return Workspace(tmp_path)


@pytest.fixture
def github():
    with FakeGitHub() as server:
        yield server
    assert server.violations == []


@pytest.fixture
def site():
    with Site() as server:
        yield server
