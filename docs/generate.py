"""Prints docs/labels-and-inputs.md from the therock pack. `make docs` runs it."""

from control_plane.engine.catalog import Targets

from control_plane import load_rules
from control_plane.model.program import Input, Rules
from control_plane.model.values import as_list, text
from control_plane.planning.labels import values_of


def code(*words: str) -> str:
    return ", ".join(f"`{word}`" for word in words if word)


def table(title: str, intro: str, headers: list[str], rows: list[list[str]]) -> str:
    lines = (f"| {' | '.join(row)} |" for row in [headers, ["---"] * len(headers), *rows])
    return "\n".join([f"## {title}", "", intro, "", *lines, ""])


def takes(spec: Input, rules: Rules) -> str:
    lines = rules.jobs[spec.job].lines if spec.job else ()
    return {
        "boolean": "boolean",
        "text": code(*spec.choices) or (f"such as {code(spec.example)}" if spec.example else "text"),
        "list": f"list, such as {code(spec.example)}",
        "url": " or ".join(filter(None, ("URL", code(*spec.choices))))
        + "".join(f", with `{{{p}}}`" for p in spec.placeholders),
        "targets": "families, `all` or `none`",
        "labels": f"list of {code(*spec.choices)}",
        "stages": "stages, or `all`",
        "lines": f"{code(*lines)} or `all`; each may start with {code(spec.prefix)}",
    }.get(spec.type, f"JSON, such as {code(spec.example)}")


def page(rules: Rules) -> str:
    targets = Targets(rules)
    labels = [
        [
            code(name.replace("*", f"<{targets.noun if spec.adds_target else 'value'}>")),
            spec.help,
            "" if spec.adds_target else code(*values_of(spec, targets)),
        ]
        for name, spec in rules.labels.items()
    ]
    inputs = [[code(n.upper()), takes(s, rules), code(text(s.default)), s.help] for n, s in rules.inputs.items()]
    families = [
        [code(key), code(targets.name(key)), code(*as_list(keys["build_targets"])), keys["tier"], ", ".join(platforms)]
        for key, platforms in targets.entries.items()
        for keys in list(platforms.values())[:1]
    ]
    groups = [[code(name), job.help, code(*job.keys)] for name, job in rules.jobs.items()]
    return "\n".join(
        [
            "# Labels and inputs of the `therock` pack\n\nGenerated from `rules/therock/` by `make docs`.\n",
            table(
                "Labels",
                "Labels count on pull requests only, in any case and order.",
                ["Label", "Effect", "Values"],
                labels,
            ),
            table(
                "Inputs",
                "Inputs are environment variables, and empty means unset. Booleans take true/false, 1/0, yes/no or "
                "on/off.\n"
                "Lists split on commas, semicolons or spaces.",
                ["Input", "Takes", "Default", "Meaning"],
                inputs,
            ),
            table(
                "Families",
                "A family may be spelt in any of the first three ways.",
                ["Key", "Name", "Build targets", "Tier", "Platforms"],
                families,
            ),
            table(
                "Job groups",
                "Each row key is a `matrix.*` value of the group's job.",
                ["Group", "Work", "Row keys"],
                groups,
            ),
        ]
    )


if __name__ == "__main__":
    print(page(load_rules()), end="")
