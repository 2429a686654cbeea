"""Starts MinIO and a GitHub API on loopback, and runs TheRock's workflows against them."""

import contextlib
import json
import os
import socket
import subprocess
import sys
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import requests
import rewrite
import stand_in
from listed_jobs import setup_job_name, stage_job_name
from series import PATCHES, git
from support import stand_ins
from support.act import RUN_IDS, Act, copy_actions
from support.github import FakeGitHub
from support.running import write
from support.workspace import HOME

STORE = "http://127.0.0.1:9000"
WHOLE_SERIES = PATCHES[-1].stem
STAND_IN = Path(stand_in.__file__).resolve()
API_SCRIPT = "build_tools/github_actions/github_actions_api.py"
LOCAL_API = """
def gha_query_workflow_run_by_id(repository, run_id):
    return gha_send_request(f"{os.environ['GITHUB_API_URL']}/repos/{repository}/actions/runs/{run_id}")
"""
CHECKOUT = "actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1"
REMOTE_ACTIONS = {
    CHECKOUT: """
inputs: {repository: {}, ref: {}, path: {default: .}, fetch-depth: {}, persist-credentials: {}}
outputs: {commit: {value: "${{ steps.checkout.outputs.commit }}"}}
runs:
  using: composite
  steps:
    - id: checkout
      shell: bash
      run: '"$TRIAL_PYTHON" "$TRIAL_STAND_IN" checkout "$INPUT_REPOSITORY" "$INPUT_REF" "$INPUT_PATH" "$INPUT_DEPTH"'
      env:
        INPUT_REPOSITORY: ${{ inputs.repository }}
        INPUT_REF: ${{ inputs.ref }}
        INPUT_PATH: ${{ inputs.path }}
        INPUT_DEPTH: ${{ inputs.fetch-depth }}
""",
    "aws-actions/configure-aws-credentials@e6de054238d6b7531b4efff3b6587d9aade6a06c": """
runs: {using: composite, steps: [{shell: sh, run: exit}]}
""",
    "actions/create-github-app-token@bcd2ba49218906704ab6c1aa796996da409d3eb1": """
inputs: {app-id: {}}
outputs: {token: {value: "token-of-${{ inputs.app-id }}"}, app-slug: {value: "${{ inputs.app-id }}"}}
runs: {using: composite, steps: [{shell: sh, run: exit}]}
""",
}


class GitHubWithApps(FakeGitHub):
    """Takes the token that the stand-in makes for an App to be that App's."""

    def answer(self, method, path, query, headers, body):
        _, is_of_app, app = headers.get("Authorization", "").partition("token-of-")
        if is_of_app:
            self.login = f"{app}[bot]"
        return super().answer(method, path, query, headers, body)


@dataclass(frozen=True, kw_only=True)
class Job:
    """A job that started, with the runner that it asked for and its workflow's inputs."""

    workflow: str
    id: str
    name: str
    runner: str
    inputs: dict[str, Any]

    @property
    def platform(self) -> str:
        return "windows" if "windows" in self.workflow else "linux"


@dataclass(frozen=True, kw_only=True)
class Run:
    id: int
    jobs: list[Job]
    jax_tests: list[dict[str, Any]]
    failed_jobs: list[str]
    gate: str | None
    outputs: dict[str, str]
    log: str

    def started(self, job_id: str) -> list[Job]:
        return [job for job in self.jobs if job.id == job_id]

    def stored(self, folder: str) -> list[str]:
        return stand_ins.listing(f"{stand_in.BUCKET}/{self.id}-linux/{folder}", STORE)

    @property
    def plan(self) -> dict[str, Any]:
        return json.loads(self.outputs["plan"])


