"""What a worker does with a shard: measure what the cache lacks, and blame a file only for its own faults."""

import faulthandler
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

import numpy as np
import torch

from ttsjudge.families import needs_by_row
from ttsjudge.logs import log
from ttsjudge.models.base import RATE
from ttsjudge.plan import Need, Probe
from ttsjudge.settings import Settings
from ttsjudge.store import Store
from ttsjudge.store.fleet import Vitals
from ttsjudge.store.jobs import JobRecord
from ttsjudge.workers.feed import Batch, Feed, Task
from ttsjudge.workers.instruments import Subject, measure
from ttsjudge.workers.judges import WarmJudges

_HUM = (0.1 * np.sin(np.arange(2 * RATE) * 0.06) * np.hanning(2 * RATE)).astype(np.float32)
_CANARY = Subject(_HUM, _HUM, "")


class BrokenJudge(Exception):
    """A judge fails on audio that is known to be good, as after a CUDA fault. Only a new process mends that."""


class _Failure(Exception):
    """A judge that works failed on these clips."""


class ShardRunner:
    def __init__(self, settings: Settings, store: Store, judges: WarmJudges, vitals: Vitals) -> None:
        self._settings = settings
        self._store = store
        self._judges = judges
        self._vitals = vitals
        threads = torch.get_num_threads()
        self._feed = Feed(store.audio, settings.limits.clip_seconds, 400 if judges.gpu else 200, threads)

    def run(self, job: JobRecord, shard: Any, stopping: Callable[[], bool]) -> bool:
        """False when it left off early: the worker is stopping, the job has ended, or the lease has gone."""
        tasks = self._tasks(job, shard)
        self._judges.warm(list({n.probe.judge: None for task in tasks for n in task.needs if n.probe.judge}))
        if shard.deaths:
            return self._run_singly(job, shard.ticket, tasks, stopping)
        with self._watchdog():
            for number, batch in enumerate(self._feed.batches(tasks)):
                if number and (stopping() or not self._store.shards.renew(shard.ticket)):
                    return False
                self._measure(job, batch)
        return True

    def _run_singly(self, job: JobRecord, ticket: str, tasks: list[Task], stopping: Callable[[], bool]) -> bool:
        """After a death, each file is named in SQL before it is touched, so that the next death has a suspect."""
        for task in sorted(tasks, key=lambda task: any(need.other for need in task.needs)):
            if stopping() or not self._store.shards.renew(ticket, suspect=task.audio):
                return False
            with self._watchdog():
                self._measure(job, self._feed.load(task))
            if not self._store.shards.renew(ticket, suspect=None):
                self._store.shards.pardon(job.id, task.audio)
                return False
        return True

    def _tasks(self, job: JobRecord, shard: Any) -> list[Task]:
        rows = self._store.jobs.rows(job.id, shard.start, shard.stop)
        wanted: dict[tuple[str, str], tuple[Need, str]] = {}
        for row, needs in zip(rows, needs_by_row(job.plan, rows, shard.start), strict=True):
            wanted |= {need.key: (need, row.text) for need in needs}
        known, faults = self._store.cache.known(set(wanted)), self._store.jobs.faults(job.id)
        tasks: dict[str, Task] = {}
        for key, (need, text) in wanted.items():
            if key not in known and need.audio not in faults and need.other not in faults:
                tasks.setdefault(need.audio, Task(need.audio, text)).needs.append(need)
        return list(tasks.values())

    def _arm(self, audio_seconds: float = 0) -> None:
        """A native call cannot be interrupted, so a hung worker ends itself and its supervisor starts another."""
        faulthandler.dump_traceback_later(self._settings.hang_seconds * max(1, audio_seconds / 30), exit=True)

    @contextmanager
    def _watchdog(self) -> Iterator[None]:
        self._arm()
        try:
            yield
        finally:
            faulthandler.cancel_dump_traceback_later()

    def _measure(self, job: JobRecord, batch: Batch) -> None:
        groups: dict[Probe, list[tuple[Need, Subject]]] = defaultdict(list)
        for need, subject in batch.for_judges:
            groups[need.probe].append((need, subject))
        for probe, group in groups.items():
            assert probe.judge
            self._arm(batch.seconds)
            started, name = time.monotonic(), probe.judge.name
            self._judge(probe, group, batch)
            self._vitals.clips[name] = self._vitals.clips.get(name, 0) + len(group)
            self._vitals.seconds[name] = self._vitals.seconds.get(name, 0) + time.monotonic() - started
        self._arm()
        self._store.cache.put(batch.values)
        self._store.shards.blame(job.id, batch.errors)

    def _judge(self, probe: Probe, group: list[tuple[Need, Subject]], batch: Batch) -> None:
        with suppress(_Failure):
            values = self._call(probe, [subject for _, subject in group])
            batch.values.update(zip((need.key for need, _ in group), values, strict=True))
            return
        for need, subject in group:  # Alone and afresh, so that a passing fault is not held against a file.
            try:
                [batch.values[need.key]] = self._call(probe, [subject])
            except _Failure as failure:
                batch.errors[need.audio] = str(failure)

    def _call(self, probe: Probe, subjects: list[Subject]) -> list[Any]:
        assert probe.judge
        judge, name = self._judges[probe.judge], probe.judge.name
        while True:
            try:
                return measure(judge, probe, subjects)
            except (torch.OutOfMemoryError, MemoryError):  # The judge has already halved its batch down to one clip.
                if not self._judges.evict():
                    raise
            except Exception as error:
                log.warning("judge failed", judge=name, clips=len(subjects), exc_info=True)
                try:
                    measure(judge, probe, [_CANARY])
                except Exception as again:
                    raise BrokenJudge(f"{name} has stopped working ({again})") from again
                raise _Failure(f"{name} failed on this file: {error}") from error
