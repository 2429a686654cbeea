"""Writes the GitHub jobs of one job group: its own, one for `chain` if it needs that, and one for each stage."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from control_plane.actions.job_names import stage_job_id
from control_plane.model.graph import Graph
from control_plane.model.program import Job
from control_plane.model.values import as_list
from control_plane.workflow.generate.jobs.body import body, reports_by_leg
from control_plane.workflow.generate.jobs.calls import Callees
from control_plane.workflow.generate.jobs.guards import (
    awaited_by,
    chain_id,
    guard,
    has_chain,
    has_ordered_stages,
    is_first,
    producers_of,
    succeeded,
)
from control_plane.workflow.generate.jobs.leg_names import name_of_job
from control_plane.workflow.generate.parts import (
    DOWNLOAD,
    REPORTS,
    SETUP,
    WorkflowSpec,
    Yaml,
    checkout,
    expression,
    steps_with_needs,
    without_empty,
)
from control_plane.workflow.generate.triggers import job_concurrency
from control_plane.workflow.generate.yaml_text import AllOf

_NONE_FAILED = ("!contains(needs.*.result, 'failure')", "!contains(needs.*.result, 'cancelled')")


@dataclass(frozen=True, kw_only=True)
class GitHubJob:
    id: str
    keys: Yaml
    comment: str = ""


def group_jobs(spec: WorkflowSpec, group: str, callees: Callees) -> Iterator[GitHubJob]:
    """Yield the group's jobs. The last has the group's name, and its result is the group's."""
    job = spec.program.jobs[group]
    work = body(spec, group, callees)
    if has_chain(spec.program, job):
        yield _chain_job(spec, group)
    if has_ordered_stages(spec.program, job):
        yield from _stage_jobs(spec, group, work)
    else:
        yield GitHubJob(id=group, keys=without_empty(_head(spec, group) | work), comment=job.help)


def _head(spec: WorkflowSpec, group: str) -> Yaml:
    """Return the keys that name the group's job, and say when it starts and with which rows."""
    job = spec.program.jobs[group]
    needs = [SETUP, *awaited_by(spec, group)]
    head: Yaml = {"name": name_of_job(spec.program, group)}
    if has_chain(spec.program, job):
        head["needs"] = [*needs, chain_id(group)]
        head["if"] = AllOf(_after_chain(group))
        head["strategy"] = _strategy(job, _from_chain(group, "matrix", otherwise="[]"))
        head["concurrency"] = job.steps.get("concurrency")
        return head

    head["needs"] = needs
    head["if"] = guard(spec, group)
    if job.cells:
        # act evaluates the matrix of a job that it skips, and an absent output would stop the whole run there.
        head["strategy"] = _strategy(job, f"fromJSON(needs.{SETUP}.outputs.plan || '{{}}').jobs.{group}.matrix")
    else:
        head["strategy"] = job.steps.get("strategy")
    head["concurrency"] = _concurrency(spec, group, group, starts_the_run=is_first(spec, group))
    return head


def _concurrency(spec: WorkflowSpec, group: str, job_id: str, *, starts_the_run: bool) -> Any:
    """Return the `concurrency` of one of a group's jobs. A job can have only one, so the pack's own wins."""
    job = spec.program.jobs[group]
    if "concurrency" in job.steps:
        return job.steps["concurrency"]
    if starts_the_run:
        return job_concurrency(spec, job_id, has_matrix=bool(job.cells))
    return None


def _strategy(job: Job, rows: str) -> Yaml:
    return {"fail-fast": False, **job.steps.get("strategy", {}), "matrix": {"include": expression(rows)}}


def _after_chain(group: str) -> list[str]:
    return ["!cancelled()", succeeded(chain_id(group))]


def _from_chain(group: str, output: str, *, otherwise: str) -> str:
    """Return an expression for an output of the group's `chain` job, with the JSON to use if that did not succeed."""
    chain = chain_id(group)
    return f"fromJSON({succeeded(chain)} && needs.{chain}.outputs.{output} || '{otherwise}')"


