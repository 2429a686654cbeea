"""`check` compares the pack with the checkout's own files."""

import pytest
from support.running import cli, write


def test_drift_from_the_topology(workspace):
    topology = workspace.root / "BUILD_TOPOLOGY.toml"
    edited = topology.read_text().replace("comm = {}", 'comm = { source_sets = ["libraries"] }')
    write(topology, edited.replace("debug-tools =", "new-tools =").replace(', type = "per-arch"', ""))
    text = cli("check", cwd=workspace.root, status=1).stdout
    for part in (
        "debug-tools, which is gone",
        "lacks the stage new-tools",
        "per_target = false",
        "comm-libs is built from rocm-libraries",
    ):
        assert part in text


@pytest.mark.parametrize(
    "fixture",
    [
        {"event": "push", "expect": {"debug-tools": "run"}},
        {"event": "workflow_dispatch", "inputs": {"prebuilt_stages": "debug-tools", "baseline_run_id": "1"}},
    ],
)
def test_a_fixture_that_names_a_lost_stage_does_not_hide_the_drift(workspace, tmp_path, fixture):
    path = write(tmp_path / "cases/a.json", fixture)
    assert "a.json" not in cli("check", path, cwd=workspace.root, status=1).stdout
    topology = workspace.root / "BUILD_TOPOLOGY.toml"
    write(topology, topology.read_text().replace("debug-tools =", "new-tools ="))
    text = cli("check", path, cwd=workspace.root, status=1).stdout
    assert "drift: the pack has the stage debug-tools, which is gone" in text
    assert "a.json: it fits the pack, but not this checkout" in text


def test_a_faulty_fixture_hides_no_other_finding(tmp_path):
    write("cases/a.json", {"event": "push", "expect": {"buidl": "run"}})
    write("cases/b.json", {"event": "push", "expect": {"build": "skip"}})
    done = cli("check", "--rules", "starter", "cases", status=2)
    assert "a.json: it expects something of an unknown job group 'buidl'" in done.stderr
    assert "b.json: build should be skip" in done.stdout
