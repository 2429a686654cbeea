"""The base of every model, and validation that ends in a message for people."""

from collections.abc import Iterator
from typing import TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError

from control_plane.errors import InputError, clip
from control_plane.model.key_paths import KeyPath, dotted


class Model(BaseModel):
    # Deferred, so that a process builds validators only for the models it reads.
    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)


M = TypeVar("M", bound=BaseModel)


def complaints(error: ValidationError) -> Iterator[tuple[KeyPath, str]]:
    """Each place that failed, with what is wrong there."""
    for item in error.errors(include_url=False):
        message = item["msg"].removeprefix("Value error, ")
        if item["type"] == "missing":
            message = "this key is required"
        elif item["type"] == "extra_forbidden":
            message = "unknown key"
        elif item["type"] != "value_error":
            message = message.split(" or instance of")[0].replace("valid tuple", "valid list")
            message = f"{message.removeprefix('Input ')}, not {clip(repr(item['input']), 60)}"
        yield item["loc"], message


def parse(model: type[M], data: object, where: str) -> M:
    try:
        return model.model_validate(data)
    except ValidationError as error:
        found = [f"{dotted(path)}: {text}" if path else text for path, text in complaints(error)]
        raise InputError(f"{where}: {'; '.join(found[:3])}") from None
