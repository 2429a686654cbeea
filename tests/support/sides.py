"""Lets a reader look at folders of files, which is much quicker than planning in a repository."""

import tempfile
from pathlib import Path

from control_plane.discover.compare import Sides, compare
from control_plane.discover.files import WorkingFiles
from control_plane.discover.members import members_of
from control_plane.discover.readers import read_source
from control_plane.model.discovery import Source
from control_plane.pack.compile.patterns import compile_pattern


class Folders:
    """Files are given as text or bytes by their paths. One whose content is None is left out."""

    def __init__(self, scratch, reader, root="."):
        self.scratch = scratch
        self.source = Source(reader=reader, root=root)

    def read(self, files):
        return read_source(self._write(files), self.source)

    def members(self, files):
        return set(self._members(files).by_name)

    def links(self, files):
        """Return each link as text, such as `app[(dev)] -> lib[fast]`, with its location."""
        return {f"{_text(link.user)} -> {_text(link.used)}": link.at for link in self._members(files).links}

    def compare(self, before, changes):
        sides = Sides(base=self._write(before), head=self._write(before | changes))
        return compare([self.source], [sides], set(changes))

    def changed(self, before, changes):
        """Return the parts that some changes alter through shared files and links, or "everything"."""
        result = self.compare(before, changes)
        assert result.doubts == []
        if result.everything:
            return "everything"
        return {f"{one.component}[{one.part}]" if one.part else one.component for one in result.members}

    def assert_usable(self, before, changes):
        """Check that odd files give members with valid patterns, and that each doubt names a file."""
        after = before | changes
        members = members_of(self.read(after)).by_name
        assert members
        for member in members.values():
            for pattern in member.patterns:
                compile_pattern(pattern)
        doubts = self.compare(before, changes).doubts
        for doubt in doubts:
            assert doubt.partition(":")[0] in after, doubt
        return doubts

    def _members(self, files):
        found = self.read(files)
        assert found.doubts == []
        return members_of(found)

    def _write(self, files):
        folder = Path(tempfile.mkdtemp(dir=self.scratch))
        for path, content in files.items():
            if content is not None:
                (folder / path).parent.mkdir(parents=True, exist_ok=True)
                (folder / path).write_bytes(content.encode() if isinstance(content, str) else content)
        return WorkingFiles(folder)


def _text(part):
    return f"{part.component}[{part.name}]" if part.name else part.component
