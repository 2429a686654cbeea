import os
import shutil
import socket
import subprocess
import time

import pytest
import requests
from support.act import Act, copy_actions
from support.running import ROOT
from support.tools import require


@pytest.fixture(scope="session")
def need():
    def programs(*names):
        missing = [name for name in names if not shutil.which(name)]
        require(not missing, f"{' and '.join(missing)} not found; run `make tools`, then `make test`")

    return programs


@pytest.fixture(scope="session")
def offline():
    interfaces = [name for _, name in socket.if_nameindex()]
    require(interfaces == ["lo"], "not in a network namespace with loopback alone; use tests/e2e/run on Linux")


@pytest.fixture(scope="session")
def wheels(request):
    require((ROOT / ".tools/wheels").is_dir(), "the Action's wheels are missing; run `make tools`")
    request.getfixturevalue("offline")
    return ROOT / ".tools/wheels"


@pytest.fixture(scope="session")
def act_installed(need, request):
    need("act", "minio")
    request.getfixturevalue("wheels")


@pytest.fixture(scope="session")
def actions(act_installed, tmp_path_factory):
    """Local copies of the actions that the workflows use, and a cache that all runs share."""
    folder = tmp_path_factory.mktemp("actions")
    copy_actions(folder)
    return folder


@pytest.fixture
def act(workspace, actions, github):
    return Act(workspace, actions, github)


@pytest.fixture(scope="session")
def minio(need, request, tmp_path_factory):
    """The address of a MinIO server whose buckets anyone may read and list."""
    need("minio")
    request.getfixturevalue("offline")
    from support import stand_ins

    folder, url = tmp_path_factory.mktemp("minio"), "http://127.0.0.1:9000"
    environ = {"MINIO_ROOT_USER": stand_ins.KEY, "MINIO_ROOT_PASSWORD": stand_ins.SECRET, "PATH": os.environ["PATH"]}
    environ |= {"MINIO_UPDATE": "off", "MINIO_BROWSER": "off", "MINIO_CALLHOME_ENABLE": "off", "HOME": str(folder)}
    command = [
        "minio",
        "server",
        folder / "data",
        "--address",
        "127.0.0.1:9000",
        "--certs-dir",
        folder / "certs",
        "--quiet",
    ]
    with subprocess.Popen(command, env=environ) as server:
        try:
            assert any(_is_ready(url) for _ in range(300)), "MinIO did not start"
            for bucket in ("therock-ci-artifacts", "therock-nightly-artifacts", "channels"):
                stand_ins.make_public_bucket(url, bucket)
            yield url
        finally:
            server.terminate()


def _is_ready(url):
    time.sleep(0.1)
    try:
        return requests.get(f"{url}/minio/health/cluster", timeout=1).ok
    except requests.RequestException:
        return False
