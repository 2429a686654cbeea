"""Turns files into text or data, within limits of size and nesting, and explains why one cannot be read."""

import io
import json
import re
import tomllib
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from control_plane.errors import InputError, system_error

MEBIBYTE = 2**20
MAX_BYTES = 256 * MEBIBYTE
MAX_NESTING = 100
MAX_VALUES = 500_000  # pydantic keeps a message for each wrong value, and ends the process if memory runs out.
# The next three hold before parsing, since a parsed list or table takes up to a hundred times the room of its text.
MAX_JSON_VALUES = 5_000_000
MAX_JSON_CONTAINERS = 2_000_000
MAX_TOML_CHARACTERS = 16 * MEBIBYTE

STANDARD_INPUT = "-"

# The memory that tomllib takes for a dotted key grows with the square of its length.
_OVERLONG_TOML_KEY = re.compile(rf"""^[ \t\[]*+(?:[\w"'-]++ *+\. *+){{{MAX_NESTING + 1}}}""", re.MULTILINE)
# Joining files leaves each one's byte order mark between the values.
_BETWEEN_JSON_VALUES = re.compile(r"[ \t\r\n\ufeff]*")


def read_bytes(path: str | Path, what: str = "file") -> bytes:
    """Return the content of a file, or of standard input for `-`. `what` names the kind of file in an error."""
    is_standard_input = path == STANDARD_INPUT
    source = 0 if is_standard_input else path
    content = bytearray()
    try:
        with _within_memory(str(path)), open(source, "rb", closefd=not is_standard_input) as file:
            # One read of MAX_BYTES would reserve that much memory for the smallest file.
            for chunk in iter(lambda: file.read(MEBIBYTE), b""):
                content += chunk
                if len(content) > MAX_BYTES:
                    raise InputError(f"{path}: larger than {MAX_BYTES // MEBIBYTE} MiB; split it")
            return bytes(content)
    except OSError as error:
        failure = system_error(f"cannot read the {what} {path}", error)
        raise InputError(*failure.args) from None


def read_text(path: str | Path, what: str = "file") -> str:
    """Return the text of a UTF-8 file, with each line end as a line feed."""
    content = read_bytes(path, what)
    try:
        with _within_memory(str(path)):
            text = io.TextIOWrapper(io.BytesIO(content), encoding="utf-8-sig").read()
    except UnicodeDecodeError as error:
        raise _not_utf8(str(path), error) from None
    if "\0" in text:
        raise InputError(f"{path}: it holds NUL bytes, so it is not UTF-8 text; save the file as UTF-8")
    return text


def decode_text(content: bytes, where: str) -> str:
    """Return the text of a UTF-8 file with its own line ends, for a caller that writes it back."""
    try:
        return content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        raise _not_utf8(where, error) from None


def read_json(path: str | Path, what: str = "file") -> Any:
    return parse_json(read_bytes(path, what), str(path))


def read_toml(path: str | Path, what: str = "file") -> dict[str, Any]:
    return parse_toml(read_text(path, what), str(path))


def is_toml(path: str | Path) -> bool:
    return Path(path).suffix.lower() == ".toml"


def read_data(path: Path, what: str = "file") -> Any:
    """Read a file as TOML if its name says so, and otherwise as JSON."""
    if is_toml(path):
        return read_toml(path, what)
    return read_json(path, what)


def parse_toml(text: str, where: str) -> dict[str, Any]:
    if len(text) > MAX_TOML_CHARACTERS:
        raise InputError(f"{where}: TOML may be {MAX_TOML_CHARACTERS // MEBIBYTE} MiB at most; split it, or use JSON")
    if _OVERLONG_TOML_KEY.search(text):
        raise _too_deep(where)
    try:
        with _within_memory(where):
            data = tomllib.loads(text)
    except RecursionError:
        raise _too_deep(where) from None
    except ValueError as error:
        raise InputError(f"{where}: not valid TOML: {error}{_toml_advice(error)}") from None
    _check_value_count(data, where)
    check_nesting(data, where)
    return data


def _toml_advice(error: ValueError) -> str:
    # These are what tomllib says of an inline table that only TOML 1.1 allows.
    if str(error).startswith(("Invalid initial character for a key part", "Unclosed inline table")):
        return "; an inline table must be on one line, with no comma after its last value"
    return ""


def parse_json(source: str | bytes, where: str, *, lists_paths: bool = False) -> Any:
    """Parse one JSON value. One that `lists_paths` may exceed MAX_VALUES, and the caller must limit its other parts."""
    _check_json_size(source, where)
    with _explaining_json_errors(where):
        data = json.loads(source, object_pairs_hook=_without_repeated_keys)
        _check_json_data(data, where)
    if not lists_paths:
        _check_value_count(data, where)
    return data


@dataclass(frozen=True, kw_only=True)
class JsonValue:
    """One of the values in a JSON file, with the line on which it starts."""

    line: int
    data: Any


def parse_json_values(content: bytes, where: str, *, limit: int) -> list[JsonValue]:
    """Parse JSON values that follow one another, as in JSON Lines. Stop after `limit` of them.

    The caller must limit the number of values inside each.
    """
    _check_json_size(content, where)
    with _explaining_json_errors(where):
        values: list[JsonValue] = json.loads(content, cls=_SequenceDecoder, where=where, limit=limit)
    return values


