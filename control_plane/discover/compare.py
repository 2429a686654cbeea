"""Finds the members that a change alters through manifests and locks, by reading its base and its head."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, field

from control_plane.discover.files import Files
from control_plane.discover.members import Members, members_of
from control_plane.discover.paths import folders_above
from control_plane.discover.protocol import EVERY_MEMBER, Found, Usage
from control_plane.discover.readers import read_source
from control_plane.discover.usage import changed_users
from control_plane.errors import InputError
from control_plane.model.discovery import Link, ManifestChanges, MemberChange, Part, Source, one_of_files

ReadUsage = Callable[[], Usage]


@dataclass(frozen=True, kw_only=True)
class Sides:
    """The files before a change and after it."""

    base: Files
    head: Files


@dataclass(kw_only=True)
class _Findings:
    compared: set[str] = field(default_factory=set)
    members: dict[tuple[Part, str], MemberChange] = field(default_factory=dict)  # By part and file.
    together: list[list[str]] = field(default_factory=list)
    everything: list[str] = field(default_factory=list)
    doubts: list[str] = field(default_factory=list)

    def add(self, part: Part, file: str, why: str) -> None:
        change = MemberChange(component=part.component, part=part.name, file=file, why=why)
        self.members.setdefault((part, file), change)


def compare(sources: Iterable[Source], all_sides: Iterable[Sides], changed: Collection[str]) -> ManifestChanges:
    """Return what differs for each source. A run that answers for several diffs has several pairs of sides."""
    findings = _Findings()
    for sides in all_sides:
        for source in sources:
            _Comparison(source, sides, findings).compare(changed)
    return ManifestChanges(
        compared=sorted(findings.compared),
        members=[findings.members[key] for key in sorted(findings.members)],
        together=findings.together,
        everything=list(dict.fromkeys(findings.everything)),
        doubts=list(dict.fromkeys(findings.doubts)),
    )


class _Comparison:
    """Compares one source on one pair of sides."""

    def __init__(self, source: Source, sides: Sides, findings: _Findings) -> None:
        self._sides = sides
        self._findings = findings
        self._base: Found = read_source(sides.base, source)
        self._head: Found = read_source(sides.head, source)
        self._base_members: Members = members_of(self._base)
        self._head_members: Members = members_of(self._head)

    def compare(self, changed: Collection[str]) -> None:
        doubts = self._head.doubts + [_at_base(doubt) for doubt in self._base.doubts if doubt not in self._head.doubts]
        if doubts:
            self._findings.doubts += doubts
            return
        self._compare_shared_files(changed)
        self._compare_members()
        self._compare_links()
        self._account_for_deleted_members()

    def _compare_shared_files(self, changed: Collection[str]) -> None:
        files_by_reading: dict[tuple[ReadUsage, ReadUsage], list[str]] = {}
        for file in sorted({*self._base.shared, *self._head.shared}.intersection(changed)):
            read_base = self._base.shared.get(file)
            read_head = self._head.shared.get(file)
            if read_base is None or read_head is None:
                side = "base" if read_head else "head"
                self._findings.everything.append(f"{file} serves several members, and the {side} has no such file")
                continue
            files_by_reading.setdefault((read_base, read_head), []).append(file)
        for (read_base, read_head), files in files_by_reading.items():
            self._compare_usage(files, read_base, read_head)
            self._findings.compared.update(files)
            if len(files) > 1 and files not in self._findings.together:
                self._findings.together.append(files)

    def _compare_usage(self, files: list[str], read_base: ReadUsage, read_head: ReadUsage) -> None:
        try:
            head = read_head()
        except InputError as error:
            self._findings.doubts.append(str(error))
            return
        try:
            base = read_base()
        except InputError as error:
            self._findings.doubts.append(_at_base(str(error)))
            return
        for user, why in changed_users(base, head).items():
            if user == EVERY_MEMBER:
                self._findings.everything.append(f"in {one_of_files(files)}, every member {why}")
                continue
            for part in self._head_members.parts_meant_by(user):
                self._findings.add(part, files[0], why)

    def _compare_members(self) -> None:
        """Add each member that is new, or that no longer has some files."""
        for name, member in self._head_members.by_name.items():
            before = self._base_members.by_name.get(name)
            file = member.package.manifest or member.package.folder
            if before is None:
                self._findings.add(Part(name), file, "is a new member")
            elif _taken_in(before.patterns) != _taken_in(member.patterns):
                self._findings.add(Part(name), file, "is built from other folders or files")

    def _compare_links(self) -> None:
        base_links = set(self._base_members.links)
        head_links = set(self._head_members.links)
        for link in self._head_members.links:
            if link not in base_links:
                self._add_link(link, f"now needs {link.used}")
        for link in self._base_members.links:
            if link not in head_links and link.user.component in self._head_members.by_name:
                self._add_link(link, f"no longer needs {link.used}")

    def _add_link(self, link: Link, why: str) -> None:
        self._findings.add(link.user, link.at.file, why)

    def _account_for_deleted_members(self) -> None:
        """Note the folders of deleted members. Each user of one has lost a link, and nothing else needs its files."""
        gone = set()
        for name, member in self._base_members.by_name.items():
            if name not in self._head_members.by_name and member.package.owns_folder:
                gone.add(member.package.folder)
        if not gone:
            return
        for path in self._sides.head.paths:
            gone.difference_update([path, *folders_above(path)])
        self._findings.compared |= gone


def _at_base(doubt: str) -> str:
    return f"at the base, {doubt}"


def _taken_in(patterns: Iterable[str]) -> set[str]:
    return {pattern for pattern in patterns if not pattern.startswith("!")}
