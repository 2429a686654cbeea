"""Says where in a pack something was written."""

from dataclasses import dataclass

from control_plane.model.key_paths import KeyPath, dotted


@dataclass(frozen=True, kw_only=True)
class Location:
    """A key in one of a pack's files. It prints as `ci-rules/jobs.toml: jobs.build.drop[0]`."""

    file: str = ""  # The file's short name. Empty if the key may be in any of the pack's files, or in none.
    keys: KeyPath = ()
    line: int = 0  # For a file of the checkout that has no keys, such as go.mod.

    def __str__(self) -> str:
        if not self.file:
            return self.dotted_keys
        return f"{self.file}: {self.dotted_keys}"

    def __bool__(self) -> bool:
        return bool(self.file or self.keys)

    @property
    def dotted_keys(self) -> str:
        return dotted(self.keys)

    def child(self, *keys: str | int) -> "Location":
        """Return the location of a key inside this one."""
        return Location(file=self.file, keys=(*self.keys, *keys))


NOWHERE = Location()  # For what the compiler adds, and no pack wrote.
ALL_STAGES = Location(keys=("stages",))
ALL_LABELS = Location(keys=("labels",))
