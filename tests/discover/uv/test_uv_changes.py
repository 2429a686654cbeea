"""What a change to uv's lock or root manifest affects, and what files that cannot be read give."""

import copy
import random
import re
import tomllib

import pytest
import tomlkit
from support.sides import Folders
from support.uv_repository import ROOT_MANIFEST, SEPARATE, WORKSPACE, lock, project

LOCKED = WORKSPACE | {"uv.lock": lock()}


@pytest.fixture
def uv(tmp_path):
    return Folders(tmp_path, "uv")


def edited(text, old, new):
    assert old in text
    return text.replace(old, new, 1)


@pytest.mark.parametrize(
    ("release", "expected"),
    [
        ("solo-2", {"."}),
        ("deep-2", {"packages/lib[fast]"}),
        ("paint-2", {"packages/extra"}),
        ("checker-2", {"packages/tested[(dev)]"}),
        ("inner-2", {"packages/far"}),
        ("twice-3", {"packages/forked"}),
        ("tool-2", "everything"),
    ],
)
def test_a_release_changes_the_parts_that_reach_it(uv, release, expected):
    assert uv.changed(LOCKED, {"uv.lock": lock(release)}) == expected


def test_the_reason_names_the_package_that_moved(uv):
    (change,) = uv.compare(LOCKED, {"uv.lock": lock("deep-2")}).members
    assert change.why == "uses mid 1, which now uses deep 2 in place of deep 1"


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        (
            'paint-1-py3-none-any.whl", hash = "sha256:',
            'paint-1-py3-none-any.whl", hash = "sha256:0',
            {"packages/extra"},
        ),
        ('{ name = "paint" }', '{ name = "paint", marker = "os_name == \'nt\'" }', {"packages/extra"}),
        ('{ name = "paint" }', '{ name = "paint", version = "1" }', set()),
        ('.whl", hash', '.whl", upload-time = "2026-01-01T00:00:00Z", hash', set()),
        ("revision = ", "revision = 1", set()),
        ('specifier = "<9"', 'specifier = "<8"', {"packages/lib[fast]"}),
        ('requires-python = ">=3.11"', 'requires-python = ">=3.12"', "everything"),
        ("[manifest]", "unheard-of = 1\n[manifest]", "everything"),
    ],
)
def test_a_lock_is_compared_by_meaning(uv, old, new, expected):
    assert uv.changed(LOCKED, {"uv.lock": edited(lock(), old, new)}) == expected


def test_two_versions_that_swap_their_markers_differ(uv):
    swapped = re.sub(r'"twice", version = "(.)"', lambda found: f'"twice", version = "{3 - int(found[1])}"', lock())
    assert uv.changed(LOCKED, {"uv.lock": swapped}) == {"packages/forked"}


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("[project]", "# A comment.\n[project]", set()),
        ('version = "1"', 'version = "2"', {"."}),
        ("[dependency-groups]", 'optional-dependencies.new = ["solo"]\n[dependency-groups]', {".[new]"}),
        ("[tool.uv]", '[build-system]\nrequires = ["hatchling"]\n[tool.uv]', {"."}),
        ('"deep<9"', '"deep<8"', {"packages/lib[fast]"}),
        ("[tool.uv]", '[tool.uv]\noverride-dependencies = ["Paint==2"]', {"packages/extra"}),
        ("[tool.uv.sources]", '[tool.uv.sources]\nplugin = { index = "company" }', {"packages/beneath"}),
        ('["packages/*"]', '["packages/*", "packages/base"]', set()),
        ('"deep<9"', '"deep<9", "not-locked<9"', "everything"),
        ('">=3.11"', '">=3.12"', "everything"),
        ('["tool"]', '["tool>=1"]', "everything"),
        ("[tool.uv]", "[tool.ruff]\nline-length = 80\n[tool.uv]", "everything"),
        ("[tool.uv]", '[tool.uv]\nresolution = "lowest"', "everything"),
    ],
)
def test_only_listed_keys_of_the_root_narrow_a_run(uv, old, new, expected):
    assert uv.changed(LOCKED, {"pyproject.toml": edited(ROOT_MANIFEST, old, new)}) == expected


