"""Shows a pack's labels: as a table for people, and as the labels to create on GitHub."""

from dataclasses import dataclass
from enum import StrEnum

from control_plane.errors import clip
from control_plane.model.catalog import choices_of
from control_plane.model.expressions import Rule
from control_plane.model.facts import FORCE_LABEL
from control_plane.model.program import Program, spellings
from control_plane.model.states import Action, JobState
from control_plane.report.document import (
    Block,
    Bullets,
    Heading,
    Table,
    capitalized,
    first,
    singular,
    without_repeats,
)
from control_plane.report.proofs import can_be_forced
from control_plane.report.what_if.mentions import mentions

# GitHub's limits, in characters.
MAX_NAME = 50
MAX_DESCRIPTION = 100
_LAST_CHARACTER_ALLOWED = 0xFFFF  # GitHub refuses a description with any beyond it, as most emoji are.

FORCE_HELP = "Run everything that the rules want, even if it is unaffected or has already passed"


class Color(StrEnum):
    """The colour of a label, by what the label does."""

    RUNS_MORE = "0e8a16"  # Green.
    SKIPS = "d93f0b"  # Red.
    ADDS_TARGET = "1d76db"  # Blue.
    SETS_VALUE = "5319e7"  # Purple.
    OTHER = "bfc5cc"  # Grey.


@dataclass(frozen=True, kw_only=True)
class GitHubLabel:
    """The body of GitHub's request that creates a label."""

    name: str
    color: Color
    description: str


def labels_document(program: Program) -> list[Block]:
    """Tabulate the pack's labels, and list the values of those that take one."""
    if not program.labels and not lacks_force_label(program):
        return ["This pack has no labels. Declare them in its [labels] table."]
    rows = []
    value_lines = []
    for name in program.labels:
        shown_name = name
        if name.endswith("*"):
            placeholder = f"<{_what_the_value_is(program, name)}>"
            shown_name = name.removesuffix("*") + placeholder
            value_lines.append(f"{placeholder} is {_allowed_values(program, name)}")
        rows.append([shown_name, label_help(program, name)])
    if lacks_force_label(program):
        rows.append([FORCE_LABEL, FORCE_HELP])

    blocks: list[Block] = [Heading("Labels"), Table(["label", "what it does"], rows)]
    if value_lines:
        blocks += [Heading("Values"), Bullets(without_repeats(value_lines))]
    return blocks


def label_help(program: Program, name: str) -> str:
    """Return the pack's own words for a label or, if it has none, what the rules that ask for the label decide."""
    label = program.labels[name]
    if label.setting.help:
        return label.setting.help
    if name.endswith("*") and label.adds_target:
        return f"Add that {program.selection.noun}"
    if name.endswith("*"):
        return f"Set {label.fact}"
    effects = [f"{action} {', '.join(groups)}" for action, groups in _effects(program, name).items()]
    return capitalized("; ".join(effects)) or "Read by the CI rules"


def github_labels(program: Program) -> tuple[list[GitHubLabel], list[str]]:
    """Return a label for each spelling, and a warning for each that cannot be created as the pack has it."""
    labels: dict[str, GitHubLabel] = {}
    warnings = []
    # A label that is declared by its full name wins over the same spelling of one with a *.
    for name in sorted(program.labels, key=lambda name: name.endswith("*")):
        description = _one_line_for_github(label_help(program, name))
        if len(description) > MAX_DESCRIPTION:
            warnings.append(f"the help of {clip(name, 80)} is cut to GitHub's {MAX_DESCRIPTION} characters")
            description = clip(description, MAX_DESCRIPTION)
        color = _color(program, name)

        spelt_names = spellings({name: program.labels[name]}, program.catalogs)
        if not spelt_names:
            why = "the pack lists no values for it, so create those that you use"
            warnings.append(f"{clip(name, 80)} is left out: {why}")
        for spelt in spelt_names:
            if len(spelt) > MAX_NAME:
                why = f"GitHub allows {MAX_NAME} characters in a name; shorten it"
                warnings.append(f"{clip(spelt, 80)} is left out: {why}")
            else:
                labels.setdefault(spelt, GitHubLabel(name=spelt, color=color, description=description))
    if lacks_force_label(program):
        labels[FORCE_LABEL] = GitHubLabel(name=FORCE_LABEL, color=Color.RUNS_MORE, description=FORCE_HELP)
    return list(labels.values()), warnings


def lacks_force_label(program: Program) -> bool:
    """Tell whether `ci:force` has an effect in a pack that does not declare it."""
    return FORCE_LABEL not in program.labels and can_be_forced(program)


def _what_the_value_is(program: Program, name: str) -> str:
    label = program.labels[name]
    if label.adds_target:
        return program.selection.noun
    if label.setting.catalog and not label.setting.catalog_key:
        return singular(label.setting.catalog)
    return label.fact


def _allowed_values(program: Program, name: str) -> str:
    setting = program.labels[name].setting
    choices = [choice.lower() for choice in choices_of(setting, program.catalogs)]
    if choices:
        return f"one of {', '.join(first(choices, 100))}"
    if setting.pattern:
        return f"any text that matches {setting.pattern}"
    return "any text"


def _effects(program: Program, name: str) -> dict[Action, list[str]]:
    """Return what the rules that ask for a label skip, and what they run."""
    effects: dict[Action, list[str]] = {}
    if any(_asks_for(program, skip.rule, name) for skip in program.skips):
        effects[Action.SKIP] = ["everything"]
    for group, job in program.jobs.items():
        for switch in job.switches:
            if switch.state == JobState.UNAFFECTED or not _asks_for(program, switch.rule, name):
                continue
            action = Action.RUN
            if switch.state in (JobState.OFF, JobState.FORBIDDEN):
                action = Action.SKIP
            effects.setdefault(action, []).append(group)
    return {action: without_repeats(groups) for action, groups in effects.items()}


def _asks_for(program: Program, rule: Rule, label: str) -> bool:
    return label in mentions(program, [rule.when], through_facts=False).labels


def _one_line_for_github(words: str) -> str:
    allowed = "".join(character for character in words if ord(character) <= _LAST_CHARACTER_ALLOWED)
    return " ".join(allowed.split())


def _color(program: Program, name: str) -> Color:
    if name.endswith("*") and program.labels[name].adds_target:
        return Color.ADDS_TARGET
    if name.endswith("*"):
        return Color.SETS_VALUE
    actions = set(_effects(program, name))
    if actions == {Action.RUN}:
        return Color.RUNS_MORE
    if actions == {Action.SKIP}:
        return Color.SKIPS
    return Color.OTHER
