"""The geometry of the plots. Positions are percentages, so a plot fits any width and its type keeps its size."""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np

from ttsjudge.metric_table import MetricInfo
from ttsjudge.schemas import Estimate

_MANY_CLIPS = 60


class Scale:
    """An axis that holds these values and ends on round numbers."""

    def __init__(self, values: Iterable[float | None], metric: MetricInfo, steps: int = 4) -> None:
        known = [value for value in values if value is not None and math.isfinite(value)] or [0]
        self._factor = 100 if metric.unit == "%" else 1
        low, high = min(known), max(known)
        if high - low < (least := 10**-metric.digits / self._factor):
            reach = max(abs(high) / 10, 100 * least)
            low, high = max(low - reach, min(low, metric.bounds[0])), min(high + reach, max(high, metric.bounds[1]))
        power = 10 ** math.floor(math.log10((high - low) / steps))
        self._step = next(power * n for n in (1, 2, 5, 10, 20) if power * n * steps >= high - low)
        self._multiples = range(math.floor(low / self._step + 1e-9), math.ceil(high / self._step - 1e-9) + 1)
        self.low, self.high = self._multiples[0] * self._step, self._multiples[-1] * self._step

    def x(self, value: float) -> str:
        return f"{100 * (value - self.low) / (self.high - self.low):.2f}%"

    def y(self, value: float) -> str:
        return self.x(self.low + self.high - value)

    @property
    def ticks(self) -> list[tuple[float, str]]:
        unit = "%" if self._factor == 100 else ""
        return [(n * self._step, f"{n * self._step * self._factor:g}{unit}") for n in self._multiples]


class Mark(NamedTuple):
    """One value on an axis. `kind` picks its shape and colour."""

    label: str
    estimate: Estimate
    kind: str = "job"
    note: str = ""
    href: str = ""


class Intervals:
    """Estimates on one axis, with a line at `reference`."""

    def __init__(self, metric: MetricInfo, marks: Sequence[Mark], reference: float | None = None) -> None:
        self.metric, self.marks, self.reference = metric, marks, reference
        ends = [end for mark in marks for end in (mark.estimate.value, *(mark.estimate.ci or ()))]
        self.scale = Scale([*ends, reference], metric, steps=3)


class Histogram:
    """The share of clips in each bin, for a job and perhaps its baseline."""

    def __init__(self, metric: MetricInfo, values: np.ndarray, baseline: np.ndarray | None) -> None:
        series = [each[np.isfinite(each)] for each in (values, baseline) if each is not None]
        both = np.concatenate(series)
        self.metric, self.n = metric, len(series[0])
        self.scale = scale = Scale([both.min(), both.max()] if len(both) else [], metric, steps=5)
        bins = (len(scale.ticks) - 1) * (10 if self.n > _MANY_CLIPS else 4)
        self.edges = np.linspace(scale.low, scale.high, bins + 1)
        counts = [np.histogram(each.clip(scale.low, scale.high), self.edges)[0] for each in series]
        shares = [count / max(count.sum(), 1) for count in counts]
        self.share = Scale([0, max(share.max() for share in shares)], MetricInfo("", unit="%"))
        self.counts = counts[0]
        # A lone outlier among thousands of clips stays visible.
        self.heights, *others = (np.where(s > 0, np.maximum(100 * s / self.share.high, 1.5), 0) for s in shares)
        self.outline = "".join(f"V{100 - h:.1f}h1" for heights in others for h in heights)


class Scatter:
    def __init__(self, metric: MetricInfo, points: Sequence[tuple[float, float, str]], rated: MetricInfo) -> None:
        self.metric, self.rated, self.points = metric, rated, points
        self.across = Scale((x for x, _, _ in points), metric)
        self.up = Scale((y for _, y, _ in points), rated)
