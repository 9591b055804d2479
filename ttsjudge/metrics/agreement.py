"""Pearson, Spearman and Kendall correlations with intervals."""

from collections.abc import Sequence
from math import atanh, sqrt, tanh
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ttsjudge.metrics.bootstrap import ENOUGH, STANDARD, Floats, clipped, student
from ttsjudge.schemas import Estimate

_Z = 1.959964
_GROUPS = 30


class Correlations(NamedTuple):
    pearson: Estimate
    spearman: Estimate
    kendall: Estimate


def correlate(x: ArrayLike, y: ArrayLike, clusters: Sequence[str] | None = None) -> Correlations:
    """Points with the same label in `clusters`, such as clips of one sentence, need not be independent.

    Intervals are Fisher's, widened to a jackknife over clusters where that is wider. A value takes three points that
    vary on both axes, and an interval takes five.
    """
    first, second = np.asarray(x, float), np.asarray(y, float)
    n = len(first)
    if n < 3 or not np.ptp(first) or not np.ptp(second):
        return Correlations(*[Estimate(value=None, ci=None, n=n)] * 3)
    r, rho, tau = _coefficients(first, second)
    if n < 5:
        return Correlations(*(clipped(value, None, n) for value in (r, rho, tau)))
    # Fisher's variance for Pearson, Bonett and Wright's for Spearman, and Fieller's for Kendall.
    arms = _Z * np.sqrt([1 / (n - 3), (1 + rho**2 / 2) / (n - 3), 0.437 / (n - 4)])
    # A perfect correlation has no Fisher interval, so ranks in perfect order get that of ranks with one swap.
    limits = np.array([0.999999, 1 - 12 / (n**3 - n), 1 - 4 / (n**2 - n)])
    labels = np.arange(n) if clusters is None else np.unique(clusters, return_inverse=True)[1]
    if (groups := min(labels.max() + 1, _GROUPS)) >= ENOUGH:
        group = np.random.default_rng(STANDARD.seed).permutation(labels.max() + 1)[labels] % groups
        without = [_coefficients(first[group != left_out], second[group != left_out]) for left_out in range(groups)]
        spread = np.arctanh(np.clip(without, -limits, limits)).std(axis=0)
        arms = np.maximum(arms, student(groups - 1) * sqrt(groups - 1) * spread)
    return Correlations(*(_fisher(*each, n) for each in zip((r, rho, tau), arms, limits, strict=True)))


def _fisher(value: float, arm: float, limit: float, n: int) -> Estimate:
    centre = atanh(min(max(value, -limit), limit))
    return clipped(value, (tanh(centre - arm), tanh(centre + arm)), n)


def _coefficients(x: Floats, y: Floats) -> tuple[float, float, float]:
    from scipy.stats import kendalltau, rankdata  # Large and slow to load, and only studies need it.

    if not np.ptp(x) or not np.ptp(y):
        return 0.0, 0.0, 0.0
    pearson, spearman = (float(np.corrcoef(*axes)[0, 1]) for axes in ((x, y), (rankdata(x), rankdata(y))))
    return pearson, spearman, float(kendalltau(x, y, method="asymptotic").statistic)
