"""`control-plane init`."""

import json
import sys
import tomllib
from pathlib import Path

import pytest
from jsonschema import validate
from support.act import ACTION
from support.running import ROOT, cli, cli_plan, execute, write

SHA = "1234567890" * 4


def files(folder="."):
    return sorted(path.as_posix() for path in Path(folder).rglob("*") if path.is_file())


def test_it_writes_a_pack_and_a_workflow_that_need_no_edit():
    cli("init", "--action", ACTION)
    assert "0 problems, 0 warnings" in cli("check", "--strict", "--workflows", ".github/workflows").stdout
    cli("workflow", "--check")
    shipped = (ROOT / "rules/starter/workflows/ci.yml").read_text()
    assert Path(".github/workflows/ci.yml").read_text() == Path("ci-rules/workflows/ci.yml").read_text() == shipped
    pack = Path("ci-rules/pack.toml").read_text()
    assert pack.startswith("#:schema ./rules.schema.json\n")
    validate(tomllib.loads(pack), json.loads(Path("ci-rules/rules.schema.json").read_text()))


def test_components_are_drafted_from_the_repositorys_folders(workspace):
    names = ["packages/web/a", "packages/core/a", "packages/index.js", "docs/a", "odd [name]/a", "keys/a", ".tools/a"]
    workspace.commit(dict.fromkeys(names, "") | {".gitignore": "out", "out/a": ""})
    workspace.git("symbolic-ref", "refs/remotes/origin/HEAD", "refs/remotes/origin/trunk")
    cli("init", cwd=workspace.root)

    def checked(path):
        return [row["component"] for row in cli_plan("--changed", path, cwd=workspace.root)["jobs"]["check"]["matrix"]]

    assert checked("packages/web/a") == ["web"]
    assert sorted(checked("odd [name]/a")) == ["core", "keys-folder", "packages-core", "web"]
    assert "branches: [trunk]" in (workspace.root / ".github/workflows/ci.yml").read_text()
    cli("workflow", "--check", cwd=workspace.root)
    assert "0 warnings" in cli("check", "--strict", "--workflows", ".github/workflows", cwd=workspace.root).stdout


@pytest.mark.parametrize(("option", "branches"), [("-m", "[trunk]"), ("-c", "[main, master]")])
def test_with_no_remote_the_current_branch_is_the_default_unless_main_is_there(workspace, option, branches):
    workspace.git("branch", option, "trunk")
    workspace.git("checkout", "trunk")
    cli("init", cwd=workspace.root)
    assert f"branches: {branches}" in (workspace.root / ".github/workflows/ci.yml").read_text()


def test_a_workflow_that_is_there_stays():
    write(".github/workflows/ci.yml", "name: mine")
    cli("init")
    assert Path(".github/workflows/ci.yml").read_text() == "name: mine"
    cli("workflow", "--check", "--output", ".github/workflows/control-plane.yml")


@pytest.mark.parametrize("place", [".github/workflows/ci.yml", "ci-rules/workflows/ci.yml"])
def test_a_workflow_that_was_generated_from_other_rules_stays(place):
    pack = write("ci-rules/pack.toml", 'format = 2\njobs.real.run = "make"')
    cli("workflow", "--output", ".github/workflows/ci.yml")
    pack.unlink()
    real = Path(".github/workflows/ci.yml").read_text()
    write(place, real)
    is_in_the_way = place.startswith("ci-rules")
    cli("init", status=2 if is_in_the_way else 0)
    assert Path(place).read_text() == real
    assert Path(".github/workflows/control-plane.yml").exists() != is_in_the_way


def test_a_pack_that_is_there_stays():
    write("ci-rules/pack.toml", "mine")
    assert "already holds pack.toml" in cli("init", status=2).stderr
    assert files() == ["ci-rules/pack.toml"]


def test_a_failure_leaves_nothing_behind():
    write(".github", "a file")
    assert "cannot write" in cli("init", "ci/rules", status=2).stderr
    assert "unknown built-in pack 'rock'" in cli("init", "--rules", "rock", status=2).stderr
    assert [path.name for path in Path().iterdir()] == [".github"]


