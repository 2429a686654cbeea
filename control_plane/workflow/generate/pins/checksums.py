"""Writes and reads a file's checksums of the pins that the pack had when the file was written.

They stand in a variable of the file's own check, since a formatter could drop a comment. They are checksums, since a
bot would move a copy of a pin too. Each line has a name, and then a checksum for each pin of that name, or one for all.
"""

from collections.abc import Iterable
from dataclasses import replace
from hashlib import sha256

from control_plane.workflow.generate.committed import Committed
from control_plane.workflow.generate.leeway import ABSENT, Either, Wording, either, plain
from control_plane.workflow.generate.parts import SETUP, Yaml
from control_plane.workflow.generate.pins.sites import Site, committed_sites
from control_plane.workflow.generate.yaml_text import Noted

VARIABLE = "CONTROL_PLANE_PINS"
_OF_THE_GENERATOR = "-"  # This stands in place of a checksum for a pin that the pack did not give.
_NO_PINS = "none"  # Without the variable, a file would pass for one of a release that wrote no checksums.
_LENGTH = 8

Recorded = tuple[Site, str]  # A pin of the file, with its checksum. That is empty if the file does not have it.


def checksum(site: Site) -> str:
    """Return what a file holds for a pin of the rules."""
    if site.generators:
        return _OF_THE_GENERATOR
    return sha256(site.pinned.version.encode()).hexdigest()[:_LENGTH]


def with_checksums(document: Yaml, sites: Iterable[Site]) -> Yaml:
    """Return the document with the checksums of these pins in the step that checks the file."""
    setup = document["jobs"][SETUP]
    steps = []
    for step in setup.value["steps"]:
        is_own_check = plain(step).get("with", {}).get("command") == "workflow"
        steps.append(step | {"env": _variables(sites)} if is_own_check else step)
    jobs = document["jobs"] | {SETUP: replace(setup, value=setup.value | {"steps": steps})}
    return document | {"jobs": jobs}


def _variables(sites: Iterable[Site]) -> Either:
    lines = []
    for name, of_name in sorted(_by_name(sites).items()):
        checksums = [checksum(site) for site in of_name]
        if len(set(checksums)) == 1:
            checksums = checksums[:1]
        if checksums != [_OF_THE_GENERATOR]:
            lines.append(" ".join([name, *checksums]))

    comment = "These tell a pin that a bot has moved in this file from one that has moved in the rules."
    listed = Wording(written="\n".join(lines) or _NO_PINS)
    return either({VARIABLE: Noted(listed, above=comment)}, ABSENT)


def recorded_pins(committed: Committed) -> dict[str, list[Recorded]]:
    """Return the file's pins by their names, each with the checksum of the pin that the rules gave for it."""
    listed = {}
    for line in committed.variable_of_own_check(VARIABLE).splitlines():
        name, _, checksums = line.strip().partition(" ")
        listed[name] = checksums.split()

    recorded = {}
    for name, sites in _by_name(committed_sites(committed)).items():
        of_name = listed.get(name, [_OF_THE_GENERATOR]) if listed else []
        if len(of_name) == 1:
            of_name = of_name * len(sites)
        if len(of_name) != len(sites):  # The file has none, or someone has added or removed a step by hand.
            of_name = [""] * len(sites)
        recorded[name] = list(zip(sites, of_name, strict=True))
    return recorded


def _by_name(sites: Iterable[Site]) -> dict[str, list[Site]]:
    by_name: dict[str, list[Site]] = {}
    for site in sites:
        by_name.setdefault(site.pinned.name, []).append(site)
    return by_name
