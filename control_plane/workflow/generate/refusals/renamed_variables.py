"""Finds jobs that count on a row key's plain variable, such as $LANG, where the value is only in $ROW_LANG."""

import re
from collections.abc import Iterator

from control_plane.actions.expressions import references
from control_plane.actions.variables import matters_to_some_jobs, plain_variable, variable_for
from control_plane.model.program import Job, Program
from control_plane.workflow.generate.jobs.job_variables import row_variables
from control_plane.workflow.generate.refusals.problem import Problem, doubt
from control_plane.workflow.generate.written import job_expressions, written_steps
from control_plane.workflow.possible_values import PossibleValues
from control_plane.workflow.rows import all_axes, key_of

# In a job with the row key `lang`, $LANG surely means that key. With the key `path`, $PATH may still mean the runner's.
_NEVER_MEANT_AS_THE_RUNNERS = ("ENV", "LANG", "TZ")
# A loop of one of these names is meant to change how programs behave, though no step names the variable.
_READ_BY_PROGRAMS = re.compile(r"TZ|LANG|LC_\w+|NODE_OPTIONS|PYTHONPATH|LD_PRELOAD|LD_LIBRARY_PATH")


def renamed_variables(program: Program, job: Job) -> Iterator[Problem]:
    """Yield a problem for each renamed row key that the job would look for under its plain name."""
    github_keys = job.steps  # All that the pack writes for GitHub: `run`, `steps`, `uses`, `env` and the like.
    if "uses" in github_keys:
        return  # A call gets inputs, and no variables.
    variables = {*row_variables(program, job), *github_keys.get("env", {})}
    row_keys = list(job.cells)
    for key in row_keys:
        plain = plain_variable(key)
        renamed = variable_for(key)
        has_plain_variable = plain in variables  # The key was not renamed, or the pack sets that variable itself.
        if has_plain_variable or renamed in str(github_keys):
            continue
        fix = f'Read ${renamed}, or rename the key, or set env.{plain} = "{{{key}}}" to overwrite ${plain}.'
        if _reads_variable(job, plain):
            yield Problem(
                f"A step reads ${plain}, which some systems or tools rely on, so the row key {key} is in "
                f"${renamed}. {fix}",
                is_sure=plain in _NEVER_MEANT_AS_THE_RUNNERS,
            )
        elif _may_be_read_unseen(plain) and _is_unused_loop(program, job, key):
            yield doubt(
                f"Its rows may all do the same. Systems rely on ${plain}, so the row key {key} is only in "
                f"${renamed}, which no step names. {fix} If a script reads ${renamed}, say so in a comment of its step."
            )


def _may_be_read_unseen(variable: str) -> bool:
    """Tell whether a program, or a script that the job runs, may count on a row key's plain variable."""
    return bool(_READ_BY_PROGRAMS.fullmatch(variable)) or matters_to_some_jobs(variable)


def _reads_variable(job: Job, name: str) -> bool:
    """Tell whether a step reads the variable, and none gives it a value of its own."""
    # It matches $NAME, ${NAME}, $env:NAME, %NAME% and env.NAME.
    reads_it = re.compile(rf"(\$\{{?|\$env:|%|\benv\.){name}\b")
    # It matches NAME=..., except NAME=$NAME:
    # `make ENV=$ENV` only passes it on, while `PATH=bin:$PATH` knows which variable it means.
    sets_it = re.compile(rf"""\b{name}=(?!["']?\$\{{?{name}\}}?["']?(\s|$))""")
    steps = written_steps(job)
    if any(sets_it.search(step.get("run", "")) for step in steps):
        return False
    return any(reads_it.search(str(step)) for step in steps if name not in step.get("env", {}))


def _is_unused_loop(program: Program, job: Job, key: str) -> bool:
    """Tell whether the key holds the item of a loop with several items, and nothing else reads that item."""
    if key == job.runner_key:
        return False
    for expression in job_expressions(job):
        if any(reference[:2] in (("matrix",), ("matrix", key.lower())) for reference in references(expression)):
            return False
    for axis in all_axes(program, job):
        if key_of(program, job, axis.slot) == key:
            readers = [slot for slot in job.cells.values() if axis.slot in program.facts[slot].reads]
            is_only_reader = len(readers) == 1  # The key itself is always one.
            return is_only_reader and PossibleValues(program, job).varies(axis.slot)
    return False
