"""Listening tests: their scores with intervals, and how well the automatic metrics agree with them."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from math import isfinite, sqrt
from statistics import NormalDist, fmean
from typing import Literal, NamedTuple

import numpy as np
from scipy.special import bdtr

from ttsjudge.listening import COMPARATIVE, SCALES, Agreement, Kind, Point, Rating, Result, Screening, Study, Votes
from ttsjudge.metrics.agreement import correlate
from ttsjudge.metrics.bootstrap import (
    ENOUGH,
    STANDARD,
    TAIL,
    Bounds,
    Floats,
    Indices,
    chunks,
    clipped,
    draws,
    ends,
    exact_share,
    student,
)
from ttsjudge.schemas import Estimate

PerClip = Mapping[str, Mapping[str, Mapping[str, float]]]
"""By system, metric and utt."""
PerSystem = Mapping[str, Mapping[str, float]]
"""By system and metric."""

_POINTS = 400
_MOST_DRAWN = 2000
"""Raters and sentences. A mean over more is as good as symmetric."""
_REFERENCE_NAMES = (r"hidden[ _-]?ref(erence)?|hr", r"ref(erence)?", r"human|natural|original|gt|ground[ _-]?truth")
_REFERENCE_AT_LEAST, _LAPSES_AT_MOST = 90, 0.15  # ITU-R BS.1534


class _Condition(NamedTuple):
    test: Kind
    system: str
    other: str | None


def analyse(ratings: Sequence[Rating], automatic: PerClip, system_values: PerSystem) -> Study:
    """Every result that the ratings hold. Systems without automatic values are rated but not correlated."""
    screening = screen(ratings)
    excluded = set(screening.excluded if screening else ())
    conditions = _conditions([each for each in ratings if each.test != "mushra" or each.rater not in excluded])
    results = [_result(condition, rated) for condition, rated in conditions.items()]
    agreement = list(_agreement(conditions, automatic, system_values))
    return Study(
        ratings=len(ratings),
        raters=len({rating.rater for rating in ratings}),
        results=results,
        screening=screening,
        agreement=agreement,
        notes=list(_notes(ratings, screening, results, agreement, automatic)),
    )


def screen(ratings: Sequence[Rating]) -> Screening | None:
    """MUSHRA raters who put the hidden reference below 90 in over 15% of their trials. None without a reference."""
    mushra = [rating for rating in ratings if rating.test == "mushra"]
    systems = sorted({rating.system for rating in mushra})
    named = (system for name in _REFERENCE_NAMES for system in systems if re.fullmatch(name, system, re.IGNORECASE))
    if (reference := next(named, None)) is None:
        return None
    lapses: dict[str, list[bool]] = defaultdict(list)
    for rating in mushra:
        if rating.system == reference:
            lapses[rating.rater].append(rating.score < _REFERENCE_AT_LEAST)
    excluded = sorted(rater for rater, lapsed in lapses.items() if fmean(lapsed) > _LAPSES_AT_MOST)
    return Screening(reference=reference, raters=len({rating.rater for rating in mushra}), excluded=excluded)


def _conditions(ratings: Sequence[Rating]) -> dict[_Condition, list[Rating]]:
    """Ratings by what was rated. A pair that was played in both orders is one condition, in alphabetical order."""
    heard = {(rating.test, rating.system, rating.other) for rating in ratings}
    conditions: dict[_Condition, list[Rating]] = defaultdict(list)
    for rating in ratings:
        if rating.other and rating.other < rating.system and (rating.test, rating.other, rating.system) in heard:
            rating = rating._replace(system=rating.other, other=rating.system, score=-rating.score)
        conditions[_Condition(rating.test, rating.system, rating.other)].append(rating)
    order = sorted(conditions, key=lambda each: (list(SCALES).index(each.test), each.system, each.other or ""))
    return {condition: sorted(conditions[condition]) for condition in order}


def _result(condition: _Condition, ratings: list[Rating]) -> Result:
    score, votes = _preference(ratings) if condition.test == "ab" else (mean(ratings, SCALES[condition.test]), None)
    raters, sentences = len({rating.rater for rating in ratings}), len({rating.utt for rating in ratings})
    return Result(**condition._asdict(), score=score, raters=raters, sentences=sentences, votes=votes)


def _preference(ratings: list[Rating]) -> tuple[Estimate, Votes]:
    decided = [rating._replace(score=float(rating.score > 0)) for rating in ratings if rating.score]
    n, wins = len(decided), sum(rating.score > 0 for rating in decided)
    p_value = min(1.0, 2 * float(bdtr(min(wins, n - wins), n, 0.5)))
    votes = Votes(wins=wins, losses=n - wins, ties=len(ratings) - n, p_value=p_value)
    if not n:
        return Estimate(value=None, ci=None, n=0), votes
    # Votes share raters and sentences, so the binomial interval is only the narrowest that can be right.
    both = (*exact_share(wins, n), *(mean(decided, (0, 1)).ci or ()))
    return clipped(wins / n, (min(both), max(both)), n), votes


def mean(ratings: Sequence[Rating], scale: Bounds) -> Estimate:
    """The mean score, with an interval that would hold for other raters and other sentences."""
    scores = np.array([rating.score for rating in ratings], float)
    value, n = float(scores.mean()), len(scores)
    rater = np.unique([rating.rater for rating in ratings], return_inverse=True)[1]
    sentence = np.unique([rating.utt for rating in ratings], return_inverse=True)[1]
    factors = [factor for factor in (rater, sentence) if factor.any()]
    if not factors:
        return clipped(value, None, n)
    residuals = scores - value
    alone = _variance(residuals, np.unique(rater * n + sentence, return_inverse=True)[1])
    # Two-way clustering: by rater plus by sentence, less the ratings' own noise, which is in both.
    variances = [(_variance(residuals, factor), int(factor.max())) for factor in factors]
    variance = max(sum(each for each, _ in variances) - alone * (len(factors) - 1), alone, *(v for v, _ in variances))
    if variance < 1e-20:  # Unanimous: the share of ratings that might yet differ, by a quarter of the scale.
        arm = exact_share(0, n)[1] * (scale[1] - scale[0]) / 4
        return clipped(value, (value - arm, value + arm), n, scale)
    arm = student(_degrees_of_freedom(variances, variance)) * sqrt(variance)
    low, high = _lean(residuals, rater, sentence)
    return clipped(value, (value + low * arm, value + high * arm), n, scale)


def _variance(residuals: Floats, group: Indices) -> float:
    """The variance of the mean if groups are independent of each other."""
    sums = np.bincount(group, residuals)
    return float((sums**2).sum() * len(sums) / (len(sums) - 1) / len(residuals) ** 2)


def _degrees_of_freedom(parts: list[tuple[float, int]], total: float) -> float:
    """Satterthwaite's, kept between those of the scarcer and of the more plentiful factor."""
    dfs = [df for _, df in parts]
    return min(max(total**2 / max(sum(part**2 / df for part, df in parts), 1e-300), min(dfs)), max(dfs))


