"""`check --workflows` tells a personal branch from a name that a project publishes under."""

import pytest
from support.running import cli, write


def check(uses, *, status):
    write("pack/pack.toml", 'format = 2\nrepository = "acme/app"\njobs.a = {}')
    write("w/ci.yml", f"on: push\njobs:\n  a:\n    steps:\n      - uses: {uses}")
    return cli("check", "--rules", "pack", "--workflows", "w", status=status).stdout


@pytest.mark.parametrize(
    "uses",
    [
        "dtolnay/rust-toolchain@nightly",
        "dtolnay/rust-toolchain@clippy",
        "taiki-e/install-action@cargo-hack",
        "pypa/gh-action-pypi-publish@unstable/v1",
        "acme/tools@nightly",
        "acme/tools@refs/tags/anything",
    ],
)
def test_a_published_name_passes(uses):
    assert "0 problems" in check(uses, status=0)


@pytest.mark.parametrize("uses", ["acme/tools@new-cache", "someone/app/setup@new-cache", "other/tool@feature/cache"])
def test_a_personal_branch_is_a_problem(uses):
    assert "looks like a personal branch" in check(uses, status=1)
