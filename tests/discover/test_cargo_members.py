"""The members of a Cargo workspace, their files and their edges."""

import json
import random
import shutil
import subprocess
from pathlib import Path

import pytest
from support.cargo import ROOT_MANIFEST, crate, local, lock, manifest, published, uses, workspace
from support.monorepo import Monorepo, affected_in
from support.running import write

from control_plane.discover.files import WorkingFiles
from control_plane.discover.readers import read_source
from control_plane.model.discovery import DEV, Source


def read(files, folder=Path("repository")):
    for name, text in files.items():
        write(folder / name, text)
    return read_source(WorkingFiles(folder), Source(reader="cargo"))


def members(found):
    assert found.doubts == []
    return {package.folder for package in found.packages if package.is_member}


def edges(found):
    return {(link.user.component, link.user.name, link.used.component) for link in found.links}


@pytest.mark.parametrize(
    ("table", "expected"),
    [
        ('members = ["a/", "./lib/b"]', "a lib/b"),
        ('members = ["lib/*"]', "lib/b lib/c1 lib/.hidden"),
        ('members = ["lib/*/"]\nexclude = ["lib/b/", "lib/c*"]', "lib/c1 lib/.hidden"),
        ('members = ["lib/c?", "[!l]"]', "lib/c1 a"),
        ('members = ["**/deep", "a"]', "lib/b/deep a"),
        ('members = ["lib/*", "lib/b/deep"]\nexclude = ["lib"]', "lib/b/deep"),
        ("members = ['lib\\b']", "lib/b"),
    ],
)
def test_members_are_the_listed_folders_less_the_excluded(table, expected):
    files = {"Cargo.toml": f"[workspace]\n{table}", "lib/README.md": "", "fixtures/odd/Cargo.toml": "not TOML"}
    files |= crate("a") | crate("lib/b") | crate("lib/c1") | crate("lib/b/deep") | crate("lib/.hidden", name="hidden")
    assert members(read(files)) == set(expected.split())


@pytest.mark.parametrize(
    ("table", "part"),
    [
        ("dependencies", ""),
        ("build-dependencies", ""),
        ("build_dependencies", ""),
        ("dev-dependencies", DEV),
        ("dev_dependencies", DEV),
        ("target.'cfg(windows)'.dependencies", ""),
        ("target.wasm32-unknown-unknown.build-dependencies", ""),
        ("target.'cfg(unix)'.dev-dependencies", DEV),
    ],
)
def test_every_table_gives_edges(table, part):
    assert edges(read(workspace(app=uses("base", table=table), base=""))) == {("crates/app", part, "crates/base")}


def test_an_inherited_dependency_takes_its_path_from_the_root_and_a_namesake_is_no_edge():
    root = '[workspace.dependencies]\nutil = { path = "crates/base", package = "base" }'
    app = '[dependencies]\nutil = { workspace = true, optional = true }\nother = "1"'
    assert edges(read(workspace(root, app=app, base="", util="", other=""))) == {("crates/app", "", "crates/base")}


def test_a_dev_edge_stops_at_its_member_and_may_close_a_cycle(tmp_path):
    files = workspace(app=uses("base"), base=uses("kit", table="dev-dependencies"), kit=uses("base"))
    repository = Monorepo(tmp_path, files)
    assert repository.affected_by_paths("crates/kit/src/lib.rs") == {"crates/kit", "crates/base"}
    assert repository.affected_by_paths("crates/base/help.md") == {"crates/kit", "crates/base", "crates/app"}


