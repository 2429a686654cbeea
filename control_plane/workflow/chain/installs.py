"""Works out which files of an index pip would install for a row."""

import re
from collections.abc import Sequence
from contextlib import suppress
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

_PLATFORM_TAGS = {
    "linux x86_64": ("linux_x86_64", "manylinux*_x86_64"),
    "linux arm64": ("linux_aarch64", "manylinux*_aarch64"),
    "windows x86_64": ("win_amd64",),
    "windows arm64": ("win_arm64",),
}
_ARM = re.compile("arm64|aarch64", re.IGNORECASE)


class NotInstallable(Exception):
    """The message completes a sentence that starts with the index's URL."""


@dataclass(frozen=True)
class Machine:
    """Where a row installs. A platform or a Python that is not recognised rules no file out."""

    platform: str
    python: str

    @classmethod
    def of(cls, job: Job, row: Row, default_platform: str) -> Self:
        """Work out the machine from a row's values and its runner."""
        runner = text(row.get(job.runner_key, job.runner))
        is_arm = names_arm(runner) or any(_ARM.search(text(cell)) for cell in row.values())
        system = text(row.get("platform") or default_platform).lower()
        platform = f"{system} {'arm64' if is_arm else 'x86_64'}"
        python = text(row.get("python_version", ""))
        return cls(
            platform if platform in _PLATFORM_TAGS else "",
            python if re.fullmatch(r"3\.\d{1,2}t?", python, re.ASCII) else "",
        )

    def __str__(self) -> str:
        return " on ".join(filter(None, [self.python and f"Python {self.python}", self.platform]))

    def installs(self, file: Distribution) -> bool:
        with suppress(InvalidSpecifier):  # pip ignores one too.
            if self.python and not SpecifierSet(file.requires_python).contains(f"{self.python.rstrip('t')}.99"):
                return False
        return not file.tags or any(map(self._accepts, file.tags))

    def _accepts(self, tag: Tag) -> bool:
        platforms = ("any", *_PLATFORM_TAGS.get(self.platform, ("*",)))
        on_platform = any(fnmatchcase(tag.platform, platform) for platform in platforms)
        return on_platform and (not self.python or (tag.interpreter, tag.abi) in self._python_tags)

    @cached_property
    def _python_tags(self) -> set[tuple[str, str]]:
        minor, abi = int(self.python[2:].rstrip("t")), f"cp{self.python.replace('.', '')}"
        tags = [*cpython_tags((3, minor), [abi], ["any"]), *compatible_tags((3, minor), f"cp3{minor}", ["any"])]
        return {(tag.interpreter, tag.abi) for tag in tags}


def project_patterns(artifact: Artifact) -> list[str]:
    return [re.sub(r"\+$", "*", entry) for entry in artifact.packages]


def files_to_install(
    artifact: Artifact, row: Row, machine: Machine, files: Sequence[Distribution]
) -> list[Distribution]:
    """One file for each of the artifact's `packages`.

    An entry that ends in `*` stands for every such project that the index lists, which may be none. One that ends
    in `+` is the same, but needs at least one.
    """
    if not artifact.packages:
        return []
    wanted = _wanted_version(artifact, row)
    chosen: list[Distribution] = []
    for entry, pattern in zip(artifact.packages, project_patterns(artifact), strict=True):
        offered = [file for file in files if matches(file.name, [pattern])]
        if offered or not entry.endswith("*"):
            chosen.append(_choose(pattern, offered, wanted, machine))
        if pattern.endswith("*"):
            for name in sorted({file.name for file in offered}):
                own = [file for file in offered if file.name == name]
                chosen.append(_choose(name, own, _version_beside(own, wanted), machine))
    return list(dict.fromkeys(chosen)) or [_choose(" or ".join(artifact.packages), [], wanted, machine)]


def _wanted_version(artifact: Artifact, row: Row) -> Version | None:
    given = text(row.get(artifact.version_key, ""))
    try:
        return Version(given) if artifact.version_key else None
    except ValueError:
        problem = f"{clip(given, 80)!r}, which is not a version" if given else "empty"
        raise NotInstallable(f"cannot be checked, because the row's {artifact.version_key} is {problem}") from None


def _version_beside(files: Sequence[Distribution], wanted: Version | None) -> Version | None:
    """A project that never has a local version, as `jax` beside its plugins, need not have the row's."""
    return wanted if wanted is None or any(file.version.local for file in files) else Version(wanted.public)


def _choose(name: str, files: Sequence[Distribution], wanted: Version | None, machine: Machine) -> Distribution:
    current = [file for file in files if wanted in (None, file.version)]
    if usable := [file for file in current if machine.installs(file)]:
        return max(usable, key=lambda file: (file.version, bool(file.tags)))  # pip prefers a wheel.
    lacking = f"does not offer {name}{f' at exactly {wanted}' if wanted else ''}"
    if current:
        raise NotInstallable(f"{lacking} for {machine}; its files are for another Python or platform")
    newest = sorted({file.version for file in files}, reverse=True)[:5]
    raise NotInstallable(f"{lacking}; it offers {', '.join(map(str, newest)) or 'no version of it'}")
