"""States the types that a pack's values may have. pydantic checks them."""

from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from typing import Any

from pydantic import TypeAdapter, ValidationError

from control_plane.errors import clip
from control_plane.model.runner import PackRunner


class SettingType(StrEnum):
    """What an input, a label's `*` or a catalog's key gives as its `type`."""

    TEXT = "text"
    BOOLEAN = "boolean"
    NUMBER = "number"
    LIST = "list"
    URL = "url"
    # Only a catalog's key may have these.
    MAP = "map"
    RUNNERS = "runners"
    # Only an input may have these.
    LABELS = "labels"
    CALLER = "caller"
    FOLDERS = "folders"
    OVERRIDES = "overrides"


# The planner itself reads an input of these types, so no rule needs to.
READ_BY_THE_PLANNER = (SettingType.LABELS, SettingType.CALLER, SettingType.FOLDERS, SettingType.OVERRIDES)


@dataclass(frozen=True, kw_only=True)
class ValueType:
    """A type, and the words that messages use for it."""

    annotation: Any
    words: str

    @cached_property
    def _adapter(self) -> TypeAdapter[Any]:
        return TypeAdapter(self.annotation)

    def checked(self, value: object) -> Any:
        """Return the value if it has this type, and raise ValueError if not. Nothing is converted: "1" is no number."""
        try:
            return self._adapter.validate_python(value, strict=True)
        except ValidationError as error:
            match error.errors()[0]["loc"], value:
                case (int(index), "count" | "weight" as key, *_), list(runners):
                    label = clip(runners[index]["label"], 60)
                    raise ValueError(f"The {key} of {label} must be a number, and not below 0.") from None
            raise ValueError(must_be(self.words, value)) from None


TEXT = ValueType(annotation=str, words="text")
BOOLEAN = ValueType(annotation=bool, words="true or false")
NUMBER = ValueType(annotation=int, words="a whole number")

# What a catalog's key may give as its `type`.
VALUE_TYPES = {
    SettingType.TEXT: TEXT,
    SettingType.URL: ValueType(annotation=str, words="a URL"),
    SettingType.BOOLEAN: BOOLEAN,
    SettingType.NUMBER: NUMBER,
    SettingType.LIST: ValueType(annotation=list[str], words="a list of text"),
    SettingType.MAP: ValueType(annotation=dict[str, str], words="a table of text"),
    SettingType.RUNNERS: ValueType(
        annotation=list[PackRunner], words="a list of runners, each with a label and perhaps a count or a weight"
    ),
}


def must_be(wanted: str, value: object) -> str:
    """Return the message for a value that is not what is wanted."""
    written = repr(value)
    if isinstance(value, bool):
        written = written.lower()
    message = f"It must be {wanted}, not {clip(written, 60)}."
    if isinstance(value, float):
        return f"{message} Put a version in quotes."
    return message