def test_a_path_dependency_is_a_member_unless_it_is_excluded_and_then_it_passes_changes_on(tmp_path):
    files = workspace('exclude = ["crates/fork"]', app=uses("fork"), base="", kit="", outer="")
    files |= crate("crates/fork", uses("base") + uses("kit", table="dev-dependencies"))
    files |= crate("crates/user", '[dependencies]\ninner.path = "../outer/inner"') | crate("crates/outer/inner")
    repository = Monorepo(tmp_path, files)
    assert repository.affected_by_paths("crates/outer/inner/src/lib.rs") == {"crates/outer/inner", "crates/user"}
    assert repository.affected_by_paths("crates/fork/src/lib.rs") == {"crates/app"}
    assert repository.affected_by_paths("crates/base/src/lib.rs") == {"crates/base", "crates/app"}
    assert repository.affected_by_paths("crates/kit/src/lib.rs") == {"crates/kit"}


def test_a_moved_member_affects_its_users_alone(tmp_path):
    root = '[workspace.dependencies]\nbase.path = "crates/{}"'
    repository = Monorepo(
        tmp_path, workspace(root.format("base"), app="[dependencies]\nbase.workspace = true", base="", other="")
    )
    moved = dict.fromkeys(crate("crates/base")) | crate("crates/moved", name="base") | workspace(root.format("moved"))
    assert repository.affected(moved) == {"crates/app", "crates/moved"}


def test_a_root_package_takes_its_sources_and_not_the_files_that_serve_all(tmp_path):
    root = '[[bin]]\nname = "cli"\npath = "cli/main.rs"\n[dependencies]\nbase.path = "crates/base"\n'
    files = workspace(base="", other="") | crate("examples/demo")
    files["Cargo.toml"] = manifest("top", root) + '[workspace]\nmembers = ["crates/*", "examples/demo"]'
    repository = Monorepo(tmp_path, files)
    for path in ("src/lib.rs", "tests/cases/a.md", "build.rs", "README.md", "cli/flags/all.rs"):
        assert repository.affected_by_paths(path) == {"."}
    assert repository.affected_by_paths("crates/base/src/lib.rs") == {".", "crates/base"}
    assert repository.affected_by_paths("examples/demo/src/lib.rs") == {"examples/demo"}
    for path in ("Makefile", ".cargo/config.toml", "rust-toolchain.toml"):
        assert len(repository.affected_by_paths(path)) == 4


def test_a_lone_package_is_a_workspace_of_one():
    found = read({"Cargo.toml": manifest("top", '[dependencies]\nderive.path = "derive"')} | crate("derive"))
    assert members(found) == {"."}
    assert edges(found) == {(".", "", "derive")}


@pytest.mark.parametrize(
    ("keys", "path"),
    [
        ('readme = "../base/GUIDE.md"', "crates/base/GUIDE.md"),
        ("readme.workspace = true", "crates/base/SHARED.md"),
        ('license-file = "../base/TERMS"', "crates/base/TERMS"),
        ('build = "../base/build.rs"', "crates/base/build.rs"),
        ('[lib]\npath = "../base/src/lib.rs"', "crates/base/src/module/a.rs"),
        ('[[test]]\nname = "t"\npath = "../base/tests/t.rs"', "crates/base/tests/t.rs"),
    ],
)
def test_a_member_has_the_files_that_its_manifest_names_elsewhere(tmp_path, keys, path):
    files = workspace('package.readme = "crates/base/SHARED.md"', app=keys, base="", other="")
    assert Monorepo(tmp_path, files).affected_by_paths(path) == {"crates/app", "crates/base"}


def test_a_crate_of_a_nested_workspace_inherits_from_that_one(tmp_path):
    root = 'exclude = ["vendor"]\ndependencies.helper.path = "crates/other"'
    files = workspace(root, app='[dependencies]\nengine.path = "../../vendor/engine"', other="")
    files["vendor/Cargo.toml"] = '[workspace]\nmembers = ["engine"]\ndependencies.helper.path = "../crates/base"'
    files |= crate("vendor/engine", "[dependencies]\nhelper.workspace = true") | crate("crates/base")
    files |= crate("crates/other/fuzz", "[workspace]")
    repository = Monorepo(tmp_path, files)
    assert repository.affected_by_paths("crates/base/src/lib.rs") == {"crates/base", "crates/app"}
    assert repository.affected_by_paths("vendor/Cargo.toml") == {"crates/app"}
    assert repository.affected_by_paths("crates/other/fuzz/src/lib.rs") == {"crates/other"}


