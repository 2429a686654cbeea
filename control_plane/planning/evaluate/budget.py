"""Limits how much text the rules may make. Facts that each double the last would soon fill the memory."""

from collections.abc import Iterable
from typing import Any

from control_plane.errors import InputError

MAX_CHARACTERS = 20_000_000
OBJECT_SIZE = 200  # What a JSON object counts for: about the memory that it takes.
_ITEM_SIZE = 8


class Budget:
    """Counts the text that one phase makes."""

    def __init__(self) -> None:
        self._left = MAX_CHARACTERS

    def spend(self, characters: int) -> None:
        """Count some text, and raise InputError if the phase has now made too much."""
        self._left -= characters
        if self._left < 0:
            raise InputError(
                f"The rules make more than {MAX_CHARACTERS:,} characters of text for this run. "
                "Look for facts that repeat one another, or for a very long value in many rows."
            )

    def spend_on_list(self, items: tuple[Any, ...]) -> None:
        """Count a list's items and their text."""
        self.spend(_ITEM_SIZE * len(items))
        self.spend_on_texts(items)

    def spend_on_texts(self, values: Iterable[object]) -> None:
        """Count those of the values that are text."""
        self.spend(sum([len(value) for value in values if isinstance(value, str)]))
