"""A job's numbers by row: all that a comparison or a plot needs, without its audio or measurements."""

import numpy as np
from pydantic import BaseModel

from ttsjudge.batch import Row
from ttsjudge.metric_table import info
from ttsjudge.metrics.bootstrap import Design, Series
from ttsjudge.plan import digest
from ttsjudge.schemas import Estimate


class Column(BaseModel):
    """A metric as `sum(num) / sum(den)`. Without `den` it is a mean."""

    num: list[float | None]
    den: list[float] | None = None


class SetValue(BaseModel):
    """A metric of the whole set, and the same with each group of rows left out."""

    value: float
    replicates: list[float]
    n: int


class Sheet(BaseModel):
    utts: list[str]
    texts: list[str]
    """Digests."""
    prompts: list[str]
    voices: list[str]
    unscored: list[int] = []
    """The positions of missing and failed rows."""
    columns: dict[str, Column] = {}
    sets: dict[str, SetValue] = {}

    @classmethod
    def of(cls, rows: list[Row]) -> "Sheet":
        return cls(
            utts=[row.utt for row in rows],
            texts=[digest(" ".join(row.text.split()))[:12] for row in rows],
            prompts=[row.audio.get("prompt", "")[:12] for row in rows],
            voices=[row.voice for row in rows],
        )

    @property
    def rowset(self) -> str:
        return digest(sorted(zip(self.utts, self.texts, self.prompts, strict=True)))

    def series(self, name: str) -> Series:
        return as_series(name, self.columns[name])

    def estimate(self, design: Design, name: str) -> Estimate:
        series, quantile = self.series(name), info(name).quantile
        return design.estimate(series) if quantile is None else design.quantile(series.num, quantile)

    def values(self, name: str) -> np.ndarray:
        """Each row's own value, or NaN."""
        series = self.series(name)
        return series.num / series.den


def as_series(name: str, column: Column) -> Series:
    num = np.array(column.num, float)
    return Series(num, np.ones(len(num)) if column.den is None else np.array(column.den, float), info(name).bounds)


def take(series: Series, rows: list[int] | np.ndarray) -> Series:
    return series._replace(num=series.num[rows], den=series.den[rows])
