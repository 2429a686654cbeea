"""Says what each crate takes from the root manifest, and from the lock."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any

from control_plane.common.url_secrets import hide_url_secrets
from control_plane.discover.cargo.crate import Crate
from control_plane.discover.cargo.lock import Lock, Locked
from control_plane.discover.cargo.manifest import DEV_TABLES, as_table
from control_plane.discover.cargo.workspace import Workspace
from control_plane.discover.protocol import EVERY_MEMBER, Item, Usage
from control_plane.errors import InputError
from control_plane.model.discovery import DEV, Part
from control_plane.model.key_paths import KeyPath, dotted

_CRATES_IO = "registry+https://github.com/rust-lang/crates.io-index"

# These are all the keys of a root manifest that may narrow a run. Any other affects every member.
_INHERITED_TABLES = (("workspace", "dependencies"), ("workspace", "package"))  # Each entry affects its heirs.
_LINTS = ("workspace", "lints")
_MEMBER_LISTS = (("workspace", "members"), ("workspace", "exclude"))  # They affect the crates that join.
_ROOT_PACKAGE_TABLES = (
    *("package", "features", "lints", "badges", "lib", "bin", "example", "test", "bench"),
    *("dependencies", "build-dependencies", "build_dependencies", "target", *DEV_TABLES),
)
_RESOLVER_KEYS = (("package", "resolver"), ("package", "edition"))  # The root package chooses the resolver for all.
_TABLES_READ_BY_ENTRY = (("workspace",), ("package",), *_INHERITED_TABLES)


def manifest_usage(workspace: Workspace, manifest: Mapping[str, Any]) -> Usage:
    """Return what each crate takes from the root manifest, given that file's data."""
    items = {}
    users: dict[Part, set[str]] = defaultdict(set)
    for keys, value in _entries(manifest).items():
        if keys in _MEMBER_LISTS:
            continue
        items[dotted(keys)] = Item(content=_meaning(keys, value))
        if keys != _LINTS and keys[:2] not in _INHERITED_TABLES:
            users[_user_of(keys, workspace)].add(dotted(keys))

    for crate in workspace.crates.values():
        if crate.is_member:
            membership = f"the member {crate.folder}"
            items[membership] = Item(content=crate.folder)
            users[Part(crate.folder, DEV)].add(membership)
        if crate.workspace == workspace.folder:
            for part, keys in _inheritance(crate):
                items.setdefault(dotted(keys), Item(content=None))
                users[part].add(dotted(keys))
    root_package = workspace.crates.get(workspace.folder)
    if root_package and "edition" in root_package.inherited_keys:
        users[EVERY_MEMBER].add("workspace.package.edition")
    return Usage(items=items, users=dict(users))


def _entries(table: Mapping[str, Any], place: KeyPath = ()) -> dict[KeyPath, Any]:
    """Split a manifest into the values that are compared one by one."""
    entries: dict[KeyPath, Any] = {}
    for key, value in table.items():
        keys = (*place, key)
        if keys in _TABLES_READ_BY_ENTRY:
            entries |= _entries(value, keys)
        else:
            entries[keys] = value
    return entries


def _meaning(keys: KeyPath, value: Any) -> object:
    """Return a value in a form that is the same for `"1"` and `{ version = "1" }`."""
    if keys[:2] == ("workspace", "dependencies"):
        return as_table(value)
    return value


def _user_of(keys: KeyPath, workspace: Workspace) -> Part:
    """Return who is affected by a key that no crate inherits."""
    is_of_root_package = workspace.folder in workspace.crates and keys[0] in _ROOT_PACKAGE_TABLES
    if not is_of_root_package or keys in _RESOLVER_KEYS:
        return EVERY_MEMBER
    return Part(workspace.folder, DEV if keys[0] in DEV_TABLES else "")


def _inheritance(crate: Crate) -> list[tuple[Part, KeyPath]]:
    """Return each key of the root manifest that a crate inherits, with the part of it that does."""
    whole = Part(crate.folder)
    taken: list[tuple[Part, KeyPath]] = [(whole, ("workspace", "package", key)) for key in crate.inherited_keys]
    if crate.inherits_lints:
        taken.append((whole, _LINTS))
    for dependency in crate.dependencies:
        if dependency.inherited_key:
            taken.append((dependency.user, ("workspace", "dependencies", dependency.inherited_key)))
    return taken


def lock_usage(workspace: Workspace, lock: Lock) -> Usage:
    """Return the locked packages that each crate is built from. Edges to local crates are left to the links."""
    local_names = workspace.folders_by_name()
    labels = {package: _label(package) for package in lock.uses if package.source or package.name not in local_names}
    items = {}
    for package, label in labels.items():
        uses = frozenset(labels[used] for used in lock.uses[package] if used in labels)
        items[label] = Item(content=(package.source, package.checksum), uses=uses)

    users: dict[Part, set[str]] = defaultdict(set)
    for crate in workspace.crates.values():
        if crate.is_member and crate.name and not lock.local_packages(crate.name):
            raise InputError(f"{lock.path}: it is out of date, because it lacks the member {crate.name}")
        dev_names = _dev_only_names(crate)
        for package in lock.used_by_local(crate.name):
            if package in labels:
                users[Part(crate.folder, DEV if package.name in dev_names else "")].add(labels[package])
    return Usage(items=items, users=dict(users))


def _label(package: Locked) -> str:
    """Return a name for people, which stays the same when the lock gains or loses a namesake."""
    if package.source == _CRATES_IO:
        return f"{package.name} {package.version}"
    return f"{package.name} {package.version} ({hide_url_secrets(package.source) or 'by path'})"


def _dev_only_names(crate: Crate) -> set[str]:
    """Return the crates that only a member's tests use. The lock does not tell them from the others."""
    dev_names = {dependency.name for dependency in crate.dependencies if dependency.user.name == DEV}
    other_names = {dependency.name for dependency in crate.dependencies if dependency.user.name != DEV}
    return dev_names - other_names
