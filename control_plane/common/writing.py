"""Writes a file so that a failure leaves nothing half written."""

from pathlib import Path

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
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}; choose another place") from None
