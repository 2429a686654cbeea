"""Writes the `env` of a job group's job: its row, and the pack's own variables."""

from control_plane.actions.variables import matters_on_windows, matters_to_some_jobs, plain_variable, variable_for
from control_plane.errors import InputError
from control_plane.model.program import Job, Program
from control_plane.workflow.generate.jobs.runners import System, systems
from control_plane.workflow.generate.leeway import Either, either
from control_plane.workflow.generate.parts import PLAN, WorkflowSpec, Yaml, cell, expression


def job_variables(spec: WorkflowSpec, group: str) -> Yaml | Either:
    """Return the job's `env`. A committed file may have a row key without ROW_ where that is not known to do harm."""
    program = spec.program
    job = program.jobs[group]
    of_stages: Yaml = {}
    if program.reuse and group in spec.after_stages:
        of_stages["CONTROL_PLANE_STAGES"] = expression(f"toJSON({PLAN}.stages)")
        of_stages["CONTROL_PLANE_BASELINE_RUN_ID"] = expression(f"{PLAN}.savings.baseline_run_id")
    of_row = {name: cell(key) for name, key in row_variables(program, job).items()}
    of_pack = dict(job.steps.get("env", {}))
    written = of_stages | of_row | of_pack

    unprefixed = {_shortest_name(program, job, key): cell(key) for key in job.cells}
    if unprefixed == of_row:
        return written
    return either(written, of_stages | unprefixed | of_pack)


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
    """Return the key's variable with no ROW_ in front, unless the job's own steps show that this breaks it."""
    name = plain_variable(key)
    written = str(job.steps)
    if not matters_to_some_jobs(name) or variable_for(key) in written:
        return variable_for(key)
    expects_windows_own_value = name == "OS" and "windows_nt" in written.lower()
    if expects_windows_own_value and System.WINDOWS in systems(program, job):
        return variable_for(key)
    return name
