import numpy as np
import pytest

from support.simulation import Corpus, covers, mean_of, one_voice
from ttsjudge.metrics.similarity import impostor_floor, rescaled


def voices(rng, n):
    """Some voices are nearer the average voice than others, so pairs that share one are correlated."""
    vectors = rng.normal(size=(n, 32)) + rng.uniform(0.5, 2, (n, 1))
    return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


@pytest.fixture(scope="module")
def strangers():
    rng = np.random.default_rng(9)
    return (voices(rng, 100_000) * voices(rng, 100_000)).sum(1)


@pytest.mark.parametrize("n", [5, 101, 400])
def test_pairs_are_those_drawn_one_at_a_time(n):
    vectors, rng, pairs = voices(np.random.default_rng(n), n), np.random.default_rng(20260725), set()
    while len(pairs) < min(5000, n * (n - 1) // 2):
        if len(pair := frozenset(rng.integers(0, n, size=2).tolist())) == 2:
            pairs.add(pair)
    cosines = [vectors[i] @ vectors[j] for i, j in pairs]
    floor = impostor_floor(3 * vectors)
    assert (floor.mean.value, floor.p95.value) == pytest.approx(
        (np.mean(cosines), np.quantile(cosines, 0.95)), abs=1e-12
    )


@pytest.mark.parametrize("n", [12, 60])
def test_the_floor_covers_although_pairs_share_speakers(n, strangers):
    rng = np.random.default_rng(0)
    floors = [impostor_floor(voices(rng, n)) for _ in range(400)]
    assert 0.92 <= np.mean([covers(floor.mean, strangers.mean()) for floor in floors]) <= 0.98
    p95 = np.quantile(strangers, 0.95)
    assert np.mean([covers(floor.p95, p95) for floor in floors]) >= 0.92


def test_too_few_speakers():
    assert impostor_floor(np.empty((0, 4))).mean.value is None
    assert impostor_floor(np.ones((1, 4))).p95.value is None
    assert impostor_floor(np.eye(3)).mean.model_dump() == {"value": 0, "ci": None, "n": 3}


def test_each_term_of_the_rescaled_score_is_over_its_own_rows():
    floor, design = impostor_floor([[1, 0], [0.6, 0.8]]), one_voice(3)
    sim = mean_of([0.7, 0.8, 0.9])
    assert rescaled(design, sim, mean_of([0.85, np.nan, np.nan]), floor).value == pytest.approx(0.2 / 0.25)
    assert rescaled(design, sim, mean_of([0.5] * 3), floor).value is None
    assert rescaled(design, sim, mean_of([np.nan] * 3), floor).value is None


def test_the_rescaled_interval_covers(strangers):
    rng, hits = np.random.default_rng(0), []
    truth = (Corpus.SIM - strangers.mean()) / (0.9 - strangers.mean())
    for _ in range(400):
        corpus = Corpus(rng, 30, 120)
        topline = np.where(corpus.speaker % 3, 0.9 + corpus.likeness / 2 + corpus.by_speaker(0.02), np.nan)
        found = rescaled(corpus.design, corpus.run()["sim"], mean_of(topline), impostor_floor(voices(rng, 30)))
        hits.append(covers(found, truth))
    assert 0.92 <= np.mean(hits) <= 0.98
