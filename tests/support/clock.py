"""A clock for the code that waits for other runs."""

from control_plane.gather.history import timer


class Clock:
    """Waiting takes no time. Each pause runs the next of `events`."""

    def __init__(self):
        self.now, self.events = 0.0, []

    def monotonic(self):
        return self.now

    def sleep(self, seconds):
        self.now += seconds
        if self.events:
            self.events.pop(0)()


def stop_clock(monkeypatch):
    clock = Clock()
    monkeypatch.setattr(timer, "time", clock)
    return clock
