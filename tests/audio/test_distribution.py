import numpy as np
import pytest
import scipy.linalg
from hypothesis import given
from hypothesis import strategies as st

from support.sounds import DEFAULT, RATE, low_passed, noisy, prepared, read, sound
from ttsjudge.audio import decode
from ttsjudge.catalog import load_catalog
from ttsjudge.metrics.distribution import factor_scores, frechet, frechet_with_floor, wasserstein
from ttsjudge.metrics.pitch import PROSODY, prosody
from ttsjudge.models.loading import load
from ttsjudge.noise import noise_clips


def normal(seed, *shape):
    return np.random.default_rng(seed).standard_normal(shape)


def test_frechet_equals_the_textbook_formula():
    a, b = normal(0, 200, 6) @ normal(1, 6, 6), normal(2, 90, 6) + 1
    one, other = np.cov(a.T), np.cov(b.T)
    expected = ((a.mean(0) - b.mean(0)) ** 2).sum() + np.trace(one + other - 2 * scipy.linalg.sqrtm(one @ other))
    assert frechet(a, b) == pytest.approx(expected.real)


@given(st.integers(1, 30), st.integers(1, 30), st.integers(1, 60))
def test_frechet_is_symmetric_and_exact_for_a_shift_at_any_rank(n, m, d):
    a, b = normal(0, n, d), normal(1, m, d)
    assert frechet(a, b) == pytest.approx(frechet(b, a))
    assert frechet(a, a) == pytest.approx(0, abs=1e-9)
    assert frechet(a, a + 2) == pytest.approx(4 * d)


@given(st.integers(1, 20), st.integers(1, 20))
def test_scalar_wasserstein_is_exact_for_unequal_sizes(n, m):
    a, b = normal(0, n), normal(1, m)
    gaps = np.sort(a.repeat(m)) - np.sort(b.repeat(n))
    assert wasserstein(a, b) == pytest.approx(np.sqrt(np.mean(gaps**2)))


@pytest.mark.parametrize("n", [12, 400])
def test_a_batch_like_the_human_set_matches_the_floor_at_any_size(n):
    human = normal(0, 100, 64)
    alike, shifted = frechet_with_floor(normal(1, n, 64), human), frechet_with_floor(normal(1, n, 64) + 1, human)
    assert (alike.n, alike.n_human, alike.n_matched) == (n, 100, min(n, 50))
    assert alike.matched == pytest.approx(alike.floor, rel=0.1)
    assert shifted.matched > shifted.floor + 50
    assert alike == frechet_with_floor(normal(1, n, 64), human)


def test_sets_that_are_too_small_have_no_result():
    assert frechet_with_floor([[1, 2], [np.nan, np.nan]], normal(0, 9, 2)) is None
    assert frechet_with_floor(normal(0, 9, 2), normal(1, 3, 2)) is frechet_with_floor([], []) is None
    assert factor_scores({"speaker": normal(0, 9, 2)}, {"speaker": normal(1, 3, 2)}, []) is None


def test_scores_by_hand():
    human = {"pitch_mean": [10] * 4, "voiced_share": [1] * 4, "speaker": [[3, 4]] * 4}
    batch = {"pitch_mean": [7.5, np.nan, 7.5], "voiced_share": [1, 1, 1], "speaker": np.full((3, 2), np.nan)}
    noises = [{"pitch_mean": [pitch], "voiced_share": [0], "speaker": [[0, 0]]} for pitch in (np.nan, 40)]
    scores = factor_scores(batch, human, noises)
    assert scores.features == {"speaker": 0, "pitch_mean": 75, "voiced_share": 100}
    assert (scores.factors, scores.overall) == ({"speaker": 0, "prosody": 87.5}, 43.75)
    assert scores.n == {"speaker": 0, "pitch_mean": 2, "voiced_share": 3}


def test_noise_clips_never_change():
    assert noise_clips() == noise_clips()
    assert {key.split("/")[0] for key in noise_clips()} == {"zeros", "ones", "uniform", "normal"}


def test_held_out_people_beat_damaged_and_single_voice_sets(speech):
    recogniser, encoder = (load(load_catalog()[name]) for name in ("whisper-tiny", "ge2e"))

    def features(sounds):
        clips = [prepared(one, DEFAULT) for one in sounds]
        layers, measured = np.array(recogniser.features(clips)), [prosody(clip) for clip in clips]
        vectors = {"asr_early": layers[:, 0], "asr_last": layers[:, 1], "speaker": np.array(encoder.embed(clips))}
        return vectors | {name: np.array([row[name] for row in measured], float) for name in PROSODY}

    by_speaker = {}
    for path in sorted(speech.glob("librispeech-en/*/*.flac")):
        by_speaker.setdefault(path.name.split("-")[0], []).append(read(path).samples)
    speakers = list(by_speaker.values())
    human, held_out = ([clips[0][: 4 * RATE] for clips in speakers[start:24:2]] for start in (0, 1))
    talker = np.concatenate(max(speakers[1::2], key=lambda clips: sum(map(len, clips))))
    sets = {
        "held_out": held_out,
        "noisy": [noisy(clip, 0, seed) for seed, clip in enumerate(held_out)],
        "low_passed": [low_passed(clip, 1000) for clip in held_out],
        "one_voice": np.array_split(talker[: 48 * RATE], 12),
    }
    kinds = ("zeros", "ones", "uniform", "normal")
    noises = [features(decode(noise_clips()[f"{kind}/{n}"], 600) for n in range(2)) for kind in kinds]
    reference = features(map(sound, human))
    measured = {name: features(map(sound, clips)) for name, clips in sets.items()}
    scores = {name: factor_scores(values, reference, noises) for name, values in measured.items()}
    spread = {name: frechet_with_floor(values["speaker"], reference["speaker"]) for name, values in measured.items()}
    for name in sets:
        print(name, scores[name].overall, scores[name].factors, spread[name])

    best, best_spread = scores.pop("held_out"), spread.pop("held_out")
    assert all(best.overall > other.overall for other in scores.values())
    for name in ("noisy", "low_passed"):
        for factor in ("general", "speaker", "intelligibility"):
            assert best.factors[factor] > scores[name].factors[factor]
    for factor in ("speaker", "prosody"):
        assert best.factors[factor] > scores["one_voice"].factors[factor]
    assert best_spread.matched == pytest.approx(best_spread.floor, rel=0.15)
    assert all(other.distance > best_spread.distance for other in spread.values())
