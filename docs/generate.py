"""Write the pages that come from the code and from the therock pack. `make docs` runs it."""

from pathlib import Path

from control_plane import load_rules
from control_plane.common import files
from control_plane.gather.checkout import links
from control_plane.model import facts, timed_regex
from control_plane.model.catalog import TARGETS, Setting, choices_of
from control_plane.model.given import PLAN_FACTS, RUN_FACTS
from control_plane.model.program import Program
from control_plane.model.value_types import SettingType
from control_plane.model.values import as_list, text
from control_plane.pack.compile import patterns, symbols
from control_plane.pack.read import folders
from control_plane.pack.read.schema import CATALOG_ENTRY, RULE, SECTIONS, Key, Section
from control_plane.planning import expand
from control_plane.planning.evaluate import budget
from control_plane.planning.request.inputs import JSON_EXAMPLES
from control_plane.report.outputs import MAX_OUTPUT_CHARACTERS

MAX_LISTED = 7  # A longer list of choices is named, and not spelt out.
TYPES = {
    "texts": "list",
    "any": "various",
    "minutes": "[minutes](../how-to/costs.md)",
    "value": "[value](rules.md#values)",
    "runner": "[runner](../how-to/generate-a-workflow.md#runners)",
    "condition": "[condition](rules.md#conditions)",
}
LOCAL_FACTS = {
    "platform": "The platform, wherever there is one",
    "platform.FACT": "What a label's `fact` holds for that platform alone",
    "targets": "The targets that the run builds on that platform",
    "target": "The target, wherever there is one",
    "item": "With `from`: the current item",
    "verified": "In a group with `verified_by`: whether that group tests this row",
    "FACT.KEY": "A key of the catalog entry that a fact names, such as `target.family`",
    "CATALOG": "The names of a catalog's entries",
    "CATALOG.ENTRY.KEY": "A key of one entry",
    "components.NAME.changed_files": "The changed paths that touch a component",
}
LIMITS = {
    "Rows in a job group": f"{expand.MAX_ROWS}, and {expand.MAX_CANDIDATES:,} before `drop`",
    "An output, such as the plan": f"{MAX_OUTPUT_CHARACTERS:,} characters",
    "The text that the rules make in one phase of a run": f"{budget.MAX_CHARACTERS:,} characters",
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
    "The names that symbolic links give one changed path": f"{links.MAX_NAMES:,}. With more, the diff is unknown",
    "Labels": f"{facts.MAX_LABELS:,}, of {facts.MAX_LABEL_LENGTH:,} characters each",
    "An input": f"{facts.MAX_INPUT_LENGTH:,} characters",
}


def code(*words: str) -> str:
    """Format words as a list of code spans."""
    return ", ".join(f"`{word}`" for word in words if word)


def table(headers: list[str], rows: list[list[str]]) -> str:
    """Format a Markdown table."""
    lines = ["| " + " | ".join(headers) + " |", "|" + "---|" * len(headers)]
    for row in rows:
        cells = [cell.replace("|", "\\|") for cell in row]
        lines.append("| " + " | ".join(cells) + " |")
    return "\n".join(lines)


def bullets(meanings: dict[str, str]) -> str:
    """Format names and their meanings as a list."""
    return "\n".join(f"- {code(name)}: {meaning}" for name, meaning in meanings.items())


def page(*parts: str) -> str:
    """Join headings, paragraphs and tables into a page."""
    return "\n\n".join(parts) + "\n"


def link(section: Section) -> str:
    """Link to a section of the page of keys."""
    anchor = section.noun.replace(" ", "-")
    return f"[{section.noun}](#{anchor})"


def type_of_key(key: Key) -> str:
    """Name what a key holds. Brackets mark a list, and braces a table."""
    if key.choices:
        return code(*key.choices)
    inner = key.type.strip("[]{}")
    if inner in TYPES:
        name = TYPES[inner]
    elif inner in SECTIONS:
        name = link(SECTIONS[inner])
    else:
        name = inner
    if key.type.startswith("["):
        return f"\\[{name}\\]"
    if key.type.startswith("{"):
        return f"{{{name}}}"
    return name


def describe_section(section: Section) -> list[str]:
    """Describe a section's keys, leaving out those that it shares with every rule or catalog entry."""
    introduction = section.description
    keys = section.keys
    for base in (RULE, CATALOG_ENTRY):
        if section is not base and base.keys.items() <= keys.items():
            introduction += f" It has a {link(base)}'s keys too."
            keys = {name: key for name, key in keys.items() if name not in base.keys}
    if section.shorthand:
        introduction += f" It may be just {section.shorthand}."
    lines = [f"- {code(name)} ({type_of_key(key)}): {key.description}" for name, key in keys.items()]
    return [f"## {section.noun.capitalize()}", introduction, "\n".join(lines)]


