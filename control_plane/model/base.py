"""The base of every model, and validation that ends in a message for people."""

from collections.abc import Iterator
from typing import TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError
from pydantic_core import ErrorDetails

from control_plane.errors import InputError, clip
from control_plane.model.key_paths import KeyPath, dotted


class Model(BaseModel):
    """A frozen model that refuses unknown keys."""

    # Deferred, so that a process builds validators only for the models it reads.
    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)


M = TypeVar("M", bound=BaseModel)


def complaints(error: ValidationError) -> Iterator[tuple[KeyPath, str]]:
    """Yield each place that failed, with what is wrong there."""
    for details in error.errors(include_url=False):
        yield details["loc"], _complaint(details)


def _complaint(details: ErrorDetails) -> str:
    """Reword one of pydantic's messages for someone who wrote JSON or TOML, and not Python."""
    if details["type"] == "missing":
        return "this key is required"
    if details["type"] == "extra_forbidden":
        return "unknown key"
    if details["type"] == "value_error":
        return details["msg"].removeprefix("Value error, ")
    wanted = details["msg"].removeprefix("Input ").partition(" or instance of")[0]
    wanted = wanted.replace("valid tuple", "valid list")
    return f"{wanted}, not {clip(repr(details['input']), 60)}"


def parse(model: type[M], data: object, where: str) -> M:
    """Validate data, and raise InputError with the first few complaints. `where` names the data's source."""
    try:
        return model.model_validate(data)
    except ValidationError as error:
        messages = []
        for path, complaint in complaints(error):
            messages.append(f"{dotted(path)}: {complaint}" if path else complaint)
        raise InputError(f"{where}: {'; '.join(messages[:3])}") from None
