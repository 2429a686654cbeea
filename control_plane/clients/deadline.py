"""Limits the time of some work as a whole. Socket time-outs alone do not stop a server that trickles."""

import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import TypeVar

from control_plane.errors import ServiceError

T = TypeVar("T")


def within(seconds: float, what: str, work: Callable[[], T]) -> T:
    """Run read-only `work` on a thread that is abandoned when the time is up."""
    result: Future[T] = Future()

    def attempt() -> None:
        try:
            result.set_result(work())
        except Exception as error:
            result.set_exception(error)

    thread = threading.Thread(target=attempt, daemon=True)
    thread.start()
    thread.join(seconds)
    if not result.done():
        raise ServiceError(f"{what} took more than {seconds:g} seconds")
    return result.result()
