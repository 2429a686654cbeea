"""The facts of a real run, from its record, and how today's rules compare with those that planned it."""

import re
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from control_plane.clients.github import GitHub
from control_plane.clients.github_models import Run, RunsPage
from control_plane.common.environment import Environment
from control_plane.common.secrets import HIDDEN
from control_plane.errors import InputError, ServiceError, clip, nearest
from control_plane.gather.history.record_file import rule_digests
from control_plane.gather.history.record_name import RunRole
from control_plane.gather.history.records import Record, Stored, list_records, of_attempt, read_record
from control_plane.model.facts import REPOSITORY
from control_plane.model.plan import JobGroupDecision, Plan
from control_plane.model.program import Program

_REFERENCE = re.compile(
    rf"(?:(?:https?://)?(?P<host>[\w.:-]+)/)?(?P<repository>{REPOSITORY})(?:#|/actions/runs/)(?P<run>\d{{1,19}})"
    r"(?:/attempts/(?P<attempt>\d{1,6}))?(?:/artifacts/(?P<artifact>\d{1,19}))?(?:[/?#].*)?",
    re.ASCII,
)
_INSTEAD = "Plan its pull request with --pr, or copy the fixture from its summary"
_ROLES: dict[str, str] = {
    RunRole.IDLE: "this run was idle: another run with the same plan did the work",
    RunRole.SHADOW: "this run planned in shadow mode, so its jobs did not follow this plan",
}


@dataclass(frozen=True, kw_only=True)
class RecordedRun:
    name: str
    record: Record
    remarks: list[str]

    @property
    def facts(self) -> dict[str, Any]:
        return {"id": self.name, **self.record.facts}

    def about_rules(self, rules: Program) -> list[str]:
        """What the reader must know before believing a plan that is made from these facts."""
        then, now = self.record.rules, rule_digests(rules)
        if sorted(then.values()) == sorted(now.values()):
            return [*self.remarks, f"today's rules are the same as those that planned {self.name}"]
        if then.keys() & now.keys():
            changed = sorted(name for name in then.keys() | now.keys() if then.get(name) != now.get(name))
            how = f"in {clip(', '.join(changed), 300)}"
        else:
            pack = clip(next(iter(then), "").partition("/")[0], 80)
            how = f"altogether: it used the pack {pack!r}, which --rules can name"
        notes = [*self.remarks, f"today's rules differ from those that planned {self.name}, {how}"]
        if self.record.stand_ins:
            names = clip(", ".join(self.record.stand_ins).upper(), 300)
            notes.append(f"the record has only stand-ins for {names}; if today's rules use the values, give --input")
        return notes

    def about_plan(self, plan: Plan) -> list[str]:
        """How a plan that is made today from the same facts differs from the recorded one."""
        recorded = self.record.plan
        if plan.fingerprint == recorded.fingerprint:
            return []
        changes = [
            f"{clip(group, 100)} was {then} and is {now}"
            for group in {**recorded.jobs, **plan.jobs}
            if (then := _state(recorded.jobs.get(group))) != (now := _state(plan.jobs.get(group)))
        ]
        if not changes and HIDDEN in str(self.record.facts.get("inputs")):
            return [f"the same groups run as in {self.name}, but the record lacks the secret parts of its inputs"]
        detail = "; ".join(changes[:20]) or "the same groups run, with other values in their rows or outputs"
        return [f"today's plan, shown here, is not the one that ran: {detail}"]


def _state(decision: JobGroupDecision | None) -> str:
    if decision is None:
        return "absent"
    rows = len(decision.matrix)
    return {"skip": "skipped", "prebuilt": "prebuilt"}.get(decision.action, f"run with {rows} row{'s' * (rows != 1)}")


def recorded_run(reference: str, environment: Environment) -> RecordedRun:
    if not (found := _REFERENCE.fullmatch(reference.strip())):
        raise InputError(f"--run {clip(reference, 80)!r}: give OWNER/REPO#ID or the run's URL")
    host, repository, run_id = found["host"], found["repository"], int(found["run"])
    if host and host.lower().removeprefix("www.") != "github.com" and not environment.api_url:
        raise InputError(f"--run: {host} is not github.com; set GITHUB_API_URL to its API")
    api, name = GitHub(environment), f"{repository}#{run_id}"
    if api.find(Run, f"/repos/{repository}/actions/runs/{run_id}") is None:
        raise InputError(f"unknown run {name}{_near_runs(api, repository, run_id)}")
    records = _chosen(list_records(api, repository, run_id), found)
    if not records:
        causes = "it was not planned by the Action, its setup job has not finished, or the record was deleted"
        raise InputError(f"{name} has no record: {causes}. {_INSTEAD}")
    try:
        record = read_record(api, repository, records[0], f"the record of {name}")
    except InputError as error:
        raise InputError(f"{error}. {_INSTEAD}") from None
    except ServiceError as error:
        if api.variable or error.status not in (401, 403):
            raise
        raise InputError(f"GitHub gives the record of {name} only to a token; set GITHUB_TOKEN") from None
    return RecordedRun(name=name, record=record, remarks=_remarks(records, f"{repository}/actions/runs/{run_id}"))


def _chosen(records: list[Stored], reference: re.Match[str]) -> list[Stored]:
    if reference["artifact"]:
        return [stored for stored in records if stored.id == int(reference["artifact"])]
    return of_attempt(records, int(reference["attempt"]) if reference["attempt"] else None)


def _remarks(records: list[Stored], run: str) -> list[str]:
    others = [f"this run planned more than once; see also --run {run}/artifacts/{r.id}" for r in records[1:10]]
    return [*filter(None, [_ROLES.get(records[0].name.role)]), *others]


def _near_runs(api: GitHub, repository: str, run_id: int) -> str:
    with suppress(ServiceError):
        if ids := [str(run.id) for run in api.get(RunsPage, f"/repos/{repository}/actions/runs").workflow_runs]:
            meant = nearest(str(run_id), ids, 0.85)
            return f"; did you mean {repository}#{meant}?" if meant else f". Recent runs: {', '.join(ids[:5])}."
    return "; check the repository's name and the number in the run's URL. A private repository needs GITHUB_TOKEN"
