"""`configure_multi_arch_ci`: the step that plans a real run."""

import os
import sys
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace

from control_plane.cli.real_run import PlannedRun, plan_real_run
from control_plane.common.environment import Environment, read_environment
from control_plane.common.secrets import keep_tokens_secret
from control_plane.errors import ControlPlaneError, InputError
from control_plane.gather.history.record_file import write_record
from control_plane.gather.history.record_name import RecordName
from control_plane.gather.payload.read import is_called_workflow
from control_plane.gather.rules import checkout_root, chosen_rules
from control_plane.model.evidence import RunRole
from control_plane.model.plan import Plan
from control_plane.model.values import text
from control_plane.planning.planner import Evaluation
from control_plane.report.compare.shadow import read_other_outputs, shadow_report
from control_plane.report.document import Block, Bullets, Heading, to_markdown, to_text
from control_plane.report.outputs import annotations, plan_outputs, write_step_files
from control_plane.report.summary.screen import screen
from control_plane.report.summary.step_summary import error_summary, summary

NOTES_BYTES = 100_000  # What GitHub's limit for a summary leaves beside the plan's.

USAGE = """usage: configure_multi_arch_ci

Plans a GitHub Actions run. It takes no arguments: it reads the environment, the event payload and git, and
appends to GITHUB_OUTPUT and GITHUB_STEP_SUMMARY. CONTROL_PLANE_RULES picks the rule pack.
For a dry run, use `control-plane plan`."""


def configure_multi_arch_ci(environ: Mapping[str, str] | None = None) -> Plan:
    """Plan the run that `environ` (by default the process's) describes, and write its outputs and summary.

    Raise InputError for bad input, with nothing written.
    """
    environment = read_environment(os.environ if environ is None else environ)
    return _plan_run(environment).plan


def _plan_run(environment: Environment) -> Evaluation:
    keep_tokens_secret(environment.variables)
    if is_called_workflow(environment):
        _check_workflow_is_there(environment)
        environment = replace(environment, records_folder="")  # A run has one record, which is its caller's to make.
    run = plan_real_run(chosen_rules("", environment), environment)
    evaluation = run.evaluation
    outputs = plan_outputs(evaluation)
    if run.role == RunRole.SHADOW:
        _shadow(run, outputs, environment)
        return evaluation

    notes = _idle_notes(run)
    outputs["plan_changed"] = text(run.is_new_work)
    outputs["idle"] = text(run.role == RunRole.IDLE)
    outputs["newest_run"] = text(run.is_newest)
    outputs |= _record(run, environment, notes)

    markdown = summary(evaluation)
    if run.idleness.twin:
        markdown = f"{to_markdown(notes, NOTES_BYTES)}\n{markdown}"
    log = to_text([*notes, *screen(evaluation)]) + annotations("warning", evaluation.warnings)
    write_step_files(environment, summary=markdown, outputs=outputs, log=log)
    return evaluation


def _check_workflow_is_there(environment: Environment) -> None:
    """Refuse to plan an adopted workflow with the checkout, and perhaps the pack, of another repository."""
    path = environment.adopted_workflow
    if not (checkout_root(environment) / path).is_file():
        raise InputError(
            f"The checkout has no {path}. If that file was renamed, run `control-plane adopt` on it again. "
            "If another repository calls it, call a version that is not adopted, since the pack is not there."
        )


def _idle_notes(run: PlannedRun) -> list[Block]:
    """Say that the run is idle, or why it is not although it could have been."""
    twin = run.idleness.twin
    if twin:
        advice = "Where the workflow reads `idle`, no job repeats that work, and the gate gives that run's verdict."
        return [Heading(f"This run is idle: run {twin.run.id} has the same commit and plan"), advice]
    if run.idleness.why_not_idle:
        return [f"This run is not idle: {run.idleness.why_not_idle}."]
    return []


def _record(run: PlannedRun, environment: Environment, notes: list[Block]) -> dict[str, str]:
    """Write the run's record if one is wanted, and return the outputs that say where. A failure only adds a note."""
    folder = environment.records_folder
    if not folder:
        return {}
    name = RecordName(attempt=environment.attempt_number, role=run.role, work=run.idleness.work)
    try:
        return write_record(run.evaluation, run.ledger(), name, folder, stand_ins=list(run.withheld))
    except OSError as error:
        notes.append(f"warning: this run keeps no record, because {folder} cannot be written: {error.strerror}")
        return {}


def _shadow(run: PlannedRun, ours: Mapping[str, str], environment: Environment) -> None:
    """Report how another script's outputs compare with ours, and give the workflow nothing to act on."""
    evaluation = run.evaluation
    catalogs = evaluation.context.settings.catalogs
    theirs = read_other_outputs(environment.shadow_outputs)
    report = shadow_report(theirs, ours, catalogs, list(run.withheld.values()))
    outputs = _record(run, environment, report)
    markdown = f"{to_markdown(report, NOTES_BYTES)}\n{summary(evaluation)}"
    write_step_files(environment, summary=markdown, outputs=outputs, log=to_text([*report, "", *screen(evaluation)]))


def main(arguments: list[str], environment: Environment) -> int:
    if arguments in (["-h"], ["--help"]):
        print(USAGE)
    elif arguments:
        raise InputError("configure_multi_arch_ci takes no arguments; set inputs as environment variables")
    elif environment.shadow_outputs:
        _plan_without_failing(environment)
    else:
        try:
            _plan_run(environment)
        except ControlPlaneError as error:
            _try_summary(error_summary(error), environment)
            raise
    return 0


def _plan_without_failing(environment: Environment) -> None:
    """Plan in shadow mode, which must not change the run even through a fault of ours."""
    try:
        _plan_run(environment)
    except Exception as error:
        lines = error.args if isinstance(error, ControlPlaneError) else [f"{type(error).__name__}: {error}"]
        report: list[Block] = [Heading("Shadow mode: nothing could be compared"), Bullets(lines[:50])]
        _try_summary(to_markdown(report, NOTES_BYTES), environment)
        sys.stdout.write(to_text(report) + annotations("warning", [f"shadow mode compared nothing: {lines[0]}"]))


def _try_summary(markdown: str, environment: Environment) -> None:
    with suppress(ControlPlaneError):  # That the summary cannot be written may be the very error.
        write_step_files(environment, summary=markdown)