def _lean(residuals: Floats, rater: Indices, sentence: Indices) -> tuple[float, float]:
    """The ends of a bootstrap that draws raters and sentences independently, in halves of a normal interval.

    Only its shape is used: it counts each rating's own noise three times, so its width would be too great.
    """
    raters, sentences = int(rater.max()) + 1, int(sentence.max()) + 1
    if min(raters, sentences) < ENOUGH or raters + sentences > _MOST_DRAWN:
        return -1, 1
    columns = np.stack([residuals, np.ones(len(residuals))], axis=1).astype(np.float32)
    sums = [
        (block[:, rater].astype(np.float32) * block[:, raters + sentence]) @ columns
        for block in chunks(draws((raters, sentences), STANDARD), len(residuals))
    ]
    total, weight = np.concatenate(sums, dtype=float).T
    replicates = total[weight > 0] / weight[weight > 0]
    normal = NormalDist().inv_cdf(1 - TAIL) * float(replicates.std())
    low, high = ends(replicates)
    return low / normal, high / normal


def _agreement(
    conditions: Mapping[_Condition, list[Rating]], automatic: PerClip, system_values: PerSystem
) -> Iterator[Agreement]:
    metrics = sorted({metric for table in (automatic, system_values) for each in table.values() for metric in each})
    for test in SCALES:
        rated = {condition: ratings for condition, ratings in conditions.items() if condition.test == test}
        by_clip = {condition: _clip_means(ratings) for condition, ratings in rated.items()}
        for metric in metrics:
            clips, systems = [], []
            for condition, ratings in rated.items():
                sides = [condition.system, condition.other or ""][: 1 + (test in COMPARATIVE)]
                tables = [automatic.get(side, {}).get(metric, {}) for side in sides]
                for utt, score in by_clip[condition].items():
                    clips += _point(condition, utt, score, [table.get(utt) for table in tables])
                values = [system_values.get(side, {}).get(metric) for side in sides]
                systems += _point(condition, None, fmean(rating.score for rating in ratings), values)
            yield from _correlated(test, metric, "clip", clips)
            yield from _correlated(test, metric, "system", systems)


