"""Reads the modules of a repository, and the links between them."""

from collections.abc import Callable
from functools import partial

from control_plane.discover.files import Files
from control_plane.discover.go.builds import Build, Finder, is_ignored
from control_plane.discover.go.embeds import embedded_patterns
from control_plane.discover.go.imports import read_imports
from control_plane.discover.go.links import BuildLinks
from control_plane.discover.go.manifest import MANIFEST, Manifest
from control_plane.discover.go.usage import WORKSPACE_SUMS, root_module_usage, workspace_usage
from control_plane.discover.paths import folder_of, folders_above, joined, lies_in, pattern_for
from control_plane.discover.protocol import Found, Package, Usage
from control_plane.errors import InputError
from control_plane.model.discovery import ROOT, Link, Source

__all__ = ["MANIFEST", "read"]


def read(files: Files, source: Source) -> Found:
    """Return the modules in a source's folder, with the links that their go.mod files and imports state."""
    finder = Finder(files, source.root)
    builds = finder.builds()
    modules: dict[str, Package] = {}
    links: list[Link] = []
    shared: dict[str, Callable[[], Usage]] = {}
    for build in builds:
        build_links = BuildLinks(build, finder)
        links += build_links.of_requirements()
        if build.workspace:
            imports = read_imports(files, build.modules)
            links += build_links.of_imports(imports)
            links += build_links.of_replacing_modules()
            usage = partial(workspace_usage, files, build, build_links.replacing, imports, source.root)
            for path in _workspace_files(files, build, build_links.replacing):
                shared[path] = usage
        elif source.root in build.modules:
            manifest = build.modules[source.root]
            shared.setdefault(manifest.path, partial(root_module_usage, files, manifest))

        for folder, manifest in build.modules.items():
            modules[folder] = _module(files, build, manifest, source.root)

    if not any(package.is_member for package in modules.values()):
        raise InputError(f"{joined(source.root, MANIFEST)}: no Go module was found here, or in a folder beneath")
    for folder in sorted({link.used.component for link in links}.difference(modules)):
        modules[folder] = Package(component=folder, folder=folder, is_member=False, owns_folder=folder != ROOT)
    return Found(packages=list(modules.values()), links=_distinct(links), shared=shared, doubts=finder.doubts)


def _distinct(links: list[Link]) -> list[Link]:
    """Return the first link of each kind, less those of a module to itself and those that only its tests repeat."""
    of_wholes = {(link.user.component, link.used) for link in links if not link.user.name}
    distinct = []
    for link in dict.fromkeys(links):
        is_repeated = bool(link.user.name) and (link.user.component, link.used) in of_wholes
        if link.used.component != link.user.component and not is_repeated:
            distinct.append(link)
    return distinct


def _workspace_files(files: Files, build: Build, replacing: dict[str, Manifest]) -> list[str]:
    """Return the files that decide which versions a workspace builds with."""
    assert build.workspace
    paths = [build.workspace.path, joined(build.workspace.folder, WORKSPACE_SUMS)]
    paths += [manifest.path for manifest in (build.modules | replacing).values()]
    return [path for path in paths if files.has(path)]


def _module(files: Files, build: Build, manifest: Manifest, top: str) -> Package:
    folder = manifest.folder
    paths = []
    owns_folder = folder not in (ROOT, top)
    if build.workspace:
        paths.append(pattern_for(joined(build.workspace.folder, "vendor")))
    if not owns_folder:
        paths += _paths_of_root(files, folder)
    return Package(
        component=folder,
        folder=folder,
        name=manifest.module,
        manifest=manifest.path,
        is_member=lies_in(folder, top),
        owns_folder=owns_folder,
        paths=tuple(paths),
    )


def _paths_of_root(files: Files, root: str) -> list[str]:
    """Return the files of a module at the root. A script or a setting there may serve every module, so is left out."""
    start = "" if root == ROOT else f"{pattern_for(root)}/"
    patterns = [f"{start}{ending}" for ending in ("**/*.go", "**/testdata/**", "go.sum", "vendor")]

    # Markdown beside its code may be the data of its tests.
    sources = _sources_of_root(files, root)
    packages = {folder_of(path) for path in sources} - {root}
    for package in sorted(packages):
        if packages.isdisjoint(folders_above(package)):
            patterns.append(f"{pattern_for(package)}/**/*.md")
    return patterns + embedded_patterns(files, sources)


def _sources_of_root(files: Files, root: str) -> list[str]:
    """Return the .go files of a module at the root, less those of the modules beneath it."""
    modules = {folder_of(path) for path in files.named(MANIFEST)} - {root, *folders_above(root)}
    sources = []
    for path in files.paths:
        is_source = path.endswith(".go") and lies_in(path, root) and not is_ignored(path, root)
        if is_source and modules.isdisjoint(folders_above(path)):
            sources.append(path)
    return sources
