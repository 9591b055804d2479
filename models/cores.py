"""Gives each CPU core clips of its own, which is faster than sharing every matrix product among the cores."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from functools import cache
from typing import TypeVar

import torch

Result = TypeVar("Result")

_SHARED_EFFICIENCY = 0.85
"""Of cores that share each product, against cores that work alone."""


def _work_alone() -> None:
    torch.get_num_threads()  # A thread's first call resets its count, so that must come first.
    torch.set_num_threads(1)


@cache
def _lanes(cores: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(cores, "core", _work_alone)


def _deal(costs: Sequence[float], cores: int) -> tuple[list[list[int]], list[int]]:
    """Items for each core, and the cheapest few where it is quicker for the cores to share those afterwards."""
    order = sorted(range(len(costs)), key=lambda item: -costs[item])
    hands: list[list[int]] = [[] for _ in range(cores)]
    loads, rest = [0.0] * cores, sum(costs)
    times = [rest / cores / _SHARED_EFFICIENCY]
    for item in order:
        lightest = loads.index(min(loads))
        hands[lightest].append(item)
        loads[lightest] += costs[item]
        rest -= costs[item]
        times.append(max(loads) + rest / cores / _SHARED_EFFICIENCY)
    shared = order[times.index(min(times)) :]
    return [own for hand in hands if (own := [item for item in hand if item not in shared])], shared


def spread(run: Callable[[list[int]], Sequence[Result]], costs: Sequence[float], device: torch.device) -> list[Result]:
    """The results of `run(items)` for every item, in order. On a CPU it is called from several threads at once."""
    cores = torch.get_num_threads()
    if device.type != "cpu" or cores == 1:
        return list(run(list(range(len(costs)))))
    hands, shared = _deal(costs, cores)
    running = [_lanes(cores).submit(torch.inference_mode()(run), hand) for hand in hands]
    wait(running)
    results = dict(zip(shared, run(shared), strict=True))
    for hand, done in zip(hands, running, strict=True):
        results.update(zip(hand, done.result(), strict=True))
    return [results[item] for item in range(len(costs))]