def _chain_job(spec: WorkflowSpec, group: str) -> GitHubJob:
    program = spec.program
    job = program.jobs[group]
    producers = producers_of(spec, group)
    makers = dict.fromkeys(program.artifacts[name].producer for name in job.consumed.values())
    reporting_by_leg = [maker for maker in makers if maker in producers and reports_by_leg(spec, maker)]

    steps: list[Any] = []
    if spec.rules.startswith("./") or spec.action.startswith("./"):
        steps.append(checkout())
    for maker in reporting_by_leg:
        download = {"pattern": f"report.{maker}.*", "path": REPORTS, "merge-multiple": True}
        steps.append({"uses": DOWNLOAD, "with": download})

    arguments = []
    if reporting_by_leg:
        arguments.append(f"--reports {REPORTS}")
    if job.steps.get("probe"):
        arguments.append("--verify")
    if has_ordered_stages(program, job):
        arguments.append("--by-stage")
        output = "stages"
        comment = f"Gives the rows of {group} by stage."
    else:
        output = "matrix"
        comment = f"Gives the rows of {group} with the URLs of what was really made."
    inputs = {"command": "chain", "rules": spec.rules, "job": group, "args": " ".join(arguments)}
    steps += steps_with_needs(spec, without_empty(inputs), step_id="chain")

    keys = {
        "needs": [SETUP, *awaited_by(spec, group)],
        "if": guard(spec, group),
        "runs-on": spec.runner,
        "timeout-minutes": 15,
        "permissions": {"contents": "read"},
        "outputs": {output: expression(f"steps.chain.outputs.{output}")},
        "steps": steps,
    }
    return GitHubJob(id=chain_id(group), keys=keys, comment=comment)


def _stage_jobs(spec: WorkflowSpec, group: str, work: Yaml) -> Iterator[GitHubJob]:
    """Yield a job for each stage, since a matrix would start them all at once, and then one that stands for all."""
    stages = spec.program.stages.entries
    graph = Graph({name: as_list(stage.values.get("needs", ())) for name, stage in stages.items()})
    ids = {stage: stage_job_id(group, stage) for stage in graph.order()}
    for number, stage in enumerate(ids):
        # It waits for all that it is built on. A stage between that is skipped would hide a failure below it.
        built_on = graph.closure([stage])
        below = [ids[other] for other in ids if other != stage and other in built_on]
        head = {"name": name_of_job(spec.program, group, number)} | _stage_head(spec, group, stage, below)
        head["concurrency"] = _concurrency(spec, group, ids[stage], starts_the_run=is_first(spec, group) and not below)
        yield GitHubJob(id=ids[stage], keys=without_empty(head | work))

    keys = {
        "needs": [chain_id(group), *ids.values()],
        "if": AllOf([*_after_chain(group), *_NONE_FAILED]),
        "runs-on": spec.runner,
        "timeout-minutes": 5,
        "steps": [{"run": "echo Every planned stage is built."}],
    }
    comment = f"Stands for all the stages of {group}, for the jobs that wait for them."
    yield GitHubJob(id=group, keys=keys, comment=comment)


def _stage_head(spec: WorkflowSpec, group: str, stage: str, below: list[str]) -> Yaml:
    """Return the keys that say when a stage's job starts, and with which rows. `below` are the jobs it waits for."""
    quoted = stage.replace("'", "''")
    of_stage = f"['{quoted}']"
    conditions = _after_chain(group)
    if below:
        conditions += _NONE_FAILED
    # This asks whether the stage has rows. `!= null` would not do, since act finds that true of null.
    conditions.append(f"fromJSON(needs.{chain_id(group)}.outputs.stages){of_stage}")
    return {
        "needs": [SETUP, chain_id(group), *below],
        "if": AllOf(conditions),
        "strategy": _strategy(spec.program.jobs[group], _from_chain(group, "stages", otherwise="{}") + of_stage),
    }
