"""Runs the service's processes, restarts those that die, and stops them in order."""

import ctypes
import os
import signal
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from ttsjudge.logs import log

FATAL = 78
"""A child's exit status for a fault that a restart cannot mend."""
_DRAIN_SECONDS = 120
_PR_SET_PDEATHSIG = 1


def _die_with_parent() -> None:
    """Otherwise a killed supervisor would leave workers holding the GPU."""
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)


def _frozen_with_lock(pid: int) -> bool:
    """SQLite has one write lock, so a process that is stopped while it holds it stops all the others."""
    try:
        stopped = Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2].startswith("T")
        return stopped and f" WRITE {pid} " in Path("/proc/locks").read_text()
    except OSError:
        return False


@dataclass
class Child:
    name: str
    command: Sequence[str]
    env: Mapping[str, str] = field(default_factory=dict)
    fds: Sequence[int] = ()
    quiet: bool = False
    _process: subprocess.Popen[bytes] = field(init=False)
    _started: float = field(init=False, default=0)
    _restarted: bool = field(init=False, default=False)

    def start(self) -> None:
        self._started = time.monotonic()
        self._process = subprocess.Popen(
            self.command,
            env={**os.environ, **self.env},
            pass_fds=self.fds,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL if self.quiet else None,
            start_new_session=True,  # Ctrl-C then reaches the supervisor alone.
            preexec_fn=_die_with_parent,
        )
        log.info("started", child=self.name, pid=self._process.pid)

    def keep_alive(self) -> bool:
        """False when its first run ends fatally. Later, one worker's bad GPU must not take the service down."""
        status = self._process.poll()
        if status == FATAL and not self._restarted:
            return False
        if status is None and _frozen_with_lock(self._process.pid):
            log.warning("waking a stopped process that holds a write lock", child=self.name)
            self.signal(signal.SIGCONT)
        elif status is not None and time.monotonic() - self._started > (30 if status == FATAL else 2):
            log.warning("restarting", child=self.name, status=status)
            self._restarted = True
            self.start()
        return True

    def signal(self, number: int) -> None:
        self._process.send_signal(number)

    @property
    def running(self) -> bool:
        return self._process.poll() is None


def supervise(stages: Sequence[Sequence[Child]]) -> bool:
    """Stages start in order and drain in reverse. A second signal kills them. False when a child failed fatally."""
    signals: list[int] = []
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:  # nohup
            signal.signal(number, lambda received, _frame: signals.append(received))
    children = [child for stage in stages for child in stage]
    for child in children:
        child.start()
    healthy = True
    while not signals and (healthy := all(child.keep_alive() for child in children)):
        time.sleep(0.2)
    log.info("stopping: workers finish their batch first; press Ctrl-C again to stop at once")
    deadline = time.monotonic() + _DRAIN_SECONDS
    for stage in reversed(stages):
        for child in stage:
            child.signal(signal.SIGTERM)
            child.signal(signal.SIGCONT)
        while any(child.running for child in stage):
            if len(signals) > 1 or time.monotonic() > deadline:
                for child in stage:
                    child.signal(signal.SIGKILL)
            time.sleep(0.05)
    return healthy