def test_a_workspace_may_lie_in_a_folder_and_have_members_beside_it(tmp_path):
    app = '[dependencies]\njoins.path = "../../../joins"\napart.path = "../../../apart"\naway.path = "../../../../away"'
    files = {f"rust/{name}": text for name, text in workspace(app=app, other="").items()}
    files |= crate("joins", 'workspace = "../rust"') | crate("apart")
    repository = Monorepo(tmp_path, files, discover='{ workspace = "cargo", root = "rust" }')
    assert repository.affected_by_paths("joins/src/lib.rs") == {"joins", "rust/crates/app"}
    assert repository.affected_by_paths("apart/src/lib.rs") == {"rust/crates/app"}


REDIRECTS = [
    '[patch.crates-io]\nleaf.path = "crates/leaf"',
    '[patch.crates-io]\nnewer = { path = "crates/leaf", package = "leaf" }',
    '[replace]\n"leaf:1.0.0".path = "crates/leaf"',
    '[replace]\n"https://example.com/leaf#1.0.0".path = "crates/leaf"',
]
USERS_OF_LEAF = {
    "deep": '[dependencies]\nwrap = "1"',
    "direct": '[dependencies]\nrenamed = { version = "1", package = "leaf" }',
    "tester": '[dev-dependencies]\nwrap = "1"',
    "apart": '[dependencies]\nsolo = "1"',
    "leaf": "",
}
EDGES_TO_LEAF = {
    ("crates/deep", "", "crates/leaf"),
    ("crates/direct", "", "crates/leaf"),
    ("crates/tester", DEV, "crates/leaf"),
}


@pytest.mark.parametrize("redirect", REDIRECTS)
def test_the_lock_shows_where_a_patch_lies_beneath_a_published_crate(redirect):
    packages = [local("deep", "wrap"), local("tester", "wrap"), local("apart", "solo"), published("solo", "1.0.0")]
    leaf = "leaf"
    if "replace" in redirect:
        replaced = published("leaf", "1.0.0", replace="leaf 1.0.0")
        leaf = f"leaf 1.0.0 ({replaced['source']})"
        packages.append(replaced)
    packages += [local("direct", leaf), local("leaf"), published("wrap", "1.0.0", leaf)]
    assert edges(read(workspace(redirect, **USERS_OF_LEAF) | lock(*packages))) == EDGES_TO_LEAF


@pytest.mark.parametrize("redirect", REDIRECTS)
def test_with_no_lock_a_patch_could_lie_beneath_any_published_crate(redirect):
    assert edges(read(workspace(redirect, **USERS_OF_LEAF))) == EDGES_TO_LEAF | {("crates/apart", "", "crates/leaf")}


def with_submodule(folder, files, path):
    repository = Monorepo(folder, files | {".gitmodules": f'[submodule "s"]\n\tpath = {path}\n\turl = ../s\n'})
    repository.commit(gitlinks={path: "1" * 40})
    return repository


@pytest.mark.parametrize("listed", ["crates/*", "crates/sub", "crates/sub/*"])
def test_a_member_in_a_submodule_has_unknown_edges(tmp_path, listed):
    files = workspace(a="", b="") | {"Cargo.toml": f'[workspace]\nmembers = ["crates/a", "crates/b", "{listed}"]'}
    plan = with_submodule(tmp_path, files, "crates/sub").plan({"crates/a/src/lib.rs": "//"})
    assert "crates/b" in affected_in(plan)
    assert "submodule" in plan["warnings"][0]


