"""The file of a pack that holds learned durations."""

import os
from collections import defaultdict
from collections.abc import Iterator, Mapping

import tomlkit

from control_plane.common.files import parse_toml, read_text
from control_plane.errors import InputError
from control_plane.model.program import Program
from control_plane.pack.compile.program import compile_pack
from control_plane.pack.read.folders import File, built_in_packs, read_folder, with_parents
from control_plane.planning.estimate import IN_ORDER, exact_word

NAME = "timings.toml"
MARK = "# Written by `control-plane timings`."
_HEADER = f"{MARK} Each figure is the median, in minutes, of jobs that succeeded.\n"

Job = tuple[str, frozenset[str]]  # A group, and the words of a name in any order and case.
Entry = tuple[str, str, float]  # A group, a key and its minutes.


def job_of(group: str, name: str) -> Job:
    """Return what all the spellings of one job's key have in common."""
    return group, frozenset(name.lower().split()) - {"*"}


def _in_any_order(group: str, key: str) -> Job:
    return job_of(group, key.replace(IN_ORDER, " "))


class TimingsFile:
    """A pack's timings.toml, beside the durations that its other files set by hand."""

    def __init__(self, rules: Program) -> None:
        self._folder = rules.origin.folders[0]
        self.path = self._folder / NAME
        own = read_folder(self._folder, [])
        self._others = [file for file in own if file.path != self.path or not self._is_ours()]
        self._earlier = [file for file in own if file not in self._others]
        self._by_hand = {
            job_of(group, key): file.path.name for file in self._others for group, key, _ in _entries(file)
        }

    def _is_ours(self) -> bool:
        return not self.path.is_symlink() and self.path.is_file() and read_text(self.path).startswith(MARK)

    def check_writable(self) -> None:
        """Refuse to write where a user's own work would be lost."""
        if self._folder.resolve().is_relative_to(built_in_packs().resolve()):
            raise InputError(
                f"{self._folder.name} is a built-in pack, which an upgrade replaces. Make a folder with a pack.toml "
                f'that says format = 2 and extends = "{self._folder.name}", and give it with --rules. '
                "Or add --dry-run to print the durations."
            )
        if os.path.lexists(self.path) and not self._is_ours():
            raise InputError(f"{self.path} was not written by this command, so it is left alone. Rename it.")
        if any(file.data.keys() - {"minutes"} for file in self._earlier):
            raise InputError(f"{self.path} holds more than `minutes`. Move the rest to another file of the pack.")

    def set_by_hand_in(self, group: str, key: str) -> str:
        """Name the other file of the pack that measures this job, if one does. Such a job is not learned."""
        return self._by_hand.get(job_of(group, key)) or self._by_hand.get(_in_any_order(group, key), "")

    def text(self, learned: Mapping[tuple[str, str], float]) -> str:
        """Return the file with these minutes, by group and key. It keeps what it knew of jobs not seen again."""
        # A child replaces its parent's entry only under the very same key.
        parents = [file for file in with_parents(self._others, built_in_packs()) if file.depth]
        spelling = {job_of(group, key): key for file in parents for group, key, _ in _entries(file)}
        by_group: dict[str, dict[str, float]] = defaultdict(dict)
        for group, key, minutes in self._merged(learned):
            if not self.set_by_hand_in(group, key):
                written = spelling.get(job_of(group, key), key or "*")
                by_group[group][written] = int(minutes) if minutes == int(minutes) else minutes
        if not by_group:
            return _HEADER
        tables = {group: dict(sorted(by_group[group].items())) for group in sorted(by_group)}
        return f"{_HEADER}\n{tomlkit.dumps({'minutes': tables})}"

    def _merged(self, learned: Mapping[tuple[str, str], float]) -> list[Entry]:
        """Join the learned entries with the earlier ones that they do not replace."""
        earlier = {job_of(*entry[:2]): entry for file in self._earlier for entry in _entries(file)}
        latest = {}
        for (group, key), minutes in learned.items():
            if len(key.split()) > 1 and job_of(group, exact_word(key)) in earlier:
                key = exact_word(key)  # An earlier run had the same words in another order, though these had not.
            latest[job_of(group, key)] = group, key, minutes
        for group, key in learned:
            earlier.pop(_in_any_order(group, key), None)
        return list((earlier | latest).values())

    def write(self, text: str) -> None:
        """Write the file in one step, unless the pack would not load with it."""
        self.check_writable()
        compile_pack(
            [
                *self._others,
                File(name=f"{self._folder.name}/{NAME}", path=self.path, data=parse_toml(text, NAME), depth=0),
            ]
        )
        draft = self._folder / f".{NAME}.{os.getpid()}"
        try:
            draft.write_text(text, encoding="utf-8", newline="\n")
            draft.replace(self.path)
        except OSError as error:
            raise InputError(f"cannot write {self.path}: {error.strerror}; check the folder") from None
        finally:
            if os.path.lexists(draft):
                draft.unlink()


def _entries(file: File) -> Iterator[Entry]:
    for group, table in file.data.get("minutes", {}).items():
        for name, minutes in table.items() if isinstance(table, dict) else [("*", table)]:
            yield group, name, minutes
