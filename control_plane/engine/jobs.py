"""Decides each job group: consumers pull in producers, and a missing producer removes what needs it."""

from dataclasses import dataclass, field

from control_plane.engine.plan import Action
from control_plane.engine.rows import MAX_ROWS, Candidate, Expander, Expansion, too_many_rows
from control_plane.engine.rules import Choice
from control_plane.engine.run import Run


@dataclass
class Verdict:
    action: Action
    reason: str
    at: str
    rows: list[Candidate] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    required: bool = False
    lacks_rows: bool = False  # It is on, but this run has nothing for it to do.
    needs: list[str] = field(init=False)

    def __post_init__(self) -> None:
        self.needs = sorted({name for row in self.rows for name in row.needs}) if self.action == "run" else []


class JobGraph:
    def __init__(self, run: Run, order: list[str]) -> None:
        self._run, self._jobs, self._order = run, run.rules.jobs, order
        self._graph = run.rules.graph()
        self._choices: dict[str, Choice | None] = {g: run.scope.first(self._jobs[g].decide) for g in order}
        self.expansions: dict[str, Expansion] = {}
        self._viable: dict[tuple[str, bool], list[Candidate]] = {}
        self._pulled: set[str] = set()

    def decide(self) -> dict[str, Verdict]:
        # Consumers come first in each pass, so that a pull reaches all the way up.
        for group in reversed(self._order):
            if self._intent(group) == "require" or (group in self._pulled and self._intent(group) != "prebuilt"):
                for row in self._rows(group, forcing=True):
                    self._pulled |= row.needs

        verdicts: dict[str, Verdict] = {}
        for group in reversed(self._order):
            users = [name for name in self._order if name in verdicts and group in verdicts[name].needs]
            verdicts[group] = self._verdict(group, users)
        for group in self._order:
            if len(verdicts[group].rows) > MAX_ROWS:
                raise too_many_rows(group, str(len(verdicts[group].rows)))
            self._explain_gaps(group, verdicts)
        return {group: verdicts[group] for group in self._order}

    def _intent(self, group: str) -> str:
        choice = self._choices[group]
        return choice.action if choice else "follow"

    def _expansion(self, group: str) -> Expansion:
        if group not in self.expansions:
            job = self._jobs[group]
            sources = self._expansion(job.rows_from).rows if job.rows_from else []
            checks = self._expansion(job.verified_by).rows if job.verified_by else []
            verified = {row.source for row in checks if row.source}
            self.expansions[group] = Expander(self._run, group, sources, verified).expand()
        return self.expansions[group]

    def _available(self, group: str, *, forcing: bool) -> bool:
        return self._intent(group) == "prebuilt" or bool(self._rows(group, forcing=forcing))

    def _blockers(self, group: str, *, forcing: bool = False) -> list[str]:
        """The producers that every row needs and this run cannot have."""
        job = self._jobs[group]
        return [p for p in (job.rows_from, *job.needs) if p and not self._available(p, forcing=forcing)]

    def _rows(self, group: str, *, forcing: bool = False) -> list[Candidate]:
        """The rows that a group can have. While `forcing`, groups that are merely off count as on."""
        if (group, forcing) not in self._viable:
            intent, parent = self._intent(group), self._jobs[group].rows_from
            off = intent == "forbid" or (intent == "off" and not forcing and group not in self._pulled)
            rows = [] if off or self._blockers(group, forcing=forcing) else self._expansion(group).rows
            if rows and parent:
                alive = set(self._rows(parent, forcing=forcing))
                rows = [row for row in rows if row.source in alive]
            if intent != "prebuilt":
                rows = [row for row in rows if all(self._available(p, forcing=forcing) for p in row.needs)]
            self._viable[group, forcing] = rows
        return self._viable[group, forcing]

    def _verdict(self, group: str, users: list[str]) -> Verdict:
        choice, intent = self._choices[group], self._intent(group)
        producers = self._jobs[group].rows_from or " and ".join(self._graph[group])
        default = f"follows {producers}" if producers else "always runs"
        reason, at = (self._run.scope.reason(choice), choice.at) if choice else (default, f"jobs.{group}")
        on_request = intent in ("off", "on-demand")
        if intent == "prebuilt":
            return Verdict("prebuilt", reason, at)
        if intent == "forbid" or (on_request and not users):
            return Verdict("skip", reason, at)
        rows = self._rows(group)
        if not rows:
            return Verdict("skip", "", at)
        if intent == "off":
            askers = [user for user in users if user in self._pulled or self._intent(user) == "require"]
            reason = f"needed by {', '.join(askers)}, although {reason}"
        elif on_request:
            reason = f"needed by {', '.join(users)}"
        notes = list(self._expansion(group).notes)
        return Verdict("run", reason, at, rows, notes, required=intent == "require")

    def _explain_gaps(self, group: str, verdicts: dict[str, Verdict]) -> None:
        """Says why a group that is on lost some rows, or all of them."""
        verdict, job, warn = verdicts[group], self._jobs[group], self._run.trace.warn
        if verdict.action != "run" and verdict.reason:
            return
        asked = self._intent(group) in ("require", "run")
        missing = self._blockers(group)
        if not missing:
            alive = set(self._rows(job.rows_from)) if job.rows_from else None
            rows = [r for r in self._expansion(group).rows if alive is None or r.source in alive]
            missing = sorted({p for row in rows for p in row.needs if not self._available(p, forcing=False)})

        def cause(producer: str) -> str:
            if self._intent(producer) == "off" and (deeper := self._blockers(producer, forcing=True)):
                return f"{producer} is skipped: {cause(deeper[0])}"
            root = verdicts[producer].reason.rpartition("is skipped: ")[2]
            return f"{producer} is skipped: {root}"

        if verdict.action == "run":
            for producer in missing:
                verdict.notes.append(f"left out the rows that need {producer}")
                warn(f"{group} lost the rows that need {producer}; {cause(producer)}")
        elif missing:
            verdict.reason, verdict.at = cause(missing[0]), verdicts[missing[0]].at
            verdict.lacks_rows = all(verdicts[producer].lacks_rows for producer in missing)
            if asked and missing[0] != job.rows_from and not verdict.lacks_rows:
                warn(f"{group} is on but cannot run, because {verdict.reason}")
        else:
            expansion = self._expansion(group)
            verdict.lacks_rows, verdict.notes = True, list(expansion.notes)
            verdict.reason, verdict.at = self._why_empty(group, expansion)
            if self._intent(group) == "require":
                warn(f"{group} was asked for but has no rows: {verdict.reason}")

    def _why_empty(self, group: str, expansion: Expansion) -> tuple[str, str]:
        if expansion.drops:
            # Drop rules go from the general to the particular, so the latest that fired says most.
            places = [rule.at for rule in self._jobs[group].drop]
            return max(expansion.drops, key=lambda drop: places.index(drop[1]) if drop[1] in places else len(places))
        if self._jobs[group].per != "run" and not self._run.active_platforms():
            return f"no {self._run.targets.noun} is selected", "catalog"
        return "no row applies to this run", f"jobs.{group}"
