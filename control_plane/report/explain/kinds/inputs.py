"""Explains an input."""

from control_plane.model.catalog import choices_of
from control_plane.model.given import input_slot
from control_plane.report.document import Block, Bullets, Heading, listed
from control_plane.report.explain.answer import Answer, Line
from control_plane.report.explain.evidence import input_source, shown
from control_plane.report.explain.kinds.differences import NO_DIFFERENCE, differences
from control_plane.report.explain.run import Run
from control_plane.report.explain.suggestions import MAX_SUGGESTIONS
from control_plane.report.what_if.settings import SettingEdits


def explain_input(run: Run, name: str) -> Answer:
    """Say what an input is for, and what difference a few other values would make to this run."""
    setting = run.program.inputs[name]
    summary = [
        Line("What", setting.help),
        Line("Default", shown(setting.default)),
        Line("Values", listed(choices_of(setting, run.settings.catalogs), 30)),
        Line("Defined", run.file_and_line(setting.at)),
    ]

    details: list[Block] = []
    edits = list(SettingEdits(run.evaluation).of_input(run.evaluation, name))
    for edit in edits[:MAX_SUGGESTIONS]:
        lines = differences(run, run.edited(**edit.new_facts))
        details += [Heading(f"If you {edit.words}"), Bullets(lines or [NO_DIFFERENCE])]

    value = run.facts.inputs.get(name) or run.settings.values[input_slot(name)]
    return Answer(verdict=f"{shown(value)}, {input_source(run, name)}", summary=summary, details=details)
