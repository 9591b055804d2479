"""A small random checkpoint with large-v3's layout, through the real loader, against transformers' forward pass."""

import copy
import shutil

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from safetensors.torch import load_file, save_file
from transformers import AutoTokenizer

from support.asr_speech import heard, local_judge, needs_cuda
from support.asr_whisper import stock_mel, stock_tokens
from support.scripted_whisper import ScriptedWhisper, random_model
from support.sounds import noise, tone
from ttsjudge.catalog import load_catalog
from ttsjudge.errors import JudgeError
from ttsjudge.models.base import RATE
from ttsjudge.models.whisper import Whisper
from ttsjudge.models.whisper_decoder import Row

CLIPS = [noise(1.3), tone(440, 0.4), noise(5, 0.5, seed=1) * tone(3, 5)]
PROMPT = [50258, 50259, 50360, 50364]
CAP = 40


@pytest.fixture(scope="module")
def model():
    """Weights large enough that tokens depend on the audio and on each other, and an end that comes at some point."""
    torch.manual_seed(0)
    model = random_model(width=128, layers=2).requires_grad_(False)
    for name, weight in model.named_parameters():
        if "norm" not in name and "encoder.embed_positions" not in name:
            weight.normal_(0, 0.15)
    model.proj_out.weight[50257] *= -2.5
    return model.half().float()


@pytest.fixture(scope="module")
def folder(model, tmp_path_factory):
    folder, tiny = tmp_path_factory.mktemp("whisper"), load_catalog()["whisper-tiny"]
    copy.deepcopy(model).half().save_pretrained(folder)
    AutoTokenizer.from_pretrained(tiny.source, revision=tiny.revision).save_pretrained(folder)
    return folder


@pytest.fixture(scope="module")
def judge(folder):
    return local_judge("whisper", folder)


@pytest.fixture(scope="module")
def expected(model):
    tokens = [stock_tokens(model, clip, max_new_tokens=CAP, force_unique_generate_call=True) for clip in CLIPS]
    assert len({len(own) for own in tokens}) == len(CLIPS)
    return [[token for token in own[len(PROMPT) :] if token != 50257] for own in tokens]


@pytest.fixture(scope="module")
def states(judge):
    return judge.encoder(CLIPS)


def test_transcripts_equal_stock_alone_and_in_a_batch(judge, expected):
    texts = [judge.tokenizer.decode(own).strip() for own in expected]
    assert heard(judge, CLIPS, texts, max_new_tokens=CAP) == texts
    assert heard(judge, CLIPS[:1], max_new_tokens=CAP) == texts[:1]


@settings(max_examples=12)
@given(st.sets(st.integers(0, CAP)), st.integers(1, CAP), st.sampled_from([0, 400]), st.permutations(range(3)))
def test_no_guess_changes_a_token_in_either_cross_attention(judge, states, expected, wrong, cap, length, order):
    def guesser(truth):
        guesses = [7 if place in wrong else token for place, token in enumerate([*truth, 50257, 9])]
        return lambda tokens, limit: guesses[len(tokens) :][:limit]

    rows = [Row(guesser(expected[index]), length) for index in order]
    judge.decoder(states[order], PROMPT, rows, cap)
    assert [row.tokens for row in rows] == [expected[index][:cap] for index in order]


@pytest.mark.parametrize("samples", [1, 319, 320, 16_121, 30 * RATE - 1000, 30 * RATE])
def test_the_encoder_equals_stock_over_the_whole_window(judge, model, samples):
    clip = noise(samples / RATE)
    stock = model.model.encoder(stock_mel(model, clip)).last_hidden_state
    torch.testing.assert_close(judge.encoder([clip]), stock, atol=1e-3, rtol=0)


def test_features_are_means_over_the_clips_own_frames(judge, model):
    stock = model.model.encoder(stock_mel(model, CLIPS[0]), output_hidden_states=True)
    means = [state[0, :65].mean(0) for state in (stock.hidden_states[0], stock.last_hidden_state)]
    short, long = judge.features([CLIPS[0], noise(31)])
    np.testing.assert_allclose(short, np.stack(means), atol=1e-4)
    assert (long.shape, long.dtype, np.isfinite(long).all()) == ((2, 128), np.float32, True)


def test_two_timestamps_in_a_row_make_it_listen_again_as_stock_does(judge, model):
    stamping = copy.deepcopy(model)
    stamping.proj_out.weight[50365:] = 0
    stamping.proj_out.weight[51165:51465] = 1.5 * model.proj_out.weight[:300]
    tokens = stock_tokens(stamping, CLIPS[0], max_new_tokens=8)
    assert tokens != stock_tokens(stamping, CLIPS[0], max_new_tokens=8, force_unique_generate_call=True)[4:]
    stamping_judge = Whisper(stamping, judge.tokenizer)
    assert heard(stamping_judge, CLIPS[:1], max_new_tokens=8) == [judge.tokenizer.decode(tokens).strip()]


@pytest.mark.parametrize(
    ("device", "precision"),
    [("cpu", "bfloat16"), ("cpu", "float16"), pytest.param("cuda", "float16", marks=[pytest.mark.gpu, needs_cuda])],
)
def test_16_bits_run_the_same_code(folder, judge, device, precision):
    reduced = local_judge("whisper", folder, device, precision)
    assert reduced.model.dtype == getattr(torch, precision)
    assert heard(reduced, CLIPS[:1], ["a draft"], max_new_tokens=1) == heard(judge, CLIPS[:1], max_new_tokens=1)
    ours, exact = reduced.features(CLIPS[:1])[0][1], judge.features(CLIPS[:1])[0][1]
    assert np.corrcoef(ours, exact)[0, 1] > 0.99


def test_a_checkpoint_that_lacks_a_weight_is_refused(folder, tmp_path):
    broken = shutil.copytree(folder, tmp_path / "broken")
    weights = load_file(folder / "model.safetensors")
    del weights["model.decoder.layers.1.fc1.weight"]
    save_file(weights, broken / "model.safetensors")
    with pytest.raises(JudgeError, match=r"layers\.1\.fc1"):
        local_judge("whisper", broken)


def test_the_timing_judge_follows_its_script_in_few_passes(model):
    script = {"THE DOOR WAS CLOSED CAREFULLY": "The door was closed, carefully.", "Yes": "No, I don't think so."}
    timed, passes = ScriptedWhisper(copy.deepcopy(model), script), []
    timed.decoder.norm.register_forward_hook(lambda *_: passes.append(1))
    assert heard(timed, CLIPS[:2], list(script)) == list(script.values())
    passes.clear()
    heard(timed, CLIPS[:1], list(script)[:1])
    assert len(passes) == 2
