"""Every HTTP client trusts a private certificate authority that the environment names. The TLS is real."""

import shutil
import subprocess

import pytest
from support.github import FakeGitHub
from support.running import cli
from support.servers import Site, links

from control_plane.clients.s3 import list_folder

pytestmark = pytest.mark.skipif(not shutil.which("openssl"), reason="openssl is needed to make certificates")


def make_certificate(folder, name, *options):
    key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-keyout", f"{name}.key"]
    command = ["openssl", "req", "-x509", *key, "-subj", f"/CN={name}", "-out", f"{name}.pem", *options]
    subprocess.run(command, cwd=folder, check=True, capture_output=True)


@pytest.fixture(scope="module")
def pems(tmp_path_factory):
    folder = tmp_path_factory.mktemp("certificates")
    for name in ("authority", "stranger"):
        make_certificate(folder, name, "-addext", "keyUsage=keyCertSign")
    signed = ["-CA", "authority.pem", "-CAkey", "authority.key", "-addext", "basicConstraints=CA:FALSE"]
    for name, address in (("server", "127.0.0.1"), ("misnamed", "127.0.0.2")):
        make_certificate(folder, name, *signed, "-addext", f"subjectAltName=IP:{address}")
        with (folder / f"{name}.pem").open("a") as file:
            file.write((folder / f"{name}.key").read_text())
    return folder


def secure(server, certificate):
    server.certificate = certificate
    return server


def pin(site, env, status=0):
    site.pages["/index.html"] = links("torch-2.9+rocm7.0.0-py3-none-any.whl")
    return cli("pin", "torch", "--index", f"{site.url}/index.html", "--rocm-version", "7.0.0", env=env, status=status)


@pytest.mark.parametrize(
    "variables",
    [
        {"SSL_CERT_FILE": "authority.pem"},
        {"REQUESTS_CA_BUNDLE": "authority.pem"},
        {"SSL_CERT_FILE": "authority.pem", "REQUESTS_CA_BUNDLE": "stranger.pem"},
        {"SSL_CERT_FILE": "stranger.pem", "REQUESTS_CA_BUNDLE": "authority.pem"},
    ],
)
def test_an_index_and_github_are_trusted(pems, variables):
    env = {name: pems / file for name, file in variables.items()}
    with secure(Site(), pems / "server.pem") as site:
        assert pin(site, env).stdout == "2.9+rocm7.0.0\n"
    with secure(FakeGitHub(), pems / "server.pem") as github:
        github.repos["acme/app"].commit("main", {})
        assert "Nothing to do." in cli("prune", "--repo", "acme/app", env=github.env | env).stdout


def test_a_store_is_trusted(pems, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", str(pems / "authority.pem"))
    with secure(Site(), pems / "server.pem") as site:
        site.keys = ["bucket/run/a.tar"]
        assert list_folder(f"{site.url}/bucket", "run/") == ["a.tar"]


@pytest.mark.parametrize(
    ("served", "trusted"), [("server", "stranger"), ("server", "absent"), ("misnamed", "authority")]
)
def test_any_other_certificate_is_refused_with_the_cause(pems, served, trusted):
    env = {"SSL_CERT_FILE": pems / f"{trusted}.pem"}
    with secure(Site(), pems / f"{served}.pem") as site:
        assert "its certificate is not trusted" in pin(site, env, status=1).stderr
    with secure(FakeGitHub(), pems / f"{served}.pem") as github:
        assert "SSL_CERT_FILE" in cli("prune", "--repo", "acme/app", env=github.env | env, status=1).stderr
    assert (site.requests, github.requests) == ([], [])
