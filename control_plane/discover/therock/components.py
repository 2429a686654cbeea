"""Makes components of what TheRock's CMake files declare.

Each subproject is one. So is each folder that declares several, under a name that ends in a slash, and they need it.
"""

from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field

from control_plane.discover.files import Files
from control_plane.discover.paths import folders_above, joined, pattern_for
from control_plane.discover.protocol import Catalogs, Found
from control_plane.discover.submodules import submodules
from control_plane.discover.therock import topology
from control_plane.discover.therock.cmake_calls import LISTS_FILE, is_known
from control_plane.discover.therock.declarations import Declaration, Provision, read_declarations
from control_plane.discover.therock.entries import PLATFORMS
from control_plane.discover.therock.stage_order import StageOrder
from control_plane.errors import clip
from control_plane.model.catalog import COMPONENTS, STAGES, CatalogEntry
from control_plane.model.discovery import ROOT
from control_plane.model.location import Location
from control_plane.model.values import Value, as_list

SOURCE = "cmake/therock_subproject.cmake"  # It defines TheRock's functions. Any project may have a CMakeLists.txt.
HAS_COMPUTED_NEEDS = "has_computed_needs"  # Such a subproject's edges are known only if the consumer graph lists it.


@dataclass(kw_only=True)
class _Subproject:
    declared: Declaration
    paths: set[str]
    needs: set[str]
    borrowed: set[str] = field(default_factory=set)  # Paths that stay another component's too.
    artifacts: set[str] = field(default_factory=set)
    stages: tuple[str, ...] = ()


def read(files: Files, known: Catalogs) -> Found:
    """Return the components, with the edges that the CMake files state."""
    declarations, provisions = read_declarations(files)
    artifacts = known[topology.ARTIFACTS]
    entries = _Maker(declarations, provisions, artifacts, known[STAGES]).entries(submodules(files))
    return Found(catalogs={COMPONENTS: entries}, doubts=list(_gaps(declarations, provisions, artifacts)))


def _gaps(
    declarations: Mapping[str, Declaration], provisions: list[Provision], artifacts: Collection[str]
) -> Iterator[str]:
    """Yield a doubt for each sign that the CMake files say more than was read."""
    for name, declared in declarations.items():
        place = f"{declared.file}, line {declared.line}"
        if declared.has_unknown_sources:
            yield f"{place}: the EXTERNAL_SOURCE_DIR of {name} cannot be told without running CMake"
        for need in _undeclared(declared.needs, declarations):
            yield f"{place}: {name} needs {clip(need, 80)}, whose declaration was not found"
    for provision in provisions:
        file = joined(provision.folder, LISTS_FILE)
        if provision.artifact not in artifacts:
            yield f"{file}: it provides the artifact {provision.artifact}, which {topology.SOURCE} lacks"
        for name in _undeclared(provision.listed, declarations):
            yield f"{file}: the artifact {provision.artifact} lists {clip(name, 80)}, whose declaration was not found"


def _undeclared(names: Iterable[str], declared: Collection[str]) -> list[str]:
    return sorted({name for name in names if is_known(name) and name not in declared})


