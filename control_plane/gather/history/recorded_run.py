"""Reads the facts of a real run from its record, and says how today's rules compare with those that planned it."""

import re
from dataclasses import dataclass
from typing import Any

from control_plane.clients.github import GitHub
from control_plane.clients.github_models import Run, RunsPage
from control_plane.clients.github_reference import HOST_PATTERN, check_host
from control_plane.common.environment import Environment
from control_plane.common.secrets import HIDDEN
from control_plane.errors import InputError, ServiceError, clip, nearest
from control_plane.gather.history.record_file import rule_digests
from control_plane.gather.history.records import Record, StoredRecord, list_records, of_attempt, read_record
from control_plane.model.evidence import RunRole
from control_plane.model.facts import REPOSITORY
from control_plane.model.plan import JobGroupDecision, Plan
from control_plane.model.program import Program

_REFERENCE = re.compile(
    rf"{HOST_PATTERN}(?P<repository>{REPOSITORY})(?:#|/actions/runs/)(?P<run>\d{{1,19}})"
    r"(?:/attempts/(?P<attempt>\d{1,6}))?(?:/artifacts/(?P<artifact>\d{1,19}))?(?:[/?#].*)?",
    re.ASCII,
)
_INSTEAD = "Plan its pull request with --pr, or copy the fixture from its summary"
MAX_LISTED_CHANGES = 20
MAX_LISTED_RECORDS = 10
_ROLE_REMARKS: dict[str, str] = {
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
        """Return what the reader must know before believing a plan that today's rules make from these facts."""
        digests = rule_digests(rules)
        if sorted(self.record.rules.values()) == sorted(digests.values()):
            return [*self.remarks, f"today's rules are the same as those that planned {self.name}"]
        difference = _rule_difference(self.record.rules, digests)
        notes = [*self.remarks, f"today's rules differ from those that planned {self.name}, {difference}"]
        if self.record.stand_ins:
            names = clip(", ".join(self.record.stand_ins).upper(), 300)
            notes.append(f"the record has only stand-ins for {names}; if today's rules use the values, give --input")
        return notes

    def about_plan(self, plan: Plan) -> list[str]:
        """Say how a plan that is made today from the same facts differs from the recorded one."""
        recorded = self.record.plan
        if plan.fingerprint == recorded.fingerprint:
            return []
        changes = []
        for group in recorded.jobs | plan.jobs:
            then = _describe(recorded.jobs.get(group))
            now = _describe(plan.jobs.get(group))
            if then != now:
                changes.append(f"{clip(group, 100)} was {then} and is {now}")

        if changes:
            detail = "; ".join(changes[:MAX_LISTED_CHANGES])
        elif HIDDEN in str(self.record.facts.get("inputs")):
            return [f"the same groups run as in {self.name}, but the record lacks the secret parts of its inputs"]
        else:
            detail = "the same groups run, with other values in their rows or outputs"
        return [f"today's plan, shown here, is not the one that ran: {detail}"]


def _rule_difference(then: dict[str, str], now: dict[str, str]) -> str:
    """Say where two sets of rule files differ, given the hash of each file by its name."""
    if then.keys().isdisjoint(now):
        first_file = next(iter(then), "")
        pack = clip(first_file.partition("/")[0], 80)
        return f"altogether: it used the pack {pack!r}, which --rules can name"
    changed = sorted(name for name in then | now if then.get(name) != now.get(name))
    return f"in {clip(', '.join(changed), 300)}"


def _describe(decision: JobGroupDecision | None) -> str:
    if decision is None:
        return "absent"
    if decision.action == "skip":
        return "skipped"
    if decision.action == "prebuilt":
        return "prebuilt"
    if len(decision.matrix) == 1:
        return "run with 1 row"
    return f"run with {len(decision.matrix)} rows"


def recorded_run(reference: str, environment: Environment) -> RecordedRun:
    """Read the record of the run that OWNER/REPO#ID or a URL names."""
    found = _REFERENCE.fullmatch(reference.strip())
    if not found:
        raise InputError(f"--run {clip(reference, 80)!r}: give OWNER/REPO#ID or the run's URL")
    check_host("--run", found["host"], environment)
    repository = found["repository"]
    run_id = int(found["run"])
    name = f"{repository}#{run_id}"

    api = GitHub(environment)
    if api.find(Run, f"/repos/{repository}/actions/runs/{run_id}") is None:
        raise InputError(f"unknown run {name}{_advice_on_unknown_run(api, repository, run_id)}")
    records = _records_meant(list_records(api, repository, run_id), found)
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


def _records_meant(records: list[StoredRecord], reference: re.Match[str]) -> list[StoredRecord]:
    """Return the records of the artifact or attempt that the reference names, by default the last attempt's."""
    if reference["artifact"]:
        return [record for record in records if record.id == int(reference["artifact"])]
    if reference["attempt"]:
        return of_attempt(records, int(reference["attempt"]))
    return of_attempt(records)


def _remarks(records: list[StoredRecord], run_path: str) -> list[str]:
    """Say what is unusual about the first record, which is the one that is read, and point to the others."""
    remarks = []
    role = records[0].name.role
    if role in _ROLE_REMARKS:
        remarks.append(_ROLE_REMARKS[role])
    for other in records[1:MAX_LISTED_RECORDS]:
        remarks.append(f"this run planned more than once; see also --run {run_path}/artifacts/{other.id}")
    return remarks


def _advice_on_unknown_run(api: GitHub, repository: str, run_id: int) -> str:
    """Return the end of the error's sentence, with the nearest or the most recent runs if they can be listed."""
    try:
        runs = api.get(RunsPage, f"/repos/{repository}/actions/runs").workflow_runs
    except ServiceError:
        runs = []
    if not runs:
        return "; check the repository's name and the number in the run's URL. A private repository needs GITHUB_TOKEN"
    ids = [str(run.id) for run in runs]
    meant = nearest(str(run_id), ids, 0.85)
    if meant:
        return f"; did you mean {repository}#{meant}?"
    return f". Recent runs: {', '.join(ids[:5])}."
