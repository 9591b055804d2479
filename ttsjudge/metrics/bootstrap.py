"""Seeded 95% intervals for ratios of sums and for quantiles, resampling speakers or, with few of them, clips."""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from itertools import pairwise
from math import inf, isinf, sqrt
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.special import betaincinv, stdtrit

from ttsjudge.protocols import Resampling
from ttsjudge.schemas import Estimate

Floats = NDArray[np.float64]
Indices = NDArray[np.intp]
Weights = NDArray[np.uint8]
Bounds = tuple[float, float]

TAIL = 0.025
"""The chance that the truth lies beyond one end of an interval."""
ENOUGH = 10
"""Fewer speakers than this are fixed voices; fewer units than this get Student's t, as resamples are too coarse."""
UNBOUNDED: Bounds = (-inf, inf)
STANDARD = Resampling()

_POOLS = 2000
"""More units than this are dealt at random into this many pools, which bounds the time and memory of a resampling."""
_LONGEST_ARM = 2.6
"""In multiples of Student's t. A resample that misses every error has no variance, and so an infinite t."""
_CHUNK = 100_000


class Series(NamedTuple):
    """A metric as `sum(num) / sum(den)` over rows. NaN in `num` marks a row that has no value."""

    num: Floats
    den: Floats
    bounds: Bounds = UNBOUNDED

    @property
    def known(self) -> NDArray[np.bool_]:
        return np.isfinite(self.num)

    @property
    def value(self) -> float | None:
        known = self.known
        total = np.sort(self.den[known]).sum()  # Sorted, so that the order of rows cannot move the last digit.
        return float(np.sort(self.num[known]).sum() / total) if total > 0 else None

    @property
    def counts(self) -> bool:
        """Whether `num` counts something, such as errors or exact matches."""
        return bool((self.num[self.known] % 1 == 0).all())


def student(df: float, level: float = 1 - TAIL) -> float:
    return float(stdtrit(df, level))


def clipped(value: float, ci: tuple[float, float] | None, n: int, bounds: Bounds = UNBOUNDED) -> Estimate:
    """An estimate whose interval keeps within the bounds and holds its value. An endless one is no interval."""
    if ci is not None:
        ci = min(max(ci[0], bounds[0]), value), max(min(ci[1], bounds[1]), value)
    return Estimate(value=value, ci=None if ci is None or isinf(ci[1] - ci[0]) else ci, n=n)


def exact_share(hits: float, trials: float) -> tuple[float, float]:
    """Clopper and Pearson's interval for a share of independent trials."""
    low = betaincinv(hits, trials - hits + 1, TAIL) if hits > 0 else 0
    high = betaincinv(hits + 1, trials - hits, 1 - TAIL) if hits < trials else 1
    return float(low), float(high)


def quantile_interval(values: Floats, q: float, share_error: float, df: int) -> tuple[float, float]:
    """Woodruff's interval: that of the share of values below the quantile, read back through their distribution.

    `share_error` is that share's standard error. An end is infinite if the whole sample could lie on one side.
    """
    n = len(values)
    independent = n if not share_error else min(n, q * (1 - q) / (share_error * student(df) / student(n - 1)) ** 2)
    low, high = np.quantile(values, exact_share(q * independent, independent), method="weibull")
    return float(low) if (1 - q) ** n <= TAIL else -inf, float(high) if q**n <= TAIL else inf


@lru_cache(maxsize=6)
def draws(strata: tuple[int, ...], resampling: Resampling) -> Weights:
    """How often each resample (a row) draws each unit (a column), with replacement inside strata of these sizes."""
    rng = np.random.default_rng(resampling.seed)
    weights = np.empty((resampling.resamples, sum(strata)), np.uint8)
    for stratum in np.split(weights, np.cumsum(strata)[:-1], axis=1):
        size = stratum.shape[1]
        for block in chunks(stratum):
            picks = rng.integers(0, size, block.shape) + size * np.arange(len(block))[:, None]
            block[:] = np.bincount(picks.ravel(), minlength=block.size).reshape(block.shape)
    return weights


@lru_cache(maxsize=2)
def _halves(units: int, resampling: Resampling) -> Weights:
    return np.random.default_rng(resampling.seed).integers(0, 2, (resampling.resamples, units), np.uint8)


