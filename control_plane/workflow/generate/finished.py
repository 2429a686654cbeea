"""Takes the steps that see a workflow as a whole, once all its jobs are there."""

from collections.abc import Mapping

from control_plane.model.program import Job
from control_plane.workflow.generate.jobs.calls import Callees
from control_plane.workflow.generate.leeway import plain
from control_plane.workflow.generate.parts import WorkflowSpec, Yaml
from control_plane.workflow.generate.refusals.concurrency import refuse_groups_that_cancel_each_other
from control_plane.workflow.generate.refusals.syntax import refuse_faults
from control_plane.workflow.generate.refusals.trial_runs import refuse_unfit_rows
from control_plane.workflow.generate.typed_values import with_typed_values


def finished(
    spec: WorkflowSpec, document: Yaml, owners: Mapping[str, Job], callees: Callees, *, is_for_writing: bool
) -> Yaml:
    """Return the document with the types that GitHub takes, or raise InputError if it could not work.

    `owners` holds the job group of each job that has one.
    """
    typed = with_typed_values(spec, document, owners, callees)
    refuse_faults(spec, plain(typed), owners, callees, doubtful_too=is_for_writing)
    if is_for_writing:
        refuse_unfit_rows(spec, plain(document), owners, callees)
        refuse_groups_that_cancel_each_other(spec, plain(document))
    return typed
