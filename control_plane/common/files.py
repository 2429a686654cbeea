"""Reads files as people and their tools save them."""

import codecs
import json
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from control_plane.errors import InputError, system_error

MAX_BYTES = 256 * 2**20
MAX_NESTING = 100
MAX_VALUES = 500_000  # pydantic keeps a message for each wrong value, and ends the process if memory runs out.
# The next three hold before parsing, since a parsed list or table takes up to a hundred times the room of its text.
MAX_JSON_VALUES = 5_000_000
MAX_JSON_CONTAINERS = 2_000_000
MAX_TOML_CHARACTERS = 16 * 2**20

_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)


def read_text(path: str | Path, what: str = "file") -> str:
    """Return the text of a file, or of standard input for `-`, in UTF-8 or UTF-16 and with any line ends."""
    with within_memory(str(path)):
        return decode(_read_bytes(path, what), str(path))


def _read_bytes(path: str | Path, what: str) -> bytes:
    data = bytearray()
    try:
        with open(0 if path == "-" else path, "rb", closefd=path != "-") as file:
            # One read of MAX_BYTES would reserve that much memory for the smallest file.
            for chunk in iter(lambda: file.read(2**20), b""):
                data += chunk
                if len(data) > MAX_BYTES:
                    raise InputError(f"{path}: larger than {MAX_BYTES // 2**20} MiB; split it")
    except OSError as error:
        raise InputError(*system_error(f"cannot read the {what} {path}", error).args) from None
    return bytes(data)


@contextmanager
def within_memory(where: str) -> Iterator[None]:
    """Refuse a file that is within our limits, and still too much for the memory that this process may use."""
    try:
        yield
    except MemoryError as error:
        error.__traceback__ = None  # Its frames hold all that was read so far.
        raise InputError(f"{where}: too large for the memory that is free; split it, or allow more memory") from None


def check_json_size(text: str, where: str) -> None:
    """Refuse JSON that has too many parts, before they take any memory. Signs inside strings count as well."""
    if text.count(",") > MAX_JSON_VALUES:
        raise InputError(f"{where}: more than {MAX_JSON_VALUES:,} values; split it")
    if text.count("{") + text.count("[") > MAX_JSON_CONTAINERS:
        raise InputError(f"{where}: more than {MAX_JSON_CONTAINERS:,} lists and objects; split it")


def has_more_values(value: Any, limit: int) -> bool:
    """Tell whether parsed data holds more than `limit` values, at all its levels together."""
    found = [value]
    for item in found:
        if isinstance(item, dict | list):
            if len(found) + len(item) > limit:
                return True
            found += item.values() if isinstance(item, dict) else item
    return False


def decode(data: bytes, where: str) -> str:
    encoding = next((name for mark, name in _MARKS if data.startswith(mark)), "")
    if not encoding:
        encoding = "utf-16-be" if data[:1] == b"\0" else "utf-16-le" if data[1:2] == b"\0" else "utf-8"
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise InputError(f"{where}:{line}: not {encoding.upper()} text; save the file as UTF-8") from None
    return text.lstrip("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def parse_json(text: str, where: str, first_line: int = 1, *, lists_paths: bool = False) -> Any:
    """Parse JSON. Text that `lists_paths` may have more than MAX_VALUES, and the caller must limit its other parts."""
    check_json_size(text, where)
    with within_memory(where):
        value = _parse_json(text, where, first_line)
    if not lists_paths and len(text) > MAX_VALUES:
        _check_count(value, where)
    return value


def _parse_json(text: str, where: str, first_line: int) -> Any:
    try:
        value = json.loads(text, object_pairs_hook=_unique_keys)
        if "\\ud" in text or "\\uD" in text:
            json.dumps(value, ensure_ascii=False).encode()
    except UnicodeEncodeError:
        raise InputError(f"{where}:{first_line}: a \\u escape is half of a character; remove or complete it") from None
    except json.JSONDecodeError as error:
        if not text.strip():
            raise InputError(f"{where}: it is empty, and should hold JSON") from None
        fix = "; write / in paths, or double each backslash" if "escape" in error.msg else ""
        line = first_line + error.lineno - 1
        raise InputError(f"{where}:{line}:{error.colno}: not valid JSON: {error.msg}{fix}") from None
    except RecursionError:
        raise _too_deep(where) from None
    except ValueError as error:
        raise InputError(f"{where}:{first_line}: {error}") from None
    return _shallow(value, where) if text.count("{") + text.count("[") > MAX_NESTING else value


def parse_toml(text: str, where: str) -> dict[str, Any]:
    import tomli  # The gate reads no TOML, and the Action does not install this for it.

    if len(text) > MAX_TOML_CHARACTERS:
        raise InputError(f"{where}: TOML may be {MAX_TOML_CHARACTERS // 2**20} MiB at most; split it, or use JSON")
    try:
        with within_memory(where):
            value = tomli.loads(text)
    except RecursionError:
        raise _too_deep(where) from None
    except ValueError as error:
        raise InputError(f"{where}: not valid TOML: {error}") from None
    _check_count(value, where)
    _shallow(value, where)
    return value


def read_data(path: Path, what: str = "file") -> Any:
    parse = parse_toml if path.suffix.lower() == ".toml" else parse_json
    return parse(read_text(path, what), str(path))


def _unique_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    value = dict(pairs)
    if len(value) < len(pairs):
        key = Counter(key for key, _ in pairs).most_common(1)[0][0]
        raise ValueError(f"the key {key!r} appears twice in one object; keep one")
    return value


def _check_count(value: Any, where: str) -> None:
    if has_more_values(value, MAX_VALUES):
        raise InputError(f"{where}: more than {MAX_VALUES:,} values; split it")


def _shallow(value: Any, where: str) -> Any:
    level = [value]
    for _ in range(MAX_NESTING + 1):
        nested = [item.values() if isinstance(item, dict) else item for item in level if isinstance(item, dict | list)]
        if not (level := [item for items in nested for item in items]):
            return value
    raise _too_deep(where)


def _too_deep(where: str) -> InputError:
    return InputError(f"{where}: nested more than {MAX_NESTING} levels deep; flatten it")
