"""Writes files so that a failure leaves nothing half written."""

import os
import shutil
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from control_plane.common.files import read_bytes
from control_plane.errors import InputError


def write_whole(path: Path, text: str) -> None:
    """Write all of the text or, if that fails, leave the file as it was."""
    path = path.resolve()
    draft = path.with_name(f".{path.name}.draft")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            draft.unlink(missing_ok=True)  # A process that was killed may have left one.
            draft.write_bytes(text.encode())
            if path.is_file():
                shutil.copymode(path, draft)
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}; choose another place") from None


def write_together(files: Mapping[Path, str]) -> None:
    """Write the files in order. If one cannot be written, put back all that was there, and take away what is new."""
    created: list[Path] = []
    replaced: dict[Path, bytes] = {}
    try:
        for path, text in files.items():
            outermost_first = [*reversed(path.parents), path]
            created += [part for part in outermost_first if not os.path.lexists(part)]
            if os.path.isfile(path):
                replaced[path] = read_bytes(path)
            write_whole(path, text)
    except BaseException:
        for path, content in replaced.items():
            with suppress(InputError):
                write_whole(path, content.decode())
        for path in reversed(created):
            _remove(path)
        raise


def _remove(path: Path) -> None:
    with suppress(OSError):
        if path.is_dir():
            path.rmdir()
        else:
            path.unlink()
