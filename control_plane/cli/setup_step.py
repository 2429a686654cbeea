"""`configure_multi_arch_ci`: the step that plans a real run."""

import os
import sys
from collections.abc import Mapping

from control_plane.errors import InputError
from control_plane.gather.actions import ActionsRun, has_token, read_run
from control_plane.gather.rules import chosen_rules
from control_plane.model.plan import Plan
from control_plane.model.values import text
from control_plane.planning.planner import Evaluation, Planner
from control_plane.report.document import to_text
from control_plane.report.outputs import annotations, plan_outputs, write_step_files
from control_plane.report.plan_view import screen
from control_plane.report.summary import summary

USAGE = """usage: configure_multi_arch_ci

Plans a GitHub Actions run. It takes no arguments: it reads the environment, the event payload and git, and
appends to GITHUB_OUTPUT and GITHUB_STEP_SUMMARY. CONTROL_PLANE_RULES picks the rule pack.
For a dry run, use `control-plane plan`."""


def configure_multi_arch_ci(environ: Mapping[str, str] | None = None) -> Plan:
    """Plans the run that `environ` (by default the process's) describes, and writes its outputs and summary.

    Raises InputError for bad input, and has then written nothing.
    """
    environ = os.environ if environ is None else environ
    rules = chosen_rules("", environ)
    planner, run = Planner(rules), read_run(rules, environ)
    evaluation = planner.evaluate(run.facts)
    changed = _is_new_work(planner, run, evaluation)
    if evaluation.search and has_token(environ):
        from control_plane.gather.baselines import with_baselines

        evaluation = planner.evaluate(with_baselines(planner, evaluation, run.base, run.checkout, environ))
    outputs = plan_outputs(evaluation) | {"plan_changed": text(changed)}
    write_step_files(environ, summary=summary(evaluation), outputs=outputs)
    sys.stdout.write(to_text(screen(evaluation)) + annotations("warning", evaluation.plan.warnings))
    return evaluation.plan


def _is_new_work(planner: Planner, run: ActionsRun, evaluation: Evaluation) -> bool:
    """False only if a label's coming or going started this run, and the plan is the same either way."""
    if not run.toggled_label:
        return True
    try:
        before = planner.evaluate(run.facts.changing(labels=list({*run.facts.labels} ^ {run.toggled_label})))
    except InputError:
        return True
    return before.plan.fingerprint != evaluation.plan.fingerprint


def main(arguments: list[str]) -> int:
    if arguments in (["-h"], ["--help"]):
        print(USAGE)
    elif arguments:
        raise InputError("configure_multi_arch_ci takes no arguments; set inputs as environment variables")
    else:
        configure_multi_arch_ci()
    return 0
