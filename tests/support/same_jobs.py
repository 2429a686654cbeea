"""Plays a workflow before and after its adoption, with GitHub's own evaluator, and compares the jobs that start.

What the workflow did before is worked out from GitHub's and the actions' own rules, with none of the product's code.
Afterwards the setup job gives the real plan, and the gate is the real one. Every other job that starts passes.
"""

import json
import re
from dataclasses import dataclass, field
from graphlib import TopologicalSorter
from itertools import product
from pathlib import Path

import yaml

from control_plane import Facts, load_rules
from control_plane.gather.checkout.facts import Checkout
from control_plane.planning.planner import Planner
from support.path_filters import filter_outputs, passes_path_filter, selects
from support.running import cli, read_outputs, write

OURS = ("setup", "gate")
MAX_OUTPUTS_COMBINED = 5


@dataclass(frozen=True, kw_only=True)
class Event:
    name: str
    files: dict  # Each changed path, with `added`, `modified` or `deleted`.
    branch: str = "main"  # The one that was pushed, or that the pull request is for.
    tag: str = ""
    is_new_branch: bool = False
    repository: str = "owner/name"
    label: str = field(default="", compare=False)

    def github(self):
        ref = f"refs/tags/{self.tag}" if self.tag else f"refs/heads/{self.branch}"
        payload = {"repository": {"default_branch": self.branch, "fork": False}}
        base_ref = head_ref = ""
        if self.name.startswith("pull_request"):
            base_ref, head_ref = self.branch, "topic"
            head = {"ref": head_ref, "repo": {"full_name": self.repository, "fork": False}}
            payload |= {"action": "synchronize", "pull_request": {"labels": [], "draft": False, "head": head}}
        if self.name == "pull_request":
            ref = "refs/pull/7/merge"
        return {
            "event_name": self.name,
            "event": payload,
            "ref": ref,
            "ref_name": ref.split("/", 2)[2],
            "ref_type": "tag" if self.tag else "branch",
            "base_ref": base_ref,
            "head_ref": head_ref,
            "repository": self.repository,
            "repository_owner": self.repository.partition("/")[0],
            "actor": "someone",
        }

    def facts(self, workflow):
        """Return what the setup step gathers. It knows no diff for a tag or a new branch."""
        facts = {"event": self.name, "workflow": workflow, "repository": self.repository, "tag": self.tag}
        if not self.tag:
            facts["base_ref"] = self.branch
        if not self.tag and not self.is_new_branch:
            facts["changed_paths"] = sorted(self.files)
        return Facts(**facts)


@dataclass(frozen=True, kw_only=True)
class Outcome:
    """The project's own jobs that start, for one event and one guess at what its scripts put out."""

    before: frozenset
    after: frozenset
    left_out: frozenset  # The groups that the plan skips.
    is_gate_red: bool


