"""Fetches, decodes and prepares a shard's files, in batches that are budgeted in seconds of audio."""

from collections.abc import Generator, Iterator
from concurrent.futures import Executor, ThreadPoolExecutor, wait
from dataclasses import dataclass, field
from typing import Any

from ttsjudge.audio import AudioError, Sound, decode
from ttsjudge.families.base import SIGNAL
from ttsjudge.logs import log
from ttsjudge.models.base import RATE
from ttsjudge.plan import Need
from ttsjudge.store.audio import Audio
from ttsjudge.store.db import chunks
from ttsjudge.workers.faults import HUM, Trouble, out_of_memory
from ttsjudge.workers.instruments import Subject, measure
from ttsjudge.workers.prepare import Prepared, prepare
from ttsjudge.workers.watchdog import Watchdog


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
    def __init__(
        self, audio: Audio, watchdog: Watchdog, max_seconds: float, batch_seconds: float, threads: int
    ) -> None:
        self._audio = audio
        self._watchdog = watchdog
        self._max_seconds = max_seconds
        self._batch_seconds = batch_seconds
        self._stride = 2 * threads
        self._pool: Executor = ThreadPoolExecutor(threads, "decode")
        self._ahead: Executor = ThreadPoolExecutor(1, "feed")

    def batches(self, tasks: list[Task]) -> Generator[Batch, None, None]:
        """The next batch is being made while the caller works on this one.

        Once this is closed no thread touches a file, so none can kill the worker while another shard's is the suspect.
        """
        source = self._batches(tasks)
        coming = self._ahead.submit(next, source, None)
        try:
            while batch := coming.result():
                coming = self._ahead.submit(next, source, None)
                yield batch
        finally:
            wait([coming])

    def _batches(self, tasks: list[Task]) -> Iterator[Batch]:
        batch = None
        for group in chunks(tasks, self._stride):
            loading = [self._pool.submit(lambda task: self.load(task, self.fetch(task)), task) for task in group]
            wait(loading)
            for loaded in loading:
                batch = batch or Batch()
                batch.join(loaded.result())
                if batch.seconds >= self._batch_seconds:
                    yield batch
                    batch = None
        if batch:
            yield batch

    def fetch(self, task: Task) -> dict[str, bytes]:
        try:
            with self._watchdog.step():
                return {audio: self._audio.get(audio) for audio in {task.audio, *(n.other for n in task.needs)} - {""}}
        except FileNotFoundError as error:
            raise Trouble("some of the job's audio is missing from the blob store") from error
        except Exception as error:
            raise Trouble("a worker cannot read the blob store") from error

    def load(self, task: Task, contents: dict[str, bytes]) -> Batch:
        batch = Batch()
        files: dict[str, Prepared] = {}
        for audio, content in contents.items():
            needs = [need for need in task.needs if audio in (need.audio, need.other)]
            try:
                with self._watchdog.step():
                    sound = decode(content, self._max_seconds)
                files[audio] = self._prepare(sound, needs)
                batch.seconds += sound.seconds
            except AudioError as error:
                batch.errors[audio] = str(error)
            except Exception as error:
                if out_of_memory(error) or isinstance(error, OSError):
                    raise
                self.rehearse(needs)
                log.warning("file failed", audio=audio, exc_info=True)
                batch.errors[audio] = f"The file cannot be prepared: {error}"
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
                with self._watchdog.step(batch.seconds):
                    [batch.values[need.key]] = measure(None, need.probe, [subject])
            except (ArithmeticError, ValueError, IndexError) as error:
                batch.errors[need.audio] = f"Its {need.probe.instrument} cannot be measured: {error}"
        return batch

    def rehearse(self, needs: list[Need]) -> None:
        """Raises, or kills the worker, if even good audio cannot be prepared for these."""
        self._prepare(Sound(HUM, RATE), needs)

    def _prepare(self, sound: Sound, needs: list[Need]) -> Prepared:
        preparations = {need.probe.preparation for need in needs if need.probe.preparation}
        with self._watchdog.step(sound.seconds):
            return prepare(sound, preparations, with_signal=any(need.probe == SIGNAL for need in needs))
