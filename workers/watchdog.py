"""A native call cannot be interrupted, so a hung worker ends itself and its supervisor starts another."""

import faulthandler
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager


class Watchdog:
    """Each thread's step has a deadline of its own, so waiting for another thread or the database is never a hang."""

    def __init__(self, hang_seconds: float) -> None:
        self._hang_seconds = hang_seconds
        self._deadlines: dict[int, float] = {}
        self._lock = threading.Lock()

    @contextmanager
    def step(self, audio_seconds: float = 0) -> Iterator[None]:
        with self._lock:
            self._deadlines[threading.get_ident()] = time.monotonic() + self._hang_seconds * max(1, audio_seconds / 30)
            self._arm()
        try:
            yield
        finally:
            with self._lock:
                del self._deadlines[threading.get_ident()]
                self._arm()

    def _arm(self) -> None:
        if self._deadlines:
            faulthandler.dump_traceback_later(max(0.01, min(self._deadlines.values()) - time.monotonic()), exit=True)
        else:
            faulthandler.cancel_dump_traceback_later()
