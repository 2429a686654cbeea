"""Runs of one pull request: the setup step and the gate for real, with GitHub on loopback."""

import json
from pathlib import Path

from support.project import API_AND_WEB
from support.running import cli, write
from support.workspace import HOME

WORKFLOW = "multi_arch_ci.yml"


def upload(repo, run_id, outputs):
    """Does what the Action's upload step does."""
    path = Path(outputs["record_path"])
    repo.add_artifact(run_id, outputs["record_name"], {path.name: path.read_text()})


class PullRequest:
    def __init__(self, workspace, github, source=HOME):
        self.workspace, self.github, self.repo, self.source = workspace, github, github.repos[HOME], source
        self.payload = workspace.pull_request({"core/new.c": "int new;"}, source=source)
        self.pull = [self.repo.open_pull("topic") for _ in range(self.payload["number"])][-1]
        self.repo.branches["topic"] = self.payload["pull_request"]["head"]["sha"]
        self.env = github.env | {
            "GITHUB_SHA": workspace.git("rev-parse", "HEAD"),
            "GITHUB_WORKFLOW_REF": f"{HOME}/.github/workflows/{WORKFLOW}@refs/pull/7/merge",
            "CONTROL_PLANE_RECORDS": str(workspace.folder / "records"),
            "STAGE_REUSE_MODE": "off",
        }

    def queue(self, run_id, **fields):
        """A run exists before its setup step has planned."""
        run = {"event": "pull_request", "status": "in_progress", "conclusion": None, "hours": 0, "source": self.source}
        return self.repo.add_run(run_id, self.payload["pull_request"]["head"]["sha"], **run | fields)

    def start(self, run_id, action="labeled", labels=("bug",), *, event=None, keep=True, **variables):
        if not any(entry["run"]["id"] == run_id for entry in self.repo.runs):
            self.queue(run_id)
        self.repo.run(run_id)["jobs"] = [("setup", "success")]
        pull = self.payload["pull_request"] | {"labels": [{"name": label} for label in labels]}
        payload = self.payload | {"action": action, "pull_request": pull, "label": {"name": [*labels, "bug"][0]}}
        payload, variables = payload | (event or {}), self.env | {"GITHUB_RUN_ID": str(run_id)} | variables
        run = self.workspace.configure("pull_request", payload, **variables)
        run.payload, run.variables, run.idle = payload, variables, json.loads(run.outputs.get("idle", "null"))
        if keep:
            upload(self.repo, run_id, run.outputs)
        return run

    def finish(self, run_id, conclusion="success", **jobs):
        entry = self.repo.run(run_id)
        entry["jobs"] = list(({"setup": "success", "build": conclusion, "gate": conclusion} | jobs).items())
        entry["run"] |= {"status": "completed", "conclusion": conclusion}

    def gate(self, run, *options, status=0, outputs=("plan", "idle"), jobs=None, **variables):
        setup = {"result": "success", "outputs": {name: run.outputs[name] for name in outputs}}
        results = dict.fromkeys(run.plan["jobs"], "skipped") | (jobs or {})
        needs = {"setup": setup} | {name: {"result": result} for name, result in results.items()}
        environ = self.workspace.environment("pull_request", run.payload, **run.variables | variables)
        return cli("gate", "--needs", write("needs.json", needs), *options, status=status, env=environ)


def pack_with(rules="", *, skip_passed):
    """Return the pack of `api` and `web`, with `skip_passed` on or off, and with more rules."""
    return API_AND_WEB.replace("skip_passed = true", f"skip_passed = {json.dumps(skip_passed)}") + rules
