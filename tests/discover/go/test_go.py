"""The modules and links that are read from Go's files, and what a change to those files affects."""

import random

import pytest
from support.monorepo import Monorepo
from support.sides import Folders


@pytest.fixture
def go(tmp_path):
    return Folders(tmp_path, "go")


def module(name, *lines, version="1.22"):
    return "\n".join([f"module x.test/{name}", f"go {version}", *lines, ""])


def work(*folders, more=""):
    return "go 1.22\n" + "".join(f"use {folder}\n" for folder in folders) + more


WORKSPACE = {
    "go.work": work("./a", "./b", "./bare", "./imports"),
    "go.work.sum": "x.test/leaf v1.0.0 h1:one=\n",
    "a/go.mod": module("a", "require x.test/leaf v1.1.0"),
    "b/go.mod": module("b", "require x.test/leaf v1.0.0", "require x.test/other v1.0.0"),
    "bare/go.mod": module("bare"),
    "bare/code.go": 'package bare\nimport "net/http"\n',
    "imports/go.mod": module("imports"),
    "imports/code.go": 'package imports\nimport "x.test/leaf/sub"\n',
}


@pytest.mark.parametrize(
    ("lines", "line"),
    [
        ("require x.test/lib v1.0.0\nreplace x.test/lib => ../lib", 3),
        (
            'require(\n\n\t// Why.\n\t"x.test/\\x6cib" v1.0.0//indirect\n)\n'
            'replace (\nx.test/lib => "../lib/"\n) // End.',
            6,
        ),
        ("replace x.test/lib v1.0.0 => ..\\lib\nrequire ()\nrequire x.test/lib v1.0.0 // indirect", 5),
        ("retract [v0.1.0, v0.2.0]\ngodebug a=b\nignore ./x\nrequire other v1.0.0\nreplace other => ../lib", 6),
    ],
)
def test_a_requirement_with_a_local_replacement_is_a_link_at_its_line(go, lines, line):
    links = go.links({"app/go.mod": module("app", lines), "lib/go.mod": module("lib")})
    assert {link: (at.file, at.line) for link, at in links.items()} == {"app -> lib": ("app/go.mod", line)}


@pytest.mark.parametrize(
    "lines",
    [
        "require x.test/lib v1.0.0",
        "replace x.test/lib => ../lib",
        "require x.test/lib v1.0.0\n// replace x.test/lib => ../lib",
        "require x.test/lib v1.0.0\nreplace x.test/lib v0.9.0 => ../lib",
        "require x.test/lib v1.0.0\nreplace x.test/lib => ../lib\nreplace x.test/lib v1.0.0 => x.test/fork v1.0.0",
        "require x.test/lib v1.0.0\nreplace x.test/lib => ../../lib",
    ],
)
def test_without_a_workspace_nothing_else_links(go, lines):
    assert go.links({"app/go.mod": module("app", lines), "lib/go.mod": module("lib")}) == {}


def test_an_old_module_may_use_a_replacement_that_it_does_not_list(go):
    app = module("app", "require x.test/published v1.0.0", "replace x.test/lib => ../lib", version="1.16")
    assert set(go.links({"app/go.mod": app, "lib/go.mod": module("lib")})) == {"app -> lib"}


def test_folders_that_go_ignores_hold_no_members(go):
    files = {f"{folder}/go.mod": "odd (" for folder in ["a/testdata/x", "_old", ".cache/x", "vendor/x"]}
    files |= {"a/go.mod": module("a"), "a/nested/go.mod": module("nested"), "a/testdata/go.work": "odd ("}
    assert go.members(files) == {"a", "a/nested"}


def test_a_workspace_lists_its_members_and_links_every_version(go):
    files = {"go.work": work("./app", "_lib"), "unlisted/go.mod": "odd ("}
    files |= {"app/go.mod": module("app", "require x.test/lib v9.0.0"), "_lib/go.mod": module("lib")}
    assert go.members(files) == {"app", "_lib"}
    assert set(go.links(files)) == {"app -> _lib"}


@pytest.mark.parametrize(
    ("in_work", "in_other", "expected"),
    [
        ("replace x.test/far => ./lib", "", {"app -> lib"}),
        ("", "replace x.test/far => ../lib", {"app -> lib"}),
        ("replace x.test/far => x.test/fork v1.0.0", "replace x.test/far v1.5.0 => ../lib", set()),
        ("replace x.test/far v1.0.0 => x.test/fork v1.0.0", "replace x.test/far => ../lib", {"app -> lib"}),
        ("replace x.test/far v1.4.0 => ./lib", "", set()),
        ("replace x.test/far v1.10.0 => ./lib", "", {"app -> lib"}),  # A published module may require it.
        ("replace x.test/far => ./third", "", {"app -> lib"}),
    ],
)
def test_a_replacement_holds_for_the_whole_workspace(go, in_work, in_other, expected):
    files = {
        "go.work": work("./app", "./other", "./lib", more=in_work),
        "app/go.mod": module("app", "require x.test/far v1.5.0"),
        "other/go.mod": module("other", in_other),
        "lib/go.mod": module("lib"),
        "third/go.mod": module("far", "require x.test/lib v1.0.0"),
    }
    assert set(go.links(files)) == expected


