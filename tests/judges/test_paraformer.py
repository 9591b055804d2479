"""A small random Paraformer in the published file layout, through the real loader. Needs the paraformer extra."""

import json
from importlib.util import find_spec

import pytest
import torch

from support.asr_speech import heard, local_judge
from support.sounds import noise, silence
from ttsjudge.errors import JudgeError
from ttsjudge.models.base import RATE
from ttsjudge.models.batching import windows

needs_funasr = pytest.mark.skipif(not find_spec("funasr"), reason="the paraformer extra is not installed")
TOKENS = ["<blank>", "<s>", "</s>", *"一二三四五六七八九十", "<unk>"]
LAYERS = {"attention_heads": 2, "linear_units": 32, "num_blocks": 2, "kernel_size": 11}
CONFIG = {
    "model": "Paraformer",
    "model_conf": {"ctc_weight": 0.0, "predictor_weight": 1.0, "predictor_bias": 1},
    "encoder": "SANMEncoder",
    "encoder_conf": {"output_size": 16, "input_layer": "pe", **LAYERS},
    "decoder": "ParaformerSANMDecoder",
    "decoder_conf": {"att_layer_num": 2, **LAYERS},
    "predictor": "CifPredictorV2",
    "predictor_conf": {"idim": 16, "l_order": 1, "r_order": 1, "tail_threshold": 0.45},
    "frontend": "WavFrontend",
    "frontend_conf": {"lfr_m": 7, "lfr_n": 6},
    "tokenizer": "CharTokenizer",
    "tokenizer_conf": {"unk_symbol": "<unk>", "split_with_space": True},
}
FILES = {
    "init_param": "model.pt",
    "config": "config.yaml",
    "tokenizer_conf": {"token_list": "tokens.json"},
    "frontend_conf": {"cmvn_file": "am.mvn"},
}


@pytest.fixture
def folder(tmp_path):
    from funasr import AutoModel

    for name, content in [("config.yaml", CONFIG), ("tokens.json", TOKENS)]:
        (tmp_path / name).write_text(json.dumps(content))
    (tmp_path / "configuration.json").write_text(json.dumps({"file_path_metas": FILES}))
    rows = {"<AddShift>": "-8 ", "<Rescale>": "0.2 "}
    (tmp_path / "am.mvn").write_text("".join(f"{k} 560 560\n<LearnRateCoef> 0 [ {v * 560}]\n" for k, v in rows.items()))
    untrained = AutoModel(model=str(tmp_path), device="cpu", ncpu=torch.get_num_threads(), disable_update=True)
    torch.save(untrained.model.state_dict(), tmp_path / "model.pt")
    return tmp_path


@needs_funasr
def test_it_is_repeatable_and_hears_long_clips_by_windows(folder):
    threads = torch.get_num_threads()
    judge, long = local_judge("paraformer", folder), noise(31)
    quiet, again, whole, first, second, _ = heard(
        judge, [silence(9), silence(9), long, *windows(long), silence(1 / RATE)], language="zh"
    )
    frontend = judge.model.kwargs["frontend"]
    assert (frontend.dither, frontend.lfr_n, frontend.cmvn.shape) == (0, 6, (2, 560))
    assert quiet == again
    assert whole == f"{first} {second}"
    assert set(first) & set(TOKENS)
    assert torch.get_num_threads() == threads


@needs_funasr
def test_a_clip_without_characters_is_an_empty_transcript(folder):
    weights = torch.load(folder / "model.pt")
    weights["predictor.cif_output.bias"].fill_(-50)
    torch.save(weights, folder / "model.pt")
    assert heard(local_judge("paraformer", folder), [noise(1)], language="zh") == [""]


@needs_funasr
def test_a_checkpoint_that_lacks_a_weight_is_refused(folder):
    weights = torch.load(folder / "model.pt")
    del weights["decoder.output_layer.weight"]
    torch.save(weights, folder / "model.pt")
    with pytest.raises(JudgeError, match=r"decoder\.output_layer\.weight"):
        local_judge("paraformer", folder)


@pytest.mark.skipif(bool(find_spec("funasr")), reason="the paraformer extra is installed")
def test_without_funasr_the_error_names_the_extra(tmp_path):
    with pytest.raises(JudgeError, match=r"ttsjudge\[paraformer\]"):
        local_judge("paraformer", tmp_path)
