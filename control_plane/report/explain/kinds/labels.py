"""Explains a label."""

from control_plane.errors import suggestion
from control_plane.model.catalog import choices_of
from control_plane.model.facts import FORCE_LABEL, PULL_REQUEST_EVENTS
from control_plane.model.program import spellings
from control_plane.model.trace import Check
from control_plane.model.values import as_list
from control_plane.planning.request.declared_labels import declared_name
from control_plane.report.document import Block, Bullets, Heading, listed
from control_plane.report.explain.answer import Answer, Line
from control_plane.report.explain.checklist import rules_section
from control_plane.report.explain.kinds.differences import NO_DIFFERENCE, differences
from control_plane.report.explain.run import Run
from control_plane.report.labels import FORCE_HELP, label_help


def explain_label(run: Run, label: str) -> Answer:
    """Say what a label is for, and what difference it makes to this run."""
    program = run.program
    if label == FORCE_LABEL and label not in program.labels:
        return _explain_plain(run, label, [Line("What", FORCE_HELP), Line("Defined", "in every pack")])
    name = label
    if label not in program.labels:
        name = declared_name(program, run.settings.names, label)
    if not name:
        did_you_mean = suggestion(label, spellings(program.labels, run.settings.catalogs))
        why = Line("Why", f"no label of the pack is spelt like it{did_you_mean}")
        return Answer(verdict="set, and unknown to the rules", summary=[why])

    summary = [
        Line("What", label_help(program, name)),
        Line("Defined", run.file_and_line(program.labels[name].setting.at)),
    ]
    if label.endswith("*"):
        return _explain_starred(run, name, summary)
    return _explain_plain(run, label, summary)


def _explain_plain(run: Run, label: str, summary: list[Line]) -> Answer:
    """Say whether the run has a label, and what adding or removing it does."""
    if run.facts.event not in PULL_REQUEST_EVENTS:
        verdict = f"of no effect, since labels count on pull requests and not on {run.facts.event}"
        return Answer(verdict=verdict, summary=summary)

    rules = _rules_that_ask(run, label)
    if label == FORCE_LABEL and run.facts.forced:
        return Answer(verdict="implied by the Action's input `force`", summary=summary, details=rules)
    if label in run.settings.labels.implied:
        return Answer(verdict="implied by the name of the bump branch", summary=summary, details=rules)
    effects = Bullets(_effects_of_toggling(run, label))
    if label in run.facts.labels:
        return Answer(verdict="set", summary=summary, details=[Heading("If it is removed"), effects, *rules])
    return Answer(verdict="not set", summary=summary, details=[Heading("If it is added"), effects, *rules])


def _explain_starred(run: Run, name: str, summary: list[Line]) -> Answer:
    """Explain a name such as `test:*`, which stands for one label for each of its values."""
    values = choices_of(run.program.labels[name].setting, run.settings.catalogs)
    summary = [*summary, Line("Values", listed(values, 30) or "any")]
    present = [label for label in run.facts.labels if declared_name(run.program, run.settings.names, label) == name]
    if not present:
        return Answer(verdict="not set", summary=summary)
    return Answer(verdict=f"set as {listed(present)}", summary=summary)


def _effects_of_toggling(run: Run, label: str) -> list[str]:
    """Say what adding or removing a label does. If that is nothing, look in the event's other workflows."""
    labels = sorted(set(run.facts.labels) ^ {label})
    lines = differences(run, run.edited(labels=labels))
    if lines:
        return lines

    lines = [NO_DIFFERENCE]
    for name, workflow in run.program.workflows.items():
        if run.facts.event not in workflow.on:
            continue
        other = run.edited(workflow=name)
        if isinstance(other, Run):
            lines += [f"in {name}, {line}" for line in differences(other, other.edited(labels=labels))]
    return lines


def _rules_that_ask(run: Run, label: str) -> list[Block]:
    """If all rules are wanted, show those that test for the label, each as it was tried in one place."""
    if not run.all_rules:
        return []
    checks = []
    for by_place in run.trace.checks.values():
        example = next(iter(by_place.values()))
        if _asks_for(example, label):
            checks.append(example)
    return rules_section(run, "The rules that ask for it", checks)


def _asks_for(check: Check, label: str) -> bool:
    return any(result.test.slot == "labels" and label in as_list(result.wanted) for result in check.tests)
