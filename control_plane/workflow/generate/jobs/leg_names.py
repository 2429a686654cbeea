"""Gives each leg of a matrix a name of its own, within what GitHub's list of a run's jobs shows."""

from collections.abc import Collection
from dataclasses import dataclass

from control_plane.actions.expressions import ANY_KEY, expressions_in, references_inside
from control_plane.actions.job_names import MAX_LISTED, leg_name, private_keys
from control_plane.model.program import Job, Program
from control_plane.model.values import text
from control_plane.workflow.generate.leeway import Either, either
from control_plane.workflow.generate.parts import cell, expression
from control_plane.workflow.possible_values import UNKNOWN, PossibleValues
from control_plane.workflow.rows import all_axes, has_one_row, key_of

MAX_NUMBERED_GROUP = MAX_LISTED - len(" (row99.255:")  # A longer name of a group pushes the number out of view.


@dataclass(frozen=True, kw_only=True)
class _Shown:
    """The row keys that a leg's name shows."""

    named: list[str]  # Those of the row's name.
    added: list[str]  # One for each loop that the row's name leaves out.

    @property
    def keys(self) -> list[str]:
        return [*self.named, *self.added]

    @property
    def words(self) -> list[str]:
        """Each added key is one word, KEY-VALUE, so that nothing takes it for a word of another row's name."""
        return [*map(cell, self.named), *(f"{key}-{cell(key)}" for key in self.added)]


def name_of_job(program: Program, group: str, stage_number: int | None = None) -> str | Either:
    """Return the `name` of a group's job, or empty text if its id will do.

    It has the leg's place in the matrix, unless the row's values suffice.
    """
    job = program.jobs[group]
    if not job.cells:
        return str(job.steps.get("name", ""))
    place = expression("strategy.job-index")
    if stage_number is not None:
        place = f"{stage_number}.{place}"
    if "name" in job.steps:
        return _completed_name(program, group, place)

    shown = _shown_keys(program, job)
    plain = leg_name(group, shown.words)
    numbered = leg_name(group, shown.words, place=place)
    whole_row_name = leg_name(group, map(cell, _row_name_keys(job)))
    written = numbered if needs_number(program, group) else plain
    # A name changes nothing that a job does, so a file may have any of these.
    return either(written, plain, numbered, whole_row_name)


def _completed_name(program: Program, group: str, place: str) -> str:
    """Return the pack's own name for a group's legs. What it lacks to tell them apart follows it in brackets."""
    job = program.jobs[group]
    name: str = job.steps["name"]
    # To a name with no expression, GitHub would add every value of the row.
    if expressions_in(name) and not loops_not_shown(program, job, name):
        return name
    in_name = _keys_read_by(job, name)
    shown = _shown_keys(program, job)
    words = [word for key, word in zip(shown.keys, shown.words, strict=True) if key not in in_name]
    is_numbered = needs_number(program, group) or not words
    return leg_name(name, words, place=place if is_numbered else "")


def loops_not_shown(program: Program, job: Job, template: str) -> list[str]:
    """Return the slots of the loops whose rows may all give a text with expressions the same value."""
    has_place = ("strategy", "job-index") in references_inside(template)
    if has_place:  # A stage may have a job of its own, in which places start again.
        loops = [slot for slot in _varying_loops(program, job) if slot == job.stage]
    else:
        loops = _varying_loops(program, job)

    read = _keys_read_by(job, template)
    missing = []
    for slot in loops:
        own_key = key_of(program, job, slot)
        telling_keys = [own_key] if own_key else _keys_that_read(program, job, slot, except_for=())
        if read.isdisjoint(telling_keys):
            missing.append(slot)
    return missing


def _keys_read_by(job: Job, template: str) -> set[str]:
    read = {(*reference, ANY_KEY)[:2] for reference in references_inside(template)}
    return {key for key in job.cells if read & {("matrix", key.lower()), ("matrix", ANY_KEY)}}


def needs_number(program: Program, group: str) -> bool:
    """Tell whether the values that a name shows might not tell the group's legs apart."""
    job = program.jobs[group]
    shown = _shown_keys(program, job)
    if not shown.keys:
        return True  # To a name with no expression, GitHub would add every value of the row.
    loops = _varying_loops(program, job)
    if has_one_row(job) or not loops:
        return False
    if any(key_of(program, job, slot) not in shown.keys for slot in loops):
        return True
    opening = job.steps.get("name", group)
    room = MAX_LISTED - len(f"{opening} (") - sum(len(key) + 1 for key in shown.added)
    return not _are_short_words(PossibleValues(program, job), shown.keys, room)


def _row_name_keys(job: Job) -> list[str]:
    return list(job.named_by or list(job.cells)[:3])


def _varying_loops(program: Program, job: Job) -> list[str]:
    values = PossibleValues(program, job)
    return [axis.slot for axis in all_axes(program, job) if values.varies(axis.slot)]


def _shown_keys(program: Program, job: Job) -> _Shown:
    private = private_keys(program, job)
    named = [key for key in _row_name_keys(job) if key not in private]
    added: list[str] = []
    for slot in _varying_loops(program, job):
        readers = _keys_that_read(program, job, slot, except_for={*private, *job.consumed})
        if readers and set(readers).isdisjoint([*named, *added]):
            own_key = key_of(program, job, slot)
            added.append(own_key if own_key and own_key not in private else readers[0])
    return _Shown(named=named, added=added)


def _keys_that_read(program: Program, job: Job, loop_slot: str, *, except_for: Collection[str]) -> list[str]:
    readers = [key for key, slot in job.cells.items() if loop_slot in program.facts[slot].reads]
    return [key for key in readers if key not in except_for]


def _are_short_words(values: PossibleValues, keys: list[str], room: int) -> bool:
    """Tell whether each key always holds one word, and the longest words fit together."""
    length = 0
    for key in keys:
        possible = values.of_key(key)
        if UNKNOWN in possible:
            return False
        spellings = [text(value) for value in possible]
        if any(spelling.split() != [spelling] for spelling in spellings):
            return False
        length += 1 + max(map(len, spellings), default=0)
    return length <= room