def test_an_excluded_crate_in_a_submodule_is_followed_through_the_lock(tmp_path):
    files = workspace('exclude = ["vendor"]', app='[dependencies]\nsub.path = "../../vendor/sub"', base="", other="")
    files |= lock(local("app", "sub"), local("sub", "base"), local("base"), local("other"))
    repository = with_submodule(tmp_path, files, "vendor")
    assert repository.affected({"crates/base/src/lib.rs": "//"}) == {"crates/base", "crates/app"}
    assert repository.affected_by_paths("vendor") == {"crates/app"}


@pytest.mark.parametrize(
    ("path", "text", "cause"),
    [
        ("crates/a/Cargo.toml", "<<<<<<< HEAD", "not valid TOML"),
        ("crates/a/Cargo.toml", "", "no [package]"),
        ("crates/a/Cargo.toml", manifest(""), "package.name"),
        ("crates/a/Cargo.toml", manifest("a", "[dependencies]\nb = 1"), "dependencies.b"),
        ("crates/a/Cargo.toml", manifest("a", "[dependencies]\nb.workspace = true"), "does not have it"),
        ("crates/a/Cargo.toml", manifest("a", '[dependencies]\nb = { path = "b", base = "x" }'), "`base`"),
        ("Cargo.toml", '[workspace]\nmembers = "crates/*"', "workspace.members"),
        ("Cargo.toml", "[workspace]", "no member"),
        ("Cargo.toml", ROOT_MANIFEST + "[patch]\ncrates-io = 1", "patch.crates-io"),
    ],
)
def test_a_manifest_that_cannot_be_read_gives_a_doubt_with_its_cause(path, text, cause):
    found = read(workspace(a="", b="") | {path: text})
    assert {"crates/a", "crates/b"} <= {package.folder for package in found.packages}
    (doubt,) = found.doubts
    assert doubt.startswith(f"{path}: ")
    assert cause in doubt


def test_a_manifest_as_editors_save_it_reads_like_a_clean_one():
    app = '[dependencies]\nbase = {\n  path = "../base", # TOML 1.1\n}'
    files = {name: "\ufeff" + text.replace("\n", "\r\n") for name, text in workspace(app=app, base="").items()}
    assert edges(read(files)) == {("crates/app", "", "crates/base")}


def random_workspace(draw):
    folders = ["a", "a/in", "lib/b", "lib/c", "lib/c/in", "lib/d1", "out/e"]
    files = {}
    for index, folder in enumerate(folders):
        tables = draw.sample(["dependencies", "dev-dependencies", "target.'cfg(unix)'.build-dependencies"], 2)
        up = "../" * (folder.count("/") + 1)
        used = draw.sample(range(len(folders)), 2)
        more = "".join(f'[{table}]\nc{n}.path = "{up}{folders[n]}"\n' for table, n in zip(tables, used, strict=True))
        files |= crate(folder, more, name=f"c{index}")
    listed = ["a", *draw.sample(["lib/*", "lib/?", "lib/c/", "lib/c/in", "out/[a-z]", "**/in"], 2)]
    excluded = draw.sample(["lib", "lib/c", "lib/*", "a/in", "out"], 2)
    return files | {"Cargo.toml": f"[workspace]\nmembers = {listed}\nexclude = {excluded}"}


@pytest.mark.skipif(not shutil.which("cargo"), reason="cargo is not installed")
@pytest.mark.parametrize("seed", range(10))
def test_members_and_edges_agree_with_cargo(tmp_path, seed):
    found = read(random_workspace(random.Random(seed)), tmp_path)
    command = ["cargo", "metadata", "--no-deps", "--offline", "--format-version=1"]
    packages = json.loads(subprocess.run(command, cwd=tmp_path, check=True, capture_output=True).stdout)["packages"]

    def folder(path):
        return Path(path).relative_to(tmp_path).as_posix().removesuffix("/Cargo.toml")

    assert members(found) == {folder(package["manifest_path"]) for package in packages}
    assert {edge for edge in edges(found) if edge[0] in members(found)} == {
        (folder(package["manifest_path"]), DEV if used["kind"] == "dev" else "", folder(used["path"]))
        for package in packages
        for used in package["dependencies"]
    }
