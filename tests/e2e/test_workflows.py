"""The example workflows and the Action, run by act with MinIO as the store."""

import itertools
import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
import requests
from support.running import ROOT, RULES, cli, execute, write
from support.servers import Server, links
from support.workspace import HOME

CODE = {"CMakeLists.txt": "project(x)"}
FAMILIES = ["gfx110X-all", "gfx1151", "gfx120X-all", "gfx94X-dcgpu", "multiarch"]
RUN_IDS = itertools.count(100)
RUNNERS = {
    "ubuntu-24.04",
    "ubuntu-24.04-arm",
    *re.findall(r"[\w-]*linux-[\w-]+", json.dumps([RULES.targets, str(RULES.pools)])),
}


def test_the_examples_pass_actionlint_and_zizmor(need, workspace):
    need("actionlint", "shellcheck", "zizmor")
    shutil.copytree(ROOT / "examples", workspace.root / ".github/workflows")
    shutil.copy(ROOT / "rules/starter/workflows/ci.yml", workspace.root / ".github/workflows/starter.yml")
    shutil.copy(ROOT / "action.yml", workspace.root)
    assert execute(["actionlint"], cwd=workspace.root).stdout == ""
    assert "No findings" in execute(["zizmor", "--offline", "."], cwd=workspace.root).stdout


@pytest.fixture(scope="session")
def actions(act_installed, tmp_path_factory):
    """Local copies of the remote actions that the examples use, and a cache that all runs share."""
    folder = tmp_path_factory.mktemp("actions")
    for name in ("action", "control_plane", "rules"):
        shutil.copytree(ROOT / name, folder / "your-org/control-plane" / name)
    for name in ("action.yml", "pyproject.toml"):
        shutil.copy(ROOT / name, folder / "your-org/control-plane")
    write(
        folder / "actions/setup-python/action.yml",
        "inputs: {python-version: {}}\nruns: {using: composite, steps: [{shell: sh, run: exit}]}",
    )
    return folder


class Channels(Server):
    """Serves a folder's index.html, as the CDN in front of a release bucket does."""

    def __init__(self, origin):
        self._origin = origin

    def answer(self, method, path, query, headers, body):
        response = requests.get(f"{self._origin}/channels{path}{'index.html' * path.endswith('/')}", timeout=20)
        return response.status_code, {"Content-Type": response.headers["Content-Type"]}, response.content


class Runner:
    def __init__(self, workspace, actions, minio, github, channels):
        import stand_ins

        self.workspace, self.actions, self.minio, self.github, self.channels = (
            workspace,
            actions,
            minio,
            github,
            channels,
        )
        self.stand_ins = stand_ins
        shutil.copytree(ROOT / "examples", workspace.root / ".github/workflows")
        for name in stand_ins.SCRIPTS:
            write(
                workspace.root / "ci" / name, f'#!/bin/sh\nexec "{sys.executable}" "{stand_ins.__file__}" {name}\n'
            ).chmod(0o755)
        workspace.commit()

    def edit(self, old, new, workflow="ci.yml"):
        path = self.workspace.root / ".github/workflows" / workflow
        assert old in path.read_text()
        self.workspace.commit({path: path.read_text().replace(old, new)})

    def pull_request(self, *labels, files=CODE, event=None, workflow="ci.yml", **variables):
        payload = self.workspace.pull_request(files, labels=labels) | (event or {})
        return self.act("pull_request", workflow, payload, STAND_IN_BUCKET="therock-ci-artifacts", **variables)

    def release(self, workflow="release.yml", variables=None, **inputs):
        run_id = next(RUN_IDS)
        hosts = f'extends = "therock"\nper_run.nightly_host = {{ url = "{self.channels.url}/{run_id}/nightly" }}'
        variables = {"STAND_IN_BUCKET": "therock-nightly-artifacts", "GITHUB_RUN_ID": run_id} | (variables or {})
        variables["CONTROL_PLANE_RULES"] = write(self.workspace.folder / "pack/pack.toml", hosts).parent
        if workflow == "release.yml":
            inputs = {"release_type": "nightly", "python_version": "3.12", "jax_refs": "0.9.1 0.11.1"} | inputs
        run = self.act("workflow_dispatch", workflow, {"inputs": inputs}, **variables)
        stored = self.stand_ins.listing(f"channels/{run_id}/nightly", self.minio)
        run.staged, run.promoted = (
            sorted({name.split("/")[1] for name in stored if name.startswith(top) and "_plugin-" in name})
            for top in ("v2-staging/", "v2/")
        )
        run.id = run_id
        return run

    def act(self, event, workflow, payload, **variables):
        scratch, api = self.workspace.folder, self.github.url
        log = write(scratch / "stand-ins.log", "")
        variables = {
            "GITHUB_API_URL": api,
            "GITHUB_SERVER_URL": api,
            "GITHUB_GRAPHQL_URL": f"{api}/graphql",
            "GITHUB_REPOSITORY": HOME,
            "GITHUB_RUN_ID": next(RUN_IDS),
            "ARTIFACT_STORE_ENDPOINT": self.minio,
            "STAND_IN_LOG": log,
            "PIP_NO_INDEX": "1",
            "PIP_FIND_LINKS": ROOT / ".tools/wheels",
            "PIP_DISABLE_PIP_VERSION_CHECK": "1",
        } | variables
        text = "".join(path.read_text() for path in (self.workspace.root / ".github/workflows").iterdir())
        remote = set(re.findall(r"uses: ((?:your-org/control-plane|actions/setup-python)@\w+)", text))
        command = [
            *(
                "act",
                event,
                "-W",
                f".github/workflows/{workflow}",
                "-e",
                write(scratch / "event.json", payload),
                "--json",
            ),
            *("--action-offline-mode", "--no-cache-server", "--container-daemon-socket", "-"),
            *("--cache-server-addr", "127.0.0.1", "--artifact-server-addr", "127.0.0.1"),
            *("--action-cache-path", self.actions / "cache", "--github-instance", api.removeprefix("http://")),
            *("-s", "GITHUB_TOKEN=dummy-token", "--defaultbranch", "main"),
            *(f"--{kind}-file=/dev/null" for kind in ("env", "secret", "var", "input")),
            *(f"-P={label}=-self-hosted" for label in RUNNERS),
            *(f"--local-repository={uses}={self.actions / uses.partition('@')[0]}" for uses in remote),
            *(f"--env={name}={value}" for name, value in variables.items()),
        ]
        environ = {"PATH": os.environ["PATH"], "HOME": str(scratch / "home"), "TMPDIR": str(scratch)}
        environ |= {"ACT_DISABLE_VERSION_CHECK": "1", "DOCKER_HOST": f"unix://{scratch}/no-docker.sock"}
        done = subprocess.run(
            command,
            cwd=self.workspace.root,
            env=environ,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=900,
        )
        events = [json.loads(line) for line in (done.stdout + done.stderr).splitlines() if line.startswith("{")]
        run = SimpleNamespace(jobs={}, log="".join(f"[{e.get('jobID')}] {e['msg'].rstrip()[:600]}\n" for e in events))
        for event in (event for event in events if "jobResult" in event):
            if run.jobs.get(event["jobID"]) != "failure":
                run.jobs[event["jobID"]] = event["jobResult"]
        run.outputs = {e["name"]: e["arg"] for e in events if e.get("command") == "set-output" and e["arg"]}
        records = [json.loads(line) for line in log.read_text().splitlines()]
        run.families = lambda script: sorted(record["family"] for record in records if record["script"] == script)
        run.sources = {record["family"]: record["url"] for record in records if record["script"] == "build_jax"}
        print(run.log, done.stderr[-2000:])  # Shown if the test fails.
        return run


