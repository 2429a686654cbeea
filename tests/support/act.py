"""Runs a workflow under act, and tells the GitHub on loopback what a real one would know of that run."""

import compileall
import itertools
import json
import os
import re
import shutil
import subprocess
from py_compile import PycInvalidationMode
from types import SimpleNamespace

from support.running import ROOT, write
from support.workspace import HOME

ACTION = "your-org/control-plane@" + "0" * 40
RUN_IDS = itertools.count(100)
RUNNERS = {
    "ubuntu-24.04",
    "ubuntu-24.04-arm",
    *(
        label
        for path in (ROOT / "rules/therock").glob("*.*")
        for label in re.findall(r'"([\w-]*(?:linux|windows)-[\w-]+)"', path.read_text())
    ),
}
# Artifacts are folders. As on GitHub, a name that is taken is an error unless the step overwrites it.
UPLOAD = """
inputs: {name: {}, path: {}, overwrite: {}}
runs:
  using: composite
  steps:
    - shell: bash
      env: {NAME: "${{ inputs.name }}", FILE: "${{ inputs.path }}", OVERWRITE: "${{ inputs.overwrite }}"}
      run: |
        [ "$OVERWRITE" != true ] || rm -rf "$ARTIFACTS/$NAME"
        mkdir "$ARTIFACTS/$NAME" && cp "$FILE" "$ARTIFACTS/$NAME"
"""
DOWNLOAD = """
inputs: {pattern: {}, path: {}, merge-multiple: {}}
runs:
  using: composite
  steps:
    - shell: bash
      env: {PATTERN: "${{ inputs.pattern }}", FOLDER: "${{ inputs.path }}"}
      run: |
        shopt -s nullglob
        for file in "$ARTIFACTS"/$PATTERN/*; do mkdir -p "$FOLDER" && cp "$file" "$FOLDER"; done
"""
SETUP_PYTHON = "inputs: {python-version: {}}\nruns: {using: composite, steps: [{shell: sh, run: exit}]}"


def copy_actions(folder):
    """This Action, and stand-ins for the remote ones that the workflows use."""
    own = folder / ACTION.partition("@")[0]
    for name in ("action", "control_plane", "rules"):
        shutil.copytree(ROOT / name, own / name, ignore=shutil.ignore_patterns("__pycache__"))
    shutil.copy(ROOT / "action.yml", own)
    for name, text in {"upload-artifact": UPLOAD, "download-artifact": DOWNLOAD, "setup-python": SETUP_PYTHON}.items():
        write(folder / "actions" / name / "action.yml", text)
    # act gives each job a fresh copy, which would compile the modules again.
    compileall.compile_dir(own, quiet=1, invalidation_mode=PycInvalidationMode.UNCHECKED_HASH)


def copy_workflows(source, root):
    for file in source.glob("*.yml"):
        write(root / ".github/workflows" / file.name, file.read_text())
    return root / ".github/workflows"


