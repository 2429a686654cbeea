"""Writes and reads the snapshot: each part as one checkout had it, for runs whose own checkout lacks the part."""

import json
from collections import ChainMap
from collections.abc import Iterable, Mapping, MutableMapping
from pathlib import Path
from typing import Any

from control_plane.common.files import read_json
from control_plane.discover.files import Files
from control_plane.discover.protocol import Catalogs, Found
from control_plane.discover.therock.parts import OPTIONAL_PARTS, PARTS, joined_parts
from control_plane.errors import InputError
from control_plane.model.catalog import CatalogEntry
from control_plane.model.discovery import SNAPSHOT_FILE
from control_plane.model.location import Location
from control_plane.model.values import Pool, Value
from control_plane.pack.read.folders import built_in_packs

Snapshot = MutableMapping[str, Catalogs]  # By the name of the part.


def snapshot_text(files: Files, earlier: Snapshot) -> str:
    """Return the snapshot of a checkout. Raise InputError unless every part can be read with no doubt.

    An optional part whose file was deleted stays as the earlier snapshot has it.
    """
    parts: dict[str, Catalogs] = {}

    def read_part(name: str, known: Catalogs) -> Found:
        part = PARTS[name]
        if files.has(part.SOURCE):
            found = part.read(files, known)
        elif name in OPTIONAL_PARTS:
            found = Found(catalogs=earlier[name])
        else:
            raise InputError(f"{part.SOURCE}: there is no such file")
        parts[name] = found.catalogs
        return found

    doubts = joined_parts(PARTS, read_part).doubts
    if doubts:
        raise InputError(doubts[0])

    lines = []  # One entry a line, so that a refresh shows as a short difference.
    for part, catalogs in parts.items():
        for catalog, entries in catalogs.items():
            lines += [json.dumps([part, catalog, name, _entry_data(entry)]) for name, entry in entries.items()]
    return "[\n" + ",\n".join(lines) + "\n]\n"


def read_snapshots(pack_folders: Iterable[Path], doubts: list[str]) -> list[Snapshot]:
    """Return the snapshots that some packs hold, the nearest first and the built-in one last."""
    folders = [*pack_folders, built_in_packs() / "therock"]
    snapshots = []
    for path in dict.fromkeys(folder.resolve() / SNAPSHOT_FILE for folder in folders):
        if not path.exists():
            continue
        try:
            snapshots.append(_read_snapshot(path))
        except InputError as error:
            doubts.append(str(error))
    if not snapshots:
        raise InputError(f"{SNAPSHOT_FILE}: the built-in pack has none that can be read; install control-plane again")
    # One that an earlier version wrote may lack a part.
    return [ChainMap(snapshot, *snapshots) for snapshot in snapshots]


def _read_snapshot(path: Path) -> Snapshot:
    """Return a snapshot's parts. Raise InputError if it is not one."""
    parts: dict[str, dict[str, dict[str, CatalogEntry]]] = {}
    rows = read_json(path, "snapshot")
    fix = "Write it again with `control-plane snapshot`."
    try:
        for part, catalog, name, data in rows:
            parts.setdefault(part, {}).setdefault(catalog, {})[name] = _entry(data)
    except (AttributeError, KeyError, TypeError, ValueError):
        raise InputError(f"{path}: it is no snapshot of TheRock. {fix}") from None
    return dict(parts)


def _entry_data(entry: CatalogEntry) -> dict[str, Any]:
    data = {
        "values": _values_data(entry.values),
        "platforms": entry.platforms,
        "by_platform": {platform: _values_data(values) for platform, values in entry.by_platform.items()},
        "only_when_named": entry.only_when_named,
        "at": [entry.at.file, *entry.at.keys] if entry.at else [],
    }
    return {key: value for key, value in data.items() if value}


def _entry(data: Mapping[str, Any]) -> CatalogEntry:
    file, *keys = data.get("at", [""])
    return CatalogEntry(
        values=_values(data.get("values", {})),
        platforms=tuple(data.get("platforms", ())),
        by_platform={platform: _values(values) for platform, values in data.get("by_platform", {}).items()},
        only_when_named=data.get("only_when_named", False),
        at=Location(file=file, keys=tuple(keys)),
    )


def _values_data(values: Mapping[str, Value]) -> dict[str, Any]:
    return {key: value.runners if isinstance(value, Pool) else value for key, value in values.items()}


def _values(data: Mapping[str, Any]) -> dict[str, Value]:
    values: dict[str, Value] = {}
    for key, value in data.items():
        if not isinstance(value, list):
            values[key] = value
        elif value and isinstance(value[0], dict):
            values[key] = Pool(value)
        else:
            values[key] = tuple(value)
    return values