class _Maker:
    def __init__(
        self,
        declarations: Mapping[str, Declaration],
        provisions: list[Provision],
        artifacts: Mapping[str, CatalogEntry],
        stages: Mapping[str, CatalogEntry],
    ) -> None:
        self._provisions = provisions
        self._artifacts = artifacts
        self._stages = stages
        self._stage_order = StageOrder(stages)
        self._subprojects: dict[str, _Subproject] = {}
        self._declared_in: dict[str, list[str]] = {}
        for name, declared in declarations.items():
            paths = declared.sources | declared.files
            self._subprojects[name] = _Subproject(declared=declared, paths=paths, needs=set(declared.needs))
            for folder in sorted(declared.folders):
                self._declared_in.setdefault(folder, []).append(name)
        self._shared_folders = self._find_shared_folders()

    def entries(self, submodule_folders: set[str]) -> dict[str, CatalogEntry]:
        for provision in self._provisions:
            self._add_provision(provision)
        self._add_unlisted_subprojects()
        self._add_borrowed_paths(submodule_folders)
        for subproject in self._subprojects.values():
            subproject.stages = self._stages_of(subproject)
            subproject.paths |= subproject.declared.folders.difference(self._shared_folders)

        entries = {f"{folder}/": self._folder_entry(folder) for folder in self._shared_folders}
        for name in sorted(self._subprojects):
            entries[name] = self._subproject_entry(name)
        return entries | self._configure_entries(entries)

    def _find_shared_folders(self) -> list[str]:
        """Return the folders whose files serve several subprojects. Those of the root serve everything."""
        holding_others: set[str] = set()
        for folder in self._declared_in:
            holding_others.update(folders_above(folder))
        shared = [folder for folder, names in self._declared_in.items() if len(names) > 1 or folder in holding_others]
        return [folder for folder in shared if folder != ROOT]

    def _add_provision(self, provision: Provision) -> None:
        """Give an artifact and its descriptor to the subprojects that it packs.

        They need the others that it lists, which an earlier artifact packs or another top folder declares.
        """
        listed = {name for name in provision.listed if name in self._subprojects}
        packed = set()
        for name in listed:
            subproject = self._subprojects[name]
            is_near = _top_folders(subproject.declared.folders) == _top_folders([provision.folder])
            if is_near and subproject.artifacts <= {provision.artifact}:
                packed.add(name)
        packed = packed or listed
        for name in packed:
            subproject = self._subprojects[name]
            subproject.artifacts.add(provision.artifact)
            subproject.paths.update(provision.descriptors)
            subproject.needs |= listed - packed

    def _add_unlisted_subprojects(self) -> None:
        """Give a subproject that no provision lists to those of its folder, since a descriptor may pack it anyway."""
        for subproject in self._subprojects.values():
            if subproject.artifacts:
                continue
            for provision in self._provisions:
                if provision.folder in subproject.declared.folders:
                    subproject.artifacts.add(provision.artifact)
                    subproject.paths.update(provision.descriptors)

    def _add_borrowed_paths(self, submodule_folders: set[str]) -> None:
        """Give each subproject the paths that its declaration names, if they are another's or a whole small submodule.

        Any other named path stays with no owner, since the CMake files do not tell who else uses it.
        """
        owned = set(self._declared_in)
        for subproject in self._subprojects.values():
            owned |= subproject.declared.sources
        owned.discard(ROOT)
        holding_sources = {folder for path in owned for folder in folders_above(path)}
        small_submodules = submodule_folders - holding_sources
        for subproject in self._subprojects.values():
            for path in subproject.declared.named_paths:
                if path in small_submodules or not owned.isdisjoint([path, *folders_above(path)]):
                    subproject.borrowed.add(path)

    def _stages_of(self, subproject: _Subproject) -> tuple[str, ...]:
        """Return the stages that pack a subproject. With none, each stage that needs it builds its own copy."""
        stages: set[str] = set()
        for name in subproject.artifacts.intersection(self._artifacts):
            stages.update(as_list(self._artifacts[name].values["stage"]))
        return tuple(name for name in self._stages if name in stages)

    def _folder_entry(self, folder: str) -> CatalogEntry:
        owned = set(self._shared_folders).union(*(subproject.paths for subproject in self._subprojects.values()))
        owned_inside = _outermost(path for path in owned if path.startswith(f"{folder}/"))
        values: dict[str, Value] = {
            "folder": True,
            "paths": (pattern_for(folder), *(f"!{pattern_for(path)}" for path in owned_inside)),
            "needs": self._nearest_component(folders_above(folder)),
        }
        return CatalogEntry(values=values, platforms=(), at=Location(file=joined(folder, LISTS_FILE)))

    def _subproject_entry(self, name: str) -> CatalogEntry:
        subproject = self._subprojects[name]
        needs: list[str] = []
        for folder in sorted(subproject.declared.folders):
            needs += self._nearest_component([folder, *folders_above(folder)])
        for need in sorted(subproject.needs.intersection(self._subprojects) - {name}):
            if self._stage_order.allows_edge(subproject.stages, self._subprojects[need].stages):
                needs.append(need)
        values: dict[str, Value] = {
            "paths": tuple(pattern_for(path) for path in _outermost(subproject.paths | subproject.borrowed)),
            "stage": subproject.stages,
            "needs": tuple(dict.fromkeys(needs)),
        }
        if not all(map(is_known, subproject.needs)):
            values[HAS_COMPUTED_NEEDS] = True
        at = Location(file=subproject.declared.file, line=subproject.declared.line)
        return CatalogEntry(values=values, platforms=self._platforms_of(subproject), at=at)

    def _nearest_component(self, folders: list[str]) -> tuple[str, ...]:
        """Return the component of the first folder that has one, if any does."""
        for folder in folders:
            if folder in self._shared_folders:
                return (f"{folder}/",)
        return ()

    def _platforms_of(self, subproject: _Subproject) -> tuple[str, ...]:
        """Return where the CMake files, the artifacts and the stages all allow a subproject."""
        platforms = subproject.declared.platforms
        artifacts = [self._artifacts[name] for name in subproject.artifacts if name in self._artifacts]
        stages = [self._stages[name] for name in subproject.stages]
        for entries in (artifacts, stages):
            allowed = {platform for entry in entries for platform in entry.platforms}
            platforms = platforms & allowed or platforms
        return tuple(platform for platform in PLATFORMS if platform in platforms)

    def _configure_entries(self, entries: Mapping[str, CatalogEntry]) -> dict[str, CatalogEntry]:
        """Return a component for the top folders that a platform configures, although it builds nothing of them.

        Every stage configures the whole tree, so the first stage shows whether that still works.
        """
        built_on: dict[str, set[str]] = {}
        for name, subproject in self._subprojects.items():
            for folder in _top_folders(subproject.declared.folders - {ROOT}):
                built_on.setdefault(folder, set()).update(entries[name].platforms)
        found = {}
        for platform in PLATFORMS:
            unbuilt = sorted(folder for folder, platforms in built_on.items() if platform not in platforms)
            first_stage = self._stage_order.first_on(platform)
            if unbuilt and first_stage:
                paths = tuple(pattern_for(joined(folder, LISTS_FILE)) for folder in unbuilt)
                values: dict[str, Value] = {"paths": paths, "stage": (first_stage,)}
                at = Location(file=LISTS_FILE)
                found[f"{platform}-configure"] = CatalogEntry(values=values, platforms=(platform,), at=at)
        return found


def _top_folders(folders: Iterable[str]) -> set[str]:
    return {folder.partition("/")[0] for folder in folders}


def _outermost(paths: Iterable[str]) -> list[str]:
    """Return the paths that lie in no other of them, in order."""
    outermost: list[str] = []
    for path in sorted(set(paths) - {ROOT}, key=lambda path: path.split("/")):
        if not outermost or not path.startswith(f"{outermost[-1]}/"):
            outermost.append(path)
    return outermost
