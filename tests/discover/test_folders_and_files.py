"""Components from folders that match a pattern, and from a JSON or TOML file."""

import json

import pytest
from support.monorepo import Monorepo, affected_in
from support.packs import pack
from support.running import write

from control_plane.discover.files import WorkingFiles
from control_plane.discover.readers import read_source
from control_plane.errors import InputError

TREE = {
    "plugins/README.md": "",
    "plugins/a/plugin.yaml": "",
    "plugins/a/src/a.py": "",
    "plugins/a/extra/plugin.yaml": "",
    "plugins/group/b/plugin.yaml": "",
    "plugins/group/shared.py": "",
    "tools/src/t.py": "",
}
GRAPH = {"a": {"needs": ["group.b"], "pins": ["x==1"]}, "a.extra": {}, "group.b": {"needs": []}}
FILE = '{ file = "graph.json", pick = "plugins", folder = "plugins/{name}", replace = { "." = "/" } }'
ALL = {"plugins/a", "plugins/a/extra", "plugins/group/b"}


def graph(entries=GRAPH, **other_keys):
    return {"graph.json": json.dumps({"plugins": entries, **other_keys})}


def found(tmp_path, source, files=None):
    [compiled] = pack(f"discover = {source}\njobs.test = {{}}").discovery.sources
    for path, content in (TREE | (files or {})).items():
        write(tmp_path / "tree" / path, content)
    return read_source(WorkingFiles(tmp_path / "tree"), compiled)


@pytest.mark.parametrize(
    ("source", "folders"),
    [
        ('folders = "plugins/*"', "plugins/a plugins/group"),
        ('folders = ["plugins/*/", "!plugins/a", "tools"]', "plugins/group tools"),
        ('folders = "**/src"', "plugins/a/src tools/src"),
        ('folders = "plugins/**", marker = "plugin.yaml"', "plugins/a plugins/a/extra plugins/group/b"),
        ('folders = "plugins/*", marker = "plugin.yaml"', "plugins/a"),
        ('folders = ["**", "!plugins/a"], marker = "plugin.yaml"', "plugins/group/b"),
    ],
)
def test_the_folders_that_match(tmp_path, source, folders):
    result = found(tmp_path, f"{{ {source} }}")
    assert [package.folder for package in result.packages] == folders.split()
    assert result.doubts == []


@pytest.mark.parametrize("patterns", ['"plugin/*"', '["tools", "plugin/*"]'])
def test_a_pattern_that_gives_no_folder_is_a_doubt(tmp_path, patterns):
    result = found(tmp_path, f"{{ folders = {patterns} }}")
    assert result.doubts == ["plugin/*: this pattern gives no folder"]
    assert result.packages


def test_a_path_belongs_to_the_deepest_folder_and_a_new_marker_makes_a_member(tmp_path):
    source = '{ folders = "plugins/**", marker = "plugin.yaml" }'
    repo = Monorepo(tmp_path, TREE, source, 'ignore = ["**/*.yaml"]')

    assert repo.affected_by_paths("plugins/a/extra/e.py") == {"plugins/a/extra"}
    assert repo.affected_by_paths("plugins/group/shared.py") == ALL
    assert repo.affected({"plugins/c/plugin.yaml": "name: c"}) == {"plugins/c"}
    assert repo.affected({"plugins/group/b/plugin.yaml": None}) == set()


def test_a_submodule_is_a_folder(tmp_path):
    files = {".gitmodules": '[submodule "c"]\n\tpath = plugins/c\n', "plugins/c": ""}
    assert "plugins/c" in [package.folder for package in found(tmp_path, '{ folders = "plugins/*" }', files).packages]


def test_a_change_to_an_entry_affects_its_component_and_those_that_need_it(tmp_path):
    repo = Monorepo(tmp_path, TREE | graph(version=1), FILE, 'ignore = ["*.json"]')

    assert repo.affected_by_paths("plugins/group/b/b.py") == {"plugins/a", "plugins/group/b"}
    why = repo.cli("explain", "plugins/a", "--changed", "plugins/group/b/b.py").stdout
    assert "plugins/a needs plugins/group/b (graph.json, line 1)" in why
    assert repo.affected_by_paths("graph.json") == ALL
    assert repo.affected(graph(GRAPH | {"a": {"needs": ["group.b"], "pins": ["x==2"]}}, version=1)) == {"plugins/a"}
    assert repo.affected(graph(GRAPH | {"group.b": {"new": 1}}, version=1)) == {"plugins/a", "plugins/group/b"}
    assert repo.affected(graph(version=True)) == ALL
    respelt = "\ufeff" + json.dumps({"version": 1, "plugins": dict(reversed(GRAPH.items()))}, indent=2)
    assert repo.affected({"graph.json": respelt.replace("\n", "\r\n")}) == set()


@pytest.mark.parametrize("content", ["{", None])
def test_an_ignored_file_that_a_change_breaks_or_deletes_affects_everything(tmp_path, content):
    repo = Monorepo(tmp_path, TREE | graph(), FILE, 'ignore = ["*.json"]')

    plan = repo.plan({"graph.json": content})

    assert affected_in(plan) == ALL
    assert "graph.json" in plan["warnings"][0]


