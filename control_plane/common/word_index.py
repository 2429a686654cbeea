"""Finds the items whose words are all in a name, without trying each item."""

from collections.abc import Iterable, Iterator, Set
from typing import Generic, TypeVar

T = TypeVar("T")


class WordIndex(Generic[T]):
    """A tree in which each item lies at the end of the path that its sorted words spell."""

    def __init__(self) -> None:
        self._items: list[T] = []
        self._below: dict[str, WordIndex[T]] = {}

    def add(self, words: Iterable[str], item: T) -> None:
        node = self
        for word in sorted(set(words)):
            if word not in node._below:
                node._below[word] = WordIndex()
            node = node._below[word]
        node._items.append(item)

    def within(self, words: Set[str]) -> Iterator[T]:
        """Yield each item whose words are all among these, in no particular order."""
        pending = [self]
        while pending:
            node = pending.pop()
            yield from node._items
            pending += [node._below[word] for word in node._below.keys() & words]
