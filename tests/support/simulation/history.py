"""Plays a random history. Few paths and contents are used, so that the same inputs come back often."""

import random
from contextlib import contextmanager

from support.github import error
from support.simulation.commits import FILE, SCRIPT, SUBMODULE
from support.simulation.world import BROKEN, FOLDERS, SUBMODULES, WORKFLOW_PATH

# A run waits for the record of one that started in the last five minutes, and the simulation cannot wait.
MINUTES_PER_STEP = 6
LABELS = ("ci:skip", "ci:fast", "ci:old", "ci:debug", "ci:force", "bug")
DOCUMENTS = ("README.md", "api/README.md", "lib/notes.md")
FAILURES = (*(error(status, "no") for status in (403, 404, 410, 429, 502)), (200, {}, b"{"), (200, {}, b"[]"))


class History:
    """Each step has a seed of its own, so a history can be shrunk by leaving steps out."""

    def __init__(self, world, seed):
        self.world = world
        self._seed = seed
        self.random = random.Random(seed)
        # Each history dwells on some pull requests and some kinds of step.
        self._pull_weights = [self.random.choice(weights) for weights in ((3, 9), (0, 2), (0, 1, 6), (0, 1))]
        usual = {
            self.push_to_main: 5,
            self.push_to_pull_request: 9,
            self.toggle_label: 3,
            self.toggle_draft: 1,
            self.update_branch: 1,
            self.merge: 1,
            self.let_a_run_go_on: 3,
            self.rerun_all: 2,
            self.rerun_failed: 2,
            self.spoil_record: 1,
            self.claim_falsely: 1,
            self.let_hours_pass: 1,
        }
        self._steps = {step: weight * self.random.choice((0.3, 1, 1, 3)) for step, weight in usual.items()}

    def play(self, step_numbers):
        world = self.world
        world.commit(None, world.tree_of(None))
        self._end(world.start_run(None), ["success"])
        for number in step_numbers:
            self.random = random.Random(f"{self._seed} {number}")
            world.pass_time(MINUTES_PER_STEP)
            step = self._weighted(self._steps)
            world.log.append(f"step {number}: {step.__name__}")
            step()
        for runner in self._runners(has_ended=False):
            self._end(runner)

    # Events

    def push_to_main(self):
        self.world.commit(None, self._changed_tree(None))
        variables = {}
        if self._chance(0.12):
            variables["GITHUB_ACTOR"] = "bot"
        elif self._chance(0.12):
            variables = {"COPY": "base", "COPY_FROM": self.random.choice(list(self.world.runners))}
        self._start(None, **variables)

    def push_to_pull_request(self):
        pull = self._pull()
        self.world.commit(pull, self._changed_tree(pull))
        for runner in self._runners(has_ended=False):
            if runner.trial.pull == pull.number and self._chance(0.6):
                self.world.end_run(runner, is_cancelled=True)
        self._start(pull)

    def toggle_label(self):
        pull = self._pull_with_commit()
        labels = pull.shown["labels"]
        label = self.random.choice(labels if labels and self._chance(0.5) else LABELS)
        pull.shown["labels"] = sorted(set(labels) ^ {label})
        self._start(pull, action="unlabeled" if label in labels else "labeled", label=label)

    def toggle_draft(self):
        pull = self._pull_with_commit()
        pull.shown["draft"] = not pull.shown["draft"]
        # The workflow does not listen for `converted_to_draft`, so the next run comes with some other event.
        self._start(pull, action="edited" if pull.shown["draft"] else "ready_for_review")

    def update_branch(self):
        pull = self._pull()
        self.world.update_branch(pull)
        self._start(pull)

    def merge(self):
        """Merge a pull request, and open another from a branch of the same name."""
        world = self.world
        pull = self._pull_with_commit()
        world.commit(None, world.merged_tree(pull))
        world.pulls[world.pulls.index(pull)] = world.open_pull(pull.shown["head"], pull.source)
        self._start(None)

    def claim_falsely(self):
        victim = self._pull() if self._chance(0.7) else None
        liar = victim if victim and self._chance(0.5) else self.random.choice(self.world.pulls)
        self.world.claim_next_run(liar, victim, self._changed_tree(victim))
        self._start(victim)

    def let_hours_pass(self):
        hours = self.random.choice((13, 13, 25, 40, 73))
        self.world.log.append(f"  {hours} hours")
        self.world.pass_time(60 * hours)

    # Runs

    def _start(self, pull, **options):
        self.world.log.append(f"  for {pull.shown if pull else 'main'}, with {options}")
        with self._outage():
            runner = self.world.start_run(pull, keep_record=not self._chance(0.04), **options)
        self._go_on(runner)

    def let_a_run_go_on(self):
        for runner in self._some(self._runners(has_ended=False)):
            self._go_on(runner)

    def rerun_all(self):
        for runner in self._some(self._runners(has_ended=True)):
            if self._chance(0.5):
                runner.run.entry["artifacts"].clear()
            with self._outage():
                # A re-run that cannot read its labels fails.
                again = self.world.rerun(runner, status=None, keep_record=not self._chance(0.2))
            self._go_on(again)

    def rerun_failed(self):
        ended = [runner for runner in self._runners(has_ended=True) if runner.has_plan]
        for runner in self._some([runner for runner in ended if runner.run.entry["run"]["conclusion"] != "success"]):
            self.world.log.append(f"  of run {runner.run.id}")
            runner.rerun_failed()
            self._go_on(runner)

    def _go_on(self, runner):
        if self._chance(0.7):
            self._end(runner)
            return
        for _ in range(self.random.randint(0, len(runner.open_legs))):
            self.world.end_job(runner, self.random.choice(["success"] * 9 + ["failure"]))
        if self._chance(0.25):
            self.world.end_run(runner, is_cancelled=True)

    def _end(self, runner, conclusions=None):
        if conclusions is None:
            conclusions = ["success"] if self._chance(0.7) else ["success"] * 4 + ["failure", "failure", "cancelled"]
        while runner.open_legs:
            leg = runner.open_legs[0]
            may_be_skipped = len(conclusions) > 1 and not leg.row  # GitHub skips no single leg of a matrix.
            self.world.end_job(runner, self.random.choice(conclusions + ["skipped"] * may_be_skipped))
        with self._outage():
            self.world.end_run(runner)

    def spoil_record(self):
        for runner in self._some([runner for runner in self._runners() if runner.has_plan]):
            how = self.random.choice(["lost", "expired", "malformed", "replaced", "replaced", "files lost"])
            self.world.log.append(f"  of run {runner.run.id}: {how}")
            artifacts = runner.run.entry["artifacts"]
            if how == "lost":
                artifacts.clear()
            elif how == "expired":
                for artifact in artifacts:
                    artifact["expired"] = True
            elif how == "malformed":
                runner.run.replace_record("{")
            elif how == "replaced":
                self.world.replace_record(runner)
            else:
                self.world.store.of_run(runner.run.id).clear()

    @contextmanager
    def _outage(self):
        """Now and then, let some requests fail, or leave the newest runs out of GitHub's lists."""
        github, repo = self.world.project.github, self.world.repo
        if self._chance(0.08):
            self.world.log.append("  in an outage")
            seed, share = self.random.random(), self.random.choice((0.2, 0.5, 1))
            github.before = lambda _number, _method, path: _failure_of(path, seed, share)
        elif self._chance(0.05):
            self.world.log.append("  with a stale list")
            repo.unlisted = {entry["run"]["id"] for entry in repo.runs[-self.random.randint(1, 3) :]}
        yield
        github.before = lambda *_: None
        repo.unlisted = set()

    # Changes

    def _changed_tree(self, pull):
        tree = dict(self.world.tree_of(pull))
        broken = [path for path, (_, content) in tree.items() if content == BROKEN]
        if pull and len(pull.heads) == 1 and self._chance(0.8):
            for folder in self.random.sample(FOLDERS, 3):
                tree[f"{folder}/a.c"] = (FILE, self.random.choice("12"))
        elif broken and self._chance(0.7):
            tree[broken[0]] = (FILE, "0")
        elif self._chance(0.15):
            tree = self.world.commits.trees[self.random.choice((pull.heads if pull else self.world.main)[-3:])]
            tree = tree | {WORKFLOW_PATH: (FILE, tree[WORKFLOW_PATH][1].removesuffix("# changed\n"))}
        else:
            changes = {self._edit: 12, self._edit_document: 5, self._rename: 2, self._change_mode: 2}
            changes |= {self._move_submodule: 2, self._edit_shared_file: 1}
            for _ in range(self.random.choice((1, 1, 2, 3))):
                self._weighted(changes)(tree)

        old = self.world.tree_of(pull)
        self.world.log.append(f"  changes {sorted(path for path in old | tree if old.get(path) != tree.get(path))}")
        return tree

    def _edit(self, tree):
        content = BROKEN if self._chance(0.04) else self.random.choice("012")
        tree[self._source_path()] = (FILE, content)

    def _edit_document(self, tree):
        tree[self.random.choice(DOCUMENTS)] = (FILE, self.random.choice("012"))

    def _rename(self, tree):
        old = self._source_path()
        if old in tree:
            tree[self.random.choice([self._source_path(), old.replace(".c", ".md")])] = tree.pop(old)

    def _change_mode(self, tree):
        path = self._source_path()
        mode, content = tree.get(path, (FILE, "0"))
        tree[path] = (SCRIPT if mode == FILE else FILE, content)

    def _move_submodule(self, tree):
        tree[self.random.choice(SUBMODULES)] = (SUBMODULE, self.random.choice("123") * 40)

    def _edit_shared_file(self, tree):
        path = self.random.choice(["unowned.txt", "ci-rules/pack.toml", WORKFLOW_PATH, None])
        if path is None:
            tree |= self.random.choice(self.world.editions)
        else:
            tree[path] = (FILE, tree.get(path, (FILE, ""))[1] + "# edited\n")

    def _source_path(self):
        folder = self.random.choice([*FOLDERS, "api", "web"])
        return f"{folder}/{self.random.choice('aaab')}.c"

    # Choices

    def _chance(self, share):
        return self.random.random() < share

    def _weighted(self, weights):
        return self.random.choices(list(weights), list(weights.values()))[0]

    def _some(self, runners):
        """Return one of the last runs, if there is any."""
        return self.random.sample(runners[-4:], min(len(runners), 1))

    def _runners(self, has_ended=None):
        return [runner for runner in self.world.runners.values() if has_ended in (None, runner.has_ended)]

    def _pull(self):
        return self.random.choices(self.world.pulls, self._pull_weights)[0]

    def _pull_with_commit(self):
        pull = self._pull()
        if not pull.merge:
            self.world.commit(pull, self._changed_tree(pull))
        return pull


def _failure_of(path, seed, share):
    """Let a request fail in the same way each time that it is tried."""
    chance = random.Random(f"{seed} {path}")
    return chance.choice(FAILURES) if chance.random() < share else None
