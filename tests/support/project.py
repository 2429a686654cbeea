"""A project with a pack and its generated workflow, whose pushes and pull requests start runs on the fake GitHub.

The setup step and the gate are the real ones. A run's jobs are listed under the names that its workflow gives them.
"""

import json
import re
from collections import Counter
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import yaml

from support.github import ago, show_job
from support.running import cli, write
from support.workspace import HOME, Workspace

WORKFLOW = "ci.yml"
ACTION = "acme/control-plane@" + "0" * 40

API_AND_WEB = """
format = 2
skip_passed = true
ignore = ["**/*.md"]
components.core.paths = ["core/**"]
components.api = { paths = ["api/**"], needs = ["core"] }
components.web.paths = ["web/**"]
jobs.api = { when.affected = "api", run = "make api" }
jobs.web = { when.affected = "web", run = "make web" }
"""


@dataclass(frozen=True, kw_only=True)
class Leg:
    """The job that does one row."""

    name: str
    job_id: str
    group: str
    row: dict


class Project:
    def __init__(self, folder, github, pack=API_AND_WEB, files=None):
        (folder / "empty").mkdir()
        self.workspace = Workspace(folder, checkout=folder / "empty")
        self.github = github
        self.repo = github.repos[HOME]
        self.pull = self.repo.open_pull("topic")
        self.last_run_id = 100

        write(self.workspace.root / "ci-rules/pack.toml", pack)
        for path, content in (files or {}).items():
            write(self.workspace.root / path, content)
        if not (self.workspace.root / ".github/workflows" / WORKFLOW).exists():
            self.write_workflow()
        self.workspace.commit({"api/a.c": "1", "web/w.js": "1"})
        self.workspace.git("branch", "topic")

    def write_workflow(self):
        cli("workflow", "--action", ACTION, "--output", f".github/workflows/{WORKFLOW}", cwd=self.workspace.root)

    def push(self, files=None, gitlinks=None, **options):
        """Commit to main, and start the run of that push."""
        self.workspace.git("checkout", "main")
        before = self.workspace.git("rev-parse", "HEAD")
        sha = self.workspace.commit(files, gitlinks)
        payload = {"ref": "refs/heads/main", "before": before, "after": sha, "repository": {"full_name": HOME}}
        return self.start("push", payload, sha, "main", **options)

    def push_to_pull_request(self, files=None, gitlinks=None, **options):
        """Commit to the pull request's branch, and start the run of its merge with main."""
        git = self.workspace.git
        git("checkout", "topic")
        self.repo.branches["topic"] = self.workspace.commit(files, gitlinks)
        git("checkout", "--detach", "main")
        git("merge", "--no-ff", "topic", "-m", "merge")
        return self.pull_request_event("synchronize", **options)

    def pull_request_event(self, action, *, labels=(), label="", source=HOME, pull=None, **options):
        """Start a run for the test merge that is checked out. `pull` replaces keys of the payload's pull request."""
        git = self.workspace.git
        head = git("rev-parse", "topic")
        self.pull["labels"] = list(labels)
        shown = {
            "number": self.pull["number"],
            "labels": [{"name": name} for name in labels],
            "draft": False,
            "base": {"ref": "main", "sha": git("rev-parse", "main"), "repo": {"full_name": HOME}},
            "head": {"ref": "topic", "sha": head, "repo": {"full_name": source}},
        }
        payload = {"action": action, "pull_request": shown | (pull or {}), "repository": {"full_name": HOME}}
        if label:
            payload["label"] = {"name": label}
        return self.start("pull_request", payload, head, "topic", source=source, **options)

    def start(self, event, payload, head_sha, branch, *, source=None, hours=0, status=0, keep_record=True, **variables):
        """List a new run that was created `hours` ago, and let its setup job plan."""
        self.last_run_id += 1
        fields = {"event": event, "status": "in_progress", "conclusion": None, "head_branch": branch}
        entry = self.repo.add_run(self.last_run_id, head_sha, hours=hours, workflow=WORKFLOW, source=source, **fields)
        variables = {
            "GITHUB_RUN_ID": str(self.last_run_id),
            "GITHUB_SHA": self.workspace.git("rev-parse", "HEAD"),
            "GITHUB_WORKFLOW_REF": f"{HOME}/.github/workflows/{WORKFLOW}@refs/heads/{branch}",
            "CONTROL_PLANE_RECORDS": str(self.workspace.folder / "records"),
        } | variables
        run = Run(self, entry, event, payload, self.github.env | variables)
        return run.plan_attempt(status=status, keep_record=keep_record)


