"""A pack's labels: as a table for people, and as the labels to create on GitHub."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from control_plane.errors import clip
from control_plane.model.catalog import choices_of
from control_plane.model.program import Program
from control_plane.model.values import as_list
from control_plane.report.document import Block, Bullets, Heading, Table, first

# GitHub's limits, in characters.
MAX_NAME = 50
MAX_DESCRIPTION = 100

GREEN, RED, BLUE, PURPLE, GREY = "0e8a16", "d93f0b", "1d76db", "5319e7", "bfc5cc"


@dataclass(frozen=True, kw_only=True)
class GitHubLabel:
    """The body of GitHub's request that creates a label."""

    name: str
    color: str
    description: str


def labels_document(program: Program) -> list[Block]:
    if not program.labels:
        return ["This pack has no labels. Declare them in its [labels] table."]
    rows = [(_shown(program, name), label_help(program, name)) for name in program.labels]
    starred = (name for name in program.labels if name.endswith("*"))
    lines = list(dict.fromkeys(f"{_placeholder(program, name)} is {_values(program, name)}" for name in starred))
    document: list[Block] = [Heading("Labels"), Table(("label", "what it does"), rows)]
    return [*document, Heading("Values"), Bullets(lines)] if lines else document


def _shown(program: Program, name: str) -> str:
    return name[:-1] + _placeholder(program, name) if name.endswith("*") else name


def _placeholder(program: Program, name: str) -> str:
    label = program.labels[name]
    if label.adds_target:
        return f"<{program.selection.noun}>"
    is_record = label.setting.catalog and not label.setting.catalog_key
    return f"<{singular(label.setting.catalog) if is_record else label.fact}>"


def singular(catalog: str) -> str:
    """What one record of a catalog is called."""
    return re.sub(r"(?<![su])s$", "", re.sub(r"ies$", "y", catalog))


def _values(program: Program, name: str) -> str:
    setting = program.labels[name].setting
    if choices := list(choices_of(setting, program.catalogs)):
        return f"one of {', '.join(first([choice.lower() for choice in choices], 100))}"
    return f"any text that matches {setting.pattern}" if setting.pattern else "any text"


def label_help(program: Program, name: str) -> str:
    """The pack's own words or, if it has none, what the rules that ask for the label decide."""
    label = program.labels[name]
    if label.setting.help:
        return label.setting.help
    if name.endswith("*"):
        return f"Add that {program.selection.noun}" if label.adds_target else f"Set {label.fact}"
    effects = _effects(program, name)
    words = "; ".join(f"{verb} {', '.join(things)}" for verb, things in effects.items()) or "read by the CI rules"
    return words[0].upper() + words[1:]


def _effects(program: Program, name: str) -> dict[str, list[str]]:
    """What the skip rules and switches that require the label do."""
    rules = [("skip", "everything", skip.rule) for skip in program.skips]
    for group, job in program.jobs.items():
        for switch in job.switches:
            if switch.state in ("off", "forbidden"):
                rules.append(("skip", group, switch.rule))
            elif switch.state != "unaffected":
                rules.append(("run", group, switch.rule))
    found: dict[str, list[str]] = {}
    for verb, thing, rule in rules:
        tests = (test for clause in rule.when or () for test in clause)
        asks = any(t.slot == "labels" and type(t.wanted) in (str, tuple) and name in as_list(t.wanted) for t in tests)
        if asks and thing not in found.get(verb, ()):
            found.setdefault(verb, []).append(thing)
    return found


def github_labels(program: Program) -> tuple[list[GitHubLabel], list[str]]:
    """A label for each spelling, and a warning for each that cannot be created as the pack has it."""
    labels, warnings = dict[str, GitHubLabel](), list[str]()
    for name in sorted(program.labels, key=lambda name: name.endswith("*")):
        # GitHub refuses a description with a character beyond the first plane of Unicode, as most emoji are.
        words = " ".join("".join(c for c in label_help(program, name) if ord(c) <= 0xFFFF).split())
        if len(words) > MAX_DESCRIPTION:
            warnings.append(f"the help of {clip(name, 80)} is cut to GitHub's {MAX_DESCRIPTION} characters")
        color = _color(program, name)
        for spelt in _spellings(program, name, warnings):
            labels.setdefault(spelt, GitHubLabel(name=spelt, color=color, description=clip(words, MAX_DESCRIPTION)))
    return list(labels.values()), warnings


def _spellings(program: Program, name: str, warnings: list[str]) -> Iterator[str]:
    values = list(choices_of(program.labels[name].setting, program.catalogs)) if name.endswith("*") else [""]
    if not values:
        warnings.append(f"{clip(name, 80)} is left out: the pack lists no values for it, so create those that you use")
    for spelt in (name.removesuffix("*") + value.lower() for value in values):
        if len(spelt) > MAX_NAME:
            warnings.append(f"{clip(spelt, 80)} is left out: GitHub allows {MAX_NAME} characters in a name; shorten it")
        else:
            yield spelt


def _color(program: Program, name: str) -> str:
    if name.endswith("*"):
        return BLUE if program.labels[name].adds_target else PURPLE
    effects = _effects(program, name)
    return GREY if len(effects) != 1 else RED if "skip" in effects else GREEN
