"""The Action's step by itself, installing with the real pip from a folder of wheels."""

import json
import re
import shutil
import sys
import zipfile

import pytest
from support.running import ROOT, cli_plan, execute, write

LOCKED = {
    name.replace("-", "_") for name in re.findall(r"(?m)^([\w-]+)==", (ROOT / "action/requirements.txt").read_text())
}
GREEN = {"result": "success"}


@pytest.fixture
def step(wheels, tmp_path):
    write("ci-rules/pack.toml", 'format = 2\njobs.lint.run = "make"')
    write("needs.json", {"setup": GREEN | {"outputs": {"plan": json.dumps(cli_plan())}}, "lint": GREEN})

    def run(command, status=0, **variables):
        environ = {"CONTROL_PLANE_COMMAND": command, "CONTROL_PLANE_NEEDS": "needs.json", "CONTROL_PLANE_JOB": "lint"}
        environ |= {"CONTROL_PLANE_ARGS": "", "RUNNER_TOOL_CACHE": tmp_path / "cache", "RUNNER_TEMP": tmp_path / "temp"}
        environ |= {"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": wheels, "PATH": tmp_path / "bin"}
        return execute([sys.executable, "-I", ROOT / "action/run.py"], status=status, env=environ | variables)

    return run


def installed(folder):
    return {path.name.partition("-")[0] for path in folder.glob("control-plane/*/*.dist-info")}


def test_the_gate_installs_the_lock_only_once(step, tmp_path):
    assert "The gate passes" in step("gate").stdout
    assert installed(tmp_path / "cache") == LOCKED
    assert "The gate passes" in step("gate", PIP_FIND_LINKS=tmp_path).stdout


def test_chain_installs_in_the_jobs_own_folder_if_the_tool_cache_cannot_be_written(step, tmp_path):
    write(tmp_path / "cache", "a file")
    assert json.loads(step("chain").stdout)["action"] == "run"
    assert installed(tmp_path / "temp") == LOCKED


def test_a_wheel_that_was_changed_is_refused_and_nothing_is_kept(step, wheels, tmp_path):
    changed = shutil.copytree(wheels, tmp_path / "wheels")
    for wheel in changed.glob("annotated_types-*"):
        with zipfile.ZipFile(wheel, "a") as archive:
            archive.writestr("more.py", "")
    done = step("gate", status=1, PIP_FIND_LINKS=changed)
    assert "DO NOT MATCH THE HASHES" in done.stderr
    assert "cannot install its dependencies" in done.stderr
    assert list((tmp_path / "cache/control-plane").iterdir()) == []


def test_the_installer_gets_no_secret(step, tmp_path):
    write(tmp_path / "bin/uv", f'#!/bin/sh\nexport -p > "{tmp_path}/seen"\nexit 1').chmod(0o755)
    secrets = {"GITHUB_TOKEN": "hush-hush-1", "REMOTE": "x:hush-hush-1@host", "AWS_SECRET_ACCESS_KEY": "hush-2"}
    step("gate", status=1, UV_INDEX_OWN_PASSWORD="for-the-index", **secrets)
    seen = (tmp_path / "seen").read_text()
    assert ("hush" in seen, "for-the-index" in seen) == (False, True)


def test_a_workflows_settings_for_its_own_packages_do_not_reach_the_install(step):
    settings = {"PIP_CONSTRAINT": "ci/pins.txt", "PIP_NO_BINARY": ":all:", "PIP_PREFIX": "out", "PIP_PYTHON": "venv"}
    assert "The gate passes" in step("gate", **settings).stdout


def test_the_input_record_decides_whether_a_record_is_written(step, tmp_path):
    run = {"GITHUB_EVENT_NAME": "schedule", "GITHUB_OUTPUT": tmp_path / "output", "CONTROL_PLANE_RECORDS": "records"}
    assert "true or false" in step("plan", status=2, CONTROL_PLANE_KEEP_RECORD="no", **run).stderr
    for wanted in ("false", "true"):
        step("plan", CONTROL_PLANE_KEEP_RECORD=wanted, **run)
        assert ("record_name" in (tmp_path / "output").read_text()) == (wanted == "true")


def test_other_commands_run_and_no_package_complains(step, tmp_path):
    done = step("timings", CONTROL_PLANE_ARGS="--help")
    assert (done.stdout.startswith("usage: control-plane timings"), done.stderr) == (True, "")
    assert {"rich", "requests", "pyyaml"} < installed(tmp_path / "cache")


def test_the_installed_packages_are_enough_to_ask_github(step, github):
    github.repos["acme/app"].commit("main", {})
    done = step("prune", CONTROL_PLANE_ARGS="--repo acme/app --rules therock", **github.env)
    assert ("Nothing to do." in done.stdout, done.stderr) == (True, "")