@pytest.fixture
def runner(workspace, actions, minio, github):
    with Channels(minio) as channels:
        yield Runner(workspace, actions, minio, github, channels)


def test_without_the_label_there_is_no_jax_job_and_the_gate_is_green(runner):
    assert runner.pull_request().jobs == dict.fromkeys(["setup", "build_rocm", "build_rocm_python", "gate"], "success")


def test_with_the_label_each_family_builds_from_its_own_tarball(runner):
    run = runner.pull_request("ci:build-jax", event={"action": "labeled", "label": {"name": "ci:build-jax"}})
    assert run.jobs["gate"] == "success"
    assert (run.families("build_jax"), run.families("test_jax")) == (FAMILIES, FAMILIES[-2:])
    expected = json.loads(run.outputs["plan"])["jobs"]["build_jax"]["matrix"]
    assert run.sources == {
        row["amdgpu_family"]: row["tar_url"] or row["rocm_package_find_links_url"] for row in expected
    }


def test_a_producer_that_moved_its_files_is_followed(runner):
    run = runner.pull_request("ci:build-jax", STAND_IN_MOVE=1)
    assert (run.jobs["gate"], run.families("build_jax"), run.families("test_jax")) == (
        "success",
        FAMILIES,
        FAMILIES[-2:],
    )
    assert all("/elsewhere/" in url for url in run.sources.values())


def test_a_missing_tarball_names_its_family_before_any_jax_job_starts(runner):
    run = runner.pull_request("ci:build-jax", STAND_IN_LOSE="gfx1151")
    assert (run.jobs["chain_jax"], run.jobs["gate"], "build_jax" in run.jobs) == ("failure", "failure", False)
    assert re.search(r"\[chain_jax\].*build_jax \[gfx1151 0.9.1 3.12\].*answered 404", run.log)


def test_a_planned_job_that_is_skipped_turns_the_gate_red(runner):
    runner.edit("needs.setup.outputs.build_rocm_python == 'run'", "false")
    run = runner.pull_request()
    assert run.jobs == {"setup": "success", "build_rocm": "success", "gate": "failure"}
    assert "build_rocm_python: it was planned but skipped" in run.log


def test_a_failing_setup_turns_the_gate_red(runner):
    run = runner.pull_request("gfx999")
    assert run.jobs == {"setup": "failure", "gate": "failure"}
    assert "there is no plan" in run.log


