"""Replaces the URLs that a plan expected with those that producers reported."""

import json
from collections.abc import Mapping

from control_plane.analysis.results import JobResult
from control_plane.engine.plan import JobGroupDecision, Plan, Row
from control_plane.engine.rows import row_name
from control_plane.engine.rules import Artifact, Rules
from control_plane.engine.values import text, web_url
from control_plane.errors import ControlPlaneError, InputError
from control_plane.render.document import first

WRONG_PACK = "give --rules the pack that made the plan"


def chain(
    rules: Rules, plan: Plan, group: str, needs: Mapping[str, JobResult], jobs: Mapping[str, list[str]]
) -> JobGroupDecision:
    decision, job = plan.jobs[group], rules.jobs[group]
    if decision.action != "run":
        return decision
    makers = rules.artifacts()
    consumed = {key: makers[name] for key, name in rules.consumed(group).items()}
    # With another pack, a URL that only the plan's own pack consumes would stay unbound.
    producers = {*rules.graph()[group], *(producer for producer, _ in consumed.values())}
    if strange := sorted(({*decision.needs} - producers) | (decision.matrix[0].keys() - job.keys)):
        raise InputError(f"the rules do not know {', '.join(strange)} of {group}; {WRONG_PACK}")
    rows = [dict(row) for row in decision.matrix]
    reported = {key: (producer, artifact) for key, (producer, artifact) in consumed.items() if artifact.output}
    users = {key: _users(decision, key, list(reported)) for key in reported if key not in decision.supplied}
    problems: dict[str, list[str]] = {}

    def fail(message: str, indexes: list[int]) -> None:
        problems.setdefault(message, []).extend(row_name(job, rows[index]) for index in indexes)

    # What lets a verified group through is its tests or, where it has none, its build.
    voucher = job.verified_by and (job.verified_by if job.verified_by in decision.needs else job.rows_from)
    for producer in decision.needs:
        if producer in plan.jobs and plan.jobs[producer].action == "prebuilt":
            continue
        keys = [key for key in users if reported[key][0] == producer]
        waiting = sorted({index for key in keys for index in users[key]}) or list(range(len(rows)))
        results = {name: needs[name] for name in jobs.get(producer, []) if name in needs}
        if absent := [name for name in jobs.get(producer, []) if name not in needs]:
            fail(f"--map names {', '.join(absent)}, which this job's needs lack; correct one or the other", waiting)
        elif bad := [f"{name}: {r.result or 'no result'}" for name, r in results.items() if r.result != "success"]:
            fail(f"{producer} did not succeed ({', '.join(bad)})", waiting)
        elif not results and (keys or producer == voucher):
            fail(f"{producer} is not among this job's needs; add it, or give --map JOB={producer}", waiting)
        else:
            for key in keys:
                for index in users[key]:
                    try:
                        rows[index][key] = _reported_url(reported[key][1], rows[index], results)
                    except ValueError as error:
                        fail(f"{producer} {error}", [index])
    if problems:
        raise row_failures(group, problems)
    return decision.model_copy(update={"matrix": rows})


def row_failures(group: str, problems: Mapping[str, list[str]]) -> ControlPlaneError:
    return ControlPlaneError(
        *(f"{group} [{', '.join(first(names, 20))}]: {message}" for message, names in problems.items())
    )


def _users(decision: JobGroupDecision, key: str, url_keys: list[str]) -> list[int]:
    """The rows that consume `key`. If the plan could not spell its URL, they are those with no URL at all."""
    rows = list(enumerate(decision.matrix))
    return [i for i, row in rows if row.get(key)] or [i for i, row in rows if not any(map(row.get, url_keys))]


def _reported_url(artifact: Artifact, row: Row, results: Mapping[str, JobResult]) -> str:
    name = artifact.output
    reports = [value for result in results.values() if (value := result.output(name))]
    if not reports:
        raise ValueError(f"reported no {name}; make it an output of that job")
    if artifact.keyed_by:
        wanted = [key for key in (text(row.get(artifact.keyed_by, "")), artifact.fallback) if key]
        tables = [_table(report, name) for report in reports]
        offers = ([table[key.lower()] for table in tables if table.get(key.lower())] for key in wanted)
        if not (reports := next(filter(None, offers), [])):
            raise ValueError(f"reported no {name} entry for {' or '.join(wanted)}; check that it was uploaded")
    if len(set(reports)) > 1:
        raise ValueError(f"has jobs that report different {name}; map only one of them to it")
    try:
        return str(web_url(reports[0]))
    except ValueError as error:
        raise ValueError(f"reported a URL in {name} that cannot be used: {error}") from None


def _table(report: str, name: str) -> dict[str, str]:
    try:
        table = json.loads(report)
    except (ValueError, RecursionError):
        table = None
    if not isinstance(table, dict) or not all(isinstance(url, str | None) for url in table.values()):
        raise ValueError(f"reported a {name} that is not a JSON object of URLs; correct that job")
    return {key.lower(): (url or "").strip() for key, url in table.items()}
