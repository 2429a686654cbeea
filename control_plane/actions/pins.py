"""Reads a pin: the name of an action, a called workflow or an image, with the version of it that runs."""

import re
from dataclasses import dataclass

_ACTION = re.compile(r"(?P<name>[\w-][\w.-]*/[\w./-]+)(?P<version>@[^\s#$@]+)", re.ASCII)
# A colon before the first slash gives a registry's port. An image may have no tag and no digest.
_IMAGE = re.compile(
    r"(?P<name>(docker://)?([\w.-]+:[0-9]+/)?[\w./-]+)(?P<version>(:\w[\w.-]*)?(@\w+:[0-9a-f]+)?)", re.ASCII
)
_HASH = re.compile(r"@([0-9a-f]{40}|[0-9a-f]{64}|\w+:[0-9a-f]+)$")
_NUMBERS = re.compile(r"[0-9]{1,9}(\.[0-9]{1,9})*")
_WORD = re.compile(r"[a-z]+")
_WORDS_OF_ANY_VERSION = frozenset(("v", "a", "b", "alpha", "beta", "rc", "pre"))


@dataclass(frozen=True, kw_only=True)
class Pinned:
    """What a `uses` or an image says."""

    name: str  # In lower case.
    version: str  # With its @ or its colon.
    is_image: bool
    comment: str = ""  # Beside a hash, this names the version.

    @property
    def is_hash(self) -> bool:
        return bool(_HASH.search(self.version))

    @property
    def tag(self) -> str:
        return _HASH.sub("", self.version)

    @property
    def variant(self) -> set[str]:
        """The words of its tag that say which thing it is, such as `slim`, and not which version of it."""
        tag = self.tag.lower()
        if self.is_image:  # A release's name may come first, as in noble-20250101.
            tag = _NUMBERS.split(tag, maxsplit=1)[-1]
        return set(_WORD.findall(tag)) - _WORDS_OF_ANY_VERSION

    @property
    def numbers(self) -> tuple[int, ...]:
        """The numbers of its version, or none if neither its tag nor the comment on its hash has any."""
        found = _NUMBERS.search(self.tag or self.comment)
        if not found:
            return ()
        return tuple(int(number) for number in found[0].split("."))

    def could_follow(self, old: "Pinned") -> bool:
        """Tell whether a bot would move the old pin to this. Another branch or variant is a person's choice."""
        if self.is_hash and (not self.tag or not old.tag):
            return True
        if not self.numbers:  # Images also have versions that go by name, such as Debian's.
            return self.is_image and bool(self.tag and old.tag) and not old.numbers
        if self.is_image:
            return bool(old.numbers) and self.variant == old.variant
        return bool(old.numbers or old.is_hash) and self.variant <= old.variant

    def is_ahead_of(self, other: "Pinned") -> bool:
        """Tell whether this is plainly a later version than the other, or the other's tag fixed to a hash."""
        if self.numbers and other.numbers and self.numbers != other.numbers:
            return self.numbers > other.numbers
        return self.is_hash and not other.is_hash


def read_pin(text: str, comment: str = "", *, is_image: bool) -> Pinned | None:
    """Read a `uses` or an image. Return None for one that is local, holds an expression, or is malformed."""
    is_image = is_image or text.startswith("docker://")
    pattern = _IMAGE if is_image else _ACTION
    found = pattern.fullmatch(text)
    if not found:
        return None
    return Pinned(name=found["name"].lower(), version=found["version"], is_image=is_image, comment=comment)
