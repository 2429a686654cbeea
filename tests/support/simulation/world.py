"""A repository with pull requests, in which each event starts a real setup step and ends in a real gate."""

import copy
from collections import Counter
from dataclasses import dataclass, field, replace

from support.github import ago
from support.project import WORKFLOW, Project
from support.running import write
from support.simulation.commits import FILE, SUBMODULE, Commits
from support.simulation.oracle import STAGE_ROWS, Oracle, Trial, files_of
from support.simulation.pack import EDITIONS, pack_text
from support.simulation.runner import Runner, Store, row_of
from support.workspace import HOME

PACK_PATH = "ci-rules/pack.toml"
WORKFLOW_PATH = f".github/workflows/{WORKFLOW}"
FORK = "stranger/fork"
BROKEN = "broken"  # A job that depends on a file with this content fails.
FOLDERS = ("core", "api", "web", "base", "lib", "tools")
SUBMODULES = ("vendor/ui", "vendor/base")


@dataclass(kw_only=True)
class Pull:
    """A pull request. `shown` is the fake GitHub's own entry for it."""

    shown: dict
    source: str
    fork_point: str
    heads: list = field(default_factory=list)
    merge: str = ""  # The test merge of the last head.
    merged_into: str = ""  # The commit of main that it was made with.

    @property
    def number(self):
        return self.shown["number"]


