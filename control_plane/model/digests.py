"""Hashes data, so that two runs can compare it without holding it."""

import json
from hashlib import sha256

LENGTH = 32
_ENCODER = json.JSONEncoder(default=str, sort_keys=True)


def digest_of(value: object) -> str:
    """Hash anything that JSON can spell. Any other value counts as its text."""
    return digest_of_text(_ENCODER.encode(value))


def digest_of_text(text: str) -> str:
    return sha256(text.encode(errors="replace")).hexdigest()[:LENGTH]
