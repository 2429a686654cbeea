"""Decides, where a committed file and the rules differ on a pin, which of the two stands.

While the pack has the pin that the file was written with, the file's has moved, and stands. Otherwise the pack's does.
"""

import re
from dataclasses import dataclass, replace
from typing import Any

from control_plane.workflow.generate.committed import Committed
from control_plane.workflow.generate.leeway import either, with_values
from control_plane.workflow.generate.parts import WorkflowSpec, Yaml
from control_plane.workflow.generate.pins.checksums import checksum, recorded_pins, with_checksums
from control_plane.workflow.generate.pins.sites import Site, sites_in, with_pins
from control_plane.workflow.generate.yaml_text import Noted


@dataclass(frozen=True, kw_only=True)
class WithMovedPins:
    document: Yaml
    kept: list[str]  # A sentence for each pin of the pack that does not run.
    unrecorded: list[str]  # The pins that the pack and the file have both moved to since the file was written.


def keep_moved_pins(spec: WorkflowSpec, document: Yaml, committed: Committed) -> WithMovedPins:
    """Put the pins that have moved in the committed file into the document that the rules give."""
    pins = _FilesPins(spec, committed)
    sites = sites_in(document)
    packs_sites = [site for site in sites if not site.generators]
    chosen = [(site.written.value, pins.choose(site).value) for site in packs_sites]
    moves = [(old, new) for old, new in dict.fromkeys(chosen) if old != new]
    pinned = _with_moved_mentions(with_pins(document, pins.choose), moves)
    return WithMovedPins(
        document=with_checksums(pinned, sites),
        kept=[_sentence_on_kept(spec, old, new) for old, new in moves],
        unrecorded=sorted({site.written.value for site in packs_sites if pins.is_unrecorded(site)}),
    )


class _FilesPins:
    """The pins of one committed file."""

    def __init__(self, spec: WorkflowSpec, committed: Committed) -> None:
        self._asked_for = spec.action if spec.action != committed.action else ""
        self._recorded = recorded_pins(committed)

    def choose(self, site: Site) -> Noted:
        """Return the pin that is to stand where the rules give this one."""
        if site.generators and site.written.value == self._asked_for:
            return site.written
        counterpart = self._counterpart(site)
        if not counterpart:
            return site.written
        if counterpart.pinned.version == site.pinned.version:
            return replace(site.written, after=site.written.after or counterpart.written.after)

        name = site.written.value.strip().removesuffix(site.pinned.version)
        moved = Noted(name + counterpart.pinned.version, counterpart.written.after)
        if site.generators:
            return site.written if site.generators.is_too_old(moved.value) else moved
        return moved if counterpart.pinned.could_follow(site.pinned) else site.written

    def is_unrecorded(self, site: Site) -> bool:
        """Tell whether the file has this pin of the pack, and the checksum of another."""
        for other, recorded in self._recorded.get(site.pinned.name, []):
            if other.path == site.path and other.pinned.version == site.pinned.version:
                return recorded not in ("", checksum(site))
        return False

    def _counterpart(self, site: Site) -> Site | None:
        """Return the pin of the file that stands for this one of the rules."""
        of_name = self._recorded.get(site.pinned.name, [])
        of_job = [(other, recorded) for other, recorded in of_name if other.job == site.job]
        of_owner = [(other, recorded) for other, recorded in of_job if other.owner == site.owner]
        in_place = [(other, recorded) for other, recorded in of_owner if other.path == site.path]

        # A step that is new, or has changed, follows the others that had the same pin.
        nearest = in_place or of_owner or of_job or of_name
        candidates = [other for other, recorded in nearest if recorded == checksum(site)]
        if not candidates:
            unknown = [other for other, recorded in nearest if not recorded]
            candidates = [other for other in unknown if _may_have_moved_from(other, site)]
        return max(candidates, key=lambda other: other.path == site.path, default=None)


def _may_have_moved_from(other: Site, site: Site) -> bool:
    """Tell whether a pin of the file stands for one of the rules, where no checksum says. Bots move pins ahead."""
    if site.generators:
        return other.owner == site.owner or other.path == site.path
    is_same_step = other.job == site.job and other.owner == site.owner
    return is_same_step and other.pinned.is_ahead_of(site.pinned)


def _with_moved_mentions(document: Yaml, moves: list[tuple[str, str]]) -> Yaml:
    """Let a text that mentions a moved pin, such as a step's name, have the new one. Dependabot replaces those too."""
    if not moves:
        return document
    new_pins = dict(moves)
    mention = re.compile(rf"(?<![\w-])({'|'.join(map(re.escape, new_pins))})(?=[\"']?(\s|$))")

    def change(_path: Any, value: Any, _table: Any) -> Any:
        if not isinstance(value, str) or not mention.search(value):
            return value
        return either(value, mention.sub(lambda found: new_pins[found[1]], value))

    return dict(with_values(document, change))


def _sentence_on_kept(spec: WorkflowSpec, old: str, new: str) -> str:
    return (
        f"{spec.name} has {new} where the rules have {old}. The file's pin stands until you move the one in the rules. "
        "To go back, edit the file."
    )