def test_the_groups_of_a_root_that_is_no_project_are_the_tools_of_every_member(uv):
    def side(release):
        data = tomllib.loads(lock(release))
        data["package"] = [package for package in data["package"] if package["name"] != "top"]
        data["manifest"]["dependency-groups"] = {"dev": [{"name": "tool"}]}
        return {"uv.lock": tomlkit.dumps(data)}

    root = ROOT_MANIFEST[ROOT_MANIFEST.index("[dependency-groups]") :]
    before = WORKSPACE | {"pyproject.toml": root} | side("workspace")
    assert uv.changed(before, side("tool-2")) == "everything"
    assert uv.changed(before, side("paint-2")) == {"packages/extra"}


def test_a_new_member_changes_no_other(uv):
    changes = {"packages/new/pyproject.toml": project("new")}
    changes["uv.lock"] = lock() + '[[package]]\nname = "new"\nversion = "1"\nsource = { virtual = "packages/new" }\n'
    assert uv.changed(LOCKED, changes) == {"packages/new", "packages/new[(dev)]"}


@pytest.mark.parametrize("name", ["a", "b"])
def test_the_lock_of_a_separate_project_reaches_none_of_its_users(uv, name):
    before = SEPARATE | {"libs/a/uv.lock": lock("a"), "libs/b/uv.lock": lock("b")}
    assert uv.changed(before, {f"libs/{name}/uv.lock": lock(f"{name}-deep-2")}) == {f"libs/{name}[(dev)]"}


@pytest.mark.parametrize(
    ("path", "text", "cause"),
    [
        ("uv.lock", lock().replace("version = 1", "version = 2", 1), "its version is 2, and only 1 can be read"),
        ("uv.lock", "", "it has no `version`"),
        ("uv.lock", "<<<<<<< HEAD\n" + lock(), "it is not valid TOML"),
        ("uv.lock", lock().replace('{ name = "deep" }', '{ name = "gone" }'), "no such package as 'gone'"),
        ("packages/base/pyproject.toml", project("base", "two words"), "'two words' is not a valid requirement"),
        ("packages/base/pyproject.toml", "[tool.ruff]", "it has no [project] table"),
        ("pyproject.toml", ROOT_MANIFEST.replace('"top"', '""'), "project.name"),
        ("pyproject.toml", "", "it has no [tool.uv.workspace], but uv.lock lists members"),
        ("pyproject.toml", ROOT_MANIFEST + "solo = { workspace = true }", "takes solo from a workspace"),
    ],
    ids=lambda value: value[:30],
)
def test_a_file_that_cannot_be_read_is_a_doubt_and_loses_no_member(uv, path, text, cause):
    found = uv.read(LOCKED | {path: text})
    assert any(doubt.startswith(f"{path}: ") and cause in doubt for doubt in found.doubts), found.doubts
    assert {package.folder for package in found.packages} >= uv.members(LOCKED) - {"."}


def test_files_saved_on_windows_read_the_same(uv):
    saved = {path: text.replace("\n", "\r\n").encode("utf-8-sig") for path, text in LOCKED.items()}
    assert uv.changed(LOCKED, saved) == set()


ODD_TEXTS = ["", ".", "..", "/", "../..", "**", "[", "a\0b", "a\nb", " ", "!x", "{a,b}", "a" * 2000, "lib", "(dev)"]
ODD_VALUES = [*ODD_TEXTS, 0, 1.5, True, [], [[]], [1], [{}], {}, {"name": 1}, {"path": "."}, {"workspace": ".."}]


def places_in(value):
    if isinstance(value, dict | list):
        for key in list(value) if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from places_in(value[key])


@pytest.mark.parametrize("seed", range(60))
def test_odd_data_gives_a_graph_or_a_doubt(uv, seed):
    chance = random.Random(seed)
    path = chance.choice(["uv.lock", "pyproject.toml", chance.choice(list(WORKSPACE))])
    data = tomllib.loads(LOCKED[path])
    for holder, key in chance.sample(list(places_in(data)), chance.randint(1, 2)):
        keeps_its_type = isinstance(holder[key], str) and chance.random() < 0.7
        holder[key] = copy.deepcopy(chance.choice(ODD_TEXTS if keeps_its_type else ODD_VALUES))
    uv.assert_usable(LOCKED, {path: tomlkit.dumps(data)})
