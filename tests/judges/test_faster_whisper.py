"""whisper-tiny, converted as the published faster-whisper models were."""

import shutil

import numpy as np
import pytest
from ctranslate2.converters import TransformersConverter
from faster_whisper import WhisperModel

from support.asr_speech import heard, local_judge, needs_cuda, spoken
from support.sounds import silence
from ttsjudge.catalog import load_catalog
from ttsjudge.errors import JudgeError
from ttsjudge.models.base import RATE
from ttsjudge.models.weights import fetch
from ttsjudge.protocols import Decoding


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    source = fetch(load_catalog()["whisper-tiny"], ["*.json", "merges.txt", "model.safetensors"])
    folder = tmp_path_factory.mktemp("faster-whisper")
    converter = TransformersConverter(str(source), copy_files=["tokenizer.json", "preprocessor_config.json"])
    converter.convert(str(folder), quantization="float16", force=True)
    return folder


@pytest.fixture(scope="module")
def judge(folder):
    return local_judge("faster-whisper", folder)


def test_it_equals_the_call_of_f5_tts_and_honours_the_beams(judge, folder, speech):
    clips, _ = spoken(speech / "commonvoice-en", 0)
    segments, _ = WhisperModel(str(folder), compute_type="float32").transcribe(clips[0], beam_size=5, language="en")
    beamed = heard(judge, clips, beams=5)
    assert beamed == ["".join(segment.text for segment in segments).strip()]
    assert heard(judge, clips) != beamed


def test_a_long_clip_is_heard_whole_or_flagged(judge, speech):
    first, second = spoken(speech / "librispeech-en", 1, 2)[0]
    clip = np.concatenate([first, silence(31)[len(first) :], second])
    [whole], [cut] = (judge.transcribe([clip], "en", Decoding(long_clips=rule)) for rule in ("whole", "cut"))
    assert ("house" in whole.text, whole.cut, "house" in cut.text, cut.cut) == (True, False, False, True)


def test_a_looping_clip_is_not_redrawn_at_random(judge, speech):
    looping = np.tile(spoken(speech / "librispeech-en", 1)[0][0][: RATE * 7 // 10], 14)
    first, second, _ = heard(judge, [looping, looping, silence(1 / RATE)])
    assert first == second
    assert len(first.split()) > 5 * len(set(first.split()))


def test_what_cannot_run_is_refused(folder, tmp_path):
    with pytest.raises(JudgeError, match="--precision float32"):
        local_judge("faster-whisper", folder, precision="float16")
    shutil.copy(folder / "config.json", tmp_path)
    with pytest.raises(JudgeError, match=r"tokenizer\.json is missing"):
        local_judge("faster-whisper", tmp_path)


@pytest.mark.gpu
@needs_cuda
def test_cuda_hears_what_the_cpu_hears(judge, folder, speech):
    clips, _ = spoken(speech / "librispeech-en", 2)
    assert heard(local_judge("faster-whisper", folder, "cuda", "float16"), clips) == heard(judge, clips)