class Act:
    def __init__(self, workspace, actions, github):
        self.workspace, self.actions, self.github, self.repo = workspace, actions, github, github.repos[HOME]

    def run(self, event, payload, workflow="ci.yml", options=(), **variables):
        scratch, api = self.workspace.folder, self.github.url
        run_id = variables.pop("GITHUB_RUN_ID", None) or next(RUN_IDS)
        (artifacts := scratch / f"artifacts-{run_id}").mkdir()
        head = payload["pull_request"]["head"]["sha"] if "pull_request" in payload else self.workspace.base
        entry = self.repo.add_run(
            run_id, head, workflow=workflow, event=event, status="in_progress", conclusion=None, hours=0
        )
        if "pull_request" in payload:
            entry["run"]["head_branch"] = payload["pull_request"]["head"]["ref"]
        variables = {
            "GITHUB_API_URL": api,
            "GITHUB_SERVER_URL": api,
            "GITHUB_GRAPHQL_URL": f"{api}/graphql",
            "GITHUB_REPOSITORY": HOME,
            "GITHUB_RUN_ID": run_id,
            "GITHUB_WORKFLOW_REF": f"{HOME}/.github/workflows/{workflow}@refs/heads/main",
            "ARTIFACTS": artifacts,
            "PIP_NO_INDEX": "1",
            "PIP_FIND_LINKS": ROOT / ".tools/wheels",
            "PIP_DISABLE_PIP_VERSION_CHECK": "1",
        } | variables
        earlier_hook = self.github.before

        def list_uploads(*request):
            """GitHub lists an artifact while its run is still going."""
            if request[2].endswith(f"/runs/{run_id}/artifacts"):
                self._list_artifacts(run_id, artifacts)
            return earlier_hook(*request)

        self.github.before = list_uploads
        try:
            done = self._act(event, workflow, write(scratch / "event.json", payload), options, variables)
        finally:
            self.github.before = earlier_hook
        run = _read(done.stdout + done.stderr)
        run.id, run.entry = run_id, entry
        self._list_artifacts(run_id, artifacts)
        entry["jobs"] = run.listed_jobs
        entry["run"] |= {"status": "completed", "conclusion": "failure" if done.returncode else "success"}
        print(run.log, done.stderr[-2000:])  # Shown if the test fails.
        return run

    def _list_artifacts(self, run_id, artifacts):
        self.repo.run(run_id)["artifacts"].clear()
        for folder in artifacts.iterdir():
            self.repo.add_artifact(run_id, folder.name, {file.name: file.read_text() for file in folder.iterdir()})

    def _act(self, event, workflow, payload, options, variables):
        scratch = self.workspace.folder
        files = [*(self.workspace.root / ".github/workflows").iterdir(), *(ROOT / "action").rglob("*.yml")]
        used = {uses for file in files for uses in re.findall(r"uses: ([\w-]+/[\w-]+@\w+)", file.read_text())}
        local = {uses: self.actions / uses.partition("@")[0] for uses in used if "actions/checkout" not in uses}
        command = [
            *("act", event, "-W", f".github/workflows/{workflow}", "-e", payload, "--json", *options),
            *("--action-offline-mode", "--no-cache-server", "--container-daemon-socket", "-"),
            *("--cache-server-addr", "127.0.0.1", "--artifact-server-addr", "127.0.0.1"),
            *("--action-cache-path", self.actions / "cache"),
            *("--github-instance", self.github.url.removeprefix("http://")),
            *("-s", "GITHUB_TOKEN=dummy-token", "--defaultbranch", "main"),
            *(f"--{kind}-file=/dev/null" for kind in ("env", "secret", "var", "input")),
            *(f"-P={label}=-self-hosted" for label in RUNNERS),
            *(f"--local-repository={uses}={folder}" for uses, folder in local.items()),
            *(f"--env={name}={value}" for name, value in variables.items()),
        ]
        environ = {"PATH": os.environ["PATH"], "HOME": str(scratch / "home"), "TMPDIR": str(scratch)}
        environ |= {"ACT_DISABLE_VERSION_CHECK": "1", "DOCKER_HOST": f"unix://{scratch}/no-docker.sock"}
        where = {"cwd": self.workspace.root, "env": environ, "stdin": subprocess.DEVNULL}
        return subprocess.run(command, capture_output=True, text=True, timeout=600, **where)


def _read(output):
    events = [json.loads(line) for line in output.splitlines() if line.startswith("{")]
    run = SimpleNamespace(jobs={}, log="".join(f"[{e.get('jobID')}] {e['msg'].rstrip()[:600]}\n" for e in events))
    for event in (event for event in events if "jobResult" in event):
        if run.jobs.get(event["jobID"]) != "failure":
            run.jobs[event["jobID"]] = event["jobResult"]
    run.listed_jobs = [(_listed_name(event), event["jobResult"]) for event in events if "jobResult" in event]
    run.outputs = {e["name"]: e["arg"] for e in events if e.get("command") == "set-output" and e["arg"]}
    run.printed = [e["msg"].strip() for e in events if e.get("raw_output")]
    return run


def _listed_name(event):
    """Return a job's name without what act adds to it: the workflow in front, and a leg's number behind."""
    name = event["job"].partition("/")[2].strip()
    return re.sub(r"-\d+$", "", name) if event.get("matrix") else name
