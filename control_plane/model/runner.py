"""A runner of a pool, as gathered facts and packs give it."""

from typing import Annotated

from pydantic import ConfigDict, Field

from control_plane.model.base import Model


class Runner(Model):
    """A member of a pool. It weighs `count` if that is given, else `weight`."""

    model_config = ConfigDict(extra="ignore", allow_inf_nan=False)

    label: str = Field(min_length=1)
    count: int | None = Field(default=None, ge=0)
    weight: float | None = Field(default=None, ge=0)


class PackRunner(Runner):
    """A runner that a pack lists. Only there may `count` be a fraction."""

    count: Annotated[int, Field(ge=0)] | Annotated[float, Field(ge=0)] | None = None  # type: ignore[assignment]
