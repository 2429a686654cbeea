"""Works out which of a job group's rows can run, given which of its producers can."""

from collections.abc import Collection, Mapping

from control_plane.errors import InputError
from control_plane.model.phases import Candidates, Row
from control_plane.model.program import Program
from control_plane.model.reasons import Reason
from control_plane.model.states import JobState
from control_plane.planning.jobs.stances import Stance


class PossibleRows:
    """The rows that each group can have, if some of the groups that are merely off are turned on."""

    def __init__(
        self,
        program: Program,
        candidates: Mapping[str, Candidates],
        stances: Mapping[str, Stance],
        *,
        turned_on: Collection[str],
        warnings: list[Reason],
    ) -> None:
        """The warnings of each group whose rows are looked at are added to `warnings`."""
        self._jobs = program.jobs
        self._candidates = candidates
        self._stances = stances
        self._turned_on = turned_on
        self._warnings = warnings
        self._known: dict[str, list[Row]] = {}

    def of(self, group: str) -> list[Row]:
        """Return the rows that a group can have."""
        if group not in self._known:
            self._known[group] = self._find(group)
        return self._known[group]

    def candidates(self, group: str) -> Candidates:
        """Return a group's candidates. Looking at them is what makes its warnings and its error count."""
        found = self._candidates[group]
        if found.error:
            raise InputError(found.error)
        job = self._jobs[group]
        for source in (job.rows_from, job.verified_by):
            if source:
                self.candidates(source)
        for warning in found.warnings:
            if warning not in self._warnings:
                self._warnings.append(warning)
        return found

    def blockers(self, group: str) -> list[str]:
        """Return the producers that every row of a group needs, and that this run cannot have."""
        producers = (self._jobs[group].rows_from, *self._candidates[group].needs)
        return [producer for producer in producers if producer and not self._is_available(producer)]

    def missing_producers(self, group: str) -> list[str]:
        """Return the producers for lack of which a group loses some rows, or all."""
        blockers = self.blockers(group)
        if blockers:
            return blockers
        needed: set[str] = set()
        for row in self._with_source(group):
            needed |= row.needs
        return [producer for producer in sorted(needed) if not self._is_available(producer)]

    def _find(self, group: str) -> list[Row]:
        state = self._stances[group].state
        if state is JobState.FORBIDDEN or (state is JobState.OFF and group not in self._turned_on):
            return []
        if self.blockers(group):
            return []
        rows = self._with_source(group)
        if state is JobState.PREBUILT:
            return rows
        return [row for row in rows if all(map(self._is_available, sorted(row.needs)))]

    def _is_available(self, group: str) -> bool:
        return self._stances[group].state is JobState.PREBUILT or bool(self.of(group))

    def _with_source(self, group: str) -> list[Row]:
        """Return the candidates whose source row, if they have one, can run."""
        rows = self.candidates(group).rows
        source = self._jobs[group].rows_from
        if not source:
            return list(rows)
        possible_sources = set(self.of(source))
        return [row for row in rows if row.source in possible_sources]
