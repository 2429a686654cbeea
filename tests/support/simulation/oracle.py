"""Says whether a gate was right to pass, from a log of what really ran.

It imports nothing of the planner, and sees no plan, record or key. A tree maps each path to its mode and content.
"""

from dataclasses import dataclass, field

HOURS = 72
COPY_HOURS = 24

OWNERS = {
    "core/": "core",
    "api/": "api",
    "web/": "web",
    "vendor/ui": "web",
    "base/": "base",
    "vendor/base": "base",
    "lib/": "lib",
    "tools/": "tools",
}
# A job also depends on each path that has no owner. `lint` reads every path, documents too.
SOURCES = {
    "api": {"api", "core"},
    "smoke": {"api", "core"},
    "bundle": {"web"},
    "browser": {"web", "api", "core"},
    "review": {"web"},
    "base": {"base"},
    "lib": {"lib"},
    "tools": {"tools"},
}
STAGE_ROWS = (("base", ""), ("lib", "x86"), ("lib", "arm"), ("tools", ""))
BUILT_ON = {"lib": STAGE_ROWS[:1], "tools": STAGE_ROWS[:1], "smoke": STAGE_ROWS}


@dataclass(frozen=True, kw_only=True, eq=False)
class Trial:
    """One start of a run's setup job, and the jobs that follow it. A row is a job's name and a variety of it."""

    run_id: int
    minute: int
    tree: dict
    commit: str
    pull: int = 0  # 0 for a push to main.
    base_tree: dict = field(default_factory=dict)  # Of main, for a pull request.
    is_fork: bool = False
    labels: frozenset = frozenset()
    is_draft: bool = False
    actor: str = "someone"
    copies_by_hand: bool = False


@dataclass(frozen=True, kw_only=True)
class Pass:
    """A job ran to its end, and succeeded."""

    trial: Trial
    row: tuple
    inputs: tuple
    minute: int


def files_of(job, tree):
    return frozenset((path, item) for path, item in tree.items() if _depends_on(job, path))


def _depends_on(job, path):
    if job == "lint":
        return True
    if path.endswith(".md"):
        return False
    owners = {owner for start, owner in OWNERS.items() if path.startswith(start)}
    return not owners or bool(owners & SOURCES[job])


def inputs_of(row, trial, stages=None):
    """Return all that a row's result depends on. `stages` are those that it got, or None for the right ones."""
    job, _ = row
    inputs = [files_of(job, trial.tree)]
    if job == "api":
        inputs.append("ci:fast" in trial.labels)
    if job == "review":
        inputs.append(trial.is_draft)
    if row in STAGE_ROWS:
        inputs.append("ci:debug" in trial.labels)
    for stage in BUILT_ON.get(job, ()):
        if stages is None:
            inputs.append(inputs_of(stage, trial))
        else:
            inputs.append(stages.get(stage) and stages[stage].inputs)
    return tuple(inputs)


def all_rows(trial):
    if "ci:skip" in trial.labels or trial.actor == "bot":
        return []
    pythons = ["3.11", "3.12"]
    if "ci:old" in trial.labels:
        pythons.append("3.10")
    plain = [(job, "") for job in ("lint", "bundle", "browser", "review", "smoke")]
    return [*plain, *(("api", python) for python in pythons), *STAGE_ROWS]


class Oracle:
    def __init__(self):
        self.passes = []
        self.green_pushes = []

    def log_pass(self, trial, row, minute, stages):
        self.passes.append(Pass(trial=trial, row=row, inputs=inputs_of(row, trial, stages), minute=minute))
        return self.passes[-1]

    def wanted_rows(self, trial):
        """Return the rows that must have passed lately."""
        rows = all_rows(trial)
        if trial.copies_by_hand:  # A person answers for the build, and for what is done with it.
            rows = [row for row in rows if row not in (*STAGE_ROWS, ("smoke", ""))]
        wanted = [row for row in rows if self._is_wanted(row, trial)]
        if ("browser", "") in wanted and ("bundle", "") not in wanted:
            wanted.append(("bundle", ""))
        return wanted

    def _is_wanted(self, row, trial):
        job, _ = row
        if job == "lint" or row in STAGE_ROWS:
            return True
        if trial.pull:
            return files_of(job, trial.tree) != files_of(job, trial.base_tree)
        earlier_trees = [push.tree for push in self.green_pushes if push.run_id < trial.run_id]
        return all(files_of(job, trial.tree) != files_of(job, tree) for tree in earlier_trees)

    def objections(self, trial, stages, is_idle):
        """Say what is wrong with a gate that passed. `stages` has the pass that made each stage in the run's store."""
        objections = []
        for row in self.wanted_rows(trial):
            passes, hours = self.passes, HOURS
            if row in stages:
                passes, hours = [stages[row]] if stages[row] else [], COPY_HOURS
            if is_idle:
                hours += HOURS  # It repeats the verdict of a run that may be that old.

            inputs = inputs_of(row, trial)
            same = [done for done in passes if done.row == row and done.inputs == inputs]
            trusted = [done for done in same if _may_trust(trial, done.trial, is_idle)]
            if not same:
                objections.append(f"{row} has never passed on these inputs")
            elif not trusted:
                objections.append(f"{row} has passed only in run {same[-1].trial.run_id}, which cannot be trusted")
            elif all(trial.minute - done.minute > 60 * hours for done in trusted):
                objections.append(f"{row} passed too long ago, in run {trusted[-1].trial.run_id}")

        if not trial.pull and all_rows(trial):
            self.green_pushes.append(trial)
        return objections


def _may_trust(trial, other, is_idle):
    if other is trial:
        return True
    is_forced = "ci:force" in trial.labels
    if is_idle and (other.pull, other.commit) == (trial.pull, trial.commit):
        return not is_forced or "ci:force" in other.labels
    if is_forced:
        return False
    if not other.pull:
        return bool(trial.pull) or other.run_id <= trial.run_id
    return other.pull == trial.pull and not trial.is_fork
