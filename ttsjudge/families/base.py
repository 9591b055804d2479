"""What a family of metrics is, and the worksheet that it fills in."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from statistics import correlation
from typing import Any, ClassVar

import numpy as np

from ttsjudge.batch import Row, Slot
from ttsjudge.catalog import Role
from ttsjudge.metric_table import info
from ttsjudge.metrics import jackknife, signal
from ttsjudge.metrics.bootstrap import Design, clipped
from ttsjudge.plan import Need, PinnedJudge, Plan, Probe
from ttsjudge.schemas import Disagreement, Estimate, Metric
from ttsjudge.sheet import Column, SetValue, Sheet

SIGNAL = Probe("signal", variant=str(signal.VERSION))


class Scoring:
    """One job's rows and measurements, and what the families have made of them so far."""

    def __init__(
        self, plan: Plan, rows: list[Row], measured: Mapping[tuple[str, str], Any], faults: Mapping[str, str]
    ) -> None:
        self.rows = rows
        self.faults = faults
        self._measured = measured
        self.sheet = Sheet.of(rows)
        self.design = Design(self.sheet.voices, plan.protocol.resampling)
        self.clips: list[dict[str, Any]] = [{"flags": [], "opinions": {}} for _ in rows]
        self.expected: dict[str, int] = {}
        self.human: dict[str, Column] = {}
        """Toplines by row, under their metric's name."""
        self.metrics: dict[str, Metric] = {}
        self.toplines: dict[str, Estimate] = {}
        """These two hold what cannot be written as a column."""
        self.disagreements: list[Disagreement] = []
        self.notes: list[str] = []

    def value(self, probe: Probe, audio: str | None, other: str = "") -> Any:
        """None where there is no such file, or it could not be measured."""
        if audio is None or audio in self.faults or other in self.faults:
            return None
        return self._measured[Need(probe, audio, other).key]

    def values(self, probe: Probe, slot: Slot) -> list[Any]:
        return [self.value(probe, row.audio.get(slot)) for row in self.rows]

    def add(self, name: str, column: Column, expected: int | None = None, *, per_clip: bool = True) -> None:
        """A metric from a value for each row. Intervals, slices, comparison and the gate follow from this."""
        self.sheet.columns[name] = column
        self.expected[name] = len(self.rows) if expected is None else expected
        if per_clip:
            for clip, value in zip(self.clips, self.sheet.values(name).tolist(), strict=True):
                self.set(clip, name, None if np.isnan(value) else value)

    def add_whole(self, statistics: Callable[[np.ndarray], Mapping[str, float]], usable: np.ndarray) -> None:
        """Metrics of the whole set. `statistics` takes a mask of rows."""
        units = self.sheet.voices if self.design.scheme == "speakers" else self.sheet.utts
        without = [statistics(usable & kept) for kept in jackknife.leave_outs(units)]
        for name, value in statistics(usable).items():
            replicates = [each[name] for each in without] if all(name in each for each in without) else []
            self.sheet.sets[name] = whole = SetValue(value=value, replicates=replicates, n=int(usable.sum()))
            estimate = clipped(value, jackknife.interval(value, replicates), whole.n, info(name).bounds)
            self.metrics[name] = Metric(**dict(estimate), expected=len(self.rows))

    @staticmethod
    def set(clip: dict[str, Any], name: str, value: object) -> None:
        key, _, judge = name.partition("@")
        (clip["opinions"].setdefault(judge, {}) if judge else clip)[key] = value

    def flag(self, flag: str, where: Iterable[object]) -> None:
        for clip, raised in zip(self.clips, where, strict=True):
            if raised and flag not in clip["flags"]:
                clip["flags"].append(flag)


class Family:
    """Metrics that come from the same measurements."""

    roles: ClassVar[tuple[Role, ...]] = ()
    """The judges that it needs."""
    variant: ClassVar[str | None] = None
    """For the signature: what decides its numbers, besides the protocol and the judges."""

    def __init__(self, plan: Plan) -> None:
        self.plan = plan

    def check(self, rows: Sequence[Row]) -> None:
        """Refuse a batch that can give none of these metrics."""

    def needs(self, row: Row) -> Iterable[Need]:
        return ()

    def fixtures(self) -> dict[str, bytes]:
        """Audio of its own, by hash."""
        return {}

    def fixture_needs(self) -> Iterable[Need]:
        return ()

    def score(self, scoring: Scoring) -> None:
        raise NotImplementedError


class JudgedFamily(Family):
    """A family that every judge of one role scores. The first judge leads, and the others are second opinions."""

    instrument: ClassVar[str]
    slots: ClassVar[tuple[Slot, ...]]

    def __init__(self, plan: Plan) -> None:
        super().__init__(plan)
        self.judges = plan.judges_for(self.roles[0])
        self.probes = {judge: {slot: self.probe(judge, slot) for slot in self.slots} for judge in self.judges}

    def probe(self, judge: PinnedJudge, slot: Slot) -> Probe:
        return Probe(self.instrument, self.plan.preparation(judge.role, slot), judge)

    def needs(self, row: Row) -> Iterable[Need]:
        return (Need(by_slot[s], row.audio[s]) for by_slot in self.probes.values() for s in by_slot if s in row.audio)

    def suffix(self, judge: PinnedJudge) -> str:
        return "" if judge == self.judges[0] else f"@{judge.name}"

    def contrast(self, scoring: Scoring, metric: str, apart: float | None = None) -> None:
        """Flag the clips on which judges differ by `apart`, or, as their scales differ, by half the ranking."""
        for judge in self.judges[1:]:
            first, other = (scoring.sheet.values(metric + suffix) for suffix in ("", self.suffix(judge)))
            both = np.isfinite(first + other)
            ranks = np.zeros((2, len(both)))
            ranks[:, both] = _ranks(first[both]), _ranks(other[both])
            differ = both & (abs(first - other) >= apart if apart else abs(ranks[0] - ranks[1]) > both.sum() / 2)
            varied = both.sum() > 2 and np.ptp(ranks[:, both], axis=1).all()
            scoring.flag("judges_disagree", differ)
            scoring.disagreements.append(
                Disagreement(
                    judge=judge.name,
                    against=self.judges[0].name,
                    metric=metric,
                    rank_correlation=correlation(*ranks[:, both].tolist()) if varied else None,
                    clips=int(differ.sum()),
                )
            )


def _ranks(values: np.ndarray) -> np.ndarray:
    ordered = np.sort(values)
    return (np.searchsorted(ordered, values) + np.searchsorted(ordered, values, "right")) / 2
