import json
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.signal import resample_poly
from scipy.spatial.distance import cdist

from support.sounds import RATE, noise, noisy, read, silence
from ttsjudge.metrics.cepstrum import mel_cepstra
from ttsjudge.metrics.distance import VARIANT, Distances, distances, f0_rmse, mcd
from ttsjudge.metrics.pitch import PROSODY, prosody, track
from ttsjudge.metrics.warp import warp


def buzz(hertz):
    """Ten harmonics of a pitch that is given for each sample."""
    phase = 2 * np.pi * np.cumsum(hertz) / RATE
    return sum(np.sin(k * phase) / (4 * k) for k in range(1, 11)).astype(np.float32)


def cost(a, b, path):
    return np.linalg.norm(a[path[0]] - b[path[1]], axis=1).sum()


def test_worked_values():
    assert mcd(np.array([[0.1, 0.2, -0.2]]), np.zeros((1, 3))) == pytest.approx(1.84, abs=0.005)
    assert f0_rmse(np.array([110, 90, 220, 0, 99.0]), np.array([100, 100, 200, 150, 0.0]))[1] == pytest.approx(
        14.14, 1e-3
    )
    assert f0_rmse(np.array([200.0]), np.array([100.0]))[0] == 1200
    assert not set(VARIANT) & set(" |")


def test_agrees_with_world_and_sptk_on_real_speech(speech):
    rows = json.loads(Path(__file__).with_name("world_reference.json").read_text())
    # In two of the twelve, WORLD's tracker loses the voice on one side of the pair, which leaves nothing to agree with.
    tracked = [row for row in rows if row["vuv_error"] < 0.2]
    assert len(tracked) == 10
    gaps = []
    for row in tracked:
        human = read(speech / "librispeech-en" / "clips" / row["file"]).samples
        ours, hertz = distances(resample_poly(human, 8, 9), human), track(human)
        assert ours.mcd == pytest.approx(row["mcd"], abs=0.15)
        assert ours.vuv_error == pytest.approx(row["vuv_error"], abs=0.11)
        assert np.median(hertz[hertz > 0]) == pytest.approx(row["median_hz"], rel=0.05)
        gaps.append(abs(ours.f0_rmse - row["f0_rmse"]))
    assert np.median(gaps) < 15
    assert max(gaps) < 60  # A few octave slips, in either tracker, move an RMSE this far.


@pytest.mark.parametrize(("low", "high"), [(65, 90), (100, 200), (300, 580)])
def test_pitch_follows_a_glide(low, high):
    truth = np.geomspace(low, high, RATE)
    assert np.abs(1200 * np.log2(track(buzz(truth))[5:95] / truth[::160][5:95])).max() < 10


def test_a_rise_far_from_the_usual_pitch_is_kept():
    clip = np.r_[buzz(np.full(RATE, 110)), buzz(np.geomspace(110, 280, RATE // 5)), buzz(np.full(RATE // 5, 280))]
    assert track(noisy(clip, 15))[130] == pytest.approx(280, abs=2)


def test_a_semitone_is_a_hundred_cents():
    result = distances(buzz(np.full(RATE, 200 * 2 ** (1 / 12))), buzz(np.full(2 * RATE, 200)))
    assert result.f0_rmse == pytest.approx(100, abs=3)
    assert result.f0_rmse_hz == pytest.approx(11.9, abs=0.4)
    assert result.duration_ratio == 0.5


def test_level_and_delay_cost_nothing_and_damage_costs_more_as_it_grows(voices):
    clip = voices[5]
    assert distances(clip, clip) == Distances(mcd=0, f0_rmse=0, f0_rmse_hz=0, vuv_error=0, duration_ratio=1)
    assert distances(np.r_[silence(1), clip / 50], clip).mcd < 0.1
    assert 1 < distances(noisy(clip, 30), clip).mcd < distances(noisy(clip, 10), clip).mcd


def test_what_is_undefined_is_none(voices):
    assert distances(silence(1), voices[0]) == Distances(duration_ratio=RATE / len(voices[0]))
    hiss = distances(noise(1), voices[0])
    assert hiss.f0_rmse is hiss.f0_rmse_hz is None
    assert hiss.mcd > 8
    assert hiss.vuv_error > 0.3


@settings(max_examples=20)
@given(st.integers(1, 900), st.integers(1, 900))
def test_tiny_clips_give_valid_json(length, other):
    clip = noise(length / RATE)
    json.dumps([distances(clip, buzz(np.full(other, 200))).model_dump(), prosody(clip)], allow_nan=False)


@given(st.integers(1, 14), st.integers(1, 14), st.integers(0, 999), st.sampled_from([4, 1000]))
def test_warp_finds_the_cheapest_path(n, m, seed, exact_cells):
    random = np.random.default_rng(seed)
    a, b = random.integers(0, 3, (n, 2)) * 1.0, random.integers(0, 3, (m, 2)) * 1.0
    totals = np.full((n + 1, m + 1), np.inf)
    totals[0, 0] = 0
    for (i, j), step in np.ndenumerate(cdist(a, b)):
        totals[i + 1, j + 1] = step + min(totals[i, j], totals[i, j + 1], totals[i + 1, j])
    path = np.array(warp(a, b, exact_cells))
    assert cost(a, b, path) == pytest.approx(totals[n, m])
    assert path[:, [0, -1]].tolist() == [[0, n - 1], [0, m - 1]]
    assert set(map(tuple, np.diff(path).T)) <= {(0, 1), (1, 0), (1, 1)}


def test_the_corridor_finds_the_exact_path_round_a_skipped_sentence(voices):
    clips = np.concatenate(voices[:5]), noisy(np.concatenate(voices[:2] + voices[3:5]), 20)
    a, b = (mel_cepstra(clip, track(clip)) for clip in clips)
    assert cost(a, b, warp(a, b, exact_cells=10_000)) == pytest.approx(cost(a, b, warp(a, b)), rel=1e-3)


def test_a_long_warp_needs_far_less_than_a_byte_for_each_pair():
    a = np.random.default_rng(0).standard_normal((6000, 2)).cumsum(axis=0)
    tracemalloc.start()
    ours, theirs = warp(a, a, exact_cells=10**6)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert np.array_equal(ours, theirs)
    assert peak < len(a) ** 2 / 5


def test_prosody_of_a_glide_a_monotone_and_noise():
    glide = prosody(np.r_[buzz(np.geomspace(110, 220, RATE)), silence(1)])
    expected = {"pitch_mean": 18, "pitch_spread": 4.1, "pitch_movement": 12, "voiced_share": 0.5, "voicing_rate": 0.5}
    assert {name: glide[name] for name in expected} == pytest.approx(expected, rel=0.05)
    assert prosody(buzz(np.full(RATE, 110)))["pitch_spread"] < 0.05
    hiss = prosody(noise(1))
    assert (tuple(hiss), hiss["pitch_mean"], hiss["voiced_share"]) == (PROSODY, None, 0)
