"""Finds the pins in a workflow, both in the one that the rules give and in a committed file."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import yaml

from control_plane.actions.pins import Pinned, read_pin
from control_plane.actions.workflow_file import entries, items
from control_plane.model.key_paths import KeyPath
from control_plane.model.values import text
from control_plane.workflow.generate.committed import Committed
from control_plane.workflow.generate.leeway import Pin, plain, with_values
from control_plane.workflow.generate.parts import Yaml
from control_plane.workflow.generate.yaml_text import Noted

_LINE_BREAK = re.compile("\r\n|[\n\r\x85\u2028\u2029]")  # As the YAML reader counts lines.
_COMMENT = re.compile(r"[ \t]+#(?P<text>.*)")
_DEEPEST = len(("jobs", "JOB", "steps", "NUMBER", "parallel", "NUMBER", "with", "INPUT"))


@dataclass(frozen=True, kw_only=True)
class Site:
    """One place where a pin stands."""

    path: KeyPath
    written: Noted
    pinned: Pinned
    owner: str  # What tells its step or service from others of the job that have the same action or image.
    generators: Pin | None  # Set if the generator chose it, and not the pack. A committed file does not say.

    @property
    def job(self) -> str:
        return str(self.path[1])


def sites_in(document: Yaml) -> list[Site]:
    """Return the pins that are written, in an order which does not depend on that of the keys."""
    found: dict[KeyPath, Site] = {}

    def note(site: Site) -> Noted:
        found[site.path] = site
        return site.written

    _with_pins(document, note, in_other_forms=False)
    return [found[path] for path in sorted(found)]


def with_pins(document: Yaml, choose: Callable[[Site], Noted]) -> Yaml:
    """Return the document with what `choose` gives for each pin, also in the forms that a file may have instead."""
    return _with_pins(document, choose, in_other_forms=True)


def committed_sites(committed: Committed) -> list[Site]:
    """Return the pins of a committed file, each with the comment on its line."""
    if not isinstance(committed.document, yaml.MappingNode):
        return []
    return sites_in(_with_comments(committed.document, _LINE_BREAK.split(committed.text), _DEEPEST))


def _with_comments(node: yaml.Node, lines: list[str], levels: int) -> Any:
    """Return the top levels of a file as tables and lists of noted texts."""
    if isinstance(node, yaml.ScalarNode):
        return Noted(node.value, _comment_after(node, lines))
    if levels == 0:
        return None
    if isinstance(node, yaml.MappingNode):
        return {key: _with_comments(value, lines, levels - 1) for key, value in entries(node).items()}
    return [_with_comments(item, lines, levels - 1) for item in items(node)]


def _comment_after(node: yaml.Node, lines: list[str]) -> str:
    end = node.end_mark
    if end.column == 0:  # A block of text ends at the start of the next line.
        return ""
    comment = _COMMENT.match(lines[end.line], end.column)
    if not comment:
        return ""
    return "".join(filter(str.isprintable, comment["text"])).strip()


def _with_pins(document: Yaml, choose: Callable[[Site], Noted], *, in_other_forms: bool) -> Yaml:
    def change(path: KeyPath, value: Any, table: Mapping[str, Any]) -> Any:
        site = _site(path, value, table)
        if not site:
            return value
        if site.generators:
            return replace(site.generators, written=choose(site))
        return choose(site)

    return dict(with_values(document, change, in_other_forms=in_other_forms))


def _site(path: KeyPath, value: Any, table: Mapping[str, Any]) -> Site | None:
    """Return the pin that a value is, if it is one. `table` is the one that holds the value."""
    match path:
        case ("jobs", _, "uses"):
            owner, is_image = "call", False
        case ("jobs", _, "steps", int(), "uses") | ("jobs", _, "steps", int(), "parallel", int(), "uses"):
            owner, is_image = _mark_of(table), False
        case ("jobs", _, "container") | ("jobs", _, "container", "image"):
            owner, is_image = "container", True
        case ("jobs", _, "services", str(service)) | ("jobs", _, "services", str(service), "image"):
            owner, is_image = f"service {service}", True
        case _:
            return None

    generators = value if isinstance(value, Pin) else None
    written = generators.written if generators else value
    if not isinstance(written, Noted):
        written = Noted(written)
    if not isinstance(written.value, str):
        return None
    pinned = read_pin(written.value.strip(), written.after, is_image=is_image)
    if not pinned:
        return None
    return Site(path=path, written=written, pinned=pinned, owner=owner, generators=generators)


def _mark_of(step: Mapping[str, Any]) -> str:
    """Return the step's id, name, condition and inputs as one text."""
    keys = plain(step)
    marks = [text(keys.get(key, "")) for key in ("id", "name", "if")]
    if isinstance(keys.get("with"), dict):
        marks += sorted(f"{name}: {text(value)}" for name, value in keys["with"].items())
    return "\n".join(marks)
