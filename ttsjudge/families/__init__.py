"""The families of metrics. Each says what it needs measured, and turns those measurements into numbers.

To add one, write its module, list it here and label its metrics in `metric_table`. A new kind of measurement also
takes a function in `workers.instruments`. The cache, intervals, comparison, gate, pages and CLI then follow.
"""

from collections.abc import Iterable, Iterator

from ttsjudge.batch import Row
from ttsjudge.families.base import Family
from ttsjudge.families.distance import Distance
from ttsjudge.families.distribution import Distribution, Frechet
from ttsjudge.families.efficiency import Efficiency
from ttsjudge.families.intelligibility import Intelligibility
from ttsjudge.families.naturalness import Naturalness
from ttsjudge.families.similarity import Similarity
from ttsjudge.families.soundness import Soundness
from ttsjudge.plan import Need, Plan

BY_OPTION: dict[str, type[Family]] = {
    "wer": Intelligibility,
    "cer": Intelligibility,
    "sim": Similarity,
    "mos": Naturalness,
    "mcd": Distance,
    "f0_rmse": Distance,
    "frechet": Frechet,
    "distribution": Distribution,
}


def chosen(metrics: Iterable[str]) -> list[type[Family]]:
    wanted = {BY_OPTION[name] for name in metrics}
    return [Soundness, *(family for family in dict.fromkeys(BY_OPTION.values()) if family in wanted), Efficiency]


def families(plan: Plan) -> list[Family]:
    return [family(plan) for family in chosen(plan.metrics)]


def needs_by_row(plan: Plan, rows: Iterable[Row], start: int = 0) -> Iterator[list[Need]]:
    """What each row needs measured. The families' own audio goes with a job's first row."""
    members = families(plan)
    for position, row in enumerate(rows, start):
        fixtures = [need for family in members for need in family.fixture_needs()] if position == 0 else []
        yield fixtures + [need for family in members for need in family.needs(row)]
