"""Picks the version of a package that was built for exactly one ROCm version."""

import re
from collections.abc import Sequence

from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.tags import compatible_tags, cpython_tags
from packaging.version import Version

from control_plane.clients.index import Distribution
from control_plane.errors import ControlPlaneError, InputError, clip


class Python:
    """A version of Python, which tells the wheels that it can install on Linux."""

    def __init__(self, spelling: str) -> None:
        found = re.fullmatch(r"3\.(\d{1,2})(?:\.\d+)?(t?)", spelling.strip(), re.ASCII)
        if not found:
            shown = clip(spelling, 40)
            raise InputError(f"--python {shown!r}: give a version such as 3.12, or 3.14t for free-threaded")
        minor = int(found[1])
        free_threaded_mark = found[2]
        self.name = f"3.{minor}{free_threaded_mark}"
        self._newest = f"3.{minor}.99"
        own_tags = cpython_tags((3, minor), [f"cp3{minor}{free_threaded_mark}"], ["linux"])
        general_tags = compatible_tags((3, minor), f"cp3{minor}", ["linux"])
        self._accepted = {(tag.interpreter, tag.abi) for tag in (*own_tags, *general_tags)}

    def installs(self, file: Distribution) -> bool:
        """Tell whether pip would install this wheel."""
        try:
            allowed = SpecifierSet(file.requires_python).contains(self._newest)
        except InvalidSpecifier:
            allowed = True  # As pip does.
        usable_tags = [tag for tag in file.tags if _is_for_x86_linux(tag.platform)]
        return allowed and any((tag.interpreter, tag.abi) in self._accepted for tag in usable_tags)


def _is_for_x86_linux(platform: str) -> bool:
    """Tell whether a wheel's platform is the one that ROCm is built for."""
    if platform == "any":
        return True
    return platform.startswith(("linux", "manylinux")) and platform.endswith("_x86_64")


def built_for(version: Version) -> str:
    """Return the ROCm version in a local version, in which `+` has become `.`. A commit may come before it."""
    found = re.search(r"(?:^|\.)(?:dev)?rocm(\d.*)", version.local or "")
    return found[1] if found else ""


def _is_built_for(version: Version, rocm: str) -> bool:
    """Say whether a version was built for this ROCm. The package's own commit may also come last."""
    return re.fullmatch(rf"{re.escape(rocm)}(\.git[0-9a-f]{{7,40}})?", built_for(version)) is not None


def pin(package: str, files: Sequence[Distribution], rocm: Version, python: Python) -> Version:
    """Return the newest version that was built for this ROCm. A final release beats any pre-release."""
    wanted = built_for(Version(f"0+rocm{str(rocm).replace('+', '.')}"))
    usable = {file.version for file in files if python.installs(file)}
    found = [version for version in usable if _is_built_for(version, wanted)]
    if found:
        return max(found, key=lambda version: (not version.is_prerelease, version))
    message = f"no Linux wheel of {package} for Python {python.name} was built for ROCm {rocm}"
    if any(_is_built_for(file.version, wanted) for file in files):
        message += ", though the index has that build for another Python or platform"
    candidates = usable or {file.version for file in files}
    offered = {built_for(version) for version in candidates} - {""}
    if not offered:
        raise ControlPlaneError(f"{message}: the index has no ROCm build of it; check the name and the index")
    raise ControlPlaneError(f"{message}. Nearest on offer: {', '.join(_nearest(wanted, offered))}")


def _nearest(wanted: str, offered: set[str], count: int = 5) -> list[str]:
    """Return the offered versions that are closest to the wanted one, from either side in turn."""
    in_order = sorted({wanted, *offered}, key=_with_padded_numbers)
    places = {version: place for place, version in enumerate(in_order)}
    by_distance = sorted(in_order, key=lambda version: abs(places[version] - places[wanted]))
    return [version for version in by_distance if version in offered][:count]


def _with_padded_numbers(version: str) -> str:
    """Return a text that sorts as the version's numbers do."""
    return re.sub(r"\d+", lambda number: number[0].zfill(40), version)