def chunks(weights: Weights, width: int = 0) -> list[Weights]:
    """Views of a few resamples each, small enough to stay in the processor's cache as rows of `width` floats."""
    step = max(1, _CHUNK // max(width, weights.shape[1]))
    return [weights[start : start + step] for start in range(0, len(weights), step)]


def _totals(weights: Weights, columns: NDArray[np.floating]) -> Floats:
    return np.concatenate([block.astype(columns.dtype) @ columns for block in chunks(weights)], dtype=float)


class Sample:
    """The rows of one metric that have a value, grouped into the independent units that are resampled."""

    def __init__(self, design: "Design", series: Series, *tiebreaks: Floats) -> None:
        rows = np.flatnonzero(series.known)
        # Ordered by speaker and then by value, so that the order of the manifest cannot matter.
        self.rows = rows[np.lexsort([key[rows] for key in (*tiebreaks, series.den, series.num, design.codes)])]
        self.num, self.den, self.n = series.num[self.rows], series.den[self.rows], len(rows)
        self._resampling = design.resampling
        sizes = np.bincount(design.codes[rows])
        sizes = sizes[sizes > 0]
        if design.scheme == "speakers":
            self._unit = np.repeat(np.arange(len(sizes)), sizes)
            self._strata = [len(sizes)]
        else:
            self._unit, self._strata = _clips_in_strata(sizes)
        self.units = sum(self._strata)
        self.df = self.units - len(self._strata)
        self._pools = tuple(min(size, _POOLS // len(self._strata)) for size in self._strata)
        self._pool = self._deal()[self._unit]

    def _deal(self) -> Indices:
        """The pool of each unit."""
        if sum(self._pools) == self.units:
            return np.arange(self.units)
        rng = np.random.default_rng(self._resampling.seed + 1)
        starts = np.cumsum((0, *self._pools))[:-1]
        shape = zip(starts, self._strata, self._pools, strict=True)
        return np.concatenate([start + rng.permutation(size) % pools for start, size, pools in shape])

    def _pooled(self, *columns: Floats) -> Floats:
        return np.stack([np.bincount(self._pool, column) for column in columns], axis=1)

    def error(self, num: Floats | None = None) -> float:
        """The standard error of the ratio, or of another numerator over the same denominator."""
        num = self.num if num is None else num
        total = self.den.sum()
        residuals = np.bincount(self._unit, num - num.sum() / total * self.den)
        stratum = np.repeat(np.arange(len(self._strata)), self._strata)
        sizes = np.array(self._strata)[stratum]
        residuals -= np.bincount(stratum, residuals)[stratum] / sizes
        error = sqrt((residuals**2 * sizes / (sizes - 1)).sum()) / total
        return float(error) if error > 1e-12 * np.abs(num).sum() / total else 0.0

    def share_error(self, values: Floats, q: float) -> float:
        """The standard error of the share of `values`, which lie in this sample's order, up to their quantile."""
        return self.error((values <= np.quantile(values, q)).astype(float))

    def interval(self, value: float) -> tuple[float, float]:
        error, t = self.error(), student(self.df)
        if self.units < ENOUGH or not error:
            return value - t * error, value + t * error
        if self._resampling.method == "percentile":
            ratios = _ratios(draws(self._pools, self._resampling), self._pooled(self.num, self.den))
            low, high = np.nanquantile(ratios, [TAIL, 1 - TAIL])
            return float(low), float(high)
        low, high = np.clip(ends(self._studentised(value)), -_LONGEST_ARM * t, _LONGEST_ARM * t)
        return value - float(high) * error, value - float(low) * error

    def _studentised(self, value: float) -> Floats:
        """Each resample's distance from the value, in that resample's own standard errors."""
        residual, den = self._pooled(self.num - value * self.den, self.den).T
        columns = np.stack([residual, den, residual**2, residual * den, den**2], axis=1)
        weights = draws(self._pools, self._resampling)
        edges = np.cumsum((0, *self._pools))
        r, d, rr, rd, dd = np.stack([_totals(weights[:, a:b], columns[a:b]).T for a, b in pairwise(edges)], axis=1)
        sizes = np.array(self._pools)[:, None]
        shift = r.sum(0) / np.maximum(d.sum(0), 1e-300)
        squares = (rr - 2 * shift * rd + shift**2 * dd - (r - shift * d) ** 2 / sizes) * sizes / (sizes - 1)
        return r.sum(0) / np.sqrt(np.maximum(squares.sum(0), 1e-12 * (self.error() * den.sum()) ** 2))

    def half_ratios(self) -> Floats:
        """The ratio in resamples that keep or drop each unit on the toss of a coin; NaN where none is kept."""
        return _ratios(_halves(sum(self._pools), self._resampling), self._pooled(self.num, self.den))

    def half_quantiles(self, values: Floats, q: float) -> Floats:
        """A quantile of `values` in the same resamples, read from a grid of the ranks that it can reach."""
        ordered = np.sort(values)
        reach = 5 * max(self.share_error(values, q), sqrt(q * (1 - q) / self.n), 2 / self.n)
        ranks = np.linspace(max(q - reach, 0), min(q + reach, 1), 96) * (self.n - 1)
        grid = np.unique(ordered[ranks.round().astype(int)])
        pools, steps = sum(self._pools), len(grid) + 1
        cells = np.bincount(self._pool * steps + np.searchsorted(grid, values), minlength=pools * steps)
        below = _totals(_halves(pools, self._resampling), cells.reshape(pools, steps).cumsum(1, dtype=np.float32))
        kept = below[:, -1:]
        rank = q * (kept - 1)
        low, high = (grid[(below[:, :-2] <= side).sum(1)] for side in (np.floor(rank), np.ceil(rank)))
        return np.where(kept[:, 0] > 0, low + (high - low) * (rank[:, 0] % 1), np.nan)


def _clips_in_strata(sizes: Indices) -> tuple[Indices, list[int]]:
    """Each clip's place among the units, and the sizes of the strata.

    A speaker with one clip shows no variance alone, so such speakers share a stratum; a sole one joins the smallest.
    """
    stratum = np.where(sizes > 1, np.arange(len(sizes)), len(sizes))
    if (sizes == 1).sum() == 1 and len(sizes) > 1:
        stratum[sizes == 1] = np.argmin(np.where(sizes > 1, sizes, inf))
    of_clip = np.repeat(stratum, sizes)
    return np.argsort(np.argsort(of_clip, kind="stable")), [int(size) for size in np.bincount(of_clip) if size]


def _ratios(weights: Weights, columns: Floats) -> Floats:
    num, den = _totals(weights, columns).T
    return num / np.where(den > 0, den, np.nan)


def ends(replicates: Floats) -> tuple[float, float]:
    """The order statistics beyond which a Monte Carlo p-value is at most `TAIL`."""
    ordered = np.sort(replicates[np.isfinite(replicates)])
    rank = max(int(TAIL * (len(ordered) + 1)), 1)
    return float(ordered[rank - 1]), float(ordered[-rank])


class Design:
    """The resampling plan for a set of rows. `speakers` labels each row; an unknown voice gets its own label."""

    def __init__(self, speakers: Sequence[str], resampling: Resampling = STANDARD) -> None:
        code = {speaker: index for index, speaker in enumerate(sorted(set(speakers)))}
        self.codes: Indices = np.array([code[speaker] for speaker in speakers], np.intp)
        self.resampling = resampling
        self.scheme: Literal["speakers", "clips within speakers"] = (
            "speakers" if len(code) >= ENOUGH else "clips within speakers"
        )

    def estimates(self, metrics: Mapping[str, Series]) -> dict[str, Estimate]:
        return {name: self.estimate(series) for name, series in metrics.items()}

    def estimate(self, series: Series) -> Estimate:
        sample, value = Sample(self, series), series.value
        if value is None or sample.df < 1:
            return Estimate(value=value, ci=None, n=sample.n)
        low, high = sample.interval(value)
        if low == high and series.counts:
            unseen = exact_share(0, sample.den.sum())[1]  # A perfect run shows no spread, yet proves no perfection.
            low, high = value - unseen, value + unseen
        return clipped(value, (low, high), sample.n, series.bounds)

    def quantile(self, values: ArrayLike, q: float) -> Estimate:
        """The `q` quantile of the values that are not NaN. An interval takes 6 for a median and 72 for a p95."""
        column = np.asarray(values, float)
        sample = Sample(self, Series(column, np.ones(len(column))))
        if not sample.n:
            return Estimate(value=None, ci=None, n=0)
        ci = quantile_interval(sample.num, q, sample.share_error(sample.num, q), sample.df) if sample.df > 0 else None
        return clipped(float(np.quantile(sample.num, q)), ci, sample.n)
