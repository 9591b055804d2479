import json

import numpy as np
import pytest
import torch
import transformers
from safetensors.torch import save_file

from support.asr_speech import heard, local_judge, needs_cuda, spoken
from support.sounds import noise, silence
from ttsjudge.catalog import load_catalog
from ttsjudge.errors import JudgeError
from ttsjudge.models.base import RATE
from ttsjudge.models.batching import windows
from ttsjudge.models.loading import load

SPEC = load_catalog()["wav2vec2-base-960h"]
ALPHABETS = {"eng": "abcdefg", "kir": "абвгдеңөү"}
ADAPTERS = {"languages": ("en", "ky"), "options": {"en": "eng", "ky": "kir"}}
CLIPS = [noise(0.7), noise(2, seed=1)]


def stock(source, clips, **options):
    model = transformers.AutoModelForCTC.from_pretrained(source, ignore_mismatched_sizes=True, **options)
    processor = transformers.Wav2Vec2Processor.from_pretrained(source, **options)
    with torch.no_grad():
        inputs = [processor(clip, sampling_rate=RATE, return_tensors="pt") for clip in clips]
        outputs = [model(**own, output_hidden_states=True) for own in inputs]
    return [processor.decode(own.logits[0].argmax(-1)) for own in outputs], outputs


def vocabulary(letters):
    return {token: index for index, token in enumerate(["<pad>", "<s>", "</s>", "<unk>", "|", *letters])}


def random_model(family, letters, **config):
    sizes = {"hidden_size": 32, "num_hidden_layers": 3, "num_attention_heads": 2, "intermediate_size": 64}
    config = getattr(transformers, f"{family}Config")(
        vocab_size=len(vocabulary(letters)), conv_dim=[16] * 7, initializer_range=0.3, **sizes, **config
    )
    return transformers.AutoModelForCTC.from_config(config)


def save(folder, model, vocab, **tokenizer):
    model.save_pretrained(folder)
    (folder / "vocab.json").write_text(json.dumps(vocab))
    transformers.Wav2Vec2CTCTokenizer(str(folder / "vocab.json"), **tokenizer).save_pretrained(folder)
    transformers.Wav2Vec2FeatureExtractor(return_attention_mask=True).save_pretrained(folder)
    return folder


@pytest.fixture
def mms(tmp_path):
    """MMS's layout: a vocabulary and an adapter file for each language, beside one backbone."""
    torch.manual_seed(0)
    layout = {"adapter_attn_dim": 8, "do_stable_layer_norm": True, "feat_extract_norm": "layer", "conv_bias": True}
    for code, letters in ALPHABETS.items():
        weights = random_model("Wav2Vec2", letters, **layout).state_dict()
        own = {name: weight for name, weight in weights.items() if "adapter_layer" in name or "lm_head" in name}
        save_file(own, tmp_path / f"adapter.{code}.safetensors")
    vocab = {code: vocabulary(letters) for code, letters in ALPHABETS.items()}
    return save(tmp_path, random_model("Wav2Vec2", ALPHABETS["eng"], **layout), vocab, target_lang="eng")


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=[pytest.mark.gpu, needs_cuda])])
def test_a_batch_of_real_speech_equals_stock_clip_by_clip(speech, device):
    clips, texts = spoken(speech / "librispeech-en", 1, 2)
    judge = load(SPEC, device)
    expected, outputs = stock(SPEC.source, clips, revision=SPEC.revision)
    assert heard(judge, [*clips, silence(1 / RATE)])[:2] == expected == texts
    for ours, output in zip(judge.features(clips), outputs, strict=True):
        np.testing.assert_allclose(ours, [output.hidden_states[n][0].mean(0).numpy() for n in (4, 12)], atol=1e-4)


def test_each_language_gets_its_adapter_and_its_alphabet(mms):
    judge = local_judge("ctc", mms, **ADAPTERS)
    before = judge.features(CLIPS)
    for language in ("ky", "en", "ky"):
        code = ADAPTERS["options"][language]
        texts = heard(judge, CLIPS, language=language)
        assert texts == stock(mms, CLIPS, target_lang=code)[0]
        assert set(texts[1]) & set(ALPHABETS[code])
    np.testing.assert_array_equal(judge.features(CLIPS), before)


def test_adapters_that_are_not_named_or_do_not_fit_are_refused(mms):
    with pytest.raises(JudgeError, match="none for ky"):
        local_judge("ctc", mms, languages=("en", "ky"), options={"en": "eng"})
    save_file({"lm_head.weight": torch.ones(14, 32), "lm_head.bias": torch.ones(14)}, mms / "adapter.kir.safetensors")
    with pytest.raises(JudgeError, match=r"adapter\.kir\.safetensors does not fit"):
        local_judge("ctc", mms, **ADAPTERS)


@pytest.mark.parametrize("family", ["Hubert", "WavLM", "Data2VecAudio"])
def test_other_architectures_equal_stock_and_long_clips_go_by_windows(tmp_path, family):
    torch.manual_seed(0)
    model = random_model(family, "abcdefg")
    model.lm_head.bias.data[:5] = -100  # Letters alone, or a random model may write nothing.
    save(tmp_path, model, vocabulary("abcdefg"))
    judge, long = local_judge("ctc", tmp_path), noise(31)
    *short, first, second = stock(tmp_path, CLIPS + windows(long))[0]
    assert heard(judge, [*CLIPS, long, silence(1 / RATE)])[:3] == [*short, f"{first} {second}"]
    assert [own.shape for own in judge.features([CLIPS[0], silence(1 / RATE)])] == [(2, 32)] * 2


def test_every_language_of_mms_has_an_adapter():
    spec = load_catalog()["mms-1b-all"]
    assert set(spec.languages) == set(spec.options) >= {"en", "es", "nl", "pt", "ky"}
