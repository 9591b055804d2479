"""Fetches, decodes and prepares a shard's files, in batches that are budgeted in seconds of audio."""

from collections.abc import Iterator
from concurrent.futures import Executor, ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any

from ttsjudge.audio import AudioError, decode
from ttsjudge.families.base import SIGNAL
from ttsjudge.plan import Need
from ttsjudge.store.audio import Audio
from ttsjudge.store.db import chunks
from ttsjudge.workers.instruments import Subject, measure
from ttsjudge.workers.prepare import Prepared, prepare


@dataclass
class Task:
    """All that is wanted of one file."""

    audio: str
    text: str
    needs: list[Need] = field(default_factory=list)


@dataclass
class Batch:
    for_judges: list[tuple[Need, Subject]] = field(default_factory=list)
    values: dict[tuple[str, str], Any] = field(default_factory=dict)
    """What needs no judge is measured on the way."""
    errors: dict[str, str] = field(default_factory=dict)
    seconds: float = 0

    def join(self, other: "Batch") -> None:
        self.for_judges += other.for_judges
        self.values |= other.values
        self.errors |= other.errors
        self.seconds += other.seconds


class Feed:
    def __init__(self, audio: Audio, max_seconds: float, batch_seconds: float, threads: int) -> None:
        self._audio = audio
        self._max_seconds = max_seconds
        self._batch_seconds = batch_seconds
        self._stride = 2 * threads
        self._pool: Executor = ThreadPoolExecutor(threads, "decode")
        self._ahead: Executor = ThreadPoolExecutor(1, "feed")

    def batches(self, tasks: list[Task]) -> Iterator[Batch]:
        """The next batch is being made while the caller works on this one."""
        source = self._batches(tasks)
        coming = self._ahead.submit(next, source, None)
        while batch := coming.result():
            coming = self._ahead.submit(next, source, None)
            yield batch

    def _batches(self, tasks: list[Task]) -> Iterator[Batch]:
        batch = None
        for group in chunks(tasks, self._stride):
            for loaded in self._pool.map(self.load, group):
                batch = batch or Batch()
                batch.join(loaded)
                if batch.seconds >= self._batch_seconds:
                    yield batch
                    batch = None
        if batch:
            yield batch

    def load(self, task: Task) -> Batch:
        batch = Batch()
        files: dict[str, Prepared] = {}
        for audio in {task.audio} | {need.other for need in task.needs if need.other}:
            needs = [need for need in task.needs if audio in (need.audio, need.other)]
            try:
                sound = decode(self._audio.get(audio), self._max_seconds)
            except AudioError as error:
                batch.errors[audio] = str(error)
                continue
            preparations = {need.probe.preparation for need in needs if need.probe.preparation}
            [files[audio]] = prepare([sound], [preparations], [any(need.probe == SIGNAL for need in needs)])
            batch.seconds += sound.seconds
        for need in task.needs:
            first, second = files.get(need.audio), files.get(need.other or need.audio)
            if not (first and second):
                continue
            if (preparation := need.probe.preparation) is None:
                batch.values[need.key] = first.signal and first.signal.model_dump()
                continue
            subject = Subject(first.audio[preparation], second.audio[preparation], task.text)
            if need.probe.judge:
                batch.for_judges.append((need, subject))
                continue
            try:
                [batch.values[need.key]] = measure(None, need.probe, [subject])
            except (ArithmeticError, ValueError, IndexError) as error:
                batch.errors[need.audio] = f"Its {need.probe.instrument} cannot be measured: {error}"
        return batch
