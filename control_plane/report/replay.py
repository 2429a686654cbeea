"""Adds up many plans."""

from collections import Counter, defaultdict

from control_plane.planning.estimate import by_runner
from control_plane.planning.planner import Evaluation
from control_plane.report.document import Block, Heading, Table, count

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

    def add(self, evaluation: Evaluation) -> None:
        outline, reused, skipped = evaluation.outline, evaluation.reused, evaluation.outline.policy.skip
        self.plans += 1
        self.active += not skipped
        self.assumed |= evaluation.facts.assume_baseline
        for group, job in reused.jobs.items():
            self.actions[group][job.action] += 1
            self.rows[group] += len(job.rows)
            self.reasons[group][f"{job.action}: {job.reason}"] += 1
        rows = [row for job in reused.jobs.values() for row in job.rows]
        self.runners.update({runner: own.jobs for runner, own in by_runner(rows, evaluation.costs).items()})
        # What the same run would build with neither reuse nor pruning.
        self.stages["full"] += len({row.stage for job in outline.jobs.values() for row in job.rows if row.stage})
        self.stages.update(stage.action for stage in reused.stages.values())
        self.stages["reusable"] += len(reused.reusable)
        if evaluation.program.paths.owners and not skipped:
            self.unowned.update(evaluation.change.unowned)
            self.sole_unowned.update(evaluation.change.unowned if len(evaluation.change.unowned) == 1 else ())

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
