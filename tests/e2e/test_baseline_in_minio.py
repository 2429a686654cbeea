"""A baseline chosen through GitHub on loopback and a real S3 server."""

from concurrent.futures import ThreadPoolExecutor

import pytest
from support.running import ROOT
from support.stage_runs import BUCKET, TheRock
from support.store import run_files
from support.workspace import Workspace

THEROCK = ROOT.parent / "shared/conformance/workspace"


@pytest.mark.parametrize(
    ("checkout", "runs_before"), [(ROOT / "tests/checkout", 0), (THEROCK, 10)], ids=["small", "TheRock's"]
)
def test_a_baseline_is_found_among_over_a_thousand_files(minio, github, site, tmp_path, checkout, runs_before):
    if not checkout.is_dir():
        pytest.skip("TheRock's own BUILD_TOPOLOGY.toml is not beside this checkout")
    from support.stand_ins import client

    therock = TheRock(Workspace(tmp_path, checkout), github, site)
    therock.env["ARTIFACT_STORE_ENDPOINT"] = minio
    therock.started = runs_before  # The cases share the bucket, so their runs need ids of their own.
    for age in range(60, 3, -1):
        therock.repo.add_run(1000 + age, therock.workspace.base, hours=age)
    tests = [(f"Test {number}", "failure" if number == 7 else "success") for number in range(230)]
    main = therock.push().finish("failure", others=tests)
    therock.push({"docs/a": "no build"}).finish()
    therock.commit({"debug-tools/a": "since"})

    keys = run_files(checkout, main.id, whole=True)
    assert len([key for key in keys if "-linux/" in key]) > (1000 if checkout == THEROCK else 400)
    s3 = client(minio)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda key: s3.put_object(Bucket=BUCKET, Key=key, Body=b"x"), keys))

    run = therock.pull_request({"comm-libs/a": "x"})

    assert (run.baseline, run.built) == (main.id, {"comm-libs", "debug-tools"})
    assert len(run.requests) <= 20
