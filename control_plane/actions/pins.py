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
    def numbers(self) -> tuple[int, ...]:
        """The numbers of its version, or none if neither its tag nor the comment on its hash has any."""
        tag = _HASH.sub("", self.version) or self.comment
        found = _NUMBERS.search(tag)
        if not found:
            return ()
        return tuple(int(number) for number in found[0].split("."))

    @property
    def could_be_a_bots(self) -> bool:
        """Whether a bot moves pins to such a version. An action's `@main` or `@nightly` is a person's choice."""
        if self.is_image:
            return bool(self.version)
        return self.is_hash or bool(self.numbers)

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
