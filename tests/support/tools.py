"""Decides what becomes of a test whose tool is missing."""

import os

import pytest


def require(found, reason):
    """Skip the test if something is missing, or fail it where REQUIRE_E2E says that nothing may be."""
    if found:
        return
    if os.environ.get("REQUIRE_E2E"):
        pytest.fail(reason)
    pytest.skip(reason)
