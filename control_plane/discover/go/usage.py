"""Says what each module takes from the files that serve a whole workspace, and from a go.mod at the root."""

from control_plane.discover.files import Files
from control_plane.discover.go.builds import Build
from control_plane.discover.go.imports import Import
from control_plane.discover.go.manifest import Manifest
from control_plane.discover.paths import joined
from control_plane.discover.protocol import EVERY_MEMBER, Item, Usage
from control_plane.model.discovery import DEV, Part

WORKSPACE_SUMS = "go.work.sum"

# In a go.mod at the root, only these may narrow a run. CI often takes its version of Go and its tools from the rest.
_VERBS_OF_ROOT_MODULE = {"module", "require", "replace", "exclude", "retract", "ignore"}
_VERSIONS = "the workspace's versions"


def root_module_usage(files: Files, manifest: Manifest) -> Usage:
    """Return what is taken from the go.mod of a module that lies at the root, and in no workspace."""
    items: dict[str, Item] = {}
    users: dict[Part, set[str]] = {}
    _add_module(files, manifest, items, users, is_at_root=True)
    return Usage(items=items, users=users)


def workspace_usage(
    files: Files, build: Build, replacing: dict[str, Manifest], imports: list[Import], top: str
) -> Usage:
    """Return what each module takes from the go.work, its checksums and every go.mod.

    A published module's own requirements are not in the repository, so a new version of one may raise any other.
    Whoever uses a published module therefore takes all the versions that the workspace names.
    """
    assert build.workspace
    items: dict[str, Item] = {}
    users: dict[Part, set[str]] = {}
    for folder, manifest in (build.modules | replacing).items():
        _add_module(files, manifest, items, users, is_at_root=folder == top)

    settings = frozenset(one for one in build.workspace.statements if one.verb != "replace")
    items[build.workspace.path] = Item(content=settings)
    for folder in build.modules:
        users[Part(folder)].add(build.workspace.path)

    versions = _version_items(build, replacing)
    sums = joined(build.workspace.folder, WORKSPACE_SUMS)
    if files.has(sums):
        versions[sums] = Item(content=frozenset(files.text(sums).split("\n")) - {""})
    items.update(versions)
    items[_VERSIONS] = Item(content=None, uses=frozenset(versions))
    for part in _users_of_other_modules(build, replacing, imports):
        users.setdefault(part, set()).add(_VERSIONS)
    return Usage(items=items, users=users)


def _add_module(
    files: Files, manifest: Manifest, items: dict[str, Item], users: dict[Part, set[str]], *, is_at_root: bool
) -> None:
    """Give a module its own go.mod."""
    own = users.setdefault(Part(manifest.folder), set())
    for statement in manifest.statements:
        name = " ".join(statement.words)
        if statement.verb != "require":
            name = f"`{statement.verb} {name}` in {manifest.path}"
        items[name] = Item(content=None)
        if is_at_root and statement.verb not in _VERBS_OF_ROOT_MODULE:
            users.setdefault(EVERY_MEMBER, set()).add(name)
        own.add(name)
    if files.has(manifest.path):
        # A comment such as `// indirect` changes no build, but the module's own checks read it.
        name = f"the text of {manifest.path}"
        items[name] = Item(content=files.text(manifest.path))
        users.setdefault(Part(manifest.folder, DEV), set()).add(name)


def _version_items(build: Build, replacing: dict[str, Manifest]) -> dict[str, Item]:
    """Return an item for each statement that bears on which versions are selected, wherever it stands."""
    names: set[str] = set()
    for manifest in (build.modules | replacing).values():
        names.update(f"{requirement.module} {requirement.version}" for requirement in manifest.requirements)
    for manifest in build.modules.values():
        names.update(f"exclude {' '.join(statement.words)}" for statement in manifest.with_verb("exclude"))
    for replacements in build.replacements.values():
        for one in replacements:
            names.add(" ".join(filter(None, ["replace", one.module, one.version, "=>", one.folder, *one.published])))
    return dict.fromkeys(names, Item(content=None))


def _users_of_other_modules(build: Build, replacing: dict[str, Manifest], imports: list[Import]) -> set[Part]:
    """Return the parts that require or import a module which the workspace does not use."""
    parts = set()
    for folder, manifest in (build.modules | replacing).items():
        if any(requirement.module not in build.folders_by_module for requirement in manifest.requirements):
            parts.add(Part(folder))
    for one in imports:
        module = build.provider(one.package)
        is_standard = not module and "." not in one.package.partition("/")[0]
        if not is_standard and module not in build.folders_by_module:
            parts.add(one.user)
    return parts
