"""Intervals for a statistic of a whole set, which a bootstrap would inflate by repeating rows."""

from collections.abc import Sequence
from math import sqrt

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtr

from ttsjudge.metrics.bootstrap import clipped, student
from ttsjudge.metrics.paired import Change, detectable_change, verdict_of

GROUPS = 10


def leave_outs(units: Sequence[str]) -> list[NDArray[np.bool_]]:
    """The rows that remain as each group of units is left out. Row order does not matter."""
    group_of = {unit: rank % GROUPS for rank, unit in enumerate(sorted(set(units)))}
    groups = np.array([group_of[unit] for unit in units])
    return [groups != group for group in range(GROUPS)] if len(group_of) >= GROUPS else []


def _error(replicates: Sequence[float]) -> float:
    return sqrt((GROUPS - 1) * np.var(replicates))


def interval(value: float, replicates: Sequence[float]) -> tuple[float, float] | None:
    if not replicates:
        return None
    arm = student(GROUPS - 1) * _error(replicates)
    return value - arm, value + arm


def change(
    a: float, b: float, without_a: Sequence[float], without_b: Sequence[float], n: int, higher_is_better: bool
) -> Change:
    """Two sets of the same rows, from which the same groups were left out."""
    gaps = np.subtract(without_a, without_b).tolist() if without_a and without_b else []
    difference = clipped(a - b, interval(a - b, gaps), n)
    error = _error(gaps) if gaps else 0.0
    gain = (a - b) * (1 if higher_is_better else -1)
    p_worse = float(stdtr(GROUPS - 1, gain / error)) if error else 1.0
    return Change(
        a, b, difference, verdict_of(difference, higher_is_better), p_worse, detectable_change(error, GROUPS - 1)
    )