@dataclass(frozen=True, kw_only=True)
class Trial:
    folder: Path
    github: FakeGitHub

    @property
    def origin(self) -> Path:
        return self.folder / "TheRock"

    def commit(self, files: dict[str, str], *, on: str) -> str:
        """Add text to the ends of files, and return the new commit."""
        git(self.origin, "checkout", "--detach", on)
        for name, text in files.items():
            path = self.origin / name
            path.parent.mkdir(exist_ok=True)
            with path.open("a") as file:
                file.write(text)
            git(self.origin, "add", name)
        git(self.origin, "commit", "--allow-empty", "-m", "A change")
        return git(self.origin, "rev-parse", "HEAD")

    def main(self, files: dict[str, str] | None = None, *, patched_up_to: str = WHOLE_SERIES) -> str:
        """Return a commit of the default branch, whose scripts take MinIO for the store and ask the local API."""
        location = "build_tools/_therock_utils/storage_location.py"
        address = f'"{STORE}/{{self.bucket}}/{{self.relative_path}}"'
        override = f"\nStorageLocation.https_url = property(lambda self: f{address})\n"
        return self.commit({location: override, API_SCRIPT: LOCAL_API} | (files or {}), on=patched_up_to)

    def pull_request(
        self, *labels: str, changed: str = "CMakeLists.txt", base: str = "", after: str = ""
    ) -> dict[str, Any]:
        """Return the payload of a pull request that changes one file. `after` is its head before this push."""
        base = base or self.main()
        head = self.commit({changed: f"# Changed for run {next(RUN_IDS)}.\n"}, on=after or base)
        git(self.origin, "checkout", "--detach", base)
        git(self.origin, "merge", "--no-ff", head, "-m", "Merge")
        repository = {"full_name": HOME, "fork": False}
        pull = {
            "number": 7,
            "labels": [{"name": label} for label in labels],
            "base": {"ref": "main", "sha": base, "repo": repository},
            "head": {"ref": "topic", "sha": head, "repo": repository},
            "merge_commit_sha": git(self.origin, "rev-parse", "HEAD"),
        }
        action = "synchronize" if after else "opened"
        return {"action": action, "number": 7, "pull_request": pull, "repository": repository}

    def forget_runs(self) -> None:
        """Keep the runs so far from proving anything for later ones."""
        self.github.repos[HOME].runs.clear()

    def count_started(self, job_id: str) -> int:
        """Count the jobs of this id that have started in any run, also in one that goes on."""
        return sum(f'"id": "{job_id}"' in file.read_text() for file in self.folder.glob("runs/*/journal-*/job.*"))

    def run(
        self,
        payload: dict[str, Any],
        *,
        event: str = "pull_request",
        workflow: str = "multi_arch_ci.yml",
        workflows_of: str = WHOLE_SERIES,
        commit: str = "",
        options: Sequence[str] = (),
        **variables: str,
    ) -> Run:
        """Run a workflow to its end. `variables` reach every job, and `options` reach act."""
        run_id = next(RUN_IDS)
        folder = self.folder / f"runs/{run_id}"
        workflows = folder / "repository/.github/workflows"
        git(self.origin, "checkout", "--detach", workflows_of)
        rewrite.write_workflows(self.origin / ".github/workflows", workflows)
        git(folder / "repository", "init")

        commit = commit or payload.get("pull_request", {}).get("merge_commit_sha") or self.main()
        ref = "refs/pull/7/merge" if event == "pull_request" else "refs/heads/main"
        variables |= {"SHA_REF": commit, "GITHUB_REF": ref, "GITHUB_REPOSITORY_OWNER": "ROCm"}
        first = self._act(folder, run_id, event, payload, workflow, options, variables)
        gate = first.jobs.get("gate")
        journal = folder / f"journal-{run_id}"
        jobs = [Job(**entry) for entry in _entries(journal, "job")]
        if "setup" in first.jobs:
            first.entry["jobs"] = _listed_jobs(workflows, workflow, jobs, first)

        # act ends a run as soon as a called workflow has failed, so the gate needs a second start.
        failures = {name for name, result in first.jobs.items() if result == "failure"}
        failed = sorted(failures - {"gate", rewrite.CLOSING_JOB})
        has_failed_call = not set(failed) <= set(rewrite.WAITING_JOBS)
        if has_failed_call and workflow in ("multi_arch_ci.yml", "multi_arch_ci_asan.yml"):
            passed = [file.name.removeprefix("passed.") for file in journal.glob("passed.*")]
            rewrite.replace_platforms_with_results(workflows / workflow, passed)
            second = self._act(folder, next(RUN_IDS), event, payload, workflow, options, variables)
            self.github.repos[HOME].runs.remove(second.entry)
            gate = second.jobs.get("gate")
            first.log += second.log

        if gate:
            gate_name = rewrite.read(workflows / workflow)["jobs"]["gate"]["name"]
            first.entry["jobs"].append((gate_name, gate))
        if event == "pull_request":
            head = payload["pull_request"]["head"]
            first.entry["run"]["head_branch"] = head["ref"]
            first.entry["source"] = head["repo"]["full_name"]
        assert all(job.runner for job in jobs), "GitHub refuses a job whose runs-on is empty."
        return Run(
            id=run_id,
            jobs=jobs,
            jax_tests=_entries(journal, "jax_test"),
            failed_jobs=failed,
            gate=gate,
            outputs=first.outputs,
            log=first.log,
        )

    def _act(
        self,
        folder: Path,
        run_id: int,
        event: str,
        payload: dict[str, Any],
        workflow: str,
        options: Sequence[str],
        variables: dict[str, str],
    ) -> SimpleNamespace:
        require_loopback_only()
        journal = folder / f"journal-{run_id}"
        journal.mkdir()
        variables = variables | {
            "GITHUB_RUN_ID": run_id,
            "ARTIFACT_STORE_ENDPOINT": STORE,
            "AWS_ENDPOINT_URL": STORE,
            "AWS_ACCESS_KEY_ID": stand_ins.KEY,
            "AWS_SECRET_ACCESS_KEY": stand_ins.SECRET,
            "AWS_DEFAULT_REGION": "us-east-1",
            "AWS_EC2_METADATA_DISABLED": "true",
            "PIP_FIND_LINKS": str(self.folder / "wheels"),
            "TRIAL_JOURNAL": str(journal),
            "TRIAL_ORIGIN": str(self.origin),
            "TRIAL_PYTHON": str(self.folder / "venv/bin/python"),
            "TRIAL_STAND_IN": str(STAND_IN),
        }
        actions = self.folder / "actions"
        local = [f"--local-repository={uses}={actions / uses.partition('@')[0]}" for uses in REMOTE_ACTIONS]
        workspace = SimpleNamespace(folder=folder, root=folder / "repository", base=variables["SHA_REF"])
        log_file = folder / f"act-{run_id}.log"
        with log_file.open("w") as log, contextlib.redirect_stdout(log):
            act = Act(workspace, actions, self.github)
            result = act.run(event, payload, workflow, ["--no-skip-checkout", *local, *options], **variables)
        has_stack_trace = "github.com/nektos/act/pkg/" in log_file.read_text()
        assert not has_stack_trace, f"act itself crashed, so this case has no verdict; see {log_file}, and run it again"
        return result


