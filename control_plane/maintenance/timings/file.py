"""Reads and writes the file of a pack that holds learned durations."""

import os
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import tomlkit

from control_plane.common.files import parse_toml, read_text
from control_plane.errors import InputError
from control_plane.maintenance.timings.keys import ANY_JOB, DurationKey, JobWords
from control_plane.model.program import Program
from control_plane.pack.compile.program import compile_pack
from control_plane.pack.read.folders import File, built_in_packs, read_folder, with_parents

NAME = "timings.toml"
MARK = "# Written by `control-plane timings`."
_HEADER = f"{MARK} Each figure is the median, in minutes, of jobs that succeeded.\n"


@dataclass(frozen=True, kw_only=True)
class _Duration:
    key: DurationKey
    minutes: float


class TimingsFile:
    """A pack's timings.toml, beside the durations that its other files set by hand."""

    def __init__(self, rules: Program) -> None:
        self._folder = rules.origin.folders[0]
        self._discovery = rules.discovery
        self.path = self._folder / NAME
        self._others: list[File] = []  # The files that people wrote.
        self._earlier: list[File] = []  # The file that this command wrote before, if there is one.
        for file in read_folder(self._folder, []):
            if file.path == self.path and self._is_ours():
                self._earlier.append(file)
            else:
                self._others.append(file)

        self._set_by_hand: dict[JobWords, str] = {}  # Each job with the name of the file that gives its duration.
        for file in self._others:
            for job in _durations_in([file]):
                self._set_by_hand[job] = file.path.name

    def _is_ours(self) -> bool:
        """Tell whether this command wrote the file."""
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

    def set_by_hand_in(self, key: DurationKey) -> str:
        """Return the name of another file of the pack that gives this job's duration, or empty text if none does."""
        for spelling in (key, key.in_any_order()):
            if spelling.job_words() in self._set_by_hand:
                return self._set_by_hand[spelling.job_words()]
        return ""

    def text(self, learned: Mapping[DurationKey, float]) -> str:
        """Return the file's text with the learned minutes. It keeps the durations of jobs that were not seen again."""
        parents = [file for file in with_parents(self._others, built_in_packs()) if file.depth]
        inherited = _durations_in(parents)
        by_group: dict[str, dict[str, float]] = defaultdict(dict)
        for job, duration in self._with_earlier(learned).items():
            if self.set_by_hand_in(duration.key):
                continue
            name = duration.key.name or ANY_JOB
            if job in inherited:  # A child replaces its parent's duration only under the very same key.
                name = inherited[job].key.name
            by_group[job.group][name] = _without_zero_fraction(duration.minutes)
        if not by_group:
            return _HEADER

        tables = {}
        for group in sorted(by_group):
            tables[group] = dict(sorted(by_group[group].items()))
        return f"{_HEADER}\n{tomlkit.dumps({'minutes': tables})}"

    def _with_earlier(self, learned: Mapping[DurationKey, float]) -> dict[JobWords, _Duration]:
        """Return the learned durations, and the earlier ones that they do not replace."""
        earlier = _durations_in(self._earlier)
        latest = {}
        for key, minutes in learned.items():
            # If earlier runs had these words in several orders, the key keeps its order, though these runs had one.
            has_several_words = len(key.name.split()) > 1
            if has_several_words and key.in_fixed_order().job_words() in earlier:
                key = key.in_fixed_order()
            latest[key.job_words()] = _Duration(key=key, minutes=minutes)
        for key in learned:
            earlier.pop(key.in_any_order().job_words(), None)
        return earlier | latest

    def write(self, text: str) -> None:
        """Write the file in one step, unless the pack would not load with it."""
        self.check_writable()
        new_file = File(name=f"{self._folder.name}/{NAME}", path=self.path, data=parse_toml(text, NAME), depth=0)
        compile_pack([*self._others, new_file], lambda _: self._discovery)
        draft = self._folder / f".{NAME}.{os.getpid()}"
        try:
            draft.write_text(text, encoding="utf-8", newline="\n")
            draft.replace(self.path)
        except OSError as error:
            raise InputError(f"{self.path} cannot be written: {error.strerror}. Check its folder.") from None
        finally:
            if os.path.lexists(draft):
                draft.unlink()


def _durations_in(files: Iterable[File]) -> dict[JobWords, _Duration]:
    """Return the durations in the files' `minutes`. Of several for one job, the last is kept."""
    durations = {}
    for file in files:
        for group, written in file.data.get("minutes", {}).items():
            by_name = written if isinstance(written, dict) else {ANY_JOB: written}
            for name, minutes in by_name.items():
                key = DurationKey(group=group, name=name)
                durations[key.job_words()] = _Duration(key=key, minutes=minutes)
    return durations


def _without_zero_fraction(minutes: float) -> float:
    """Turn 12.0 into 12, which is how a person would write it."""
    if minutes == int(minutes):
        return int(minutes)
    return minutes
