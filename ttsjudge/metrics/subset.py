"""A small test set that keeps a large one's sounds, voices and spread of lengths."""

import heapq
import math
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from ttsjudge.errors import Refusal

Indices = NDArray[np.intp]

_SEED = 20260725
_RANDOM_SAMPLES = 50
_LENGTH_BANDS = 20


@dataclass(frozen=True)
class Subset:
    indices: list[int]
    """In the order of the whole set."""
    coverage: float
    """The share of the whole set's diphones that it has."""
    random_coverage: float
    """The same, as a mean over random samples of its size."""
    diphones: int
    """In the whole set."""
    per_speaker: int


def pick(
    phones: Sequence[Sequence[str]],
    speakers: Sequence[str | None],
    lengths: Sequence[float],
    size: int,
    per_speaker: int | None,
) -> Subset:
    """Takes, one at a time, the row with most new diphones whose speaker and band of lengths still have room.

    Rows of unknown speaker are not capped. Where the cap and the spread of lengths conflict, the cap holds.
    """
    if not 1 <= size <= len(phones):
        raise Refusal(f"A subset of {size} rows cannot be picked from {len(phones)}. Ask for 1 to {len(phones)}.")
    cap = _cap(speakers, size, per_speaker)
    ids: dict[tuple[str, str], int] = {}
    rows = [np.array([ids.setdefault(pair, len(ids)) for pair in set(pairwise(row))], np.intp) for row in phones]
    if not ids:
        raise Refusal("No row has two phones, so there are no diphones to cover. Check the texts and the phones.")
    rng = np.random.default_rng(_SEED)
    chosen = _greedy(rows, len(ids), speakers, cap, *_bands(lengths, size), rng.permutation(len(rows)).tolist())

    def coverage(indices: Iterable[int]) -> float:
        return int(np.count_nonzero(np.bincount(np.concatenate([rows[index] for index in indices])))) / len(ids)

    by_chance = [coverage(rng.choice(len(rows), size, replace=False).tolist()) for _ in range(_RANDOM_SAMPLES)]
    return Subset(sorted(chosen), coverage(chosen), float(np.mean(by_chance)), len(ids), cap)


def _cap(speakers: Sequence[str | None], size: int, asked: int | None) -> int:
    """By default half as much again as the least that can work, which leaves room to choose."""
    rows = Counter(speakers)
    unknown = rows.pop(None, 0)

    def room(cap: int) -> int:
        return unknown + sum(min(cap, count) for count in rows.values())

    least = max(1, bisect_left(range(size), size, key=room))
    if asked is None:
        return min(size, math.ceil(1.5 * least)) if rows else size
    if asked < least:
        raise Refusal(
            f"{size} rows cannot be picked with at most {asked} for each of {len(rows)} speakers. "
            f"Allow {least} or more per speaker, or ask for fewer rows."
        )
    return asked


def _bands(lengths: Sequence[float], size: int) -> tuple[list[int], list[int]]:
    """Each row's band of lengths, and each band's share of `size`."""
    count = min(size, _LENGTH_BANDS)
    bands = np.searchsorted(np.quantile(lengths, np.arange(1, count) / count), lengths)
    reached = np.floor(np.cumsum(np.bincount(bands)) * size / len(bands) + 0.5).astype(int)
    return bands.tolist(), np.diff(reached, prepend=0).tolist()


def _greedy(
    rows: list[Indices],
    diphones: int,
    speakers: Sequence[str | None],
    cap: int,
    bands: list[int],
    quotas: list[int],
    ties: list[int],
) -> set[int]:
    wanted = np.ones(diphones, bool)
    taken: Counter[str | None] = Counter()
    chosen: set[int] = set()
    # The cap may leave a band short. Its places then go to the nearest bands.
    for reach in range(len(quotas)):
        # A row's gain only falls, so one that still heads the heap after a fresh count is the best.
        heap = [(-len(row), ties[index], index) for index, row in enumerate(rows) if index not in chosen]
        heapq.heapify(heap)
        while heap and any(quotas):
            bound, tie, index = heapq.heappop(heap)
            near = range(max(0, bands[index] - reach), min(len(quotas), bands[index] + reach + 1))
            band = next((band for band in near if quotas[band]), None)
            if band is None or (speakers[index] is not None and taken[speakers[index]] >= cap):
                continue
            gain = int(np.count_nonzero(wanted[rows[index]]))
            if gain < -bound:
                heapq.heappush(heap, (-gain, tie, index))
                continue
            chosen.add(index)
            wanted[rows[index]] = False
            taken[speakers[index]] += 1
            quotas[band] -= 1
        if not any(quotas):
            break
    return chosen
