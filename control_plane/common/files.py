"""Reads files as people and their tools save them."""

import codecs
import json
from collections import Counter
from pathlib import Path
from typing import Any

from control_plane.errors import InputError

MAX_BYTES = 256 * 2**20
MAX_NESTING = 100

_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)


def read_text(path: str | Path, what: str = "file") -> str:
    """The text of a file, or of standard input for `-`, in UTF-8 or UTF-16 and with any line ends."""
    try:
        with open(0 if path == "-" else path, "rb", closefd=path != "-") as file:
            data = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise InputError(f"cannot read the {what} {path}: {error.strerror}; check the path") from None
    if len(data) > MAX_BYTES:
        raise InputError(f"{path}: larger than {MAX_BYTES // 2**20} MiB; split it")
    return decode(data, str(path))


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


def parse_json(text: str, where: str, first_line: int = 1) -> Any:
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

    try:
        value = tomli.loads(text)
    except RecursionError:
        raise _too_deep(where) from None
    except ValueError as error:
        raise InputError(f"{where}: not valid TOML: {error}") from None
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


def _shallow(value: Any, where: str) -> Any:
    level = [value]
    for _ in range(MAX_NESTING + 1):
        nested = [item.values() if isinstance(item, dict) else item for item in level if isinstance(item, dict | list)]
        if not (level := [item for items in nested for item in items]):
            return value
    raise _too_deep(where)


def _too_deep(where: str) -> InputError:
    return InputError(f"{where}: nested more than {MAX_NESTING} levels deep; flatten it")
