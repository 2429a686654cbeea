"""The example workflows and the Action, run by act with MinIO as the store."""

import json
import re
import shutil
import sys

import pytest
import requests
from support import stand_ins
from support.act import RUN_IDS, copy_workflows
from support.running import ROOT, write
from support.servers import Server, links
from support.store import topology

CODE = {"CMakeLists.txt": "project(x)"}
FAMILIES = ["gfx110X-all", "gfx1151", "gfx120X-all", "gfx94X-dcgpu", "multiarch"]


class Channels(Server):
    """Serves a folder's index.html, as the CDN in front of a release bucket does."""

    def __init__(self, origin):
        self._origin = origin

    def answer(self, method, path, query, headers, body):
        response = requests.get(f"{self._origin}/channels{path}{'index.html' * path.endswith('/')}", timeout=20)
        return response.status_code, {"Content-Type": response.headers["Content-Type"]}, response.content


class Runner:
    def __init__(self, act, minio, channels, examples=ROOT / "examples"):
        self.act, self.workspace, self.minio, self.channels = act, act.workspace, minio, channels
        root = self.workspace.root
        copy_workflows(examples, root)
        write(root / "BUILD_TOPOLOGY.toml", topology())  # The examples have a job for each of TheRock's stages.
        shutil.copytree(ROOT / "examples/ci-rules", root / "examples/ci-rules")
        for name in stand_ins.SCRIPTS:
            write(root / "ci" / name, f'#!/bin/sh\nexec "{sys.executable}" -P "{stand_ins.__file__}" {name}\n').chmod(
                0o755
            )
        self.workspace.commit()

    def edit(self, old, new, workflow):
        path = self.workspace.root / ".github/workflows" / workflow
        assert old in path.read_text()
        self.workspace.commit({path: path.read_text().replace(old, new)})

    def pull_request(self, *labels, files=CODE, workflow="ci.yml", **variables):
        payload = self.workspace.pull_request(files, labels=labels)
        return self.run("pull_request", workflow, payload, STAND_IN_BUCKET="therock-ci-artifacts", **variables)

    def release(self, workflow="release.yml", variables=None, **inputs):
        run_id = next(RUN_IDS)
        hosts = 'format = 2\nextends = "therock"\n'
        hosts += f'release_types.nightly.host = "{self.channels.url}/{run_id}/nightly"'
        variables = {"STAND_IN_BUCKET": "therock-nightly-artifacts", "GITHUB_RUN_ID": run_id} | (variables or {})
        variables["CONTROL_PLANE_RULES"] = write(self.workspace.folder / "pack/pack.toml", hosts).parent
        if workflow == "release.yml":
            inputs = {"release_type": "nightly", "python_version": "3.12", "jax_refs": "0.9.1 0.11.1"} | inputs
        run = self.run("workflow_dispatch", workflow, {"inputs": inputs}, **variables)
        stored = stand_ins.listing(f"channels/{run_id}/nightly", self.minio)
        run.staged, run.promoted = (
            sorted({name.split("/")[1] for name in stored if name.startswith(top) and "_plugin-" in name})
            for top in ("v2-staging/", "v2/")
        )
        return run

    def run(self, event, workflow, payload, **variables):
        log = write(self.workspace.folder / "stand-ins.log", "")
        run = self.act.run(event, payload, workflow, ARTIFACT_STORE_ENDPOINT=self.minio, STAND_IN_LOG=log, **variables)
        records = [json.loads(line) for line in log.read_text().splitlines()]
        run.said = lambda script, key: [record[key] for record in records if record["script"] == script]
        run.families = lambda script: sorted(run.said(script, "family"))
        run.sources = dict(zip(run.said("build_jax", "family"), run.said("build_jax", "url"), strict=True))
        return run


@pytest.fixture
def runner(act, minio):
    with Channels(minio) as channels:
        yield Runner(act, minio, channels)


