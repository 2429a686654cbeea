"""Puts an explanation together as one page."""

from control_plane.errors import InputError, clip
from control_plane.report.document import Block, Bullets, Heading, WarningLine, capitalized, count, first, listed
from control_plane.report.explain.answer import Line
from control_plane.report.explain.run import Run
from control_plane.report.explain.subjects import Subject, Subjects

MAX_NAME_LENGTH = 4096


def explain(run: Run, word: str) -> list[Block]:
    """Explain what a word names. If it names several things, explain the first and say how to ask for the others."""
    if len(word) > MAX_NAME_LENGTH or not word.strip():
        raise InputError("Give the name of something to explain, such as a job group, a label or a path.")
    subjects = Subjects(run)
    subject, *namesakes = subjects.named(word.strip())
    answer = subject.kind.explain(run, subject.name)

    summary = list(answer.summary)
    for other in namesakes:
        advice = f"{_with_article(other.kind.noun)} has this name: explain {subjects.spelling(other)}"
        summary.append(Line("Also", advice))

    blocks: list[Block] = [Heading(f"{_title(subject)}: {answer.verdict}")]
    blocks += _aligned(summary)
    if answer.suggestions:
        blocks += [Heading("What would change it"), Bullets(answer.suggestions)]
    elif answer.suggestions is not None:
        blocks += [Heading("What would change it"), "  Nothing was found among the labels and inputs."]
    blocks += answer.details
    blocks += [Heading("The run"), f"  {_describe_run(run)}"]
    blocks += [WarningLine(warning) for warning in first(run.evaluation.warnings, 3)]
    return blocks


def _title(subject: Subject) -> str:
    name = subject.name
    if subject.kind.is_written_in_capitals:
        name = name.upper()
    return f"{capitalized(subject.kind.noun)} {clip(name)}"


def _with_article(noun: str) -> str:
    if noun[0] in "aeiou":
        return f"an {noun}"
    return f"a {noun}"


def _aligned(summary: list[Line]) -> list[str]:
    """Write the lines that have text, so that their texts start in one column."""
    lines = [line for line in summary if line.text]
    leads = [f"{line.lead}:" for line in lines]
    width = max((len(lead) for lead in leads), default=0)
    return [f"  {lead.ljust(width)}  {line.text}" for lead, line in zip(leads, lines, strict=True)]


def _describe_run(run: Run) -> str:
    facts = run.facts
    parts: list[str] = [facts.event]
    if facts.workflow:
        parts = [f"{facts.event} of {facts.workflow}"]
    if run.settings.caller:
        parts.append(f"called by {run.settings.caller}")

    if facts.labels:
        parts.append(f"labels {listed(facts.labels, 5)}")
    else:
        parts.append("no labels")
    if facts.inputs:
        names = [name.upper() for name in facts.inputs]
        parts.append(f"inputs {listed(names, 5)}")

    if run.evaluation.change.known and facts.changed_paths is not None:
        parts.append(count(len(facts.changed_paths), "changed path"))
    else:
        parts.append("the changed paths are unknown")
    return "; ".join(parts)
