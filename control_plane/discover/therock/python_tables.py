"""Reads the tables at the top level of a Python module. The module is parsed, and never run."""

import ast
import re
import warnings
from collections.abc import Collection
from functools import cache, lru_cache
from typing import Any, TypeVar, cast

from pydantic import BaseModel, ConfigDict, TypeAdapter, ValidationError
from pydantic_core import ErrorDetails

from control_plane.common.files import MEBIBYTE
from control_plane.discover.files import Files
from control_plane.discover.therock.python_names import ModuleNames
from control_plane.discover.therock.python_values import MAX_STEPS, Evaluator, Table, TooLarge, Unread
from control_plane.errors import InputError, clip
from control_plane.model.key_paths import KeyPath, dotted
from control_plane.model.location import Location

MAX_CHARACTERS = MEBIBYTE  # TheRock's longest script with a table has 50,000.
# Python parses a number of any length in another base, and then refuses to print it.
_OVERLONG_NUMBER = re.compile(r"0[xob][0-9a-f_]{1001}", re.IGNORECASE)

T = TypeVar("T")


class Row(BaseModel):
    """The base of the models of a table's rows. A key that it lacks is kept, so that it can be reported."""

    model_config = ConfigDict(extra="allow", frozen=True, defer_build=True)


class PythonTables:
    """The tables of one module. A failure is an InputError that names the file, the line and the cause."""

    def __init__(self, files: Files, path: str) -> None:
        self._path = path
        text = files.text(path)
        if len(text) > MAX_CHARACTERS:
            raise InputError(f"{path}: it has more than {MAX_CHARACTERS:,} characters")
        if _OVERLONG_NUMBER.search(text):
            raise InputError(f"{path}: it has a number of more than 1,000 digits")
        self._names = _module_names(text, path)
        self._values: dict[str, Any] = {}

    def has(self, name: str) -> bool:
        """Tell whether the module sets a name, in whatever way."""
        return self._names.line_of(name) > 0

    @property
    def names(self) -> list[str]:
        """Return the names that the module assigns at its top level."""
        return list(self._names.assignments)

    def read(self, name: str, shape: type[T]) -> T:
        """Return a table in the given shape. Only the values that the shape asks for need to be readable."""
        if not self.has(name):
            raise InputError(f"{self._path}: it has no table {name}")
        self._values[name] = self._evaluated(name)
        try:
            return cast(T, _adapter(cast(type, shape)).validate_python(self._values[name]))
        except ValidationError as error:
            raise InputError(self._complaint(name, error.errors()[0])) from None

    def at(self, name: str, *keys: str | int) -> Location:
        """Return where a key of a table that was read is written."""
        line = self._names.line_of(name)
        value = self._values.get(name)
        for key in keys:
            if isinstance(value, Table) and key in value:
                line = value.lines[key]
                value = value[key]
            elif isinstance(value, list) and isinstance(key, int):
                value = value[key]
        return Location(file=self._path, keys=(name, *keys), line=line)

    def message(self, keys: KeyPath, problem: str) -> str:
        """Return a doubt or an error about a key. The first of the keys is its table's name."""
        at = self.at(str(keys[0]), *keys[1:])
        return f"{self._path}, line {at.line}: {clip(at.dotted_keys)}: {problem}"

    def unknown_keys(self, keys: KeyPath, row: Row, harmless: Collection[str] = ()) -> list[str]:
        """Return a doubt for each key of a row that its model lacks, unless it is known to change no plan."""
        unknown = [key for key in row.model_extra or () if key not in harmless]
        return [self.message((*keys, key), "this key is unknown, and may change what runs") for key in unknown]

    def unknown_tables(self, names: Collection[str]) -> list[str]:
        """Return a doubt for each of these names, unless a table that was read is made from it."""
        used = self._names.parts_of(self._values)
        unknown = [name for name in names if name not in used]
        return [self.message((name,), "this table is unknown, and may change what runs") for name in unknown]

    def _evaluated(self, name: str) -> Any:
        evaluator = Evaluator(value_of=self._names.value_of, dataclasses=self._names.dataclasses)
        try:
            return evaluator.value(ast.Name(id=name, lineno=self._names.line_of(name)), {})
        except TooLarge:
            raise InputError(self.message((name,), f"it takes more than {MAX_STEPS:,} steps to read")) from None
        except RecursionError:
            raise InputError(self.message((name,), "it is made from itself, or is nested too deeply")) from None

    def _complaint(self, name: str, details: ErrorDetails) -> str:
        keys = (name, *details["loc"])
        unread = details["input"]
        if isinstance(unread, Unread):
            return f"{self._path}, line {unread.line}: {clip(dotted(keys))}: {unread.cause}"
        if details["type"] == "missing":
            return self.message(keys, "this key is required")
        wanted = details["msg"].replace("Input", "it", 1).partition(" or instance of")[0]
        return self.message(keys, wanted)


@cache
def _adapter(shape: type) -> TypeAdapter[Any]:
    return TypeAdapter(shape)


@lru_cache(maxsize=16)  # The working tree and both sides of a change mostly have the same text.
def _module_names(text: str, path: str) -> ModuleNames:
    try:
        with warnings.catch_warnings(action="ignore"):  # Such as for "\d", which Python reads all the same.
            return ModuleNames(ast.parse(text))
    except SyntaxError as error:
        raise InputError(f"{path}, line {error.lineno or 1}: it is not valid Python: {clip(error.msg)}") from None
    except ValueError as error:
        raise InputError(f"{path}: it is not valid Python: {clip(str(error))}") from None
    except (RecursionError, MemoryError):
        raise InputError(f"{path}: it is nested too deeply") from None
