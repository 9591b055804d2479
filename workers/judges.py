"""The judges that a worker keeps warm. Others load on first use, and stay while memory allows."""

import gc
import time
from contextlib import suppress
from pathlib import Path

import psutil
import torch

from ttsjudge.errors import JudgeError
from ttsjudge.logs import log
from ttsjudge.models.base import Judge
from ttsjudge.models.loading import load
from ttsjudge.plan import PinnedJudge
from ttsjudge.protocols import LITE_JUDGES, PROTOCOLS, STANDARD_JUDGES
from ttsjudge.settings import Settings, items
from ttsjudge.workers.faults import out_of_memory

_HEADROOM = 0.2
"""The share of memory kept free for batches."""
_CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")


def pick_device(settings: Settings, index: int = 0) -> str:
    if settings.device != "auto":
        return settings.device
    return f"cuda:{index % torch.cuda.device_count()}" if torch.cuda.is_available() else "cpu"


def usual_judges(settings: Settings) -> list[str]:
    if settings.warm is not None:
        return items(settings.warm)
    if settings.lite:
        return list(LITE_JUDGES.values())
    return list(dict.fromkeys([*STANDARD_JUDGES.values(), *PROTOCOLS["default"].asr_by_language.values()]))


class WarmJudges:
    def __init__(self, settings: Settings, device: str) -> None:
        self._settings = settings
        self._device = device
        self.gpu = device.startswith("cuda")
        self._loaded: dict[PinnedJudge, Judge] = {}  # Least recently used first.
        self._wanted: list[PinnedJudge] = []

    def pin(self, name: str) -> PinnedJudge:
        if name not in self._settings.catalog:
            raise JudgeError(f"There is no judge {name}. The configured ones are {', '.join(self._settings.catalog)}.")
        return PinnedJudge.of(self._settings.catalog[name], self._settings.precision_on(self.gpu))

    def __getitem__(self, judge: PinnedJudge) -> Judge:
        return self._loaded[judge]

    @property
    def names(self) -> list[str]:
        return sorted(judge.name for judge in list(self._loaded))

    @property
    def gpu_memory_bytes(self) -> int:
        return torch.cuda.memory_reserved(self._device) if self.gpu else 0

    def warm(self, judges: list[PinnedJudge]) -> None:
        """Have these loaded. They are safe from eviction until the next call."""
        self._wanted = judges
        for judge in judges:
            self._loaded[judge] = self._loaded.pop(judge) if judge in self._loaded else self._load(judge)

    def evict(self) -> bool:
        """Unload the judge that has been idle longest. False when every one is in use."""
        idle = next((judge for judge in self._loaded if judge not in self._wanted), None)
        if idle:
            del self._loaded[idle]
            gc.collect()
            torch.cuda.empty_cache()
            log.info("judge unloaded", judge=idle.name)
        return idle is not None

    def _free_share(self) -> float:
        if self.gpu:
            torch.cuda.empty_cache()
            free, total = torch.cuda.mem_get_info(self._device)
            return free / total
        memory = psutil.virtual_memory()
        share = memory.available / memory.total
        with suppress(OSError, ValueError):  # A container's limit, of which psutil knows nothing. It may say "max".
            share = min(share, 1 - psutil.Process().memory_info().rss / int(_CONTAINER_LIMIT.read_text()))
        return share

    def _make_room(self) -> None:
        while self._free_share() < _HEADROOM and self.evict():
            pass

    def _load(self, judge: PinnedJudge) -> Judge:
        log.info("judge loading", judge=str(judge), device=self._device)
        started = time.monotonic()
        self._make_room()
        while True:
            try:
                loaded = load(self._settings.catalog[judge.name], self._device, judge.precision)
                log.info("judge warm", judge=judge.name, seconds=round(time.monotonic() - started, 1))
                self._make_room()
                return loaded
            except JudgeError as error:
                if not (out_of_memory(error.__cause__) and self.evict()):
                    raise
