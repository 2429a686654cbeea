"""The place of a value in nested data."""

KeyPath = tuple[str | int, ...]


def dotted(path: KeyPath) -> str:
    """Spell a path as TOML would, such as `workflows."ci.yml".jobs[0]`."""
    spelt = ""
    for key in path:
        if isinstance(key, int):
            spelt += f"[{key}]"
        elif "." in key:
            spelt += f'."{key}"'
        else:
            spelt += f".{key}"
    return spelt.removeprefix(".")