def test_entries_can_give_their_own_folders_and_paths(tmp_path):
    text = """
    one = { dir = "./tools/", uses = "two", also = ["proto/*.proto"] }
    two = { dir = "plugins/a" }
    "c++" = { dir = "plugins/a" }
    """
    source = '{ file = "g.toml", needs = "uses", folder = "{dir}", paths = ["{also}", "tests/{name}/*.{c,h}"] }'

    result = found(tmp_path, source, {"g.toml": text})

    assert [(package.component, package.name, package.paths) for package in result.packages] == [
        ("tools", "one", ("proto/*.proto", "tests/one/*.{c,h}")),
        ("plugins/a:two", "two", ("tests/two/*.{c,h}",)),
        ("plugins/a:c++", "c++", (r"tests/c\+\+/*.{c,h}",)),
    ]
    assert [(link.user.component, link.used.component) for link in result.links] == [("tools", "plugins/a:two")]
    assert result.doubts == []


def test_an_entry_can_be_just_what_it_needs(tmp_path):
    result = found(tmp_path, '{ file = "g.json" }', {"g.json": {"tools": ["plugins/a"], "plugins/a": []}})
    [link] = result.links
    assert (link.user.component, link.used.component, link.at.keys) == ("tools", "plugins/a", ("tools", 0))


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        ([], "should be a valid dictionary"),
        ({}, "it has no key plugins"),
        ({"plugins": {}}, "it has no entries"),
        ({"plugins": {"a": 1}}, "plugins.a is neither a table nor a list"),
        ({"plugins": {"a": {"needs": [1]}}}, "plugins.a.needs: [0]: should be a valid string"),
        ({"plugins": {"a": ["b"]}}, "it needs 'b', which is no entry"),
        ({"plugins": {"a": {"deps": []}}}, "no entry has the key 'needs'"),
        ({"plugins": {"gone": []}}, "its folder plugins/gone has no file"),
        ({"plugins": {"../../a": []}}, "outside the repository"),
        ({"plugins": {"a": {"needs": [], "also": ["!a"]}}}, "only add paths"),
        ({"plugins": {"a": {"needs": [], "also": ["a/["]}}}, "cannot be used"),
    ],
)
def test_a_file_that_cannot_be_followed_is_a_doubt(tmp_path, data, cause):
    source = '{ file = "g.json", pick = "plugins", folder = "plugins/{name}", paths = "{also}" }'

    result = found(tmp_path, source, {"g.json": data})

    assert any(doubt.startswith("g.json: ") and cause in doubt for doubt in result.doubts), result.doubts
    assert result.packages


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ('{ marker = "a" }', "needs one of the keys"),
        ('{ folders = "a/*", file = "a.json" }', "no meaning beside `folders`"),
        ('{ file = "a.json", root = "a" }', "no meaning beside `file`"),
        ("{ folders = [] }", "Give a pattern"),
        ('{ folders = "!a" }', "cannot come first"),
        ('{ folders = "a/*", marker = "*.yaml" }', "no wildcard"),
        ('{ file = "a.yaml" }', "ends in .json or .toml"),
        ('{ file = "../a.json" }', "from the repository's root"),
    ],
)
def test_a_mistake_in_the_pack_does_not_load(source, message):
    with pytest.raises(InputError, match=message):
        pack(f"discover = {source}\njobs.test = {{}}")


def test_a_pack_may_name_the_members_that_an_unreadable_file_hides(tmp_path):
    rules = """
    jobs.one = { when.affected = "a", run = "make" }
    jobs.two = { row.files = "{components.b.changed_files}", run = "make" }
    jobs.three = { row.folder = "{components.c.folder}", run = "make" }
    components.site = { paths = ["www"], needs = ["d"] }
    """
    repo = Monorepo(tmp_path, {"graph.json": "{"}, '{ file = "graph.json" }', more_rules=rules)
    plan = repo.plan({"a/code.py": ""})
    assert affected_in(plan) >= {"a", "b", "c", "d", "site"}
    assert {decision["action"] for decision in plan["jobs"].values()} == {"run"}
    assert "graph.json: it is not valid JSON" in plan["warnings"][0]

    repo.commit({"graph.json": '{"a": []}'})
    assert "unknown component 'd'" in repo.cli("plan", status=2).stderr


@pytest.mark.parametrize(
    "rules",
    [
        'components.copy = { like = "a", paths = ["www"] }',
        'components.a.paths = ["!a/docs"]',
        'components.a.except = ["b"]',
        'replace = ["components.a.needs"]',
        'facts.used = { from = ["a"], follow = "needs" }',
    ],
)
def test_a_pack_that_builds_on_a_hidden_member_still_loads(tmp_path, rules):
    repo = Monorepo(tmp_path, {"graph.json": "{"}, '{ file = "graph.json" }', more_rules=rules)
    assert "a" in repo.affected_by_paths("b/code.py")


@pytest.mark.parametrize("key", ["", ".paths"])
def test_the_files_of_a_replaced_member_go_to_the_one_around_it(tmp_path, key):
    rules = f"""replace = ['components."plugins/a/extra"{key}']"""
    repo = Monorepo(tmp_path, TREE, '{ folders = "plugins/**", marker = "plugin.yaml" }', rules)
    assert repo.affected_by_paths("plugins/a/extra/e.py") == {"plugins/a"}
