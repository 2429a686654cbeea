"""The members and links that the Node reader finds in manifests."""

import json

import pytest
from support.monorepo import Monorepo
from support.node_workspace import LOCK_NAMES, files_of, package
from support.running import write

from control_plane.discover.files import WorkingFiles
from control_plane.discover.readers import read_source
from control_plane.model.discovery import Source

FOLDERS = ["a", "libs/b", "libs/b/test", "libs/b/test/c", "libs/.hidden", "libs/b/node_modules/d", "libs/old"]


def found_in(folder, files, root="."):
    for name, content in files.items():
        write(folder / "checkout" / name, content)
    return read_source(WorkingFiles(folder / "checkout"), Source(reader="node", root=root))


def members(found):
    assert found.doubts == []
    return {own.folder for own in found.packages if own.is_member}


def used_by(found, user):
    assert found.doubts == []
    return {link.used.component for link in found.links if link.user.component == user and not link.user.name}


@pytest.mark.parametrize(
    ("tool", "patterns", "expected"),
    [
        ("npm", ["./a/", "libs/*"], {"a", "libs/b", "libs/old"}),
        ("npm", {"packages": ["libs\\*", "libs/.hidden"]}, {"libs/b", "libs/old", "libs/.hidden"}),
        ("npm", ["{a,libs/b}", "missing"], {"a", "libs/b"}),
        ("npm", ["libs/!(old)"], {"libs/b"}),
        ("npm", ["libs/*", "!libs/o*", "libs/old"], {"libs/b", "libs/old"}),
        ("pnpm", ["**"], {"a", "libs/b", "libs/b/test", "libs/b/test/c", "libs/old"}),
        ("pnpm", ["!**/test/**", "libs/**"], {"libs/b", "libs/old"}),
        ("pnpm", ["libs/b/**", "!libs/b/test"], {"libs/b", "libs/b/test/c"}),
        ("pnpm", None, set()),
    ],
)
def test_patterns_take_in_the_folders_that_the_tool_lists(tmp_path, tool, patterns, expected):
    files = {f"{folder}/package.json": package(folder.replace("/", "-")) for folder in FOLDERS}
    if tool == "npm":
        files["package.json"] = {"workspaces": patterns}
    else:
        files["pnpm-workspace.yaml"] = json.dumps({"packages": patterns}) if patterns else "# Only comments.\n"
    assert members(found_in(tmp_path, files)) == {".", *expected}


@pytest.mark.parametrize(("manager", "nested"), [("yarn@4.0.0", {"group/libs/a"}), ("npm@11.0.0", set())])
def test_only_in_yarn_may_a_member_have_members(tmp_path, manager, nested):
    files = {
        "package.json": {"workspaces": ["group"], "packageManager": manager},
        "group/package.json": {"workspaces": ["libs/*", ".."]},
        "group/libs/a/package.json": {},
        "unlisted/package.json": "not JSON",
    }
    assert members(found_in(tmp_path, files)) == {".", "group", *nested}


@pytest.mark.parametrize(
    ("name", "specifier", "used"),
    [
        *[("@s/base", f"workspace:{range_}", {"base"}) for range_ in ("*", "^", "~", "", "^1.0.0", "1.x", ">=1 <2")],
        *[("x", f"{protocol}../base", {"base"}) for protocol in ("workspace:", "link:", "file:", "portal:", "")],
        ("x", "workspace:@s/base@*", {"base"}),
        ("x", "workspace:base", {"base"}),
        ("x", "file:..\\base\\", {"base"}),
        ("x", "catalog:local", {"base"}),
        ("x", "link:../base/dist", {"base", "base/dist"}),
        ("x", "file:../vendor/x.tgz", {"vendor/x.tgz"}),
        ("x", "patch:@s/base@workspace%3A*#./fix.patch", {"base", "app/fix.patch"}),
        ("x", "link:../../outside", set()),
        ("x", "^1.0.0", set()),
        # With no lock to say otherwise, a range may mean the member.
        ("@s/base", "^9.0.0", {"base"}),
        ("x", "npm:@s/base@^1.0.0", {"base"}),
        ("@s/base", "npm:other@^1.0.0", set()),
    ],
)
def test_a_specifier_leads_to_what_it_names(tmp_path, name, specifier, used):
    files = {
        "pnpm-workspace.yaml": "packages: [app, base]\ncatalogs: {local: {x: 'workspace:@s/base@*'}}",
        "app/package.json": {"peerDependencies": {name: specifier}},
        "base/package.json": package("@s/base"),
    }
    assert used_by(found_in(tmp_path, files), "app") == used


def test_a_link_says_which_line_states_it(tmp_path):
    found = found_in(tmp_path, files_of("pnpm10"))
    places = {(link.user.component, link.used.component): str(link.at) for link in found.links}
    assert places["packages/app", "packages/core"] == "packages/app/package.json: dependencies.core"
    assert places["packages/bridged", "packages/core"] == "packages/bridged/package.json: dependencies.bridge"


def test_what_the_root_uses_reaches_everyone_and_the_root_runs_for_each_member(tmp_path):
    files = {f"{name}/package.json": package(name) for name in ("config", "one", "two")}
    files["package.json"] = {"workspaces": ["*"], "devDependencies": {"config": "*"}}
    repository = Monorepo(tmp_path, files, '"node"')
    assert repository.affected_by_paths("config/index.js") == {".", "config", "one", "two"}
    assert repository.affected_by_paths("one/README.md") == {".", "one"}