def test_with_the_label_each_family_builds_from_the_tarball_that_was_reported(runner):
    run = runner.pull_request("ci:build-jax", STAND_IN_MOVE=1)
    assert set(run.jobs.values()) == {"success"}
    stages = run.said("build_rocm", "stage")
    assert (stages[0], stages.count("math-libs")) == ("compiler-runtime", 4)
    assert (run.families("build_jax"), run.families("test_jax")) == (FAMILIES, FAMILIES[-2:])
    assert run.sources == {
        row["amdgpu_family"]: (row["tar_url"] or row["rocm_package_find_links_url"]).replace(
            "-linux/", "-linux/elsewhere/"
        )
        for row in json.loads(run.outputs["plan"])["jobs"]["build_jax"]["matrix"]
    }


def test_the_example_of_the_first_release_still_runs(act, minio):
    runner = Runner(act, minio, None, ROOT / "tests/stored/workflows/example")
    # The stand-ins know these two of the scripts' own variables by other names.
    runner.edit("PLUGIN_VERSION", "JAX_PLUGIN_VERSION", "ci.yml")
    runner.edit("PACKAGES_URL", "ROCM_PACKAGE_FIND_LINKS_URL", "ci.yml")
    run = runner.pull_request("ci:build-jax")
    assert (run.jobs["gate"], set(run.jobs.values())) == ("success", {"success"})
    assert (run.families("build_jax"), run.families("test_jax")) == (FAMILIES, FAMILIES[-2:])


def test_a_docs_only_change_is_green(runner):
    assert runner.pull_request(files={"docs/a.md": "x"}).jobs == {"setup": "success", "gate": "success"}


def test_a_failed_stage_stops_all_that_is_built_on_it(runner):
    run = runner.pull_request("ci:build-jax", STAND_IN_FAIL_STAGE="compiler-runtime")
    assert run.jobs == {
        "setup": "success",
        "chain_build_rocm": "success",
        "build_rocm_compiler-runtime": "failure",
        "gate": "failure",
    }
    assert "build_jax: it was planned but skipped" in run.log


def test_after_a_prebuilt_producer_a_missing_tarball_names_its_family_before_any_jax_job_starts(runner):
    copying = {"PREBUILT_STAGES": "all", "BASELINE_RUN_ID": 7, "files": {"external-builds/jax/build.py": "a"}}
    run = runner.pull_request("ci:build-jax", STAND_IN_LOSE="gfx1151", **copying)
    passed = dict.fromkeys(["setup", "build_rocm_python", "build_tarballs"], "success")
    assert run.jobs == passed | {"chain_build_jax": "failure", "gate": "failure"}
    assert run.said("build_tarballs", "baseline") == ["7"]
    assert re.search(r"\[chain_build_jax\].*build_jax \[gfx1151 0.9.1 3.12\].*answered 404", run.log)


def test_therocks_setup_job_gives_its_outputs(runner):
    caller = "on: pull_request\njobs:\n  setup:\n    uses: ./.github/workflows/setup_multi_arch.yml\n"
    caller += "    with: {build_jax: true}"
    shutil.copy(ROOT / "tests/support/setup_multi_arch.yml", runner.workspace.root / ".github/workflows")
    runner.workspace.commit({".github/workflows/caller.yml": caller})
    run = runner.pull_request("test:rccl", workflow="caller.yml")
    assert json.loads(run.outputs["linux_build_config"])["jax_build_matrix"][0]["jax_label"] == "0.11.1"
    assert (run.jobs["setup"], run.outputs["linux_test_labels"]) == ("success", "['test:rccl']")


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


def test_tests_that_see_no_device_promote_nothing(runner):
    run = runner.release(families="gfx94x", jax_refs="0.11.1", variables={"STAND_IN_NO_GPU": 1})
    assert (run.staged, run.promoted) == (["multiarch"], [])
    assert [run.jobs.get(job) for job in ("test_jax", "chain_promotion", "promote_jax", "gate")] == [
        "failure",
        "failure",
        None,
        "failure",
    ]
    assert "JAX sees no GPU\n" in run.log


def test_a_caller_passes_its_packages_through(runner, site):
    wheels = [f"{name}-7.9.0-py3-none-any.whl" for name in ("rocm", "rocm_sdk_core", "rocm_sdk_libraries")]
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
