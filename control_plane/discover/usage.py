"""Compares what members take from a shared file, such as a lock, on the two sides of a change."""

from collections.abc import Collection
from dataclasses import dataclass

from control_plane.discover.protocol import Item, Usage
from control_plane.errors import clip
from control_plane.model.discovery import Part
from control_plane.model.graph import Closure, Graph

_MAX_NAMED = 3


@dataclass(frozen=True, kw_only=True)
class _Way:
    """Items that each use the next, and how the last of them differs."""

    names: tuple[str, ...]
    difference: str

    def __str__(self) -> str:
        steps = [f"uses {clip(name)}" for name in self.names]
        return ", which ".join([*steps, self.difference])


def changed_users(base: Usage, head: Usage) -> dict[Part, str]:
    """Return each part whose closure differs, with the way to a difference as the end of a sentence about the part."""
    differing = [name for name in sorted({*base.items, *head.items}) if base.items.get(name) != head.items.get(name)]
    uses = Graph({name: sorted(item.uses) for name, item in head.items.items()})
    # If a part's closure differs, then an item that differs is in it at the head.
    reaching = uses.reversed().closure(differing)
    nearest_first = {name: place for place, name in enumerate(reaching)}
    ways = _ways_to_differences(reaching, base, head)

    changed = {}
    for part in sorted({*base.users, *head.users}):
        before = set(base.users.get(part, ()))
        after = set(head.users.get(part, ()))
        if before != after:
            changed[part] = _other_uses(before, after)
            continue
        leading = [name for name in after if name in reaching]
        if leading:
            changed[part] = str(ways[min(leading, key=nearest_first.__getitem__)])
    return changed


def _ways_to_differences(reaching: Closure[str], base: Usage, head: Usage) -> dict[str, _Way]:
    """Return the way from each item to the nearest one that differs. Each is one step more than an earlier one."""
    ways: dict[str, _Way] = {}
    for name, nearer in reaching.items():
        if nearer is None:
            ways[name] = _Way(names=(name,), difference=_difference(base.items.get(name), head.items.get(name)))
            continue
        names = (name, *ways[nearer].names)
        if len(names) > _MAX_NAMED:
            names = (name, "…", names[-1])
        ways[name] = _Way(names=names, difference=ways[nearer].difference)
    return ways


def _difference(before: Item | None, after: Item | None) -> str:
    if before is None:
        return "is new"
    if after is None:
        return "is gone"
    if before.uses != after.uses:
        return _other_uses(before.uses, after.uses)
    return "changed"


def _other_uses(before: Collection[str], after: Collection[str]) -> str:
    added = _named(set(after).difference(before))
    removed = _named(set(before).difference(after))
    if added and removed:
        return f"now uses {added} in place of {removed}"
    if added:
        return f"now uses {added}"
    return f"no longer uses {removed}"


def _named(names: set[str]) -> str:
    shown = [clip(name) for name in sorted(names)[:_MAX_NAMED]]
    if len(names) > _MAX_NAMED:
        shown.append(f"{len(names) - _MAX_NAMED:,} more")
    return " and ".join(shown)
