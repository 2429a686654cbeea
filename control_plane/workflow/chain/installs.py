"""Works out which files of an index pip would install for a row."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cached_property
from typing import Self

from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.tags import Tag, compatible_tags, cpython_tags
from packaging.version import Version

from control_plane.clients.index import Distribution, matches
from control_plane.errors import clip
from control_plane.model.plan import Row
from control_plane.model.processors import names_arm
from control_plane.model.program import Artifact, Job
from control_plane.model.values import text

MAX_NAMED_VERSIONS = 5  # In a message.
_PLATFORM_TAGS = {
    "linux x86_64": ("linux_x86_64", "manylinux*_x86_64"),
    "linux arm64": ("linux_aarch64", "manylinux*_aarch64"),
    "windows x86_64": ("win_amd64",),
    "windows arm64": ("win_arm64",),
}
_ARM = re.compile("arm64|aarch64", re.IGNORECASE)
_PYTHON = re.compile(r"3\.[0-9]{1,2}t?")  # A t marks a free-threaded build.


class NotInstallable(Exception):
    """An index lacks what a row needs. The message completes a sentence that starts with the index's URL."""


@dataclass(frozen=True, kw_only=True)
class Machine:
    """Where a row installs. A platform or a Python that is not recognised is empty, and rules no file out."""

    platform: str
    python: str

    @classmethod
    def of(cls, job: Job, row: Row, default_platform: str) -> Self:
        """Work out the machine from a row's values and its runner."""
        runner = text(row.get(job.runner_key, job.runner))
        is_arm = names_arm(runner) or any(_ARM.search(text(cell)) for cell in row.values())
        processor = "arm64" if is_arm else "x86_64"
        system = text(row.get("platform") or default_platform).lower()
        platform = f"{system} {processor}"
        if platform not in _PLATFORM_TAGS:
            platform = ""
        python = text(row.get("python_version", ""))
        if not _PYTHON.fullmatch(python):
            python = ""
        return cls(platform=platform, python=python)

    def __str__(self) -> str:
        parts = []
        if self.python:
            parts.append(f"Python {self.python}")
        if self.platform:
            parts.append(self.platform)
        return " on ".join(parts)

    def installs(self, file: Distribution) -> bool:
        """Tell whether pip would take the file here. One with no tags is a source archive."""
        if not self._meets(file.requires_python):
            return False
        return not file.tags or any(map(self._accepts, file.tags))

    def _meets(self, requires_python: str) -> bool:
        if not self.python:
            return True
        newest_patch = f"{self.python.removesuffix('t')}.99"
        try:
            return SpecifierSet(requires_python).contains(newest_patch)
        except InvalidSpecifier:  # pip ignores one too.
            return True

    def _accepts(self, tag: Tag) -> bool:
        if self.python and (tag.interpreter, tag.abi) not in self._python_tags:
            return False
        if not self.platform or tag.platform == "any":
            return True
        return any(fnmatchcase(tag.platform, pattern) for pattern in _PLATFORM_TAGS[self.platform])

    @cached_property
    def _python_tags(self) -> set[tuple[str, str]]:
        """The pairs of an interpreter and an ABI that this Python accepts."""
        minor = int(self.python.removeprefix("3.").removesuffix("t"))
        abi = "cp" + self.python.replace(".", "")
        compiled = cpython_tags((3, minor), [abi], ["any"])
        pure = compatible_tags((3, minor), f"cp3{minor}", ["any"])
        return {(tag.interpreter, tag.abi) for tag in (*compiled, *pure)}


def project_patterns(artifact: Artifact) -> list[str]:
    """Return the patterns of the projects that the artifact's `packages` stand for."""
    return [re.sub(r"\+$", "*", entry) for entry in artifact.packages]


def files_to_install(
    artifact: Artifact, row: Row, machine: Machine, files: Sequence[Distribution]
) -> list[Distribution]:
    """Return one file for each of the artifact's `packages`, or raise NotInstallable.

    An entry that ends in `*` stands for every such project that the index lists, which may be none. One that ends
    in `+` is the same, but needs at least one.
    """
    if not artifact.packages:
        return []
    wanted = _wanted_version(artifact, row)
    chosen: list[Distribution] = []
    for entry, pattern in zip(artifact.packages, project_patterns(artifact), strict=True):
        offered = [file for file in files if matches(file.name, [pattern])]
        if entry.endswith("*") and not offered:
            continue
        chosen.append(_choose(pattern, offered, wanted, machine))
        if pattern.endswith("*"):
            chosen += _choose_for_each_project(offered, wanted, machine)
    if not chosen:
        raise NotInstallable(_lacks(" or ".join(artifact.packages), wanted) + "; it offers no version of it")
    return list(dict.fromkeys(chosen))


def _wanted_version(artifact: Artifact, row: Row) -> Version | None:
    """Return the version that the row asks for, or None if any will do."""
    if not artifact.version_key:
        return None
    given = text(row.get(artifact.version_key, ""))
    try:
        return Version(given)
    except ValueError:
        problem = f"{clip(given, 80)!r}, which is not a version" if given else "empty"
        raise NotInstallable(f"cannot be checked, because the row's {artifact.version_key} is {problem}") from None


def _choose_for_each_project(
    files: Sequence[Distribution], wanted: Version | None, machine: Machine
) -> list[Distribution]:
    chosen = []
    for project in sorted({file.name for file in files}):
        own_files = [file for file in files if file.name == project]
        version = wanted
        # A project that never has a local version, as `jax` beside its plugins, need not have the row's.
        if wanted and not any(file.version.local for file in own_files):
            version = Version(wanted.public)
        chosen.append(_choose(project, own_files, version, machine))
    return chosen


def _choose(name: str, files: Sequence[Distribution], wanted: Version | None, machine: Machine) -> Distribution:
    """Return the file that pip would take from these, or say why it would take none."""
    at_version = [file for file in files if wanted is None or file.version == wanted]
    usable = [file for file in at_version if machine.installs(file)]
    if usable:
        return max(usable, key=lambda file: (file.version, bool(file.tags)))  # pip prefers a wheel.
    if at_version:
        raise NotInstallable(f"{_lacks(name, wanted)} for {machine}; its files are for another Python or platform")
    versions = sorted({file.version for file in files}, reverse=True)
    newest = ", ".join(map(str, versions[:MAX_NAMED_VERSIONS]))
    raise NotInstallable(f"{_lacks(name, wanted)}; it offers {newest or 'no version of it'}")


def _lacks(name: str, wanted: Version | None) -> str:
    if wanted:
        return f"does not offer {name} at exactly {wanted}"
    return f"does not offer {name}"
