"""The `env` of a job group's job: its row, and the pack's own variables."""

from control_plane.actions.variables import matters_on_windows, matters_to_some_jobs, plain_variable, variable_for
from control_plane.errors import InputError
from control_plane.model.program import Job, Program
from control_plane.workflow.generate.jobs.runners import System, systems
from control_plane.workflow.generate.leeway import Either, either
from control_plane.workflow.generate.parts import PLAN, Target, Yaml, cell, expression


def job_variables(target: Target, group: str) -> Yaml | Either:
    program, job = target.program, target.program.jobs[group]
    of_stages: Yaml = {}
    if program.reuse and group in target.after_stages:
        of_stages["CONTROL_PLANE_STAGES"] = expression(f"toJSON({PLAN}.stages)")
        of_stages["CONTROL_PLANE_BASELINE_RUN_ID"] = expression(f"{PLAN}.savings.baseline_run_id")
    of_row = {name: cell(key) for name, key in row_variables(program, job).items()}
    unprefixed = {_shortest_name(program, job, key): cell(key) for key in job.cells}
    own = dict(job.steps.get("env", {}))
    if unprefixed == of_row:
        return of_stages | of_row | own
    return either(of_stages | of_row | own, of_stages | unprefixed | own)


def row_variables(program: Program, job: Job) -> dict[str, str]:
    """Return each variable with the row key that it holds. Where Windows cannot be, its names are free to use."""
    variables: dict[str, str] = {}
    for key in job.cells:
        names = [variable_for(key)]
        if matters_on_windows(plain_variable(key)) and systems(program, job) == {System.UNIX}:
            names.append(plain_variable(key))
        for name in names:
            if name in variables:
                raise InputError(f"{job.at}: two row keys would both be the variable {name}. Rename one of them.")
            variables[name] = key
    return variables


def _shortest_name(program: Program, job: Job, key: str) -> str:
    """Return the key's variable with no ROW_ in front, unless that is known to do harm in this job."""
    name = plain_variable(key)
    if not matters_to_some_jobs(name) or variable_for(key) in str(job.steps):
        return variable_for(key)
    breaks_windows = matters_on_windows(name) and System.WINDOWS in systems(program, job)
    return variable_for(key) if breaks_windows and name not in job.steps.get("env", {}) else name
