"""Runs of TheRock's CI: the real setup step, with GitHub and the store on loopback.

A run's jobs are listed under the names that TheRock's workflows give them, and a job that passes leaves its files.
"""

import json
import re
from pathlib import Path

from support.github import ago
from support.store import run_files
from support.workspace import HOME

BUCKET = "therock-ci-artifacts"
WORKFLOW = "multi_arch_ci.yml"
SETUP = ("setup / setup", "success")


class StageRun:
    """One run, from the moment that its setup job has planned."""

    def __init__(self, repo, site, root, entry, result, store):
        self.entry, self.id = entry, str(entry["run"]["id"])
        self._site, self._root, self._store = site, root, store
        vars(self).update(vars(result))
        stages = self.plan["stages"]
        self.prebuilt = [name for name, stage in stages.items() if stage["action"] == "prebuilt"]
        self.built = {name for name, stage in stages.items() if stage["action"] == "run"}
        self.baseline = self.plan["savings"]["baseline_run_id"]
        self.notes = "\n".join(self.plan["savings"]["notes"])
        self.record = json.loads(Path(self.outputs["record_path"]).read_text())
        repo.add_artifact(self.id, self.outputs["record_name"], {"record.json": json.dumps(self.record)})
        entry["jobs"] = [SETUP]

    def config(self, platform="linux"):
        return json.loads(self.outputs[f"{platform}_build_config"] or "{}")

    def reason(self, stage):
        return self.plan["stages"][stage]["reason"]

    def stage_jobs(self):
        """Return the names of the jobs that build this run's stages."""
        names = []
        for row in self.plan["jobs"]["build_rocm"]["matrix"]:
            config = self.config(row["platform"])
            caller, title = row["stage"], f"Stage - {row['stage'].replace('-', ' ').title()}"
            for family in config["per_family_info"]:
                if family["amdgpu_family"] == row["amdgpu_family"]:
                    caller += f" ({family['amdgpu_family']}, {family['amdgpu_targets']}, false)"
                    title += f" ({family['amdgpu_family']})"
            workflow = f"{row['platform'].title()}::{config['build_variant_label']}"
            names.append(f"{workflow} / Build Multi-Arch Stages / {caller} / {title}")
        return names

    def list_jobs(self, results=None, others=()):
        """List the jobs. Each stage's has passed, unless a part of its name is a key of `results`."""
        self.entry["jobs"] = [SETUP, *others]
        for name in self.stage_jobs():
            given = [conclusion for part, conclusion in (results or {}).items() if part in name]
            self.entry["jobs"].append((name, given[0] if given else "success"))
        return self

    def store(self, without="\0"):
        """Store the files of every stage, less those that a pattern finds."""
        if self.built or self.prebuilt:
            keys = run_files(self._root, self.id)
            self._site.keys += [f"{self._store}/{key}" for key in keys if not re.search(without, key)]
        return self

    def finish(self, conclusion="success", *, results=None, others=(), without="\0"):
        self.entry["run"] |= {"status": "completed", "conclusion": conclusion}
        return self.list_jobs(results, others).store(without)


class TheRock:
    """TheRock's repository, with its branch main and one pull request."""

    def __init__(self, workspace, github, site):
        self.workspace, self.github, self.site, self.repo = workspace, github, site, github.repos[HOME]
        self.repo.open_pull("topic")
        self.env = github.env | {
            "STAGE_REUSE_MODE": "reuse-stage",
            "ARTIFACT_STORE_ENDPOINT": site.url,
            "CONTROL_PLANE_RECORDS": str(workspace.folder / "records"),
        }
        self.started = 0

    def push(self, files=None, gitlinks=None, **options):
        """Commit to main, and start the run of that push. By default, the commit affects everything."""
        self.workspace.git("checkout", "main")
        before = self.workspace.git("rev-parse", "HEAD")
        if files is None and gitlinks is None:
            files = {"cmake/a.cmake": before}
        sha = self.workspace.commit(files, gitlinks)
        payload = {"ref": "refs/heads/main", "before": before, "after": sha, "repository": {"full_name": HOME}}
        return self.start("push", payload, sha, **options)

    def commit(self, files=None, gitlinks=None):
        """Commit to main, with no run."""
        self.workspace.git("checkout", "main")
        return self.workspace.commit(files, gitlinks)

    def pull_request(self, files=None, gitlinks=None, *, labels=(), source=HOME, **options):
        """Replace the pull request's commit, and start its run. By default, it changes only a test."""
        payload = self.workspace.pull_request(files or {"tests/a.py": "a"}, gitlinks, labels=labels, source=source)
        payload["number"] = payload["pull_request"]["number"] = 1
        head = payload["pull_request"]["head"]["sha"]
        self.repo.branches["topic"] = head
        self.repo.pull(1)["labels"] = list(labels)
        return self.start("pull_request", payload, head, branch="topic", source=source, **options)

    def start(
        self,
        event,
        payload,
        head,
        *,
        repository=HOME,
        branch="main",
        workflow=WORKFLOW,
        source=None,
        hours=None,
        **variables,
    ):
        """List a run and let it plan. Unless `hours` gives its age, it is a little younger than the last one."""
        self.started += 1
        run_id = 100 + self.started
        created_at = ago(seconds=600 - 5 * self.started) if hours is None else ago(hours=hours)
        fields = {"event": event, "status": "in_progress", "conclusion": None, "created_at": created_at}
        repo = self.github.repos[repository]
        entry = repo.add_run(run_id, head, workflow=workflow, source=source, head_branch=branch, **fields)
        given = {
            "GITHUB_REPOSITORY": repository,
            "GITHUB_RUN_ID": str(run_id),
            "GITHUB_JOB": "setup",
            "GITHUB_SHA": self.workspace.git("rev-parse", "HEAD"),
            "GITHUB_WORKFLOW_REF": f"{repository}/.github/workflows/{workflow}@refs/heads/{branch}",
        }
        requests_before = len(self.github.requests)
        result = self.workspace.configure(event, payload, **self.env | given | variables)
        result.requests = [path for _, path in self.github.requests[requests_before:]]
        store = BUCKET if repository == HOME else f"{BUCKET}-external/{repository.replace('/', '-')}"
        return StageRun(repo, self.site, self.workspace.root, entry, result, store)