@pytest.mark.parametrize(
    ("path", "text", "expected"),
    [
        ("a/x.go", 'package a\n\nimport "x.test/bare/sub"', {"a -> bare": 3}),
        ("a/x.go", '\ufeff// func\r\npackage types; import (\r\n"fmt" /* var */\r\n. `x.test/bare`)', {"a -> bare": 4}),
        (
            "a/x.go",
            '//go:build windows\npackage a\n/* type "x" */\nimport "C"\nimport _ "x.test/bare"',
            {"a -> bare": 5},
        ),
        ("a/x_test.go", 'package a\nimport variant "x.test/bare"', {"a[(dev)] -> bare": 2}),
        ("a/go.mod", module("a", "tool x.test/bare/cmd"), {"a[(dev)] -> bare": 3}),
        ("a/x.go", 'package a\n// import "x.test/bare"\n/*\nimport "x.test/bare"\n*/', {}),
        ("a/x.go", 'package a\nconst name = "x.test/bare"', {}),
        ("a/x.go", 'package a // import "x.test/bare"\nimport "x.test/barely"', {}),
        ("a/testdata/x.go", 'package a\nimport "x.test/bare"', {}),
        ("a/nested/x.go", 'package a\nimport "x.test/bare"', {}),
    ],
)
def test_in_a_workspace_an_import_is_a_link(go, path, text, expected):
    links = go.links(WORKSPACE | {"a/nested/go.mod": module("nested"), path: text})
    assert {link: at.line for link, at in links.items()} == expected
    assert all(at.file == path for at in links.values())


def test_a_source_in_a_folder_is_built_with_the_workspace_above_it_if_that_uses_it(tmp_path):
    files = WORKSPACE | {"tools/go.mod": module("tools")}
    changed = Folders(tmp_path, "go", root="b").changed(files, {"a/go.mod": module("a", "require x.test/leaf v1.2.0")})
    assert changed == {"b"}
    assert Folders(tmp_path, "go", root="tools").members(files) == {"tools"}


USE_PUBLISHED = {"a", "b", "imports"}


@pytest.mark.parametrize(
    ("path", "old", "new", "expected"),
    [
        ("a/go.mod", "v1.1.0", "v1.2.0", USE_PUBLISHED),
        ("b/go.mod", "other v1.0.0", "other v1.1.0", USE_PUBLISHED),  # It may require a newer leaf.
        ("a/go.mod", "go 1.22", "go 1.22\nexclude x.test/other v1.0.0", USE_PUBLISHED),
        ("a/go.mod", "go 1.22", "go 1.22\nreplace x.test/other => x.test/fork v1.0.0", USE_PUBLISHED),
        ("a/go.mod", "go 1.22", "go 1.22\nrequire x.test/other v1.0.0", {"a"}),
        ("a/go.mod", "go 1.22", "go 1.21\ntoolchain go1.22.1", {"a"}),
        ("a/go.mod", "v1.1.0", "v1.1.0 // indirect", {"a"}),
        ("go.work", "go 1.22", "go 1.22\nreplace x.test/leaf => x.test/fork v1.0.0", USE_PUBLISHED),
        ("go.work", "go 1.22", "go 1.22\ntoolchain go1.23.0", USE_PUBLISHED | {"bare"}),
        ("go.work", "use ./a\n", "use (\n./a // First.\n)\n", set()),
        ("go.work.sum", "one", "two", USE_PUBLISHED),
    ],
)
def test_a_workspace_shares_its_versions(go, path, old, new, expected):
    changed = go.changed(WORKSPACE, {path: WORKSPACE[path].replace(old, new)})
    assert {part.removesuffix("[(dev)]") for part in changed} == expected


def test_only_listed_directives_of_a_root_module_narrow_a_run(go):
    files = {"go.mod": module("top"), "a/go.mod": module("a")}
    assert go.changed(files, {"go.mod": module("top", "require x.test/leaf v1.0.0")}) == {".", ".[(dev)]"}
    assert go.changed(files, {"go.mod": module("top", version="1.23")}) == "everything"
    assert go.changed(files, {"go.mod": module("top", "tool x.test/linter")}) == "everything"


