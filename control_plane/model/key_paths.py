"""The place of a value in nested data."""

KeyPath = tuple[str | int, ...]


def dotted(path: KeyPath) -> str:
    parts = (f"[{p}]" if isinstance(p, int) else f'."{p}"' if "." in p else f".{p}" for p in path)
    return "".join(parts).removeprefix(".")
