import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from ttsjudge.models.base import RATE
from ttsjudge.models.batching import batched, batched_mean, windows


def silent(*lengths):
    return [np.zeros(length, np.float32) for length in lengths]


@given(st.lists(st.integers(1, 5 * RATE), max_size=30), st.integers(1, 12), st.integers(1, 6))
def test_batches_keep_to_the_budget_and_results_keep_their_order(lengths, budget, fits):
    def run(clips, names):
        assert len(clips) == 1 or len(clips) * max(map(len, clips)) <= budget * RATE
        if len(clips) > fits:
            raise torch.OutOfMemoryError
        return list(zip(names, map(len, clips), strict=True))

    assert batched(run, silent(*lengths), budget, range(len(lengths))) == list(enumerate(lengths))


def test_clips_of_like_length_share_a_batch():
    batches = []
    batched(lambda clips: batches.append([len(c) // RATE for c in clips]) or clips, silent(*[RATE, 4 * RATE] * 2), 8)
    assert batches == [[4, 4], [1, 1]]


def test_a_model_that_pads_is_charged_for_its_padding():
    assert batched(lambda clips: [len(clips)] * len(clips), silent(*[RATE] * 5), 60, pad_seconds=30) == [2, 2, 2, 2, 1]


def test_a_batch_is_halved_until_it_fits_and_stays_that_small():
    sizes = []

    def run(clips):
        sizes.append(len(clips))
        if len(clips) > 2:
            raise torch.OutOfMemoryError
        return clips

    batched(run, silent(*[RATE] * 8), 100)
    assert sizes == [8, 4, 2, 2, 2, 2]


def test_a_clip_that_cannot_fit_alone_is_an_error():
    def run(clips):
        raise torch.OutOfMemoryError

    with pytest.raises(torch.OutOfMemoryError):
        batched(run, silent(10, 10, 10), 100)


@given(st.integers(1, 9 * RATE), st.sampled_from([0.5, 1, 2.5]))
def test_windows_cover_the_clip_with_no_long_piece_and_no_tiny_one(length, seconds):
    clip = np.random.default_rng(length).standard_normal(length, np.float32)
    pieces = windows(clip, seconds)
    assert np.array_equal(np.concatenate(pieces), clip)
    assert all(min(length, seconds * RATE / 3) <= len(piece) <= seconds * RATE for piece in pieces)
    assert (len(pieces) == 1) == (length <= seconds * RATE)


def test_the_cut_falls_in_a_pause():
    clip = np.random.default_rng(0).standard_normal(45 * RATE, np.float32)
    clip[22 * RATE : int(22.4 * RATE)] *= 0.01
    first, _ = windows(clip)
    assert 22 < len(first) / RATE < 22.4


def test_windows_count_by_their_length_and_no_mean_is_nan():
    long = np.linspace(0, 1, 70 * RATE, dtype=np.float32)
    clips = [long, long[:5], np.full(20, np.nan, np.float32)]
    assert batched_mean(lambda batch: [c.mean() for c in batch], clips, 10, 60, torch.device("cpu")) == [
        pytest.approx(0.5),
        None,
        None,
    ]
