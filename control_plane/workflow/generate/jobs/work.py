"""The GitHub jobs of one job group."""

import re
from collections.abc import Iterator
from typing import Any

from control_plane.model.graph import Graph
from control_plane.model.values import as_list
from control_plane.workflow.generate.jobs.body import body, reports_by_leg
from control_plane.workflow.generate.jobs.calls import Callees
from control_plane.workflow.generate.jobs.guards import (
    guard,
    has_chain,
    has_ordered_stages,
    is_first,
    producers_of,
    succeeded,
)
from control_plane.workflow.generate.jobs.leg_names import leg_name
from control_plane.workflow.generate.parts import (
    DOWNLOAD,
    REPORTS,
    RUNNER,
    SETUP,
    Target,
    Yaml,
    checkout,
    expression,
    steps_with_needs,
    without_empty,
)
from control_plane.workflow.generate.triggers import job_concurrency
from control_plane.workflow.generate.yaml_text import AllOf, Noted

_NONE_FAILED = ("!contains(needs.*.result, 'failure')", "!contains(needs.*.result, 'cancelled')")


def group_jobs(target: Target, group: str, callees: Callees) -> Iterator[tuple[str, Noted]]:
    """Yield each job with its id. The last has the group's name, and its result is the group's."""
    program, job = target.program, target.program.jobs[group]
    needs = [SETUP, *producers_of(target, group)]
    chain = f"chain_{group}"
    work = body(target, group, callees)
    if has_chain(program, job):
        yield chain, _chain(target, group, needs)
        if has_ordered_stages(program, job):
            yield from _stage_jobs(target, group, chain, work)
            return
        start: Yaml = {"needs": [*needs, chain], "if": AllOf(("!cancelled()", succeeded(chain)))}
        start |= _matrix(target, group, _from_chain(chain, "matrix", "[]"))
    else:
        start = {"needs": needs, "if": guard(target, group)} | _matrix(target, group, _from_plan(group))
        if is_first(target, group):
            start["concurrency"] = job_concurrency(target, group, has_matrix=bool(job.cells))
    name = leg_name(program, group) if job.cells else ""  # GitHub's own name for a leg lists every value of the row.
    yield group, Noted(without_empty({"name": name} | start | work), above=job.help)


def _from_plan(group: str) -> str:
    # act evaluates the matrix of a job that it skips, and an absent output would stop the whole run there.
    return f"fromJSON(needs.{SETUP}.outputs.plan || '{{}}').jobs.{group}.matrix"


def _from_chain(chain: str, output: str, otherwise: str) -> str:
    return f"fromJSON({succeeded(chain)} && needs.{chain}.outputs.{output} || '{otherwise}')"


def _matrix(target: Target, group: str, rows: str) -> Yaml:
    if not target.program.jobs[group].cells:
        return {}
    return {"strategy": {"fail-fast": False, "matrix": {"include": expression(rows)}}}


def _chain(target: Target, group: str, needs: list[str]) -> Noted:
    program, job = target.program, target.program.jobs[group]
    makers = dict.fromkeys(program.artifacts[name].producer for name in job.consumed.values())
    legs = [maker for maker in makers if maker in needs and reports_by_leg(target, maker)]
    steps: list[Any] = [checkout()] if target.rules.startswith("./") or target.action.startswith("./") else []
    steps += (
        {"uses": DOWNLOAD, "with": {"pattern": f"report.{maker}.*", "path": REPORTS, "merge-multiple": True}}
        for maker in legs
    )
    arguments = []
    if legs:
        arguments.append(f"--reports {REPORTS}")
    if job.steps.get("probe"):
        arguments.append("--verify")
    if has_ordered_stages(program, job):
        arguments.append("--by-stage")
    inputs = {"command": "chain", "rules": target.rules, "job": group, "args": " ".join(arguments)}
    output = "stages" if has_ordered_stages(program, job) else "matrix"
    chain = {
        "needs": needs,
        "if": guard(target, group),
        "runs-on": RUNNER,
        "timeout-minutes": 15,
        "permissions": {"contents": "read"},
        "outputs": {output: expression(f"steps.chain.outputs.{output}")},
        "steps": [*steps, *steps_with_needs(target, {"id": "chain"}, without_empty(inputs))],
    }
    purpose = "by stage" if output == "stages" else "with the URLs of what was really made"
    return Noted(chain, above=f"Gives the rows of {group} {purpose}.")


def _stage_jobs(target: Target, group: str, chain: str, work: Yaml) -> Iterator[tuple[str, Noted]]:
    """A matrix starts all its legs at once, so stages that are built on each other get a job each."""
    records = target.program.stages.records
    graph = Graph({name: as_list(record.values.get("needs", ())) for name, record in records.items()})
    ids = {name: f"{group}_{re.sub(r'[^A-Za-z0-9_-]', '_', name)}" for name in graph.order()}
    started = ("!cancelled()", succeeded(chain), *_NONE_FAILED)
    for number, (stage, job_id) in enumerate(ids.items()):
        # A stage that is copied or left out is skipped, and would hide a failure below it.
        built_on = graph.closure([stage])
        below = [ids[name] for name in ids if name != stage and name in built_on]
        key = "['{}']".format(stage.replace("'", "''"))
        has_rows = f"fromJSON(needs.{chain}.outputs.stages){key}"  # Not `!= null`, which act finds true of null.
        conditions = started if below else ("!cancelled()", succeeded(chain))
        head = {
            "name": leg_name(target.program, group, number),
            "needs": [SETUP, chain, *below],
            "if": AllOf((*conditions, has_rows)),
            **_matrix(target, group, _from_chain(chain, "stages", "{}") + key),
        }
        if is_first(target, group) and not below:
            head["concurrency"] = job_concurrency(target, job_id, has_matrix=True)
        yield job_id, Noted(without_empty(head | work))
    done = {
        "needs": [chain, *ids.values()],
        "if": AllOf(started),
        "runs-on": RUNNER,
        "timeout-minutes": 5,
        "steps": [{"run": "echo Every planned stage is built."}],
    }
    yield group, Noted(done, above=f"Stands for all the stages of {group}, for the jobs that wait for them.")