class Run:
    def __init__(self, project, entry, event, payload, variables):
        self.project, self.entry, self.event, self.payload, self.variables = project, entry, event, payload, variables
        self.id = str(entry["run"]["id"])

    def plan_attempt(self, *, status=0, keep_record=True):
        workspace = self.project.workspace
        self.entry["jobs"] = [("setup", None)]
        self.kept_jobs = {}  # By name, those that an earlier attempt passed.
        requests_before = len(self.project.github.requests)
        result = workspace.configure(self.event, self.payload, status=status, cwd=workspace.root, **self.variables)
        self.requests = len(self.project.github.requests) - requests_before
        self.outputs, self.summary, self.log = result.outputs, result.summary, result.log
        self.entry["jobs"] = [("setup", "success" if self.outputs else "failure")]
        if not self.outputs:
            return self

        self.plan = result.plan
        self.workflow = _parsed((workspace.root / ".github/workflows" / WORKFLOW).read_text())
        self.record = json.loads(Path(self.outputs["record_path"]).read_text())
        if keep_record:
            self.upload(self.record)
        return self

    def plan_again(self):
        """Let the setup step plan as if it had not yet done so. The run's commit must still be checked out."""
        self.entry["artifacts"].clear()
        return self.plan_attempt()

    def upload(self, record, **fields):
        """Add a record under the name that the setup step chose. It is data, text, or the bytes of a whole archive."""
        if not isinstance(record, bytes):
            record = {"record.json": record if isinstance(record, str) else json.dumps(record)}
        self.project.repo.add_artifact(self.id, self.outputs["record_name"], record, **fields)
        return self

    def replace_record(self, record, **fields):
        """Let the run have this record alone. It counts as the setup job's, unless `created_at` says otherwise."""
        self.entry["artifacts"].clear()
        return self.upload(record, **fields)

    def rerun(self, **options):
        """Run all jobs again, on the run's own commit."""
        self._next_attempt()
        self.project.workspace.git("checkout", "--detach", self.variables["GITHUB_SHA"])
        return self.plan_attempt(**options)

    def rerun_failed(self):
        """Start an attempt that lists the jobs which passed, and so the setup job, with their first times."""
        jobs = [show_job(self.project.github, self.entry["run"], job) for job in self.entry["jobs"]]
        self.kept_jobs = {job["name"]: job for job in jobs if job["conclusion"] == "success" and job["name"] != "gate"}
        self.entry["jobs"] = list(self.kept_jobs.values())
        self._next_attempt()
        return self

    def _next_attempt(self):
        run = self.entry["run"]
        attempt = run.get("run_attempt", 1) + 1
        run |= {"run_attempt": attempt, "run_started_at": ago(seconds=0), "status": "in_progress", "conclusion": None}
        self.variables["GITHUB_RUN_ATTEMPT"] = str(attempt)

    @property
    def is_idle(self):
        return self.outputs["idle"] == "true"

    @property
    def legs(self):
        """The jobs that do this run's rows."""
        legs = []
        places = Counter()
        for group, decision in self.plan["jobs"].items():
            for row in [] if self.is_idle else decision["matrix"]:
                stage_job = f"{group}_{row.get('stage')}"
                job_id = stage_job if stage_job in self.workflow["jobs"] else group
                name = _filled(self.workflow["jobs"][job_id].get("name", group), row, places[job_id])
                places[job_id] += 1
                legs.append(Leg(name=name, job_id=job_id, group=group, row=row))
        return legs

    @property
    def job_names(self):
        return [leg.name for leg in self.legs]

    def notes(self, group):
        """What the plan says of a group's rows, as one text."""
        return "\n".join(self.plan["jobs"][group]["notes"])

    def finish(self, conclusion=None, *, jobs=None):
        """End the run. Each job succeeds, unless `jobs` gives it another conclusion by its name."""
        results = dict.fromkeys(self.job_names, "success") | (jobs or {})
        conclusion = conclusion or ("success" if set(results.values()) <= {"success"} else "failure")
        self.progress(**results | {"gate": conclusion})
        self.entry["run"] |= {"status": "completed", "conclusion": conclusion}
        return self

    def progress(self, /, **jobs):
        """List some jobs of a run that goes on. A conclusion of None means that the job is running."""
        listed = {"setup": "success"} | jobs
        self.entry["jobs"] = [self.kept_jobs.get(name, (name, conclusion)) for name, conclusion in listed.items()]
        return self

    def gate(self, *options, status=0, plan=None, results=None):
        """Run the gate as if every planned group had succeeded."""
        outputs = {"plan": json.dumps(plan or self.plan), "idle": self.outputs["idle"]}
        needs = {"setup": {"result": "success", "outputs": outputs}}
        for group, decision in self.plan["jobs"].items():
            has_run = decision["action"] == "run" and not self.is_idle
            needs[group] = {"result": (results or {}).get(group, "success" if has_run else "skipped")}
        workspace = self.project.workspace
        environ = workspace.environment(self.event, self.payload, **self.variables)
        return cli(
            "gate", "--needs", write(workspace.folder / "needs.json", needs), *options, status=status, env=environ
        )


@cache
def _parsed(workflow):
    return yaml.safe_load(workflow)


def _filled(template, row, place):
    values = {f"matrix.{key}": value for key, value in row.items()} | {"strategy.job-index": place}
    texts = {name: value if isinstance(value, str) else json.dumps(value) for name, value in values.items()}
    return re.sub(r"\$\{\{ (.+?) \}\}", lambda found: texts[found[1]], template)
