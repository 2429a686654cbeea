"""Packs of format 2 keep giving what they gave. results.py says how to record them."""

import json
import tomllib
from pathlib import Path

import pytest
from stored.results import read_lines, results

from control_plane.pack.read.schema import CATALOG_ENTRY, RULE, SECTIONS

HERE = Path(__file__).with_name("format2")


@pytest.mark.parametrize("folder", sorted(HERE.iterdir()), ids=lambda folder: folder.name)
def test_a_stored_pack_gives_its_stored_results(folder):
    cases = zip(results(folder), read_lines(folder / "results.jsonl"), strict=True)
    for number, (fresh, stored) in enumerate(cases, 1):
        where = f"{folder.name}/fixtures.jsonl:{number}"
        assert fresh == stored, where
        # To Python, True equals 1. To a workflow it does not.
        assert json.dumps(fresh, sort_keys=True) == json.dumps(stored, sort_keys=True), where


def keys_in(data, kind):
    """Each section and key that some TOML of this type uses."""
    inner = kind.strip("[]{}")
    if isinstance(data, list):
        return {found for item in data for found in keys_in(item, inner)}
    if not isinstance(data, dict):
        return set()
    if kind.startswith("{"):
        return {found for name, own in data.items() for found in keys_in(own, "{setting}" if name == "keys" else inner)}
    name, found = {"value": "entry"}.get(inner, inner), set()
    for key in data.keys() & SECTIONS[name].keys.keys() if name in SECTIONS else ():
        found |= {(name, key), *keys_in(data[key], SECTIONS[name].keys[key].type)}
    return found


def test_the_stored_packs_use_every_key():
    used = {found for path in HERE.rglob("*.toml") for found in keys_in(tomllib.loads(path.read_text()), "pack")}
    shared = {key for _, key in used} & {*RULE.keys, *CATALOG_ENTRY.keys}  # These mean the same in every section.
    unused = {(name, key) for name, section in SECTIONS.items() for key in section.keys if key not in shared} - used
    assert unused == set()
