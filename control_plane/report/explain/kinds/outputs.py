"""Explains one of a pack's outputs."""

from control_plane.errors import InputError
from control_plane.model.trace import Where
from control_plane.planning.planner import Evaluation
from control_plane.report.explain.answer import Answer, Line
from control_plane.report.explain.causes import causes_of_table, causes_section
from control_plane.report.explain.checklist import rules_section
from control_plane.report.explain.evidence import shown, tried_in_table
from control_plane.report.explain.run import Run
from control_plane.report.explain.suggestions import Focus, what_would_change
from control_plane.report.what_if.search import Finding


def explain_output(run: Run, name: str) -> Answer:
    """Say what an output's value is, and where that comes from."""
    evaluation = run.evaluation
    output = run.program.outputs.get(name) or run.program.step_outputs[name]
    if name in run.program.step_outputs:
        evaluation.step_outputs(run.trace)  # Planning leaves these out of the trace.
    value = evaluation.outputs[name]

    where = Where(platform=output.platform)
    checks = tried_in_table(run, output.table, where)
    summary = [Line("Why", run.cite(check.reason, check.rule.at)) for check in checks if check.applied]
    summary.append(Line("Defined", run.file_and_line(output.at)))
    details = causes_section(run, "Where it comes from", causes_of_table(run, output.table, where))
    details += rules_section(run, "Its rule", checks)

    def question(other: Evaluation) -> Finding:
        try:
            return Finding(f"it is {shown(other.outputs[name])}")
        except InputError:
            return Finding(f"it is {shown(value)}")

    suggestions = None
    is_object = any(entry.members is not None for entry in output.table)
    if not is_object:  # Nearly every edit changes something in an object, so a list of them would say nothing.
        suggestions = what_would_change(run, question, Focus())
    return Answer(verdict=shown(value), summary=summary, suggestions=suggestions, details=details)
