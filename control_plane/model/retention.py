"""What a pack allows the command `prune` to delete."""

from dataclasses import dataclass


@dataclass(frozen=True, kw_only=True)
class Retention:
    """One table under `retention` in the pack."""

    rolling_tag: str
    dated_tags: str  # A regular expression for the whole tag.
    days: int
