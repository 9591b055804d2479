"""What a worker does with a shard: measure what the cache lacks, and blame a file only for its own faults."""

import time
from collections import defaultdict
from collections.abc import Callable
from contextlib import closing, suppress
from typing import Any

import torch
from sqlalchemy.exc import InterfaceError, InternalError, OperationalError

from ttsjudge.families import needs_by_row
from ttsjudge.logs import log
from ttsjudge.models.base import RATE
from ttsjudge.plan import Need, Probe
from ttsjudge.settings import Settings
from ttsjudge.store import Store
from ttsjudge.store.fleet import Vitals
from ttsjudge.store.jobs import JobRecord
from ttsjudge.workers.faults import HUM, BrokenJudge, Trouble, out_of_memory
from ttsjudge.workers.feed import Batch, Feed, Task
from ttsjudge.workers.instruments import Subject, measure
from ttsjudge.workers.judges import WarmJudges
from ttsjudge.workers.watchdog import Watchdog

_CPU_LEAST_SECONDS = 10
"""For the watchdog. Whisper pads every clip to 30 s, so on a CPU a short one takes as long as any."""


class _Failure(Exception):
    """A judge that works failed on these clips."""


class _NoMemory(Trouble):
    """The judge has halved its batch down to one clip, and no idle judge is left to unload."""


class ShardRunner:
    def __init__(self, settings: Settings, store: Store, judges: WarmJudges, vitals: Vitals) -> None:
        self._store = store
        self._judges = judges
        self._vitals = vitals
        self._watchdog = Watchdog(settings.hang_seconds)
        batch_seconds, threads = 400 if judges.gpu else 200, torch.get_num_threads()
        self._feed = Feed(store.audio, self._watchdog, settings.limits.clip_seconds, batch_seconds, threads)
        self.stopping = False

    def run(self, job: JobRecord, shard: Any) -> bool:
        """False when it left off early: the worker is stopping, the job has ended, or the lease has gone."""
        tasks = self._tasks(job, shard)
        self._judges.warm(list({n.probe.judge: None for task in tasks for n in task.needs if n.probe.judge}))
        if shard.deaths:
            return self._run_singly(job, shard.ticket, tasks)
        started = time.monotonic()
        with closing(self._feed.batches(tasks)) as batches:
            for number, batch in enumerate(batches):
                if number and (self.stopping or not self._store.shards.renew(shard.ticket)):
                    return False
                self._measure(batch)
                self._keep(job, batch)
        if tasks:
            pace = (time.monotonic() - started) / shard.cost
            self._vitals.seconds_per_clip = 0.7 * (self._vitals.seconds_per_clip or pace) + 0.3 * pace
        return True

    def insist(self, write: Callable[[], object]) -> None:
        """Waits for the database, so that its outage costs no work and counts against neither shard nor file."""
        while True:
            try:
                write()
                return
            except (OperationalError, InterfaceError, InternalError) as error:
                if self.stopping:
                    raise
                log.warning("waiting for the database", error=str(error.__cause__))
                time.sleep(1)

    def _run_singly(self, job: JobRecord, ticket: str, tasks: list[Task]) -> bool:
        """After a death, each file is named in SQL while it is worked on, so that the next death has a suspect.

        Good audio goes first, with nobody named: a worker that dies on anything then has no file to blame.
        """
        needs = [need for task in tasks for need in task.needs]
        self._feed.rehearse(needs)
        for probe in {need.probe for need in needs if need.probe.judge}:
            self._rehearse(probe)
        for task in sorted(tasks, key=lambda task: any(need.other for need in task.needs)):
            if self.stopping or not self._try(job, ticket, task):
                return False
        return True

    def _try(self, job: JobRecord, ticket: str, task: Task) -> bool:
        contents = self._feed.fetch(task)
        if not self._store.shards.renew(ticket, suspect=task.audio):
            return False
        try:
            batch = self._feed.load(task, contents)
            self._measure(batch)
        finally:
            self.insist(lambda: self._store.shards.acquit(ticket, job.id, task.audio))
        self._keep(job, batch)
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

    def _keep(self, job: JobRecord, batch: Batch) -> None:
        self.insist(lambda: self._store.cache.put(batch.values))
        self.insist(lambda: self._store.shards.blame(job.id, batch.errors))
        if self._store.jobs.find(job.id) is None:
            self._store.shards.discard({audio for audio, _ in batch.values})

    def _measure(self, batch: Batch) -> None:
        groups: dict[Probe, list[tuple[Need, Subject]]] = defaultdict(list)
        for need, subject in batch.for_judges:
            groups[need.probe].append((need, subject))
        for probe, group in groups.items():
            assert probe.judge
            started, name = time.monotonic(), probe.judge.name
            self._judge(probe, group, batch)
            self._vitals.clips[name] = self._vitals.clips.get(name, 0) + len(group)
            self._vitals.seconds[name] = self._vitals.seconds.get(name, 0) + time.monotonic() - started

    def _judge(self, probe: Probe, group: list[tuple[Need, Subject]], batch: Batch) -> None:
        with suppress(_Failure, _NoMemory):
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
        name = probe.judge.name
        while True:
            try:
                values = self._watched(probe, subjects)
            except Exception as error:
                if not out_of_memory(error):
                    log.warning("judge failed", judge=name, clips=len(subjects), exc_info=True)
                    self._rehearse(probe)
                    raise _Failure(f"{name} failed on this file: {error}") from error
            else:
                if any(value is None for value in values):  # Too short, unless the judge gives nothing for any audio.
                    self._rehearse(probe)
                return values
            if not self._judges.evict():  # Here, where no traceback holds the failed call's tensors.
                raise _NoMemory(f"{name} ran out of memory on a single clip")

    def _rehearse(self, probe: Probe) -> None:
        assert probe.judge
        broken = BrokenJudge(f"{probe.judge.name} fails even on audio that is known to be good")
        try:
            [value] = self._watched(probe, [Subject(HUM, HUM, "")])
        except Exception as error:
            raise broken from error
        if value is None:
            raise broken

    def _watched(self, probe: Probe, subjects: list[Subject]) -> list[Any]:
        assert probe.judge
        least = 0 if self._judges.gpu else _CPU_LEAST_SECONDS
        with self._watchdog.step(sum(max(least, len(each.audio) / RATE) for each in subjects)):
            return measure(self._judges[probe.judge], probe, subjects)
