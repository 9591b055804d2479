"""Sees that each job whose rows have all been measured gets its report."""

import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

from ttsjudge.app.reports.finish import finish
from ttsjudge.store import Store
from ttsjudge.store.jobs import JobRecord

_ROWS_IN_PROCESS = 10_000
"""A larger report is built in a process of its own, so that the API never holds its memory."""


class Reporter:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._pool = ThreadPoolExecutor(2, "report")  # Two, so that a small job need not wait for a large one.
        self._lock = threading.Lock()
        self._busy: set[str] = set()
        self.ended = 0
        """Rises as jobs end, which tells long polls when to look again."""

    def start(self, job: JobRecord) -> None:
        with self._lock:
            if job.id in self._busy:
                return
            self._busy.add(job.id)
        self._pool.submit(self._finish, job)

    def stop(self) -> None:
        self._pool.shutdown(cancel_futures=True)

    def _finish(self, job: JobRecord) -> None:
        try:
            if job.total <= _ROWS_IN_PROCESS:
                finish(self._store, job.id)
            else:  # If it dies, the job stays active and the dispatcher asks again.
                subprocess.run([sys.executable, "-P", "-m", "ttsjudge.app.reports", job.id], check=False)
        finally:
            self._busy.discard(job.id)
            self.ended += 1