def _clip_means(ratings: list[Rating]) -> dict[str, float]:
    scores = defaultdict(list)
    for rating in ratings:
        scores[rating.utt].append(rating.score)
    return {utt: fmean(scores[utt]) for utt in sorted(scores)}


def _point(condition: _Condition, utt: str | None, score: float, sides: list[float | None]) -> list[Point]:
    """The point, if the metric has a value for every system that was heard."""
    known = [value for value in sides if value is not None and isfinite(value)]
    if len(known) < len(sides):
        return []
    value = known[0] - sum(known[1:])
    return [Point(system=condition.system, other=condition.other, utt=utt, automatic=value, listeners=score)]


def _correlated(test: Kind, metric: str, level: Literal["clip", "system"], points: list[Point]) -> Iterator[Agreement]:
    if len(points) < 3:
        return
    sentences = [point.utt or "" for point in points] if level == "clip" else None
    found = correlate([point.automatic for point in points], [point.listeners for point in points], sentences)
    shown = np.sort(np.random.default_rng(STANDARD.seed).permutation(len(points))[:_POINTS])
    yield Agreement(
        test=test, metric=metric, level=level, n=len(points), points=[points[i] for i in shown], **found._asdict()
    )


def _notes(
    ratings: Sequence[Rating],
    screening: Screening | None,
    results: list[Result],
    agreement: list[Agreement],
    automatic: PerClip,
) -> Iterator[str]:
    """What was left out or may mislead, and why."""
    if screening is None and any(rating.test == "mushra" for rating in ratings):
        yield "MUSHRA raters were not screened: no system is called `reference`. Give the hidden reference that name."
    if screening and screening.excluded:
        yield (
            f"{len(screening.excluded)} of {screening.raters} MUSHRA raters are left out: they put the hidden "
            f"reference below {_REFERENCE_AT_LEAST} in more than {_LAPSES_AT_MOST:.0%} of their trials."
        )
    if repeats := len(ratings) - len({rating._replace(score=0) for rating in ratings}):
        yield (
            f"{repeats} of {len(ratings)} ratings repeat a rater, clip and test, and all count. "
            "If they answer different questions, say which in a column `test`."
        )
    if any(result.raters == 1 for result in results):
        yield "Where there is one rater, the interval holds for that rater only."
    if any(result.sentences == 1 for result in results):
        yield "Where there is one sentence, the interval holds for that sentence only."
    heard: dict[str, set[str]] = defaultdict(set)
    for rating in ratings:
        heard[rating.system].add(rating.utt)
        if rating.other:
            heard[rating.other].add(rating.utt)
    if strangers := sorted(heard.keys() - automatic.keys()):
        yield f"Rated but not correlated, as they have no automatic scores: {', '.join(map(repr, strangers))}."
    for system, metrics in sorted(automatic.items()):
        if system not in heard:
            yield f"No rating names {system!r}."
        elif unknown := heard[system].difference(*metrics.values()):
            yield (
                f"{len(unknown)} of the {len(heard[system])} rated clips of {system!r} have no automatic score, "
                f"such as {min(unknown)!r}. They count in the ratings but not in the agreement of clips."
            )
    if agreement and not any(each.level == "system" for each in agreement):
        yield "Agreement between systems takes three that are both rated and scored, and an interval takes five."