def page_of_keys() -> str:
    """Write the reference of every key, given fact and limit."""
    sections = []
    for section in SECTIONS.values():
        sections += describe_section(section)
    return page(
        "# Keys",
        "`make docs` generates this page. A key's type follows its name: \\[rule\\] is a list of rules, and {job} is\n"
        "a table of jobs by name. In place of a list, one item may stand alone.",
        *sections,
        "## Facts of every run",
        bullets(RUN_FACTS),
        "## Facts of some places",
        bullets(LOCAL_FACTS),
        "## Facts of the finished plan",
        "Only `step_outputs` sees these. There, `from` may also name a job group, to go through its rows.",
        bullets(PLAN_FACTS),
        "## Limits",
        table(["What", "Limit"], [[what, limit] for what, limit in LIMITS.items()]),
    )


def choices(setting: Setting, program: Program) -> str:
    """Name the values that a label or an input allows. Return empty text if it allows any."""
    if setting.catalog == TARGETS and not setting.catalog_key:
        return "[families](#families)"
    allowed = choices_of(setting, program.catalogs)
    if len(allowed) > MAX_LISTED:
        return f"the pack's {setting.catalog}"
    return code(*allowed)


def describe_labels(program: Program) -> str:
    """List a pack's labels, each with its effect."""
    meanings = {}
    for name, label in program.labels.items():
        allowed = choices(label.setting, program)
        if label.adds_target:
            meanings[name.replace("*", "FAMILY")] = label.setting.help
        elif allowed:
            meanings[name] = f"{label.setting.help} ({allowed})"
        else:
            meanings[name] = label.setting.help
    return bullets(meanings)


def type_of_input(setting: Setting, program: Program) -> str:
    """Name what an input takes."""
    if setting.type in JSON_EXAMPLES:
        return code(JSON_EXAMPLES[setting.type])
    allowed = choices(setting, program)
    if not allowed:
        return setting.type
    if setting.type in (SettingType.LIST, SettingType.LABELS):
        return f"list of {allowed}"
    if setting.type is SettingType.URL:
        return f"url, or {allowed}"
    return allowed


def describe_inputs(program: Program) -> str:
    """List a pack's inputs, each with its type, default and meaning."""
    lines = []
    for name, setting in program.inputs.items():
        takes = type_of_input(setting, program)
        default = text(setting.default)
        if default:
            takes += f"; default {code(default)}"
        lines.append(f"- {code(name.upper())} ({takes}): {setting.help}")
    return "\n".join(lines)


def tested_on(family: str, platform: str, program: Program) -> str:
    """Name the triggers that test a family on a platform, or say why none does."""
    targets = program.targets
    if platform not in targets.entries[family].platforms:
        return "not built"
    if not targets.value(family, "test_runs_on", platform):
        return "no runner"
    return ", ".join(as_list(targets.value(family, "tested_on", platform)))


def describe_families(program: Program) -> str:
    """Tabulate each family's spellings, and the triggers that build and test it."""
    targets = program.targets
    rows = []
    for name, entry in targets.entries.items():
        spellings = [name, text(targets.value(name, "family")), *as_list(targets.value(name, "build_targets"))]
        built_on = ", ".join(as_list(targets.value(name, "built_on")))
        if entry.only_when_named:
            built_on = "only when named"
        tested = [tested_on(name, platform, program) for platform in program.platforms]
        rows.append([code(*dict.fromkeys(spellings)), built_on, *tested])
    platforms = [f"Tested on ({platform})" for platform in program.platforms]
    return table(["Spellings", "Built on", *platforms], rows)


def describe_job_groups(program: Program) -> str:
    """List a pack's job groups, each with its work and its row keys."""
    meanings = {name: f"{job.help}. Keys: {code(*job.cells)}" for name, job in program.jobs.items()}
    return bullets(meanings)


def page_of_labels_and_inputs(program: Program) -> str:
    """Write the reference of the therock pack."""
    return page(
        "# Labels and inputs of the `therock` pack",
        "`make docs` generates this page.",
        "## Labels",
        "Case and order do not matter.",
        describe_labels(program),
        "## Inputs",
        "Inputs are environment variables, and empty means unset. Booleans take true/false, 1/0, yes/no or on/off.\n"
        "Lists split on commas, semicolons or spaces. A list with choices may be `all`, and one of families `none`.",
        describe_inputs(program),
        "## Families",
        describe_families(program),
        "## Job groups",
        describe_job_groups(program),
        f"The stages of `build_rocm` are {code(*program.catalogs['stages'].entries)}.",
    )


def pages() -> dict[str, str]:
    """Return the text of each generated page, by its path in docs/."""
    return {
        "reference/keys.md": page_of_keys(),
        "therock/labels-and-inputs.md": page_of_labels_and_inputs(load_rules("therock")),
    }


if __name__ == "__main__":
    for path, content in pages().items():
        (Path(__file__).parent / path).write_text(content, encoding="utf-8")
