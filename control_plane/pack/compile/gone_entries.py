"""Takes the entries that the checkout no longer has out of a program, once the rules that name them are compiled."""

from collections.abc import Collection, Mapping
from dataclasses import replace

from control_plane.model.catalog import COMPONENTS, STAGES, Catalog
from control_plane.model.nodes import EVERYTHING, NodeKind
from control_plane.model.program import Program
from control_plane.model.values import Value
from control_plane.pack.compile.found_entries import FoundEntries, without_names
from control_plane.pack.compile.paths import Affects
from control_plane.pack.read.node import Node

_Names = Mapping[str, Collection[str]]  # By catalog.


def without_gone_entries(program: Program, found: FoundEntries, root: Node) -> Program:
    """Return the program without them, and with the places where the pack still adds to one."""
    gone = {name: found.gone(name) for name in program.catalogs}
    if not any(gone.values()):
        return program
    left_over = []
    for catalog, names in gone.items():
        left_over += [root[catalog][name].at for name in sorted(names) if root[catalog][name]]

    # Such a component's paths, and what the pack says that it needs, may now be part of any other.
    widening = set(gone[COMPONENTS])
    for name in gone[COMPONENTS]:
        widening.update(root[COMPONENTS][name]["needs"].added_texts())

    return replace(
        program,
        catalogs={name: _without(catalog, name, gone) for name, catalog in program.catalogs.items()},
        affects=_affects(program.affects, gone, widening),
        discovery=replace(program.discovery, left_over=tuple(left_over)),
    )


def _affects(affects: Affects, gone: _Names, widening: Collection[str]) -> Affects:
    """Return what each component leads to. The work of a stage that is gone is somewhere else."""
    kept = {}
    for name, ends in affects.items():
        kept[name] = ends
        if any(end.kind is NodeKind.STAGE and end.name in gone[STAGES] for end in ends):
            kept[name] = (EVERYTHING,)
    return kept | dict.fromkeys(sorted(widening), (EVERYTHING,))


def _without(catalog: Catalog, catalog_name: str, gone: _Names) -> Catalog:
    def kept(values: Mapping[str, Value]) -> dict[str, Value]:
        return {key: without_names(value, gone.get(catalog.keys[key].catalog, ())) for key, value in values.items()}

    entries = {}
    for name, entry in catalog.entries.items():
        if name not in gone[catalog_name]:
            by_platform = {platform: kept(values) for platform, values in entry.by_platform.items()}
            entries[name] = replace(entry, values=kept(entry.values), by_platform=by_platform)
    defaults = kept({key: setting.default for key, setting in catalog.keys.items()})
    keys = {key: replace(setting, default=defaults[key]) for key, setting in catalog.keys.items()}
    return Catalog(keys=keys, entries=entries)
