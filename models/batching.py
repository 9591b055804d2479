"""Clips of any length and number, in pieces that fit in memory."""

import math
from collections.abc import Callable, Sequence
from itertools import islice, pairwise
from typing import Any, TypeVar

import numpy as np
import torch

from ttsjudge.models.base import RATE, Audio
from ttsjudge.models.cores import spread

Result = TypeVar("Result")

WINDOW_SECONDS = 30
_PAUSE = RATE // 5
"""A cut goes in the middle of the quietest stretch of this many samples."""


def batched(
    run: Callable[..., Sequence[Result]],
    clips: Sequence[Audio],
    budget_seconds: float,
    *extras: Sequence[Any],
    pad_seconds: float = 0,
    device: torch.device | None = None,
) -> list[Result]:
    """`run(batch, *extras of that batch)` over clips of like length, with the results in the order of `clips`.

    A batch costs its size times its longest clip, or times `pad_seconds` for a model that pads every clip that far.
    A clip over the budget runs alone. Given a CPU as `device`, each core runs batches of its own.
    """
    if device is not None:

        def some(items: list[int]) -> list[Result]:
            own, *columns = ([column[item] for item in items] for column in (clips, *extras))
            return batched(run, own, budget_seconds, *columns, pad_seconds=pad_seconds)

        return spread(some, [max(len(clip), pad_seconds * RATE) for clip in clips], device)
    results: dict[int, Result] = {}
    order = sorted(range(len(clips)), key=lambda index: -len(clips[index]))
    budget = budget_seconds * RATE
    while len(results) < len(clips):
        rest = order[len(results) :]
        width = max(len(clips[rest[0]]), pad_seconds * RATE, 1)
        group = rest[: max(int(budget // width), 1)]
        try:
            outputs = run(*([column[index] for index in group] for column in (clips, *extras)))
        except torch.OutOfMemoryError:
            if len(group) == 1:
                raise
            budget = len(group) // 2 * width
        else:
            results.update(zip(group, outputs, strict=True))
    return [results[index] for index in range(len(clips))]


def windows(clip: Audio, max_seconds: float = WINDOW_SECONDS) -> list[Audio]:
    """The whole clip, cut at quiet points into pieces that last from a third of `max_seconds` up to all of it."""
    longest = int(max_seconds * RATE)
    shortest = math.ceil(longest / 3)
    pause = min(_PAUSE, shortest)
    cuts = [0]
    while len(clip) - cuts[-1] > longest:
        first, last = cuts[-1] + longest // 2, min(cuts[-1] + longest, len(clip) - shortest)
        energy = np.cumsum(np.square(clip[first - pause // 2 : last + pause // 2], dtype=np.float64))
        cuts.append(first + int(np.argmin(energy[pause:] - energy[:-pause])))
    return [clip[start:end] for start, end in pairwise([*cuts, len(clip)])]


def windowed_mean(
    run: Callable[[list[Audio]], Sequence[Any]], clips: Sequence[Audio], min_samples: int
) -> list[Any | None]:
    """The mean of `run` over each clip's windows, weighted by their lengths. None for a clip that is too short."""
    pieces = [windows(clip) if len(clip) >= min_samples else [] for clip in clips]
    values = iter(run([piece for own in pieces for piece in own]))
    return [
        np.average(list(islice(values, len(own))), axis=0, weights=[len(piece) for piece in own]) if own else None
        for own in pieces
    ]


def batched_mean(
    run: Callable[[list[Audio]], Sequence[Any]],
    clips: Sequence[Audio],
    min_samples: int,
    budget_seconds: float,
    device: torch.device,
) -> list[Any | None]:
    """`windowed_mean` for a `run` that takes one batch. A mean that is not finite is None too."""
    means = windowed_mean(lambda pieces: batched(run, pieces, budget_seconds, device=device), clips, min_samples)
    return [mean if mean is not None and np.isfinite(mean).all() else None for mean in means]