def _listed_jobs(workflows: Path, workflow: str, jobs: list[Job], result: SimpleNamespace) -> list[tuple[str, str]]:
    """Return the names and results of the jobs that later runs look for."""
    listed = [(setup_job_name(workflows, workflow), result.jobs["setup"])]
    for job in jobs:
        if job.id == "build_stage":
            config = result.outputs[f"{job.platform}_build_config"]
            stage, family = job.inputs["stage_name"], job.inputs.get("amdgpu_family", "")
            name = stage_job_name(workflows, workflow, job.platform, config, stage, family)
            listed.append((name, result.jobs["build_stage"]))
    return listed


def _entries(journal: Path, kind: str) -> list[dict[str, Any]]:
    return [json.loads(file.read_text(), strict=False) for file in sorted(journal.glob(f"{kind}.*"))]


def require_loopback_only() -> None:
    interfaces = [name for _, name in socket.if_nameindex()]
    if interfaces != ["lo"]:
        sys.exit(f"The trial starts act only where loopback is the one interface, and this has {interfaces}.")


@contextlib.contextmanager
def start_trial(folder: Path) -> Iterator[Trial]:
    require_loopback_only()
    copy_actions(folder / "actions")
    for uses, text in REMOTE_ACTIONS.items():
        write(folder / "actions" / uses.partition("@")[0] / "action.yml", text)
    for name in ("docker", "tar"):
        script = f'#!/bin/sh\nexec "{folder}/venv/bin/python" "{STAND_IN}" {name} "$@"\n'
        write(folder / "programs" / name, script).chmod(0o755)
    for name in ("jax", "jaxlib"):
        stand_in.write_wheel(folder / "wheels", name, stand_in.JAX_VERSION)
    os.environ["PATH"] = os.pathsep.join([str(folder / "programs"), str(folder / "venv/bin"), os.environ["PATH"]])
    with _minio(folder / "minio"), GitHubWithApps() as github:
        yield Trial(folder=folder, github=github)


@contextlib.contextmanager
def _minio(folder: Path) -> Iterator[None]:
    environ = {"PATH": os.environ["PATH"], "HOME": str(folder)}
    environ |= {"MINIO_ROOT_USER": stand_ins.KEY, "MINIO_ROOT_PASSWORD": stand_ins.SECRET}
    environ |= {"MINIO_UPDATE": "off", "MINIO_BROWSER": "off", "MINIO_CALLHOME_ENABLE": "off"}
    options = ["--address", STORE.removeprefix("http://"), "--certs-dir", folder / "certs", "--quiet"]
    with subprocess.Popen(["minio", "server", folder / "data", *options], env=environ) as server:
        try:
            _wait_for_store()
            for bucket in (stand_in.BUCKET, stand_in.EXTERNAL_BUCKET):
                stand_ins.make_public_bucket(STORE, bucket)
            yield
        finally:
            server.terminate()


def _wait_for_store() -> None:
    for _ in range(120):
        with contextlib.suppress(requests.RequestException):
            if requests.get(f"{STORE}/minio/health/cluster", timeout=1).ok:
                return
        time.sleep(0.5)
    sys.exit("MinIO did not start.")