def test_a_plan_gives_the_root_module_only_its_own_files(tmp_path):
    files = {
        "go.work": work(".", "./lib", "./app"),
        "go.mod": module("top"),
        "hack/tools.go": "package hack",
        "lib/go.mod": module("lib"),
        "app/go.mod": module("app"),
        "app/main.go": 'package main\nimport "x.test/lib"\n',
    }
    repository = Monorepo(tmp_path, files, '"go"')
    assert repository.affected_by_paths("new/code.go", "hack/testdata/a.txt", "hack/help.md", "go.sum") == {"."}
    assert repository.affected_by_paths("hack/test.sh") == {".", "lib", "app"}
    assert repository.affected_by_paths("vendor/x.test/leaf/code.go") == {".", "lib", "app"}
    assert repository.affected({"lib/go.mod": module("lib", version="1.21")}) == {"lib", "app"}

    repository.git("sparse-checkout", "set", "ci-rules")
    assert repository.affected_by_paths("lib/code.go") == {"lib", "app"}


@pytest.mark.parametrize(
    ("path", "text", "cause"),
    [
        ("a/go.mod", module("a", "require (", "x v1"), "line 3: this block is never closed"),
        ("a/go.mod", module("a", 'require "x v1'), "line 3: it has an unclosed quote"),
        ("a/go.mod", module("a", "/* Why. */"), "line 3: it has an unclosed quote, or a comment"),
        ("a/go.mod", module("a", "<<<<<<< HEAD"), "line 3: the directive '<<<<<<<' is unknown"),
        ("a/go.mod", module("a", "require x"), "line 3: this `require` has too many words or too few"),
        ("a/go.mod", module("a", "replace x => lib"), "line 3: `replace` needs =>"),
        ("a/go.mod", "", "it has no `module` line"),
        ("a/go.mod", module("a").encode("utf-16"), "it is not valid UTF-8 text"),
        ("go.work", WORKSPACE["go.work"] + "use ./gone", "line 6: the repository has no go.mod there"),
        ("a/go.mod", module("a", "require x v1", 'replace x => "./ "'), "a path of 'a/ ' is too long or too odd"),
        ("go.work", "", "it uses no module"),
        ("go.work", "use (", "line 1: this block is never closed"),
    ],
)
def test_a_file_that_cannot_be_read_is_a_doubt_and_loses_no_member(go, path, text, cause):
    found = go.read(WORKSPACE | {path: text})
    (doubt,) = found.doubts
    assert doubt.startswith(f"{path}: {cause}")
    assert {package.folder for package in found.packages} >= go.members(WORKSPACE)


def test_files_saved_on_windows_read_the_same(go):
    saved = {path: text.replace("\n", "\r\n").encode("utf-8-sig") for path, text in WORKSPACE.items()}
    assert go.changed(WORKSPACE, saved) == set()


ODD_WORDS = ["(", ")", "=>", '"', '""', "`", "//", "/*", "\n", "\0", ".", "..", "/", "./a", "../b", "x.test/leaf", "v"]
ODD_FOLDERS = ['"./a\\nb"', '"./\\x00"', '"./ "', '"./\\ud800"', "./*", "./!a", "./a:b", "./" + "a" * 2000, "C:\\a"]


@pytest.mark.parametrize("seed", range(60))
def test_odd_data_gives_a_graph_or_a_doubt(go, seed):
    chance = random.Random(seed)
    path = chance.choice(["go.work", "a/go.mod", "b/go.mod", "imports/code.go"])
    words = f"{WORKSPACE[path]}replace x.test/leaf => {chance.choice(ODD_FOLDERS)}".replace("\n", " \n ").split(" ")
    for _ in range(chance.randint(0, 2)):
        words[chance.randrange(len(words))] = chance.choice(ODD_WORDS + ODD_FOLDERS)
    go.assert_usable(WORKSPACE, {path: " ".join(words)})


def test_the_root_module_has_what_it_embeds_though_the_pack_calls_it_harmless(tmp_path):
    files = {
        "go.mod": module("top"),
        "top.go": 'package top\n//go:embed USAGE.md "a b.md"\nvar text string // Not //go:embed NOTES.md\n',
        "docs/files.go": "package docs\r\n\t//go:embed all:img[0-9]\r\nvar files embed.FS\r\n",
        "docs/img1/old.png": "",
        "lib/go.mod": module("lib"),
    }
    rules = 'components.prose = { paths = ["*.md", "docs/**.png"], affects = [] }'
    repository = Monorepo(tmp_path, files, '"go"', more_rules=rules)
    for path in ("USAGE.md", "a b.md", "docs/img1/deep/new.png"):
        assert repository.affected_by_paths(path) == {".", "prose"}
    assert repository.affected_by_paths("NOTES.md", "docs/other.png") == {"prose"}


def test_a_module_needs_one_that_only_another_source_has_as_a_member(tmp_path):
    files = {
        "go.work": work(".", "./lib"),
        "go.mod": module("top"),
        "lib/go.mod": module("lib"),
        "tools/go.mod": module("tools", "require x.test/top v1.0.0", "replace x.test/top => ../"),
    }
    repository = Monorepo(tmp_path, files, '["go", { workspace = "go", root = "tools" }]')
    assert repository.affected_by_paths("top.go") == {".", "tools"}
