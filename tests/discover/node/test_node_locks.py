"""Changes to a workspace whose locks the real tools wrote."""

import json
import re

import pytest
from support.monorepo import Monorepo, affected_in
from support.node_workspace import LOCK_NAMES, PATCH, PATCH_FILE, STATES, files_of

TOOLS = list(LOCK_NAMES)
NAMES = ["above", "alias", "alone", "app", "bridged", "copier", "core", "deep", "direct", "old", "peer"]


def members(*names):
    """Return some members, and the root, whose scripts may test any of them."""
    return {".", *(f"packages/{name}" for name in names)}


def workspace(folder, tool, state="start"):
    return Monorepo(folder, files_of(tool, state), '"node"')


def with_other_checksum(tool, name, version):
    """Return the lock with the checksum of one package altered, in each of its entries."""
    lock = files_of(tool)[LOCK_NAMES[tool]]
    entry = rf"(?<!\(){name}@(npm:)?{version}"
    if tool == "npm":
        entry = rf'{name}("|",|": {{)\s+"version": "{version}"'
    changed, count = re.subn(rf"(?s)({entry}.{{0,200}}?(sha512-|checksum: 10c0/))", r"\g<1>00", lock)
    assert count
    return {LOCK_NAMES[tool]: changed}


@pytest.mark.parametrize("tool", TOOLS)
def test_a_source_file_affects_its_users_also_beneath_a_package_from_the_registry(tmp_path, tool):
    repository = workspace(tmp_path, tool)
    users = members("core", "app", "bridged")
    if tool == "yarn1":  # Its lock does not say that a member did not fit.
        users |= members("old")
    assert repository.affected_by_paths("packages/core/index.js") == users
    assert repository.affected_by_paths("vendor/vendored/index.js") == members("copier")


@pytest.mark.parametrize("state", ["newer-leaf", "override"])
@pytest.mark.parametrize("tool", TOOLS)
def test_a_package_that_moves_deep_down_affects_only_those_above_it(tmp_path, tool, state):
    assert workspace(tmp_path, tool).affected(files_of(tool, state)) == members("deep", "above")


@pytest.mark.parametrize("tool", TOOLS)
def test_a_checksum_reaches_aliases_local_packages_and_through_the_root_everyone(tmp_path, tool):
    repository = workspace(tmp_path, tool)
    assert repository.affected(with_other_checksum(tool, "leaf", "2.0.0")) == members("alias", "direct", "peer")
    assert repository.affected(with_other_checksum(tool, "small", "1.0.0")) == members("copier")
    assert repository.affected(with_other_checksum(tool, "tool", "1.0.0")) == members(*NAMES)


@pytest.mark.parametrize("tool", STATES["patch"])
def test_a_patch_affects_the_users_of_the_version_that_it_patches(tmp_path, tool):
    repository = workspace(tmp_path, tool)
    assert repository.affected(files_of(tool, "patch")) == members("deep", "above")
    repository.git("branch", "-f", "main")
    assert repository.affected({PATCH_FILE: PATCH.replace("patched", "other")}) == members("deep", "above")


@pytest.mark.parametrize("tool", STATES["catalog"])
def test_a_catalog_entry_affects_those_that_name_it(tmp_path, tool):
    assert workspace(tmp_path, tool).affected(files_of(tool, "catalog")) == members("direct")


@pytest.mark.parametrize(("state", "users"), [("catalog", ["direct"]), ("override", ["deep", "above"])])
def test_a_root_entry_affects_its_users_even_if_the_lock_was_not_written_again(tmp_path, state, users):
    settings = files_of("pnpm10", state)["pnpm-workspace.yaml"]
    assert workspace(tmp_path, "pnpm10").affected({"pnpm-workspace.yaml": settings}) == members(*users)


@pytest.mark.parametrize("tool", ["npm", "yarn4"])
def test_the_users_of_a_deleted_member_run_though_their_manifests_are_the_same(tmp_path, tool):
    change = files_of(tool, "no-core") | {"packages/core/package.json": None}
    assert workspace(tmp_path, tool).affected(change) == members("app", "bridged")


def test_yarn_1_takes_a_deleted_member_from_the_registry(tmp_path):
    change = files_of("yarn1", "no-core") | {"packages/core/package.json": None}
    assert workspace(tmp_path, "yarn1").affected(change) == members("app", "bridged", "old")


def test_hoisting_the_same_packages_otherwise_affects_nobody(tmp_path):
    assert files_of("npm", "rehoisted") != files_of("npm")
    assert workspace(tmp_path, "npm").affected(files_of("npm", "rehoisted")) == set()


