"""Differences between two measurements of the same rows, and which of them are regressions.

`compare` uses a double-or-nothing bootstrap, which keeps or drops each speaker (or clip) on the toss of a coin. That is
the sign-flip test turned into an interval, so it holds its level between equal systems however few clips differ, and no
single wild clip can either raise an alarm or hide a broad regression.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from math import hypot
from typing import NamedTuple

import numpy as np
from scipy.special import stdtr

from ttsjudge.metrics.bootstrap import ENOUGH, Design, Floats, Sample, Series, clipped, ends, student
from ttsjudge.schemas import Estimate, Verdict

FALSE_ALARMS = 0.05
"""The most often that `regressions` names any metric of a system that is no worse."""
_POWER = 0.8
_FEWEST_EVENTS = 7.9
"""A verdict takes six units that differ, and a Poisson count with this mean reaches six 80% of the time."""


class Pair(NamedTuple):
    candidate: Series
    baseline: Series
    higher_is_better: bool
    quantile: float | None = None
    """Compare this quantile of `num` in place of the ratio."""


@dataclass(frozen=True)
class Change:
    """Candidate against baseline, on the rows where both have a value."""

    candidate: float | None
    baseline: float | None
    difference: Estimate
    verdict: Verdict
    p_worse: float
    """One-sided; 1 when there is nothing to test."""
    detectable: float | None
    """The smallest change that would get a verdict four times in five."""


class _Test(NamedTuple):
    ci: tuple[float, float] | None = None
    p_higher: float = 1.0
    p_lower: float = 1.0
    detectable: float | None = None


def difference(design: Design, a: Series, b: Series) -> Estimate:
    """`a` minus `b` on the rows where both have a value, with an interval drawn as the design draws any other."""
    return design.estimate(_subtract(*_shared(a, b)))


def compare(design: Design, pairs: Mapping[str, Pair]) -> dict[str, Change]:
    return {name: _change(design, pair) for name, pair in pairs.items()}


def regressions(changes: Mapping[str, Change], margins: Mapping[str, float]) -> list[str]:
    """The metrics in `margins` that are worse after Holm's correction, and by more than their margin."""
    tested = [name for name in margins if name in changes and changes[name].difference.ci is not None]
    significant = set()
    for rank, name in enumerate(sorted(tested, key=lambda name: changes[name].p_worse)):
        if changes[name].p_worse > FALSE_ALARMS / (len(tested) - rank):
            break
        significant.add(name)
    return [
        name
        for name in tested
        if name in significant
        and changes[name].verdict == "worse"
        and abs(changes[name].difference.value or 0) > margins[name]
    ]


def verdict_of(gap: Estimate, higher_is_better: bool) -> Verdict:
    if gap.ci is None or gap.ci[0] <= 0 <= gap.ci[1]:
        return "no clear change"
    return "better" if (gap.ci[0] > 0) == higher_is_better else "worse"


def _shared(a: Series, b: Series) -> tuple[Series, Series]:
    both = a.known & b.known
    return a._replace(num=np.where(both, a.num, np.nan)), b._replace(num=np.where(both, b.num, np.nan))


def _subtract(a: Series, b: Series) -> Series:
    """One ratio whose value is `a - b`: exact where the denominators agree, linearised where they do not."""
    if a.value is None or b.value is None:
        return Series(np.full(len(a.num), np.nan), a.den)
    scale = a.den[a.known].sum() / b.den[b.known].sum()
    num = a.num - scale * b.num + b.value * (scale * b.den - a.den)
    return Series(num, a.den, (a.bounds[0] - b.bounds[1], a.bounds[1] - b.bounds[0]))


def _change(design: Design, pair: Pair) -> Change:
    a, b = _shared(pair.candidate, pair.baseline)
    if pair.quantile is not None:
        a, b = (side._replace(den=np.ones(len(side.num))) for side in (a, b))
    gap = _subtract(a, b)
    candidate, baseline, value = a.value, b.value, gap.value
    if value is None:
        return Change(None, None, Estimate(value=None, ci=None, n=0), "no clear change", 1.0, None)
    sample = Sample(design, gap, a.num)
    if pair.quantile is not None:
        candidate, baseline = (float(np.quantile(side.num[sample.rows], pair.quantile)) for side in (a, b))
        value = candidate - baseline
    if sample.df < 1:
        test = _Test()
    elif pair.quantile is None:
        test = _test_ratio(design, sample, value, a, b)
    else:
        test = _test_quantile(sample, pair.quantile, a, b)
    estimate = clipped(value, test.ci, sample.n, gap.bounds)
    p_worse = test.p_lower if pair.higher_is_better else test.p_higher
    return Change(candidate, baseline, estimate, verdict_of(estimate, pair.higher_is_better), p_worse, test.detectable)


def _test_ratio(design: Design, sample: Sample, value: float, a: Series, b: Series) -> _Test:
    error = sample.error()
    # Identical runs say nothing of how a changed system would scatter, so take it to err independently.
    detectable = detectable_change(error or hypot(Sample(design, a).error(), Sample(design, b).error()), sample.df)
    if a.counts and b.counts:
        detectable = max(detectable or 0, _FEWEST_EVENTS / float(sample.den.sum()))
    if sample.units >= ENOUGH:
        return _from_replicates(sample.half_ratios(), detectable)
    value = round(value, 12)
    if not value and not error:
        return _Test((0.0, 0.0), detectable=detectable)
    if a.counts and b.counts:  # A few clips that each gain one error agree by chance, not because nothing varies.
        error = max(error, 1 / float(sample.den.sum()))
    arm, t = student(sample.df) * error, value / max(error, 1e-300)
    return _Test((value - arm, value + arm), float(stdtr(sample.df, -t)), float(stdtr(sample.df, t)), detectable)


def _test_quantile(sample: Sample, q: float, a: Series, b: Series) -> _Test:
    first, second = (sample.half_quantiles(side.num[sample.rows], q) for side in (a, b))
    error = np.nanstd(first - second).round(12) or hypot(np.nanstd(first).round(12), np.nanstd(second).round(12))
    return _from_replicates(first - second, detectable_change(float(error), sample.df))


def _from_replicates(replicates: Floats, detectable: float | None) -> _Test:
    replicates = np.nan_to_num(replicates).round(12) + 0.0  # An empty half shows no change, nor does rounding error.
    p_higher, p_lower = ((1 + int(side.sum())) / (1 + len(replicates)) for side in (replicates <= 0, replicates >= 0))
    return _Test(ends(replicates), p_higher, p_lower, detectable)


def detectable_change(error: float, df: int) -> float | None:
    return (student(df) + student(df, _POWER)) * error or None
