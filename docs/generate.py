"""Writes the pages that come from the code and from the therock pack. `make docs` runs it."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from control_plane import load_rules
from control_plane.common import files
from control_plane.model import facts, timed_regex
from control_plane.model.catalog import TARGETS, Setting, choices_of
from control_plane.model.given import PLAN_FACTS, RUN_FACTS
from control_plane.model.program import Program
from control_plane.model.values import as_list, text
from control_plane.pack.compile import patterns, symbols
from control_plane.pack.read import folders
from control_plane.pack.read.schema import RECORD, RULE, SECTIONS, Key, Section
from control_plane.planning import expand
from control_plane.planning.evaluate import edits
from control_plane.planning.request.inputs import JSON_EXAMPLES
from control_plane.report.outputs import MAX_OUTPUT_CHARACTERS

MAX_LISTED = 12
TYPES = {
    "text": "text",
    "texts": "text, or a list",
    "boolean": "true or false",
    "number": "a whole number",
    "any": "various",
    "minutes": "a number, or one for each set of words in a job's name",
    "value": "[value](../concepts/overview.md#values)",
    "condition": "[condition](../concepts/overview.md#rules-and-conditions)",
}
LOCAL_FACTS = {
    "platform": "The platform, wherever there is one",
    "platform.FACT": "What a label's `fact` holds for that platform alone",
    "targets": "The targets that the run builds on that platform",
    "target": "The target, wherever there is one",
    "item": "In an entry with `from`: the current item",
    "verified": "In a group with `verified_by`: whether that group tests this row",
    "FACT.KEY": "A key of the record that a fact names, such as `target.family`",
    "CATALOG": "The names of a catalog's records",
    "CATALOG.RECORD.KEY": "A key of one record",
    "components.NAME.changed_files": "The changed paths that touch a component",
}
LIMITS = {
    "Rows in a job group": f"{expand.MAX_ROWS}, and {expand.MAX_CANDIDATES:,} before `drop`",
    "An output, such as the plan": f"{MAX_OUTPUT_CHARACTERS:,} characters",
    "The text that the rules make in one phase of a run": f"{edits.MAX_CHARACTERS:,} characters",
    "A chain of facts, stages, job groups or `like`": f"{symbols.MAX_DEPTH} links",
    "`extends`": f"{folders.MAX_EXTENDS} packs deep",
    "A pattern": f"{patterns.MAX_LENGTH:,} characters, and {patterns.MAX_ALTERNATIVES:,} alternatives in braces",
    "The time of regular expressions and patterns": (
        f"{timed_regex.SECONDS_FOR_A_TEXT * 1000:g} ms for a text and {timed_regex.SECONDS_FOR_A_CHARACTER * 1e6:g} µs "
        f"for each of its characters, with {timed_regex.SPARE_SECONDS:g} s to spare, of processor time"
    ),
    "The counts in a regular expression, such as `(a{3}){5}`": f"{timed_regex.MAX_REPEATS:,} when multiplied",
    "A file": f"{files.MAX_BYTES // 2**20} MiB, nested {files.MAX_NESTING} deep",
    "Changed paths": f"{facts.MAX_PATHS:,}",
    "Labels": f"{facts.MAX_LABELS:,}, of {facts.MAX_LABEL_LENGTH:,} characters each",
    "An input": f"{facts.MAX_INPUT_LENGTH:,} characters",
}


def code(*words: str) -> str:
    return ", ".join(f"`{word}`" for word in words if word)


def table(title: str, intro: str, headers: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    cells = [[cell.replace("|", "\\|") for cell in row] for row in [headers, ["---"] * len(headers), *rows]]
    return "\n".join([f"## {title}", "", intro, "", *(f"| {' | '.join(row)} |" for row in cells), ""])


def link(section: Section) -> str:
    return f"[{section.noun}](#{section.noun.replace(' ', '-')})"


def holds(key: Key) -> str:
    inner = key.type.strip("[]{}")
    name = code(*key.choices) or TYPES.get(inner) or link(SECTIONS[inner])
    return {"[": f"list of {name}", "{": f"{name}, by name"}.get(key.type[0], name)


def keys_of(section: Section) -> str:
    intro, keys = section.description, section.keys
    for base in (RULE, RECORD):
        if section is not base and base.keys.items() <= keys.items():
            intro += f" It also has the keys of a {link(base)}."
            keys = {name: key for name, key in keys.items() if name not in base.keys}
    intro += f" In place of the table, you may write {section.shorthand}." * bool(section.shorthand)
    rows = ([code(name), holds(key), key.description] for name, key in keys.items())
    return table(section.noun.capitalize(), intro, ["Key", "Holds", "Meaning"], rows)


def reference() -> str:
    def meanings(title: str, intro: str, found: dict[str, str]) -> str:
        return table(title, intro, ["Fact", "Meaning"], ([code(name), meaning] for name, meaning in found.items()))

    return "\n".join(
        [
            "# Reference\n",
            "Every key and given fact. [Concepts](../concepts/overview.md) explains how they fit together.\n"
            "Wherever a list is asked for, one item may stand alone. `make docs` generates this page.\n",
            *map(keys_of, SECTIONS.values()),
            meanings("Facts of every run", "A pack's inputs, and its labels' facts, stand beside these.", RUN_FACTS),
            meanings("Facts of a place", "These have a meaning only in some places, or name a part.", LOCAL_FACTS),
            meanings(
                "Facts of the finished plan",
                "Only `step_outputs` sees these. There, `from` may also name a job group, to go through its rows.",
                PLAN_FACTS,
            ),
            table("Limits", "Going past one is exit 2, with the cause.", ["What", "Limit"], LIMITS.items()),
        ]
    )


def choices(setting: Setting, program: Program) -> str:
    found = choices_of(setting, program.catalogs)
    if setting.catalog == TARGETS and not setting.catalog_key:
        return "[families](#families)"
    return code(*found) if len(found) <= MAX_LISTED else f"the names of `{setting.catalog}`"


def takes(setting: Setting, program: Program) -> str:
    if setting.type in JSON_EXAMPLES:
        return f"JSON: {code(JSON_EXAMPLES[setting.type])}"
    named = choices(setting, program)
    if setting.type in ("list", "labels"):
        return f"a list{named and f' of {named}'}{', or `all`' * bool(setting.catalog)}"
    if setting.type == "url":
        return f"a URL{named and f', or {named}'}"
    return named or {"folders": "a list of folders"}.get(setting.type) or TYPES[setting.type]


def families(program: Program) -> Iterable[list[str]]:
    targets = program.targets

    def tested_on(name: str, platform: str) -> str:
        has_runner = targets.value(name, "test_runs_on", platform)
        return ", ".join(as_list(targets.value(name, "tested_on", platform))) if has_runner else "no runner"

    for name, record in targets.records.items():
        yield [
            *(
                code(*as_list(own))
                for own in (name, targets.value(name, "family"), targets.value(name, "build_targets"))
            ),
            "only when named" if record.only_when_named else ", ".join(as_list(targets.value(name, "built_on"))),
            *(
                tested_on(name, platform) if platform in record.platforms else "not built"
                for platform in program.platforms
            ),
        ]


def labels_and_inputs(program: Program) -> str:
    labels = (
        [
            code(name.replace("*", "<family>" if label.adds_target else "<value>")),
            label.setting.help,
            choices(label.setting, program),
        ]
        for name, label in program.labels.items()
    )
    inputs = (
        [code(name.upper()), takes(setting, program), code(text(setting.default)), setting.help]
        for name, setting in program.inputs.items()
    )
    return "\n".join(
        [
            "# Labels and inputs of the `therock` pack\n\nGenerated from `rules/therock/` by `make docs`.\n",
            table(
                "Labels",
                "Labels count on pull requests and in merge queues, in any case and order.",
                ["Label", "Effect", "Values"],
                labels,
            ),
            table(
                "Inputs",
                "Inputs are environment variables, and empty means unset. Booleans take true/false, 1/0, yes/no or\n"
                "on/off. Lists split on commas, semicolons or spaces. A list of families may also be `none`.",
                ["Input", "Takes", "Default", "Meaning"],
                inputs,
            ),
            table(
                "Families",
                "A family may be spelt in any of the first three ways.",
                ["Key", "Name", "Build targets", "Built on", *(f"Tested on ({name})" for name in program.platforms)],
                families(program),
            ),
            table(
                "Job groups",
                "Each row key is a `matrix.*` value of the group's job.",
                ["Group", "Work", "Row keys"],
                ([code(name), job.help, code(*job.cells)] for name, job in program.jobs.items()),
            ),
        ]
    )


def pages() -> dict[str, str]:
    return {"reference/keys.md": reference(), "therock/labels-and-inputs.md": labels_and_inputs(load_rules("therock"))}


if __name__ == "__main__":
    for name, page in pages().items():
        (Path(__file__).parent / name).write_text(page, encoding="utf-8")