class Comparison:
    """An adopted workflow in its checkout, and its text from before. `library` does the actions' matching."""

    def __init__(self, judge, library, root, name, old_text, scratch):
        self._judge, self._library, self._root, self._name, self._scratch = judge, library, root, name, Path(scratch)
        self.old = _parsed(old_text)
        self._new = _parsed((root / ".github/workflows" / name).read_text("utf-8-sig"))
        self._planner = Planner(load_rules(root / "ci-rules", root))
        self._checkout = Checkout(self._planner.program, root)
        self._known = {}

    def outcomes(self, event):
        """Return an outcome for each guess, or none if the event starts the workflow neither before nor after."""
        starts = [_starts(workflow, event) for workflow in (self.old, self._new)]
        if not any(starts):
            return []
        plan = self._planner.evaluate(self._checkout.complete(event.facts(self._name))).plan_data
        actions = {group: decision["action"] for group, decision in plan["jobs"].items()}
        filtered = {}
        for job_id, job in self.old["jobs"].items():
            for step in job.get("steps", ()):
                outputs = filter_outputs(step, event.files, self._root, self._library)
                if outputs is not None and self._judge.holds(step.get("if"), self._contexts(event, {})):
                    filtered[f"{job_id}.{step.get('id')}"] = outputs
                elif outputs is not None:
                    filtered[f"{job_id}.{step.get('id')}"] = {}

        key = json.dumps([event.github(), starts, actions, filtered])  # Most commits are alike in all of these.
        if key not in self._known:
            left_out = frozenset(group for group, action in actions.items() if action != "run")
            self._known[key] = []
            for guess in self._guesses(filtered):
                before = self._play(self.old, event, filtered | guess, plan) if starts[0] else {}
                after = self._play(self._new, event, filtered | guess, plan) if starts[1] else {}
                is_red = after.get("gate") == "failure"
                outcome = Outcome(before=_own(before), after=_own(after), left_out=left_out, is_gate_red=is_red)
                self._known[key].append(outcome)
        return self._known[key]

    def _guesses(self, filtered):
        """Yield the outputs of the scripts that a job's `if` depends on, each both ways.

        Of a few, every combination is tried. Of many, all are alike, or all but one.
        """
        conditions = " ".join(str(job.get("if", "")) for job in self.old["jobs"].values())
        unknown = []
        for job_id, job in self.old["jobs"].items():
            for name, template in job.get("outputs", {}).items():
                if f"needs.{job_id}.outputs.{name}" in conditions:
                    read = re.findall(r"steps\.([\w-]+)\.outputs\.([\w-]+)", template)
                    unknown += [(f"{job_id}.{step}", output) for step, output in read]
        unknown = [(step, output) for step, output in dict.fromkeys(unknown) if step not in filtered]
        for values in product(("true", "false"), repeat=len(unknown)):
            if len(unknown) <= MAX_OUTPUTS_COMBINED or min(values.count("true"), values.count("false")) <= 1:
                guess = {}
                for (step, output), value in zip(unknown, values, strict=True):
                    guess.setdefault(step, {})[output] = value
                yield guess

    def _play(self, workflow, event, step_outputs, plan):
        """Return the result of each job. As on GitHub, `success()` asks about every job above, at any distance."""
        jobs = workflow["jobs"]
        needs = {job_id: _as_list(job.get("needs", [])) for job_id, job in jobs.items()}
        above, done = {}, {}
        for job_id in TopologicalSorter(needs).static_order():
            above[job_id] = set(needs[job_id]).union(*(above[need] for need in needs[job_id]))
            results = {done[other]["result"] for other in above[job_id]}
            contexts = self._contexts(event, {need: done[need] for need in needs[job_id]})
            statuses = {"success": results <= {"success"}, "failure": "failure" in results}
            if not self._judge.holds(_stripped(jobs[job_id].get("if")), contexts, **statuses):
                done[job_id] = {"result": "skipped", "outputs": {}}
            elif workflow is self._new and job_id == "setup":
                done[job_id] = {"result": "success", "outputs": {"plan": json.dumps(plan)}}
            elif workflow is self._new and job_id == "gate":
                done[job_id] = self._gate(event, contexts["needs"])
            else:
                outputs = self._outputs(job_id, jobs[job_id], contexts, step_outputs)
                done[job_id] = {"result": "success", "outputs": outputs}
        return {job_id: job["result"] for job_id, job in done.items()}

    def _contexts(self, event, needs):
        return {"github": event.github(), "needs": needs, "inputs": {}, "vars": {}, "env": {}, "matrix": {}}

    def _outputs(self, job_id, job, contexts, step_outputs):
        steps = {}
        for key, outputs in step_outputs.items():
            owner, _, step = key.partition(".")
            if owner == job_id:
                steps[step] = {"outputs": outputs}
        # The dot makes the evaluator turn each value into text, as GitHub does with an output.
        filled = {
            name: self._judge.fill(f".{text}", contexts | {"steps": steps})
            for name, text in job.get("outputs", {}).items()
        }
        return {name: text[1:] for name, text in filled.items()}

    def _gate(self, event, needs):
        github = event.github()
        variables = {f"GITHUB_{key.upper()}": value for key, value in github.items() if key != "event"}
        variables |= {"GITHUB_JOB": "gate", "GITHUB_RUN_ATTEMPT": "1", "GITHUB_WORKSPACE": self._root}
        variables["GITHUB_EVENT_PATH"] = write(self._scratch / "event.json", github["event"])
        variables["GITHUB_OUTPUT"] = write(self._scratch / "output", "")
        options = [
            "--needs",
            write(self._scratch / "needs.json", needs),
            "--adopted",
            f".github/workflows/{self._name}",
        ]
        done = cli("gate", *options, status=None, cwd=self._root, env=variables)
        result = "failure" if done.returncode else "success"
        return {"result": result, "outputs": read_outputs(variables["GITHUB_OUTPUT"])}


def _parsed(text):
    """Return a workflow whose `on` is a table of tables."""
    workflow = yaml.safe_load(text)
    on = workflow.pop(True, None) or workflow["on"]
    if not isinstance(on, dict):
        on = dict.fromkeys(_as_list(on))
    workflow["on"] = {event: settings if isinstance(settings, dict) else {} for event, settings in on.items()}
    return workflow


def _starts(workflow, event):
    filters = workflow["on"].get(event.name)
    if filters is None:
        return False
    kind, name = ("tags", event.tag) if event.tag else ("branches", event.branch)
    if kind in filters:
        takes_ref = selects(_as_list(filters[kind]), name)
    elif f"{kind}-ignore" in filters:
        takes_ref = not selects(_as_list(filters[f"{kind}-ignore"]), name)
    else:
        takes_ref = not any(key.startswith(("tags", "branches")) for key in filters)
    return takes_ref and (bool(event.tag) or passes_path_filter(filters, event.files))


def _own(results):
    return frozenset(job for job, result in results.items() if result != "skipped" and job not in OURS)


def _as_list(value):
    return value if isinstance(value, list) else [value]


def _stripped(condition):
    return condition.strip() if isinstance(condition, str) else condition
