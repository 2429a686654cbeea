"""Collects how long each planned job took over several runs, and what could not be used."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from statistics import median

from control_plane.clients.github_models import Job
from control_plane.maintenance.timings.file import job_of
from control_plane.maintenance.timings.job_names import has_other_shards, match, planned_jobs
from control_plane.planning.estimate import exact_word
from control_plane.planning.planner import Evaluation


class Timings:
    def __init__(self, renames: Mapping[str, str]) -> None:
        """`renames` are texts to replace in the names of real jobs before they are matched."""
        self.unmatched: dict[str, list[float]] = defaultdict(list)
        self.left_out: Counter[str] = Counter()  # Runs, by the reason.
        self.unused_renames = dict(renames)
        self._renames = renames
        self._samples: dict[tuple[str, str], list[float]] = defaultdict(list)
        self._planned: set[tuple[str, str]] = set()

    def add(self, evaluation: Evaluation, jobs: Sequence[Job]) -> None:
        """Learns from one run, given its plan and its real jobs."""
        jobs = [job for job in jobs if job.conclusion != "skipped"]
        renamed = [job.model_copy(update={"name": self._renamed(job.name)}) for job in jobs]
        planned = planned_jobs(evaluation)
        matched = match(renamed, planned, evaluation.program.platforms)
        # Other shards mean that the run was planned otherwise, for example before a label was added.
        doubted = {job.group for index, job in matched.items() if has_other_shards(renamed[index].name, job)}
        self.left_out.update(f"{group} had other shards than its plan has today" for group in doubted)
        self._planned.update((job.group, job.name) for job in planned)
        for index, job in enumerate(jobs):
            if job.minutes is None:
                continue
            if index not in matched:
                self.unmatched[job.name].append(job.minutes)
            elif matched[index].group not in doubted:
                self._samples[matched[index].group, matched[index].name].append(job.minutes)

    def _renamed(self, name: str) -> str:
        for old, new in self._renames.items():
            if old in name:
                name = name.replace(old, new)
                self.unused_renames.pop(old, None)
        return name

    def minutes(self) -> dict[tuple[str, str], float]:
        """Return each job's median, by its group and the key that it takes in the pack."""
        orders = {(group, " ".join(name.lower().split())) for group, name in self._planned}
        alike = Counter(job_of(group, name) for group, name in orders)
        found = {}
        for (group, name), samples in self._samples.items():
            words = name.lower().split()
            # A plain key fits its words in any order, so "x86 arm" would price "arm x86", and "arm arm" both.
            needs_order = alike[job_of(group, name)] > 1 or len(set(words)) < len(words)
            found[group, exact_word(name) if needs_order else name] = round(median(samples), 1)
        return found

    def unseen(self) -> list[tuple[str, str]]:
        """The planned jobs of which no run gave a duration."""
        return sorted(self._planned - self._samples.keys())
