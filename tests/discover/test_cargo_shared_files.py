"""Which members a change to Cargo.lock, or to the root manifest, affects."""

import pytest
from support.cargo import REGISTRY, ROOT_MANIFEST, crate, local, lock, manifest, published, uses, workspace
from support.monorepo import Monorepo, affected_in

CRATES = {
    "a": '[dependencies]\nwrap = "1"\n[dev-dependencies]\nkit = "1"',
    "b": '[dependencies]\nleaf = "2"',
    "c": uses("a"),
}
GIT = "git+https://example.com/kit?branch=fix/one"


def packages(leaf="1.0.0", **replaced):
    found = {
        "a": local("a", "kit", "wrap"),
        "b": local("b", "leaf 2.0.0"),
        "c": local("c", "a"),
        "kit": published("kit", "1.0.0", source=f"{GIT}#111", checksum=""),
        "wrap": published("wrap", "1.0.0", f"leaf {leaf}"),
        "leaf1": published("leaf", leaf),
        "leaf2": published("leaf", "2.0.0"),
    }
    return [package for package in (found | replaced).values() if package]


def names(components):
    return " ".join(sorted(component.removeprefix("crates/") for component in components))


def version_1():
    """Return the lock as version 1 spells it: whole references, a root, and the checksums at the end."""
    leaf1, leaf2, wrap = (f"{name} ({REGISTRY})" for name in ("leaf 1.0.0", "leaf 2.0.0", "wrap 1.0.0"))
    sums = [
        f'"checksum {one} ({REGISTRY})" = "sum-{one.replace(" ", "-")}"'
        for one in ("leaf 1.0.0", "leaf 2.0.0", "wrap 1.0.0")
    ]
    spelt = packages(
        a=local("a", f"kit 1.0.0 ({GIT})", wrap),
        b=local("b", leaf2),
        c=None,
        wrap=published("wrap", "1.0.0", leaf1),
    )
    return lock(
        *(package | {"checksum": ""} for package in spelt),
        top='[root]\nname = "c"\nversion = "1.0.0"\ndependencies = ["a 1.0.0"]',
        end="\n".join(["[metadata]", *sums, f'"checksum kit 1.0.0 ({GIT})" = "<none>"']),
    )


def with_kit_from(source):
    return lock(*packages(kit=published("kit", "1.0.0", source=source, checksum="")))


LOCK_CHANGES = {
    "two steps down": (lock(*packages(leaf="1.0.1")), "a c"),
    "a checksum": (lock(*packages(leaf2=published("leaf", "2.0.0", checksum="other"))), "b"),
    "an edge": (lock(*packages(wrap=published("wrap", "1.0.0", "leaf 1.0.0", "leaf 2.0.0"))), "a c"),
    "the commit of a dev dependency": (with_kit_from(f"{GIT}#222"), "a"),
    "respelled as a namesake goes": (
        lock(*packages(leaf1=None, b=local("b", "leaf"), wrap=published("wrap", "1.0.0"))),
        "a c",
    ),
    "percent-encoded": (with_kit_from(GIT.replace("fix/", "fix%2F") + "#111"), ""),
    "reordered, in version 2": (lock(*reversed(packages()), top=""), ""),
    "version 1": (version_1(), ""),
}


@pytest.mark.parametrize("change", LOCK_CHANGES)
def test_a_lock_affects_the_members_whose_closure_changes(tmp_path, change):
    files, expected = LOCK_CHANGES[change]
    assert names(Monorepo(tmp_path, workspace(**CRATES) | lock(*packages())).affected(files)) == expected


def test_a_members_namesake_from_a_registry_is_a_package_of_its_own(tmp_path):
    def locked(checksum):
        namesake = published("a", "1.0.0", checksum=checksum)
        return lock(local("a"), namesake, local("b", f"a 1.0.0 ({REGISTRY})"), local("c", "a 1.0.0"))

    repository = Monorepo(tmp_path, workspace(a="", b='[dependencies]\na = "1"', c=uses("a")) | locked("one"))
    assert names(repository.affected(locked("two"))) == "b"


def test_what_an_excluded_crate_locks_affects_its_users(tmp_path):
    files = workspace('exclude = ["crates/a"]', **CRATES) | lock(*packages())
    assert names(Monorepo(tmp_path, files).affected(lock(*packages(leaf="1.0.1")))) == "c"


