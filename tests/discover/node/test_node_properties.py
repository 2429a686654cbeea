"""What must hold for any lock, and for any damage to a file."""

import json
import random

import pytest
import yaml
from support.node_workspace import LOCK_NAMES, files_of

from control_plane.discover.files import Files
from control_plane.discover.readers import read_source
from control_plane.discover.usage import changed_users
from control_plane.model.discovery import Source

NAMES = "abcd"
MEMBERS = ["m1", "m2", "m3"]
ODD_VALUES = [
    None,
    "",
    "@",
    "/",
    "..",
    "link:",
    "patch:",
    "file:/",
    "workspace:",
    7,
    True,
    [],
    [[]],
    {},
    {"": {"": []}},
]


class GivenFiles(Files):
    def __init__(self, texts):
        super().__init__()
        self._texts = texts

    @property
    def paths(self):
        return self._texts.keys()

    def _content(self, path):
        return self._texts[path].encode()

    def sources(self, paths):
        return ((path, self._content(path)) for path in paths)


def read(texts):
    return read_source(GivenFiles(texts), Source(reader="node"))


def npm_usage(versions, needs):
    """Return the usage of a lock in which each place holds a version."""
    packages = {member: {"dependencies": dict.fromkeys(needs[member], "*")} for member in MEMBERS}
    texts = {f"{member}/package.json": json.dumps(entry) for member, entry in packages.items()}
    for place, version in versions.items():
        packages[place] = {"version": version, "dependencies": dict.fromkeys(needs[place[-1]], "*")}
    texts["package.json"] = json.dumps({"workspaces": MEMBERS})
    texts["package-lock.json"] = json.dumps({"lockfileVersion": 3, "packages": packages})
    return read(texts).shared["package-lock.json"]()


def loaded_tree(place, wanted, versions, needs, depth=5):
    """Return all that Node would load from a place, written out."""
    tree = []
    for name in wanted if depth else ():
        steps = place.split("/")
        candidates = ["/".join([*steps[:end], "node_modules", name]) for end in range(len(steps), -1, -1)]
        found = next(candidate for candidate in candidates if candidate in versions)
        tree.append((name, versions[found], loaded_tree(found, needs[name], versions, needs, depth - 1)))
    return tree


def test_no_member_is_missed_however_npm_places_the_copies():
    rng = random.Random(1)
    spared = 0
    for _ in range(150):
        needs = {name: rng.sample(NAMES, rng.randint(0, 2)) for name in [*NAMES, *MEMBERS]}
        before = {f"node_modules/{name}": "1" for name in NAMES}
        for _ in range(8):
            before[f"{rng.choice([*MEMBERS, *before])}/node_modules/{rng.choice(NAMES)}"] = rng.choice("12")
        after = before | {place: rng.choice("12") for place in rng.sample(list(before), 2)}
        changed = {part.component for part in changed_users(npm_usage(before, needs), npm_usage(after, needs))}
        for member in MEMBERS:
            trees = [loaded_tree(member, needs[member], versions, needs) for versions in (before, after)]
            assert member in changed or trees[0] == trees[1]
            spared += member not in changed
    assert spared > 250


def slots(data):
    """Yield each container with each of its keys."""
    if isinstance(data, dict | list):
        for key in list(data) if isinstance(data, dict) else range(len(data)):
            yield data, key
            yield from slots(data[key])


def damaged(name, text, rng):
    if "yarn lockfile v1" in text:
        words = text.split(" ")
        words[rng.randrange(len(words))] = str(rng.choice(ODD_VALUES))
        return " ".join(words)
    data = json.loads(text) if name.endswith(".json") else yaml.load(text, yaml.CBaseLoader)
    container, key = rng.choice(list(slots(data)))
    odd = rng.choice(ODD_VALUES)
    if isinstance(container, dict) and isinstance(odd, str) and rng.random() < 0.5:
        container[odd] = container.pop(key)
    else:
        container[key] = odd
    return json.dumps(data)


@pytest.mark.parametrize("tool", LOCK_NAMES)
def test_a_damaged_file_gives_a_graph_or_a_doubt_that_names_it(tool):
    rng = random.Random(1)
    files = files_of(tool, "override")
    names = [name for name in files if "/" not in name] + ["packages/app/package.json"]
    doubted = 0
    for _ in range(100):
        name = rng.choice(names)
        found = read(files | {name: damaged(name, files[name], rng)})
        assert all(doubt.startswith(name) for doubt in found.doubts)
        doubted += bool(found.doubts)
        for read_usage in set(found.shared.values()):
            usage = read_usage()
            assert {name for names in usage.users.values() for name in names} <= usage.items.keys()
    assert 0 < doubted < 100
