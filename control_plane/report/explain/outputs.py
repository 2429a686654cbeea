"""Explains one of a pack's outputs: its value, and where that comes from."""

from control_plane.errors import InputError
from control_plane.model.trace import Where
from control_plane.planning.planner import Evaluation
from control_plane.report.explain.causes import causes_of_table, causes_section
from control_plane.report.explain.checklist import section
from control_plane.report.explain.evidence import shown, tried
from control_plane.report.explain.moves import Focus
from control_plane.report.explain.run import Answer, Run
from control_plane.report.explain.what_if import what_would_change


def explain_output(run: Run, name: str) -> Answer:
    program, evaluation = run.program, run.evaluation
    output = program.outputs.get(name) or program.step_outputs[name]
    if name in program.step_outputs:
        evaluation.step_outputs(run.trace)  # Planning leaves these out of the trace.
    value = evaluation.outputs[name]

    def question(other: Evaluation) -> tuple[str, object]:
        try:
            return f"it is {shown(other.outputs[name])}", ""
        except InputError:
            return f"it is {shown(value)}", ""

    where = Where(platform=output.platform)
    checks = [] if output.table[0].loop else tried(run, (entry.rule for entry in output.table), where)
    summary = [("Why", run.placed(check.reason, check.rule.at)) for check in checks if check.applied]
    summary.append(("Defined", run.place(output.at)))
    details = causes_section(run, "Where it comes from", causes_of_table(run, output.table, where))
    details += section(run, "Its rule", checks)
    # Nearly every edit changes something in an object, so a list of them would say nothing.
    is_object = any(entry.members is not None for entry in output.table)
    changes = None if is_object else what_would_change(run, question, Focus())
    return Answer(verdict=shown(value), summary=summary, changes=changes, details=details)