def test_a_shrinkwrap_is_read_in_place_of_the_lock_beside_it(tmp_path):
    files = files_of("npm")
    files |= {"npm-shrinkwrap.json": files["package-lock.json"], "package-lock.json": "{}"}
    newer = files_of("npm", "newer-leaf")["package-lock.json"]
    assert Monorepo(tmp_path, files, '"node"').affected({"npm-shrinkwrap.json": newer}) == members("deep", "above")


def test_the_first_document_of_a_pnpm_lock_serves_everyone(tmp_path):
    def lock(pnpm, state):
        importers = f"importers: {{.: {{packageManagerDependencies: {{pnpm: {{version: {pnpm}}}}}}}}}"
        second = files_of("pnpm10", state)["pnpm-lock.yaml"]
        return {"pnpm-lock.yaml": f"---\nlockfileVersion: '9.0'\n{importers}\n---\n{second}"}

    repository = Monorepo(tmp_path, files_of("pnpm10") | lock("12.0.0", "start"), '"node"')
    assert repository.affected(lock("12.0.0", "newer-leaf")) == members("deep", "above")
    assert repository.affected(lock("12.1.0", "start")) == members(*NAMES)


def test_a_package_that_yarn_added_for_nobody_in_particular_serves_everyone(tmp_path):
    lock = files_of("yarn4")["yarn.lock"] + '\n"extra@npm:*":\n  version: 1.0.0\n  resolution: "extra@npm:1.0.0"\n'
    assert workspace(tmp_path, "yarn4").affected({"yarn.lock": lock}) == members(*NAMES)


def test_a_yarn_extension_adds_an_edge_that_the_lock_does_not_show(tmp_path):
    files = files_of("yarn4")
    files[".yarnrc.yml"] += "packageExtensions:\n  plugin@*:\n    dependencies:\n      small: 1.0.0\n"
    change = with_other_checksum("yarn4", "small", "1.0.0")
    assert Monorepo(tmp_path, files, '"node"').affected(change) == members("copier", "peer")


def test_only_listed_keys_of_the_root_narrow_the_run(tmp_path):
    repository = workspace(tmp_path, "pnpm10")
    files = files_of("pnpm10")
    root = json.loads(files["package.json"])
    assert repository.affected({"package.json": json.dumps(root)}) == set()
    assert repository.affected({"package.json": json.dumps(root | {"description": "New"})}) == members()
    assert repository.affected({"package.json": json.dumps(root | {"type": "module"})}) == members(*NAMES)
    assert repository.affected({"package.json": json.dumps(root | {"pnpm": {"new": 1}})}) == members(*NAMES)
    settings = files["pnpm-workspace.yaml"] + "nodeLinker: hoisted\n"
    assert repository.affected({"pnpm-workspace.yaml": settings}) == members(*NAMES)


@pytest.mark.parametrize(
    ("tool", "written", "instead", "cause"),
    [
        ("npm", '"lockfileVersion": 3', '"lockfileVersion": 4', "only 2 and 3 are read"),
        ("pnpm10", "'9.0'", "'10.0'", "only 6 and 9 are read"),
        ("pnpm10", "  small@1.0.0: {}", "", "refers to small 1.0.0, but has no such package"),
        ("pnpm10", "  packages/alone: {}", "  packages/core: {}", "the same key twice"),
        ("pnpm10", "  packages/alone: {}", "  packages/alone: *other", "has an alias"),
        ("pnpm10", "  packages/alone: {}", "  packages/alone: " + "[" * 500, "levels deep"),
        ("yarn1", "small@1.0.0:", "<<<<<<< HEAD\nsmall@1.0.0:", "is not in the syntax of Yarn 1"),
        ("yarn4", "version: 10\n", "version: 99\n", "only 4 to 10 are read"),
    ],
    ids=lambda value: value[:20],
)
def test_a_lock_that_cannot_be_read_affects_everyone_and_is_named(tmp_path, tool, written, instead, cause):
    name = LOCK_NAMES[tool]
    plan = workspace(tmp_path, tool).plan({name: files_of(tool)[name].replace(written, instead)})
    assert affected_in(plan) == members(*NAMES)
    assert any(name in warning and cause in warning for warning in plan["warnings"]), plan["warnings"]


def test_a_lock_that_is_gone_or_is_buns_affects_everyone(tmp_path):
    files = files_of("npm")
    repository = Monorepo(tmp_path, files, '"node"')
    assert repository.affected({"package-lock.json": None, "bun.lock": "{}"}) == members(*NAMES)
    repository.git("branch", "-f", "main")
    plan = repository.plan({"bun.lock": "{ }"})
    assert affected_in(plan) == members(*NAMES)
    assert "bun.lock: Bun's lock is not read" in plan["warnings"][0]
