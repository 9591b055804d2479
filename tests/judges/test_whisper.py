"""whisper-tiny with its real weights, on real speech."""

import numpy as np
import pytest
import torch
from transformers import AutoTokenizer, WhisperForConditionalGeneration

from support.asr_speech import heard, needs_cuda, spoken
from support.asr_whisper import stock_tokens
from support.sounds import noise, silence
from ttsjudge.catalog import load_catalog
from ttsjudge.models import attention, layers
from ttsjudge.models.base import RATE
from ttsjudge.models.loading import load
from ttsjudge.models.whisper import SPELLINGS
from ttsjudge.protocols import Decoding

SPEC = load_catalog()["whisper-tiny"]


@pytest.fixture(scope="module")
def judge():
    return load(SPEC)


@pytest.fixture(scope="module")
def stock():
    model = WhisperForConditionalGeneration.from_pretrained(SPEC.source, revision=SPEC.revision)
    tokenizer = AutoTokenizer.from_pretrained(SPEC.source, revision=SPEC.revision)
    return lambda clip, **options: tokenizer.decode(stock_tokens(model, clip, **options), True).strip()


@pytest.fixture(scope="module")
def english(speech, stock):
    clips, texts = spoken(speech / "librispeech-en", 1, 3)
    more = spoken(speech / "commonvoice-en", 0)
    return clips + more[0], texts + more[1], [stock(clip) for clip in clips + more[0]]


@pytest.fixture
def passes(judge):
    """One entry for each pass of the decoder."""
    seen = []
    with judge.decoder.norm.register_forward_hook(lambda *_: seen.append(1)):
        yield seen


def test_a_right_a_wrong_and_no_draft_give_the_stock_transcript(judge, english, passes):
    clips, texts, expected = english
    wrong = [texts[1], "<|endoftext|> <|0.00|> 你好", texts[2].replace("forecast", "broadcast")]
    assert heard(judge, clips * 2, texts + wrong) == expected * 2
    passes.clear()
    assert heard(judge, clips) == expected
    undrafted = len(passes)
    passes.clear()
    assert heard(judge, clips[1:2], expected[1:2]) == expected[1:2]
    assert len(passes) <= 2 < undrafted / 5


@pytest.mark.skipif(not torch.backends.mkldnn.is_available(), reason="no oneDNN")
@pytest.mark.parametrize("avx512", [False, True])
def test_other_cpus_give_the_same_transcripts(english, monkeypatch, avx512):
    """AMD's with AVX-512 take other kernels, and one with several cores gives each its own clips."""
    clips, texts, expected = english
    monkeypatch.setattr(layers, "has_onednn", lambda *_: avx512)
    monkeypatch.setattr(attention, "_mkl_is_slow", lambda: avx512)
    monkeypatch.setattr(torch, "get_num_threads", lambda: 2)
    assert heard(load(SPEC), clips, texts) == expected


@pytest.mark.parametrize("language", ["es", "zh"])
def test_the_language_is_forced(judge, stock, speech, language):
    clips, texts = spoken(speech / f"commonvoice-{language}", 0)
    assert heard(judge, clips, texts, language) == [stock(clips[0], language=language)]


def test_a_looping_clip_still_loops_up_to_the_cap(judge, stock, english, passes):
    clips, texts, _ = english
    looping = np.tile(clips[0][: RATE * 7 // 10], 40)
    [text] = heard(judge, [looping], texts[:1], max_new_tokens=60)
    assert text == stock(looping, max_new_tokens=60)
    assert len(text.split()) > 10 * len(set(text.split()))
    assert len(passes) < 25


def test_beams_are_stock_beams(judge, stock, english):
    clips, texts, _ = english
    assert heard(judge, clips[:1], texts[:1], beams=2) == [stock(clips[0], num_beams=2)]


@pytest.mark.parametrize(("resume_at", "floor"), [(31, 0), (95, 0), (70, 0.002)])
def test_a_long_clip_is_heard_whole_and_its_silence_adds_nothing(judge, english, resume_at, floor):
    clips, texts, expected = english
    clip = np.concatenate([clips[0], silence(resume_at)[len(clips[0]) :], clips[2]])
    [whole] = judge.transcribe([clip + noise(len(clip) / RATE, floor)], "en", Decoding(), texts[:1])
    assert not whole.cut
    assert whole.text.startswith("In that case")
    assert whole.text.rstrip("?.").endswith("weather")
    assert abs(len(whole.text.split()) - len(f"{expected[0]} {expected[2]}".split())) <= 1


def test_a_cut_clip_is_flagged_and_equals_stock(judge, stock, english):
    clips, _, _ = english
    clip = np.concatenate([clips[0], silence(31), clips[2]])
    cut, short = judge.transcribe([clip, clips[0]], "en", Decoding(long_clips="cut"))
    assert (cut.text, cut.cut, short.cut) == (stock(clip), True, False)


def test_the_edges_of_the_input(judge, stock):
    assert heard(judge, []) == []
    assert heard(judge, [silence(40), silence(1 / RATE)]) == ["", stock(silence(1 / RATE))]
    with pytest.raises(ValueError, match="no language 'ky'"):
        heard(judge, [silence(1)], language="ky")


def test_the_catalogue_lists_the_checkpoints_languages(judge):
    known = {token.strip("<|>") for token in judge.model.generation_config.lang_to_id}
    for name, spec in load_catalog().items():
        if "whisper" in spec.kind:
            assert set(spec.languages) == known | set(SPELLINGS) | ({"yue"} if "v3" in name else set())


@pytest.mark.gpu
@needs_cuda
@pytest.mark.parametrize("precision", ["float32", "float16"])
def test_cuda_hears_what_the_cpu_hears(english, precision):
    clips, texts, expected = english
    on_gpu = load(SPEC, "cuda", precision)
    assert heard(on_gpu, clips, texts) == heard(on_gpu, clips) == expected