# Runs the command, and kills it as it is about to put a file of the repository in its place.
KILLED = """
import os, signal, sys
from control_plane.cli.launch import command_line

left = int(sys.argv.pop(1))

def kill_in_time(event, arguments):
    global left
    if event == "os.rename" and str(arguments[1]).startswith(os.getcwd()):
        left -= 1
        if left < 0:
            os.kill(os.getpid(), signal.SIGKILL)

sys.addaudithook(kill_in_time)
command_line()
"""


@pytest.mark.parametrize("written", [0, 3, 8, 9])
def test_a_second_init_finishes_one_that_was_killed(written):
    for name in ("whole", "killed"):
        execute(["git", "init", name])
        write(f"{name}/core/a.c", "")
    cli("init", "ci/rules", cwd="whole")
    execute([sys.executable, "-c", KILLED, written, "init", "ci/rules"], cwd="killed", status=-9)
    assert not Path("killed/ci/rules/pack.toml").exists()

    cli("init", "ci/rules", cwd="killed")
    whole, killed = (
        {path.removeprefix(name): Path(path).read_bytes() for path in files(name) if "/.git/" not in path}
        for name in ("whole", "killed")
    )
    assert killed == whole
    assert "already holds pack.toml" in cli("init", "ci/rules", cwd="killed", status=2).stderr


def test_it_names_the_check_to_require_when_another_workflow_has_a_gate():
    write(".github/workflows/ci.yml", "on: pull_request\njobs: {gate: {}}")
    assert "require the check `control-plane / gate`" in cli("init").stdout


@pytest.mark.parametrize("pack", ["therock", "rocm-libraries"])
def test_a_copied_pack_plans_as_the_built_in_one(pack):
    cli("init", "--rules", pack, "own")
    options = ("--workflow", "multi_arch_ci.yml", "--label", "ci:build-jax")
    copied, built_in = (cli_plan("--rules", name, *options) for name in ("./own", pack))
    assert copied["fingerprint"] == built_in["fingerprint"]
    assert not Path(".github").exists()
    if pack == "therock":
        assert [Path(name).name for name in files("own/fixtures")] == [Path(n).name for n in files(ROOT / "fixtures")]


def test_an_installed_wheel_has_therocks_fixtures(tmp_path):
    execute([sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path], cwd=ROOT)
    execute([sys.executable, "-m", "zipfile", "-e", next(tmp_path.glob("*.whl")), "site"])
    execute([sys.executable, "-m", "control_plane", "init", "--rules", "therock", "own"], env={"PYTHONPATH": "site"})
    assert len(files("own/fixtures")) == len(files(ROOT / "fixtures"))


@pytest.mark.parametrize(
    ("source", "address"),
    [
        ({"url": "https://me:hush@github.com/acme/cp.git", "vcs_info": {"commit_id": SHA}}, f"acme/cp@{SHA}"),
        ({"url": "ssh://git@github.com/acme/cp", "vcs_info": {"commit_id": SHA}}, f"acme/cp@{SHA}"),
        ({"url": f"https://github.com/acme/cp/archive/{SHA}.zip", "archive_info": {}}, f"acme/cp@{SHA}"),
        ({"url": "https://elsewhere.example/acme/cp", "vcs_info": {"commit_id": SHA}}, ACTION),
        ("clone", "acme/clone@"),
    ],
)
def test_the_action_is_where_the_package_was_installed_from(source, address, workspace, monkeypatch):
    if source == "clone":
        workspace.git("remote", "add", "origin", "git@github.com:acme/clone.git")
        source, address = {"url": workspace.root.as_uri(), "dir_info": {}}, address + workspace.base
    write("site/control_plane-9.dist-info/METADATA", "Name: control-plane\nVersion: 9")
    write("site/control_plane-9.dist-info/direct_url.json", source)
    monkeypatch.syspath_prepend(Path("site").resolve())
    done = cli("init")
    assert f"uses: {address}\n" in Path(".github/workflows/ci.yml").read_text()
    assert ("--action" in done.stderr) == (address == ACTION)