class _SequenceDecoder(json.JSONDecoder):
    """Decodes any number of values, where the standard decoder takes exactly one."""

    def __init__(self, *, where: str, limit: int) -> None:
        super().__init__(object_pairs_hook=_without_repeated_keys)
        self._where = where
        self._limit = limit

    def decode(self, text: str, *_: Any) -> list[JsonValue]:
        values: list[JsonValue] = []
        start = _skip_blanks(text, 0)
        line = 1 + text.count("\n", 0, start)
        while start < len(text) and len(values) < self._limit:
            with _explaining_json_errors(self._where, value_line=line):
                data, end = self.raw_decode(text, start)
                _check_json_data(data, self._where)
            values.append(JsonValue(line=line, data=data))
            next_start = _skip_blanks(text, end)
            line += text.count("\n", start, next_start)
            start = next_start
        return values


def _skip_blanks(text: str, position: int) -> int:
    blanks = _BETWEEN_JSON_VALUES.match(text, position)
    assert blanks  # The pattern matches empty text too.
    return blanks.end()


@contextmanager
def _explaining_json_errors(where: str, *, value_line: int = 1) -> Iterator[None]:
    """Turn each way in which JSON can be wrong into a message. `value_line` is where the value starts."""
    try:
        with _within_memory(where):
            yield
    except UnicodeDecodeError as error:
        raise _not_utf8(where, error) from None
    except UnicodeEncodeError:
        raise InputError(f"{where}:{value_line}: a \\u escape is half of a character; remove or complete it") from None
    except json.JSONDecodeError as error:
        raise _invalid_json(where, error, value_line) from None
    except RecursionError:
        raise _too_deep(where) from None
    except ValueError as error:
        raise InputError(f"{where}:{value_line}: {error}") from None


def _invalid_json(where: str, error: json.JSONDecodeError, value_line: int) -> InputError:
    if not error.doc.strip():
        return InputError(f"{where}: it is empty, and should hold JSON")
    message = f"{where}:{error.lineno}:{error.colno}: not valid JSON: {error.msg}"
    if 1 < value_line < error.lineno:
        message += f", in the value that starts on line {value_line}"
    if "escape" in error.msg:
        message += "; write / in paths, or double each backslash"
    return InputError(message)


def _without_repeated_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    members = dict(pairs)
    if len(members) < len(pairs):
        counts = Counter(key for key, _ in pairs)
        repeated = max(counts, key=counts.__getitem__)
        raise ValueError(f"the key {repeated!r} appears twice in one object; keep one")
    return members


def _check_json_size(source: str | bytes, where: str) -> None:
    """Refuse JSON that has too many parts, before they take any memory. Signs inside strings count as well."""
    if isinstance(source, str):
        source = source.encode(errors="replace")
    if source.count(b",") > MAX_JSON_VALUES:
        raise InputError(f"{where}: more than {MAX_JSON_VALUES:,} values; split it")
    if source.count(b"{") + source.count(b"[") > MAX_JSON_CONTAINERS:
        raise InputError(f"{where}: more than {MAX_JSON_CONTAINERS:,} lists and objects; split it")


def _check_json_data(data: Any, where: str) -> None:
    """Refuse data that is nested too deep. Raise UnicodeEncodeError if a text in it holds half of a character."""
    check_nesting(data, where)
    json.dumps(data, ensure_ascii=False).encode()


def has_more_values(data: Any, limit: int) -> bool:
    """Tell whether parsed data holds more than `limit` values, at all its levels together."""
    found = [data]
    for value in found:  # The list grows as the values inside are found.
        if isinstance(value, dict | list):
            if len(found) + len(value) > limit:
                return True
            found += _values_inside(value)
    return False


def _check_value_count(data: Any, where: str) -> None:
    if has_more_values(data, MAX_VALUES):
        raise InputError(f"{where}: more than {MAX_VALUES:,} values; split it")


def check_nesting(data: Any, where: str) -> None:
    """Refuse parsed data that is nested too deep to be walked or compared."""
    level = [data]
    for _ in range(MAX_NESTING + 1):
        next_level = []
        for value in level:
            if isinstance(value, (dict, list)):
                next_level += _values_inside(value)
        if not next_level:
            return
        level = next_level
    raise _too_deep(where)


def _values_inside(container: dict[str, Any] | list[Any]) -> list[Any]:
    if isinstance(container, dict):
        return list(container.values())
    return container


@contextmanager
def _within_memory(where: str) -> Iterator[None]:
    """Refuse a file that is within our limits, and still too much for the memory that this process may use."""
    try:
        yield
    except MemoryError as error:
        error.__traceback__ = None  # Its frames hold all that was read so far.
        raise InputError(f"{where}: too large for the memory that is free; split it, or allow more memory") from None


def _not_utf8(where: str, error: UnicodeDecodeError) -> InputError:
    line = 1 + error.object.count(b"\n", 0, error.start)
    return InputError(f"{where}:{line}: not UTF-8 text; save the file as UTF-8, not as UTF-16 or in a code page")


def _too_deep(where: str) -> InputError:
    return InputError(f"{where}: nested more than {MAX_NESTING} levels deep; flatten it")