@pytest.mark.parametrize(
    ("changed", "cause"),
    [
        (lock(*packages(), top="version = 5"), "its version is 5"),
        (lock(*packages(), top='version = "4"'), "its version is '4'"),
        (lock(*packages(), top="version = 4\nfeatures = 1"), "the unknown key features"),
        (lock(*packages(leaf2=None)), "refers to leaf 2.0.0"),
        (lock(*packages(c=None)), "lacks the member c"),
        (lock(*packages(), end="======="), "not valid TOML"),
        ({"Cargo.lock": "package = 1"}, "package"),
    ],
)
def test_a_lock_that_cannot_be_read_affects_everything_and_is_named(tmp_path, changed, cause):
    plan = Monorepo(tmp_path, workspace(**CRATES) | lock(*packages())).plan(changed)
    assert names(affected_in(plan)) == "a b c"
    (warning,) = plan["warnings"]
    assert "Cargo.lock: " in warning
    assert cause in warning


def test_a_deleted_lock_affects_everything(tmp_path):
    repository = Monorepo(tmp_path, workspace(**CRATES) | lock(*packages()))
    assert names(repository.affected({"Cargo.lock": None})) == "a b c"


def test_explain_names_the_package_that_moved_and_no_password(tmp_path):
    source = "git+https://me:hush@example.com/kit#"
    repository = Monorepo(tmp_path, workspace(**CRATES) | with_kit_from(source + "111"))
    repository.branch(with_kit_from(source + "222"))
    text = repository.cli("explain", "crates/a", "--base", "main").stdout
    assert "example.com/kit#222" in text
    assert "hush" not in text


SHARED = """
exclude = ["crates/spare"]
package = { license = "MIT", description = "unused" }
lints.rust.unsafe_code = "warn"
[workspace.dependencies]
leaf = "1"
kit = "1"
[profile.release]
debug = 0
"""
HEIRS = {
    "a": "[target.'cfg(unix)'.dependencies]\nleaf.workspace = true\n[dev-dependencies]\nkit.workspace = true",
    "b": "license.workspace = true",
    "c": uses("a"),
    "d": "[lints]\nworkspace = true",
    "spare": "",
}


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ('leaf = "1"', 'leaf = { version = "1", features = ["fast"] }', "a c"),
        ('leaf = "1"', 'leaf = { version = "1" }  # The same.\nunused = "1"', ""),
        ('kit = "1"', 'kit = "1.1"', "a"),
        ('"MIT"', '"0BSD"', "b"),
        ('"unused"', '"still unused"', ""),
        ('"warn"', '"deny"', "d"),
        ('["crates/spare"]', "[]", "spare"),
        ("debug = 0", "debug = 1", "a b c d"),
        ('resolver = "2"', 'resolver = "3"', "a b c d"),
        ("exclude", 'metadata.tool = "new"\nexclude', "a b c d"),
        ("[profile", '[patch.crates-io]\nleaf.git = "https://example.com/leaf"\n[profile', "a b c d"),
    ],
)
def test_a_key_of_the_root_manifest_affects_its_heirs_or_else_all(tmp_path, old, new, expected):
    repository = Monorepo(tmp_path, workspace(SHARED, **HEIRS))
    assert names(repository.affected({"Cargo.toml": (ROOT_MANIFEST + SHARED).replace(old, new)})) == expected


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("1.0.0", "1.0.1", ". user"),
        ('leaf = "1"', 'leaf = "2"', ". user"),
        ('kit = "1"', 'kit = "2"', "."),
        ("2021", "2024", ". other user"),
    ],
)
def test_a_root_packages_keys_are_its_own_unless_they_choose_the_resolver(tmp_path, old, new, expected):
    root = manifest("top", '[dependencies]\nleaf = "1"\n[dev-dependencies]\nkit = "1"') + ROOT_MANIFEST
    files = {"Cargo.toml": root} | crate("crates/user", '[dependencies]\ntop.path = "../.."') | crate("crates/other")
    assert names(Monorepo(tmp_path, files).affected({"Cargo.toml": root.replace(old, new)})) == expected