def test_a_docs_only_change_is_green(runner):
    assert runner.pull_request(files={"docs/a.md": "x"}).jobs == {"setup": "success", "gate": "success"}


def test_a_label_that_changes_nothing_starts_nothing_and_gives_no_verdict(runner):
    assert runner.pull_request("gfx94X", event={"action": "labeled", "label": {"name": "gfx94X"}}).jobs == {
        "setup": "success"
    }


def test_a_nightly_sized_needs_gets_through_chain_and_gate(runner):
    runner.edit("WINDOWS_AMDGPU_FAMILIES: none", "WINDOWS_AMDGPU_FAMILIES: all")
    runner.edit("BUILD_PYTORCH: false", "BUILD_PYTORCH: true")
    # The 82 builds and their tests would take long, and are not the point.
    runner.edit("needs.chain_jax.outputs.build_jax == 'run'", "false")
    run = runner.act(
        "schedule", "ci.yml", {}, STAND_IN_BUCKET="therock-ci-artifacts", PYTHON_VERSION="3.11 3.12 3.13 3.14"
    )
    assert len(json.dumps(run.outputs["plan"])) > 2**17  # As it stands in `needs`.
    assert (run.jobs["chain_jax"], len(json.loads(run.outputs["matrix"]))) == ("success", 82)
    assert "build_jax: it was planned but skipped" in run.log


def test_therocks_setup_job_gives_its_outputs(runner):
    caller = "on: pull_request\njobs:\n  setup:\n    uses: ./.github/workflows/setup_multi_arch.yml\n"
    caller += "    with: {build_jax: true}"
    shutil.copy(ROOT / "tests/support/setup_multi_arch.yml", runner.workspace.root / ".github/workflows")
    runner.workspace.commit({".github/workflows/caller.yml": caller})
    run = runner.pull_request("test:rccl", workflow="caller.yml")
    assert json.loads(run.outputs["linux_build_config"])["jax_build_matrix"][0]["jax_label"] == "0.11.1"
    assert (run.jobs["setup"], run.outputs["linux_test_labels"]) == ("success", "['test:rccl']")


def test_the_starter_pack_works_with_no_python_written(runner):
    cli("init", "ci-rules", cwd=runner.workspace.root)
    runner.workspace.commit(
        {".github/workflows/ci.yml": Path(runner.workspace.root, "ci-rules/workflows/ci.yml").read_text()}
    )
    run = runner.pull_request("ci:arm64", "$(touch pwned) '\"")
    assert run.jobs == dict.fromkeys(["setup", "build", "report", "chain", "test", "gate"], "success")
    assert re.search(r"\[test\] download and test https://artifacts.example.com/\d+/app-arm64.tar.gz", run.log)


def test_passing_tests_promote_the_staged_wheels_which_can_be_tested_again_without_a_build(runner):
    run = runner.release(families="gfx94x gfx908")
    assert (run.jobs["gate"], run.staged) == ("success", ["gfx908", "gfx94X-dcgpu", "multiarch"])
    assert run.promoted == ["gfx94X-dcgpu", "multiarch"]  # gfx908 has no test, and may not bypass them.

    again = runner.release(
        families="gfx94x",
        jax_refs="0.11.1",
        jax_wheel_find_links_url=f"{runner.channels.url}/{run.id}/nightly/v2/multiarch/",
        rocm_package_find_links_url=run.sources["multiarch"],
        rocm_package_version=run.outputs["rocm_package_version"],
    )
    assert again.jobs == dict.fromkeys(["setup", "chain_jax_tests", "test_jax", "gate"], "success")


@pytest.mark.parametrize(
    "fault", [{"STAND_IN_FAIL_TESTS": "multiarch"}, {"STAND_IN_NO_GPU": 1}], ids=["suite", "device"]
)
def test_failing_tests_promote_nothing(runner, fault):
    run = runner.release(families="gfx94x", variables=fault)
    assert (run.staged, run.promoted) == (["gfx94X-dcgpu", "multiarch"], [])
    assert [run.jobs.get(job) for job in ("test_jax", "chain_promotion", "promote_jax", "gate")] == [
        "failure",
        "failure",
        None,
        "failure",
    ]
    assert ("JAX sees no GPU\n" in run.log) == ("STAND_IN_NO_GPU" in fault)


def test_a_caller_passes_its_packages_through(runner, site):
    wheels = [f"{name}-7.9.0-py3-none-any.whl" for name in ("rocm", "rocm_sdk_core")]
    site.pages |= {f"/{name}": "data" for name in wheels} | {"/index.html": links(*wheels)}
    runner.edit(
        "release_type: nightly",
        'release_type: nightly\n      python_version: "3.12"\n      jax_refs: 0.11.1',
        "release_caller.yml",
    )
    run = runner.release(
        "release_caller.yml", rocm_package_find_links_url=f"{site.url}/index.html", rocm_package_version="7.9.0"
    )
    assert (run.jobs["gate"], run.sources, run.promoted) == (
        "success",
        {"multiarch": f"{site.url}/index.html"},
        ["multiarch"],
    )
    assert "build_rocm" not in run.jobs
