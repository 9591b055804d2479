"""A small random graph in the published export's file layout, through the real loader."""

import json

import numpy as np
import onnx
import onnx_asr
import pytest

from support.asr_speech import heard, local_judge
from support.sounds import noise, silence
from ttsjudge.errors import JudgeError
from ttsjudge.models.base import RATE
from ttsjudge.models.batching import windows

TOKENS = ["▁", *"абвгдеңөү", "<blk>"]
# It subtracts the mean over time, so any padding changes what it writes.
GRAPH = """
<ir_version: 9, opset_import: ["" : 17]>
gigaam (float[B, 64, T] features, int64[B] feature_lengths) => (float[B, U, 11] log_probs) {
    mean = ReduceMean <axes = [2]> (features)
    centred = Sub(features, mean)
    scores = Conv <strides = [4], pads = [2, 2]> (centred, weight)
    frames = Transpose <perm = [0, 2, 1]> (scores)
    log_probs = LogSoftmax <axis = -1> (frames)
}
"""


@pytest.fixture
def folder(tmp_path):
    model = onnx.parser.parse_model(GRAPH)
    weight = np.random.default_rng(0).standard_normal((len(TOKENS), 64, 5), np.float32)
    model.graph.initializer.append(onnx.numpy_helper.from_array(weight, "weight"))
    onnx.save(model, tmp_path / "multilingual_ctc.onnx")
    (tmp_path / "multilingual_vocab.txt").write_text("".join(f"{t} {n}\n" for n, t in enumerate(TOKENS)), "utf-8")
    (tmp_path / "config.json").write_text(json.dumps({"version": "v3", "features_size": 64, "subsampling_factor": 4}))
    return tmp_path


def test_it_equals_onnx_asr_clip_by_clip_and_in_windows_of_25_seconds(folder):
    stock = onnx_asr.load_model("gigaam-multilingual-ctc", folder).recognize
    short, long = noise(1), noise(27, seed=1)
    texts = heard(local_judge("gigaam", folder), [short, long, silence(1 / RATE)], language="ky")
    assert texts[:2] == [stock(short), " ".join(stock(window) for window in windows(long, 25))]
    assert "ң" in texts[1]
    assert texts[1] != stock(long)


@pytest.mark.parametrize("name", ["config.json", "multilingual_vocab.txt"])
def test_a_missing_file_is_named(folder, name):
    (folder / name).unlink()
    with pytest.raises(JudgeError, match=name):
        local_judge("gigaam", folder)