def test_a_member_with_no_test_script_runs_the_tests_of_the_nearest_one_around_it(tmp_path):
    tested = {"scripts": {"test": "vitest"}}
    files = {
        "package.json": {"workspaces": ["**"]},
        "lib/package.json": package("lib", **tested),
        "lib/errors/package.json": tested,
        "lib/errors/apps/package.json": {},
        "lib/errors/apps/broken/package.json": {"scripts": {"test": 'echo "Error: no test specified" && exit 1'}},
        "lib/fixture/package.json": package("fixture", {"adapter": "*"}),
        "adapter/package.json": package("adapter"),
        "user/package.json": package("user", {"lib": "*"}),
    }
    repository = Monorepo(tmp_path, files, '"node"')
    assert repository.affected_by_paths("lib/errors/apps/broken/a.js") == {".", "lib/errors/apps/broken", "lib/errors"}
    assert repository.affected_by_paths("adapter/a.js") == {".", "adapter", "lib/fixture", "lib"}
    assert repository.affected({"lib/fixture/package.json": None}) >= {"lib"}
    explained = repository.cli("explain", "lib/errors", "--changed", "lib/errors/apps/broken/a.js").stdout
    assert "(lib/errors/apps/broken/package.json:1)" in explained
    assert "because that member lies inside it and has no test script" in explained


@pytest.mark.parametrize(
    ("specifier", "used"), [("file:../dist", {"lib", "lib/dist"}), ("file:../helper", {"lib/helper"})]
)
def test_a_member_inside_another_needs_it_for_what_it_builds(tmp_path, specifier, used):
    files = {
        "package.json": {"workspaces": ["lib", "lib/example"]},
        "lib/package.json": {},
        "lib/helper/package.json": {},
        "lib/example/package.json": package("example", {"x": specifier}),
    }
    assert used_by(found_in(tmp_path, files), "lib/example") == used


def test_explain_says_why_there_is_an_edge_that_no_manifest_states(tmp_path):
    root = {"devDependencies": {"config": "*"}, "workspaces": ["*"]}
    files = {f"{name}/package.json": package(name) for name in ("config", "one")}
    repository = Monorepo(tmp_path, files | {"package.json": json.dumps(root, indent=2), ".yarnrc.yml": ""}, '"node"')
    to_root = repository.cli("explain", "one", "--changed", "config/a.js").stdout
    assert "one needs ., because every member can load what the root depends on (package.json, line 3)" in to_root
    from_root = repository.cli("explain", ".", "--changed", "one/a.js").stdout
    assert "because the root's scripts may test any member (package.json, line 5)" in from_root


def test_the_order_of_the_roots_exports_is_a_change(tmp_path):
    def root(*conditions):
        return {
            "package.json": json.dumps({"workspaces": ["*"], "exports": {key: f"./{key}.js" for key in conditions}})
        }

    repository = Monorepo(tmp_path, root("default", "node") | {"one/package.json": {}}, '"node"')
    assert repository.affected(root("node", "default")) == {".", "one"}


def test_with_no_lock_an_override_may_reach_anyone(tmp_path):
    root = {"workspaces": ["*"], "overrides": {"wrap": {"leaf": "file:fork"}}}
    files = {"package.json": root, "app/package.json": package("app", {"x": "1"}), "fork/package.json": {}}
    repository = Monorepo(tmp_path, files, '"node"')
    assert repository.affected_by_paths("fork/index.js") == {".", "app", "fork"}
    root["overrides"]["other"] = "2.0.0"
    assert repository.affected({"package.json": root}) == {".", "app", "fork"}


def test_a_folder_that_the_patterns_newly_take_in_runs_alone(tmp_path):
    files = {"package.json": {"workspaces": ["one"]}, "one/package.json": {}, "two/package.json": {}}
    repository = Monorepo(tmp_path, files, '"node"')
    assert repository.affected({"package.json": {"workspaces": ["one", "two"]}}) == {".", "two"}


def test_the_locks_of_two_tools_decide_nothing(tmp_path):
    found = found_in(tmp_path, files_of("npm") | {"yarn.lock": files_of("yarn1")["yarn.lock"]})
    assert used_by(found, "packages/old") == {"packages/core"}
    assert list(found.shared) == ["package.json"]


@pytest.mark.parametrize("tool", LOCK_NAMES)
def test_a_workspace_in_a_folder_and_saved_on_windows_reads_the_same(tmp_path, tool):
    plain = found_in(tmp_path / "plain", files_of(tool))
    saved = {f"web [1]/{name}": "\ufeff" + text.replace("\n", "\r\n") for name, text in files_of(tool).items()}
    moved = found_in(tmp_path / "moved", saved, root="web [1]")
    assert len(members(moved)) == len(members(plain))
    for member in members(plain) - {"."}:
        assert used_by(moved, f"web [1]/{member}") == {f"web [1]/{used}" for used in used_by(plain, member)}


@pytest.mark.parametrize(
    ("name", "content", "doubt"),
    [
        ("a/package.json", "{", "a/package.json: it is not valid JSON"),
        ("a/package.json", {"dependencies": {"x": 1}}, "a/package.json: dependencies.x: should be a valid string"),
        ("b/package.yaml", "name: b", "b/package.json: there is no such file, and a manifest in YAML or JSON5"),
        ("pnpm-workspace.yaml", "packages: a", "pnpm-workspace.yaml: packages: should be a valid list"),
        ("pnpm-workspace.yaml", "packages: ['{1..9999}']", "pnpm-workspace.yaml: the pattern {1..9999} has too many"),
    ],
)
def test_what_cannot_be_read_is_a_doubt_and_loses_no_member(tmp_path, name, content, doubt):
    found = found_in(tmp_path, {"pnpm-workspace.yaml": "packages: ['*']", "a/package.json": {}, name: content})
    assert len(found.doubts) == 1
    assert found.doubts[0].startswith(doubt)
    assert {".", "a"} <= {own.folder for own in found.packages}
