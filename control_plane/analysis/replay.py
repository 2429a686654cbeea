"""Adds up many plans."""

from collections import Counter, defaultdict

from control_plane.engine.planner import Outcome
from control_plane.render.document import Block, Heading, Table, count
from control_plane.render.plan_view import jobs_per_runner

_TOP = 10


class Tally:
    def __init__(self) -> None:
        self.plans = self.active = 0
        self.actions: dict[str, Counter[str]] = defaultdict(Counter)
        self.rows: Counter[str] = Counter()
        self.reasons: dict[str, Counter[str]] = defaultdict(Counter)
        self.runners: Counter[str] = Counter()
        self.stages: Counter[str] = Counter()
        self.unowned: Counter[str] = Counter()
        self.sole_unowned: Counter[str] = Counter()
        self.assumed = False

    def add(self, outcome: Outcome) -> None:
        plan = outcome.plan
        self.plans += 1
        self.active += outcome.draft.skip is None
        self.assumed |= outcome.facts.assume_baseline
        for group, job in plan.jobs.items():
            self.actions[group][job.action] += 1
            self.rows[group] += len(job.matrix)
            self.reasons[group][f"{job.action}: {job.reason}"] += 1
        self.runners.update(jobs_per_runner(outcome, drawn=False))
        # What the same run would build with neither reuse nor pruning.
        full = {
            row.scope["stage"]
            for g, job in outcome.rules.jobs.items()
            if job.per == "stage"
            for row in outcome.draft.verdicts[g].rows
        }
        self.stages["full"] += len(full)
        self.stages.update(stage.action for stage in plan.stages.values())
        self.stages["reusable"] += len(plan.savings.reusable_stages) if plan.savings else 0
        if outcome.rules.paths.owners and outcome.draft.skip is None:
            self.unowned.update(outcome.change.unowned)
            self.sole_unowned.update(outcome.change.unowned if len(outcome.change.unowned) == 1 else ())

    def report(self) -> list[Block]:
        groups = [
            (
                group,
                f"{seen['run']:,}",
                f"{seen['run'] / self.plans:.0%}",
                f"{seen['prebuilt']:,}",
                f"{self.rows[group]:,}",
            )
            for group, seen in self.actions.items()
        ]
        reasons = [
            (group if rank == 0 else "", f"{times:,}", reason)
            for group, seen in self.reasons.items()
            for rank, (reason, times) in enumerate(seen.most_common(3))
        ]
        blocks: list[Block] = [
            Heading(f"{count(self.plans, 'change')}: {self.active:,} run CI, with {count(self.rows.total(), 'job')}"),
            Table(("job group", "runs", "share", "prebuilt", "jobs"), groups),
            Heading("Jobs per runner pool"),
            Table(("jobs", "pool"), [(f"{jobs:,}", pool) for pool, jobs in self.runners.most_common()]),
            Heading("Commonest reasons"),
            Table(("job group", "plans", "reason"), reasons),
        ]
        if full := self.stages["full"]:
            built, copied = self.stages["run"], self.stages["prebuilt"]
            blocks += [
                Heading(
                    f"Stages rebuilt: {built:,} of {full:,} ({built / full:.1%}), a saving of {1 - built / full:.1%}"
                ),
                f"  {copied:,} are prebuilt and {full - built - copied:,} pruned."
                + (" This supposes that a baseline is at hand." if self.assumed else ""),
            ]
            if reusable := self.stages["reusable"]:
                blocks.append(f"  Stage reuse, given baselines, would save {reusable:,} more.")
        if self.unowned:
            costly = sorted(self.unowned, key=lambda path: (-self.sole_unowned[path], -self.unowned[path], path))
            rows = [(f"{self.sole_unowned[p]:,}", f"{self.unowned[p]:,}", p) for p in costly[:_TOP]]
            blocks += [Heading("Unowned paths that cost most"), Table(("only cause", "full builds", "path"), rows)]
        return blocks
