"""Asks GitHub again and again until another run's work is done, through short outages and rate limits."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

from control_plane.clients.github import RateLimited
from control_plane.errors import ControlPlaneError, ServiceError
from control_plane.gather.history.timer import Timer

MAX_PAUSE_SECONDS = 120  # So a wait of hours looks 30 times in each. A repository may make 1,000 requests.
RATE_LIMIT_PAUSE_SECONDS = 60  # The least that GitHub asks for.
MAX_FAILURES = 5  # In a row.

T = TypeVar("T")


@dataclass(frozen=True)
class Pending:
    """What a look gives while the work goes on."""

    obstacle: str


class TooLong(ControlPlaneError):
    """The work was not done in time."""


def wait_until(look: Callable[[], T | Pending], minutes: float, max_pause_seconds: int = MAX_PAUSE_SECONDS) -> T:
    """Return the first answer that is not pending. Raise TooLong, or ServiceError if GitHub cannot be asked."""
    timer = Timer(60 * minutes)
    failures = 0
    while True:
        try:
            answer = look()
            if not isinstance(answer, Pending):
                return answer
            failures = 0
            obstacle = answer.obstacle
        except RateLimited as error:
            obstacle = str(error)
            timer.pause(max(error.seconds, RATE_LIMIT_PAUSE_SECONDS))
        except ServiceError as error:
            obstacle = str(error)
            failures += 1
            if failures == MAX_FAILURES or error.status in (401, 403):
                raise

        if timer.is_up:
            raise TooLong(f"after {minutes:g} minutes, {obstacle}; re-run this job when the work is done")
        timer.pause(min(1 + timer.elapsed_seconds / 4, max_pause_seconds))
