import gc
import os
from unittest.mock import patch

import pytest
from hypothesis import settings
from support.github import FakeGitHub
from support.judge import Judge
from support.running import RULES
from support.servers import Site
from support.workspace import Workspace

from control_plane.gather import rules

gc.set_threshold(200_000)  # As in the commands' own process. Each full collection walks GitHub's whole API description.
settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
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


@pytest.fixture(autouse=True, scope="session")
def therock_is_compiled_once():
    """Most commands that run in this process use that pack, and compiling it would be most of their time."""
    load_pack = rules.load_pack

    def findings(discovery):
        return discovery.catalogs, discovery.doubts, discovery.missing_files

    def load_once(name, discover):
        if name == "therock" and findings(discover(RULES.discovery.sources)) == findings(RULES.discovery):
            return RULES
        return load_pack(name, discover)

    with patch.object(rules, "load_pack", load_once):
        yield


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


@pytest.fixture(scope="session")
def judge():
    with Judge() as running:
        yield running
