"""Works out the pull request that moves one submodule to the tip of its upstream's branch."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, partial

from control_plane.errors import InputError, ServiceError
from control_plane.maintenance.bump.answers import Comparison, PullRequest, Relation
from control_plane.maintenance.bump.body import BumpSummary
from control_plane.maintenance.bump.plans import BumpPlanner
from control_plane.maintenance.bump.proposals import Branch, Description, Proposal, State
from control_plane.maintenance.bump.repository import Repository
from control_plane.maintenance.bump.series import Series, observe
from control_plane.model.bumps import bump_branch
from control_plane.model.facts import Facts


@dataclass(frozen=True, kw_only=True)
class Submodule:
    """A submodule of the home repository, and the upstream repository that it comes from."""

    path: str
    planner: BumpPlanner
    home: Repository
    upstream: Repository
    server_url: str
    date: str

    def bump(self) -> tuple[Repository, State]:
        """Read what is open for this submodule in the home repository, and work out what should be."""
        spec = self.planner.program.bump[self.path]
        base = self.home.default_branch()
        tip = self.home.tip(base)
        pin = self.home.gitlink(self.path, tip)
        if not pin:
            raise ServiceError(f"{self.path} is not a submodule of {self.home.name}; correct the pack")
        latest = self.upstream.tip(spec.branch)
        comparison = self.upstream.compare(pin, latest)
        state = State(repository=self.home.name, labels=spec.labels)
        if comparison.relation == Relation.IDENTICAL:
            state.notes.append(f"the pin {pin[:7]} is current")
        elif comparison.relation == Relation.BEHIND:
            state.notes.append(f"the pin {pin[:7]} is ahead of upstream")
        else:
            state.wanted = Proposal(
                branch=bump_branch(self.path, latest),
                title=f"Bump {self.path} from {pin[:7]} to {latest[:7]}",
                describe=cache(partial(self._describe, base, tip, pin, latest, comparison)),
                base=base,
                parent=tip,
                tree=[{"path": self.path, "mode": "160000", "type": "commit", "sha": latest}],
            )
        why_stale = partial(self._why_stale, base, pin, latest)
        series = Series(bump_branch(self.path, ""), base, tip, why_stale, self._moves_only_the_pin)
        return self.home, observe(self.home, state, series)

    def _why_stale(self, base: str, pin: str, latest: str, pull: PullRequest, branch: Branch) -> str:
        """Say why a bump's pull request should be closed, or return empty text."""
        titled = re.fullmatch(r"Bump .+ from ([0-9a-f]{7}) to [0-9a-f]{7}", pull.title)
        if titled:
            pin_has_moved = titled[1] != pin[:7]
        else:
            pin_has_moved = bool(branch.start) and self.home.gitlink(self.path, branch.start) != pin
        if pin_has_moved:
            return f"Closing: `{base}` now pins {pin[:7]}, so this bump is stale."
        if not branch.own:
            return ""
        # To merge it would pin a commit that upstream no longer keeps.
        proposed = self.home.gitlink(self.path, branch.tip)
        if self.upstream.relation(proposed, latest) not in (Relation.IDENTICAL, Relation.AHEAD):
            return f"Closing: {proposed[:7]} is no longer on upstream's branch."
        return ""

    def _moves_only_the_pin(self, branch: str, _start: str, end: str, paths: Sequence[str]) -> bool:
        """Tell whether a branch moves the submodule to the commit in its name, and does nothing else."""
        if list(paths) != [self.path]:
            return False
        proposed = self.home.gitlink(self.path, end)
        return branch == bump_branch(self.path, proposed)

    def _describe(self, base: str, tip: str, pin: str, latest: str, comparison: Comparison) -> Description:
        """Return the pull request's body and preview, with the plans of the runs that it will start."""
        facts = Facts(event="pull_request").changing(
            changed_paths=[self.path],
            changed_submodules=[self.path],
            labels=list(self.planner.program.bump[self.path].labels),
            repository=self.home.name,
            head_ref=bump_branch(self.path, latest),
            base_ref=base,
            date=self.date,
        )
        runs = []
        why_unplanned = ""
        try:
            runs = self.planner.runs(self.home, tip, facts)
        except InputError as error:  # Asking again would not help, and the bump is worth having without its figures.
            why_unplanned = str(error)
        if self.upstream.is_private and not self.home.is_private:
            comparison = replace(comparison, commits=())  # Anyone can read the body, and the log with the preview.
        summary = BumpSummary(
            path=self.path,
            upstream_url=f"{self.server_url}/{self.upstream.name}",
            pin=pin,
            latest=latest,
            comparison=comparison,
            runs=runs,
            why_unplanned=why_unplanned,
        )
        return summary.describe()
