"""The earlier runs as one real run sees them. Its look-ups share what they have read."""

from datetime import UTC, datetime
from functools import cached_property

from control_plane.clients.github import GitHub
from control_plane.common.environment import Environment
from control_plane.errors import InputError, ServiceError
from control_plane.gather.history.earlier_runs import RunReader
from control_plane.model.evidence import EarlierRun
from control_plane.model.facts import Facts
from control_plane.planning.optimize.trust import Branch


class History:
    """Each method raises ServiceError if GitHub cannot be asked."""

    def __init__(self, facts: Facts, environment: Environment) -> None:
        self._facts = facts
        self._environment = environment
        self.is_rerun = environment.is_rerun
        self.keeps_record = bool(environment.records_folder)

    @cached_property
    def api(self) -> GitHub:
        try:
            return GitHub(self._environment)
        except InputError as error:
            raise ServiceError(str(error)) from None

    @cached_property
    def reader(self) -> RunReader:
        return RunReader(self.api)

    def pushes(self, branch: Branch) -> list[EarlierRun]:
        """Return a branch's last pushes. A push that is run again gets those that its first attempt got."""
        until = self._first_attempt if self.is_rerun and self._facts.event == "push" else None
        return self.reader.pushes(branch.repository, branch.workflow, branch.name, until)

    def created_at(self) -> datetime:
        """Return when the run of this push was created."""
        facts = self._facts
        if self.is_rerun:
            return self._first_attempt
        if facts.workflow and facts.base_ref:
            own_branch = Branch(repository=facts.repository, workflow=facts.workflow, name=facts.base_ref)
            for earlier in self.pushes(own_branch):
                if earlier.run.id == facts.run_id:
                    return earlier.run.created_at
        return datetime.now(UTC)  # The list can be stale.

    @cached_property
    def _first_attempt(self) -> datetime:
        return self.reader.one(self._facts.repository, self._facts.run_id).run.created_at
