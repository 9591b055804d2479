"""A set of clips against a set of human recordings, with no pairing of rows.

These distances grow as a set shrinks, so compare them only between sets of one size. They carry no interval: a
bootstrap repeats rows, which inflates a distance, and its interval can miss the estimate altogether.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean

import numpy as np
from numpy.typing import ArrayLike

from ttsjudge.metrics.frames import Floats
from ttsjudge.metrics.pitch import PROSODY

Features = Mapping[str, ArrayLike]
"""By feature name, an array (clips,) or (clips, dimensions), with NaN where a clip has no value."""

FACTORS: dict[str, tuple[str, ...]] = {
    "general": ("asr_early",),
    "speaker": ("speaker",),
    "prosody": PROSODY,
    "intelligibility": ("asr_last",),
}
MIN_CLIPS, MIN_HUMAN_CLIPS = 2, 4
_SPLITS = 5


@dataclass(frozen=True)
class Frechet:
    distance: float
    """Between all `n` clips and all `n_human` recordings."""
    n: int
    n_human: int
    floor: float
    """Between `n_matched` recordings from one half of the human set and the whole of the other half."""
    matched: float
    """The same with clips in place of the first half. This, not `distance`, shares the floor's bias."""
    n_matched: int


@dataclass(frozen=True)
class FactorScores:
    """From 0, the same as noise, to 100, the same as the human set. Above 50 is nearer to speech."""

    overall: float
    factors: dict[str, float]
    features: dict[str, float]
    n: dict[str, int]
    """By feature, the clips that had a value."""


def frechet(a: ArrayLike, b: ArrayLike) -> float:
    """The squared 2-Wasserstein distance between Gaussians fitted to two sets of rows, as FID and FAD give it."""
    (mean_a, root_a), (mean_b, root_b) = _gaussian(_present(a)), _gaussian(_present(b))
    # With covariances R'R, the trace of the root of their product is the nuclear norm of Ra Rb', at any rank.
    shared = np.linalg.norm(root_a @ root_b.T, "nuc")
    return max(0.0, float(((mean_a - mean_b) ** 2).sum() + (root_a**2).sum() + (root_b**2).sum() - 2 * shared))


def frechet_with_floor(batch: ArrayLike, human: ArrayLike, seed: int = 0) -> Frechet | None:
    """The floor and its match are means over five seeded splits. None where either set is too small."""
    clips, recordings = _present(batch), _present(human)
    if len(clips) < MIN_CLIPS or len(recordings) < MIN_HUMAN_CLIPS:
        return None
    random = np.random.default_rng(seed)
    half = len(recordings) // 2
    size = min(len(clips), half)
    floors, matches = [], []
    for _ in range(_SPLITS):
        shuffled = random.permutation(recordings)
        floors.append(frechet(shuffled[:size], shuffled[half:]))
        matches.append(frechet(random.permutation(clips)[:size], shuffled[half:]))
    return Frechet(frechet(clips, recordings), len(clips), len(recordings), fmean(floors), fmean(matches), size)


def wasserstein(a: ArrayLike, b: ArrayLike) -> float:
    """The 2-Wasserstein distance: exact for scalars, and between fitted Gaussians for vectors."""
    a, b = _present(a), _present(b)
    if a.shape[1] > 1:
        return float(np.sqrt(frechet(a, b)))
    # Both quantile functions are constant between these edges, which count in steps of 1 / (len(a) * len(b)).
    edges = np.union1d(np.arange(len(a) + 1) * len(b), np.arange(len(b) + 1) * len(a))
    gaps = np.sort(a[:, 0])[edges[:-1] // len(b)] - np.sort(b[:, 0])[edges[:-1] // len(a)]
    return float(np.sqrt(np.average(gaps**2, weights=np.diff(edges))))


def factor_scores(batch: Features, human: Features, noises: Sequence[Features]) -> FactorScores | None:
    """Scores each feature of FACTORS that the batch names and enough recordings have. None if there is none.

    A factor is the mean of its features, and the overall score the mean of the factors.
    """
    names = [
        name
        for members in FACTORS.values()
        for name in members
        if name in batch and len(_present(human.get(name, []))) >= MIN_HUMAN_CLIPS
    ]
    if not names:
        return None
    features = {name: _score(batch[name], human[name], [noise[name] for noise in noises]) for name in names}
    factors = {
        factor: fmean(scores)
        for factor, members in FACTORS.items()
        if (scores := [features[name] for name in members if name in features])
    }
    return FactorScores(fmean(factors.values()), factors, features, {n: len(_present(batch[n])) for n in names})


def _score(batch: ArrayLike, human: ArrayLike, noises: Sequence[ArrayLike]) -> float:
    """A set with no value at all, as noise has no pitch, stands at zero."""
    origin = np.zeros_like(_present(human)[:1])
    clips, *others = (rows if len(rows) else origin for rows in map(_present, [batch, *noises]))
    to_noise, to_human = min(wasserstein(clips, noise) for noise in others), wasserstein(clips, human)
    return 100 * to_noise / (to_noise + to_human) if to_human else 100.0


def _present(values: ArrayLike) -> Floats:
    rows = np.asarray(values, np.float64)
    rows = rows[:, None] if rows.ndim == 1 else rows
    return rows[np.isfinite(rows).all(axis=1)]


def _gaussian(rows: Floats) -> tuple[Floats, Floats]:
    """The mean, and a root of the covariance with no more rows than columns."""
    mean = rows.mean(axis=0)
    root = (rows - mean) / np.sqrt(max(1, len(rows) - 1))
    return mean, np.asarray(np.linalg.qr(root, mode="r")) if len(root) > root.shape[1] else root
