"""Collects how long each planned job took over several runs, and what could not be used."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from statistics import median

from control_plane.clients.github_models import Job
from control_plane.maintenance.timings.job_names import has_other_shards, match, planned_jobs
from control_plane.maintenance.timings.keys import DurationKey, JobWords
from control_plane.planning.planner import Evaluation


class Timings:
    """The durations of the jobs in the runs that were read so far."""

    def __init__(self, renames: Mapping[str, str]) -> None:
        """Take the texts to replace in the names of real jobs before those are matched."""
        self.unmatched: dict[str, list[float]] = defaultdict(list)  # The minutes of jobs that are in no plan.
        self.left_out: Counter[str] = Counter()  # Runs, by the reason.
        self.unused_renames = dict(renames)
        self._renames = renames
        self._samples: dict[DurationKey, list[float]] = defaultdict(list)
        self._planned: set[DurationKey] = set()

    def add(self, evaluation: Evaluation, jobs: Sequence[Job]) -> None:
        """Learn from one run, given its plan and its real jobs."""
        jobs = [job for job in jobs if job.conclusion != "skipped"]
        renamed = [job.model_copy(update={"name": self._renamed(job.name)}) for job in jobs]
        planned = planned_jobs(evaluation)
        matched = match(renamed, planned, evaluation.program.platforms)
        # Other shards mean that the run was planned otherwise, for example before a label was added.
        doubted_groups = set()
        for position, planned_job in matched.items():
            if has_other_shards(renamed[position].name, planned_job):
                doubted_groups.add(planned_job.group)
        for group in doubted_groups:
            self.left_out[f"{group} had other shards than its plan has today"] += 1

        self._planned.update(planned_job.key for planned_job in planned)
        for position, job in enumerate(jobs):
            if job.minutes is None:
                continue
            if position not in matched:
                self.unmatched[job.name].append(job.minutes)
            elif matched[position].group not in doubted_groups:
                self._samples[matched[position].key].append(job.minutes)

    def _renamed(self, name: str) -> str:
        for old, new in self._renames.items():
            if old in name:
                name = name.replace(old, new)
                self.unused_renames.pop(old, None)
        return name

    def minutes(self) -> dict[DurationKey, float]:
        """Return each job's median, by the key that it takes in the pack."""
        word_orders: dict[JobWords, set[tuple[str, ...]]] = defaultdict(set)
        for key in self._planned:
            word_orders[key.job_words()].add(tuple(key.name.lower().split()))

        medians = {}
        for key, samples in self._samples.items():
            # A plain key fits its words in any order, so "x86 arm" would price "arm x86", and "arm arm" both.
            has_several_orders = len(word_orders[key.job_words()]) > 1
            if has_several_orders or _repeats_a_word(key.name):
                key = key.in_fixed_order()
            medians[key] = round(median(samples), 1)
        return medians

    def unseen(self) -> list[DurationKey]:
        """Return the planned jobs for which no run gave a duration."""
        return sorted(self._planned - self._samples.keys())


def _repeats_a_word(name: str) -> bool:
    words = name.lower().split()
    return len(set(words)) < len(words)
