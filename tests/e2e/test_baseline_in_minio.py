"""A baseline chosen through GitHub on loopback and a real S3 server."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from support.running import ROOT
from support.store import run_files
from support.workspace import HOME, Workspace

THEROCK = ROOT.parent / "shared/conformance/workspace"


@pytest.mark.parametrize(
    ("checkout", "run_id"), [(ROOT / "tests/checkout", 1), (THEROCK, 2)], ids=["small", "TheRock's"]
)
def test_a_baseline_is_found_among_over_a_thousand_files(minio, github, tmp_path, checkout, run_id):
    if not checkout.is_dir():
        pytest.skip("TheRock's own BUILD_TOPOLOGY.toml is not beside this checkout")
    from support.stand_ins import client

    keys = run_files(checkout, run_id, whole=True)
    assert len([key for key in keys if "-linux/" in key]) > (1000 if checkout == THEROCK else 400)
    s3 = client(minio)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda key: s3.put_object(Bucket="therock-ci-artifacts", Key=key, Body=b"x"), keys))

    workspace, repo = Workspace(tmp_path, checkout), github.repos[HOME]
    for age in range(60, 3, -1):
        repo.add_run(1000 + age, repo.commit("main", {"cmake/a": str(age)}), hours=age)
    jobs = [(f"Test {n}", "failure" if n == 7 else "success") for n in range(250)]
    repo.add_run(run_id, repo.commit("main", {"cmake/a": "built"}), hours=3, conclusion="failure", jobs=jobs)
    repo.add_run(999, repo.commit("main", {"docs/a": "no build"}), hours=2)
    repo.commit("main", {"debug-tools/a": "since"}, sha=workspace.base)

    payload = workspace.pull_request({"comm-libs/a": "x"})
    run = workspace.configure(
        "pull_request", payload, **github.env, STAGE_REUSE_MODE="reuse-stage", ARTIFACT_STORE_ENDPOINT=minio
    )
    assert run.plan["savings"]["baseline_run_id"] == str(run_id)
    assert [name for name, stage in run.plan["stages"].items() if stage["action"] != "prebuilt"] == [
        "comm-libs",
        "debug-tools",
    ]
    assert len(github.requests) == 11  # Five are pages of 50 jobs, and two the records of the runs that it examines.