class World:
    def __init__(self, folder, github, site):
        self.project = Project(folder, github, pack_text(0, site.url))
        self.repo = self.project.repo
        self.commits = Commits(self.project.workspace.root)
        self.store = Store(site)
        self.oracle = Oracle()
        self.minute = 0
        self.runners = {}  # By run id, that of its last setup.
        self.log, self.faults, self.counts = [], [], Counter()

        self.editions = [self._edition(pack_text(edition, site.url)) for edition in range(EDITIONS)]
        self.main = [self.commits.add(self._first_tree())]
        # The forks' branches have names that the repository has too.
        places = [("one", HOME), ("two", HOME), ("one", FORK), ("main", FORK)]
        self.pulls = [self.open_pull(branch, source) for branch, source in places]

    def _edition(self, pack):
        root = self.project.workspace.root
        write(root / PACK_PATH, pack)
        self.project.write_workflow()
        return {path: (FILE, (root / path).read_text()) for path in (PACK_PATH, WORKFLOW_PATH)}

    def _first_tree(self):
        tree = {f"{folder}/a.c": (FILE, "0") for folder in FOLDERS}
        tree |= dict.fromkeys(SUBMODULES, (SUBMODULE, "1" * 40))
        modules = "".join(f'[submodule "{path}"]\npath = {path}\nurl = ../other\n' for path in SUBMODULES)
        return tree | {".gitmodules": (FILE, modules)} | self.editions[0]

    def open_pull(self, branch, source):
        shown = self.repo.open_pull(branch, source=source, draft=False)
        return Pull(shown=shown, source=source, fork_point=self.main[-1], heads=[self.main[-1]])

    def pass_time(self, minutes):
        self.minute += minutes
        self.repo.pass_time(minutes=minutes)

    # Commits

    def tree_of(self, pull):
        """Return the tree at the tip of a pull request's branch, or of main."""
        return self.commits.trees[pull.heads[-1] if pull else self.main[-1]]

    def commit(self, pull, tree):
        history = pull.heads if pull else self.main
        history.append(self.commits.add(tree, history[-1]))
        if pull:
            self._merge_for_test(pull)

    def update_branch(self, pull):
        tree = self.merged_tree(pull)
        pull.heads.append(self.commits.add(tree, pull.heads[-1], self.main[-1]))
        pull.fork_point = self.main[-1]
        self._merge_for_test(pull)

    def merged_tree(self, pull):
        return self.commits.merged_tree(pull.fork_point, self.main[-1], pull.heads[-1])

    def _merge_for_test(self, pull):
        pull.shown["sha"] = pull.heads[-1]
        pull.merge = self.commits.add(self.merged_tree(pull), self.main[-1], pull.heads[-1])
        pull.merged_into = self.main[-1]

    # Runs

    def start_run(self, pull, action="synchronize", label="", **variables):
        """Start the run for the last commit of a pull request, or of main."""
        run, trial = self._plan(pull, action, label, variables)
        return self._follow(run, trial)

    def _plan(self, pull, action, label, variables):
        commit = pull.merge if pull else self.main[-1]
        self.project.workspace.git("checkout", "--force", "--detach", commit)
        self.store.publish()
        trial = Trial(
            run_id=self.project.last_run_id + 1,
            minute=self.minute,
            tree=self.commits.trees[commit],
            commit=commit,
            actor=variables.get("GITHUB_ACTOR", "someone"),
            copies_by_hand="COPY" in variables,
        )
        if not pull:
            payload = {"ref": "refs/heads/main", "before": self.main[-2], "after": commit}
            payload["repository"] = {"full_name": HOME}
            return self.project.start("push", payload, commit, "main", **variables), trial

        trial = replace(
            trial,
            pull=pull.number,
            base_tree=self.commits.trees[pull.merged_into],
            is_fork=pull.source != HOME,
            labels=frozenset(pull.shown["labels"]),
            is_draft=pull.shown["draft"],
        )
        place = (pull.heads[-1], pull.shown["head"])
        payload = _payload_of(pull, action, label)
        return self.project.start("pull_request", payload, *place, source=pull.source, **variables), trial

    def _follow(self, run, trial):
        runner = self.runners[run.id] = Runner(run, trial, self.oracle, self.store)
        self.counts["plans"] += 1
        self.counts["requests"] += run.requests
        doing = "is idle" if runner.has_plan and run.is_idle else f"runs {[row_of(leg) for leg in runner.legs]}"
        self.log.append(f"  run {run.id} {doing}")
        return runner

    def rerun(self, runner, **options):
        """Run all jobs again. The steps see the first payload, and the planner asks for the present labels."""
        trial = replace(runner.trial, minute=self.minute)
        if trial.pull:
            trial = replace(trial, labels=frozenset(self.repo.pull(trial.pull)["labels"]))
        self.store.publish()
        return self._follow(runner.run.rerun(**options), trial)

    def end_job(self, runner, conclusion):
        job, _ = row_of(runner.open_legs[0])
        is_broken = any(content == BROKEN for _, (_, content) in files_of(job, runner.trial.tree))
        if is_broken and job != "lint" and conclusion == "success":
            conclusion = "failure"
        runner.end_next_job(conclusion, self.minute)

    def end_run(self, runner, *, is_cancelled=False):
        """Run the gate, which runs whatever became of the jobs, and have the oracle judge it if it passes."""
        while runner.open_legs:
            self.end_job(runner, "cancelled")
        gate = runner.ask_gate()
        if "has not ended" in gate.stderr and not is_cancelled:
            return  # An idle run's gate goes on waiting.

        has_passed = gate.returncode == 0
        conclusion = "success" if has_passed else "failure"
        runner.end("cancelled" if is_cancelled else conclusion, has_passed)
        self.log.append(f"  run {runner.run.id} ends with {runner.results}; its gate: {conclusion}")
        if has_passed:
            self._judge(runner)
        elif runner.has_plan and not runner.run.is_idle and set(runner.results.values()) <= {"success"}:
            self.faults.append(f"run {runner.run.id}: no job failed, but the gate did: {gate.stderr}")
        self.counts["green gates" if has_passed else "red gates"] += 1

    def _judge(self, runner):
        trial, is_idle = runner.trial, runner.run.is_idle
        left_out = set(self.oracle.wanted_rows(trial)) - {row_of(leg) for leg in runner.legs}
        self.counts["wanted rows"] += len(self.oracle.wanted_rows(trial))
        if is_idle:
            self.counts["rows left to a twin"] += len(left_out)
        else:
            self.counts["stages left out"] += len(left_out.intersection(STAGE_ROWS))
            self.counts["other rows left out"] += len(left_out.difference(STAGE_ROWS))
        for objection in self.oracle.objections(trial, runner.stages, is_idle):
            self.faults.append(f"run {runner.run.id}: the gate passed, but {objection}")

    # False records

    def claim_next_run(self, liar, victim, tree):
        """Let a pull request change its workflow, so that its run claims all that the victim will need next."""
        self.commit(victim, tree)
        rehearsal, _ = self._plan(victim, "synchronize", "", {})
        self.repo.runs.remove(rehearsal.entry)
        (victim.heads if victim else self.main).pop()

        honest_tree = self.tree_of(liar)
        self.commit(liar, honest_tree | {WORKFLOW_PATH: (FILE, honest_tree[WORKFLOW_PATH][1] + "# changed\n")})
        jobs = [(name, "success") for name in ("setup", *rehearsal.job_names, "gate")]
        fields = {"event": "pull_request", "head_branch": liar.shown["head"], "source": liar.source, "jobs": jobs}
        self.repo.add_run(int(rehearsal.id), liar.heads[-1], hours=0, workflow=WORKFLOW, **fields)
        rehearsal.upload(_claiming_all(rehearsal))
        for row in STAGE_ROWS:
            self.store.of_run(rehearsal.id)[row] = None

        self.commit(liar, honest_tree)
        self.pass_time(1)
        self.commit(victim, tree)

    def replace_record(self, runner):
        """Let a later job replace a run's record with one that claims all its rows."""
        runner.run.replace_record(_claiming_all(runner.run), created_at=ago(seconds=-3))


def _claiming_all(run):
    listed = run.entry["run"]
    run_id = {"id": run.id, "repository": HOME, "event": listed["event"], "sha": listed["head_sha"]}
    run_id |= {"created_at": ago(seconds=0), "attempt": listed.get("run_attempt", 1)}
    record = copy.deepcopy(run.record)
    keys = [row["key"] for row in record["ledger"].get("rows", []) if "key" in row]
    record["ledger"]["proofs"] = [{"key": key, "run": run_id, "job": "any", "date": ago(seconds=0)} for key in keys]
    return record


def _payload_of(pull, action, label):
    shown = {
        "number": pull.number,
        "labels": [{"name": name} for name in pull.shown["labels"]],
        "draft": pull.shown["draft"],
        "base": {"ref": "main", "sha": pull.merged_into, "repo": {"full_name": HOME}},
        "head": {"ref": pull.shown["head"], "sha": pull.heads[-1], "repo": {"full_name": pull.source}},
    }
    payload = {"action": action, "pull_request": shown, "repository": {"full_name": HOME}}
    if label:
        payload["label"] = {"name": label}
    return payload
