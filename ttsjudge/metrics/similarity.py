"""The scale of speaker similarity: what strangers score, and where a system lies between them and the same voice."""

from math import hypot, sqrt
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ttsjudge.metrics.bootstrap import STANDARD, Design, Floats, Indices, Series, clipped, quantile_interval, student
from ttsjudge.protocols import Resampling
from ttsjudge.schemas import Estimate

_PAIRS = 5000
_COSINE = (-1.0, 1.0)


class Floor(NamedTuple):
    """The cosine between prompts of different speakers. Each `n` counts speakers."""

    mean: Estimate
    p95: Estimate


def impostor_floor(embeddings: ArrayLike, resampling: Resampling = STANDARD) -> Floor:
    """`embeddings` holds one prompt of each speaker, sorted by speaker id. An interval takes four speakers."""
    vectors = np.asarray(embeddings, float)
    n = len(vectors)
    if n < 2:
        nothing = Estimate(value=None, ci=None, n=n)
        return Floor(nothing, nothing)
    vectors = vectors / np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-30)
    pairs = _pairs(n, resampling.seed)
    cosines = np.einsum("pd,pd->p", vectors[pairs[:, 0]], vectors[pairs[:, 1]])
    mean, p95 = float(cosines.mean()), float(np.quantile(cosines, 0.95))
    if n < 4:
        return Floor(clipped(mean, None, n), clipped(p95, None, n))
    arm = student(n - 1) * _error(cosines, pairs, n)
    p95_ci = quantile_interval(cosines, 0.95, _error((cosines <= p95).astype(float), pairs, n), n - 1)
    return Floor(clipped(mean, (mean - arm, mean + arm), n, _COSINE), clipped(p95, p95_ci, n, _COSINE))


def _pairs(n: int, seed: int) -> Indices:
    """The first distinct pairs that the seed draws, as in the Multilingual Speech Benchmark, or all if they are few."""
    if n * (n - 1) // 2 <= _PAIRS:
        return np.stack(np.triu_indices(n, 1), axis=1)
    rng = np.random.default_rng(seed)
    found: dict[tuple[int, int], None] = {}
    while len(found) < _PAIRS:
        drawn = np.sort(rng.integers(0, n, (_PAIRS, 2))).tolist()
        found.update(((i, j), None) for i, j in drawn if i != j)
    return np.array(list(found)[:_PAIRS])


def _error(values: Floats, pairs: Indices, n: int) -> float:
    """The standard error of a mean over pairs, in which any two pairs that share a speaker may be correlated."""
    residuals = values - values.mean()
    alone = (residuals**2).sum()
    shared = (np.bincount(pairs.ravel(), np.repeat(residuals, 2)) ** 2).sum() - alone
    unbiased = shared * n * (n - 1) / ((n - 2) * (n - 3))
    return sqrt(max(unbiased, alone)) / len(values)


def rescaled(design: Design, sim: Series, topline: Series, floor: Floor) -> Estimate:
    """`(sim - floor) / (topline - floor)`, unclipped: 0 is a stranger and 1 is the same person recorded again.

    Each term is over its own rows, so the value follows from the three that a report shows.
    """
    system, human, stranger, n = sim.value, topline.value, floor.mean.value, int(sim.known.sum())
    if system is None or human is None or stranger is None or human <= stranger:
        return Estimate(value=None, ci=None, n=0)
    span = human - stranger
    value = (system - stranger) / span
    rows = sim.known | topline.known
    influence = (_influence(sim, system) - value * _influence(topline, human)) / span
    ci = design.estimate(Series(np.where(rows, value + rows.sum() * influence, np.nan), np.ones(len(rows)))).ci
    if ci is None or n < 2:
        return Estimate(value=value, ci=None, n=n)
    from_floor = (floor.mean.ci[1] - stranger) * (1 - value) / span if floor.mean.ci else 0.0
    return clipped(value, (value - hypot(value - ci[0], from_floor), value + hypot(ci[1] - value, from_floor)), n)


def _influence(series: Series, value: float) -> Floats:
    """How far each row pulls the ratio."""
    return np.where(series.known, series.num - value * series.den, 0) / series.den[series.known].sum()
