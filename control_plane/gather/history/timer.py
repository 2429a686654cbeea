"""Measures a wait that has a limit."""

import time


class Timer:
    def __init__(self, limit_seconds: float) -> None:
        self._start = time.monotonic()
        self._limit_seconds = limit_seconds

    @property
    def elapsed_seconds(self) -> float:
        return time.monotonic() - self._start

    @property
    def is_up(self) -> bool:
        return self.elapsed_seconds >= self._limit_seconds

    def pause(self, seconds: float) -> None:
        """Sleep for this long, or until the limit if that comes sooner."""
        seconds_left = max(self._limit_seconds - self.elapsed_seconds, 0)
        time.sleep(min(seconds, seconds_left))
