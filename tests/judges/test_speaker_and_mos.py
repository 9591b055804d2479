"""What every speaker and MOS judge promises. GE2E and DNSMOS have their real weights, the others random ones."""

from functools import cache
from itertools import combinations
from pathlib import Path

import numpy as np
import pytest
import soundfile
import torch

from support import checkpoints, plain_judges
from support.checkpoints import voice
from ttsjudge.catalog import load_catalog
from ttsjudge.errors import JudgeError
from ttsjudge.models import dnsmos, ge2e, layers
from ttsjudge.models.base import RATE, Rater
from ttsjudge.models.batching import windows
from ttsjudge.models.loading import load

RANDOM = ["wavlm_xvector", "wavlm_ecapa", "utmos22"]
SHORTEST = {"wavlm_xvector": 5200, "wavlm_ecapa": 720, "utmos22": 400, "ge2e": 1600, "dnsmos": 1600}
every_kind = pytest.mark.parametrize("kind", SHORTEST)


def measure(judge, clips):
    return judge.rate(clips) if isinstance(judge, Rater) else judge.embed(clips)


def assert_same(actual, expected):
    np.testing.assert_allclose(np.array(actual, float), expected, atol=1e-5, rtol=0)


@pytest.fixture(scope="module")
def specs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("weights")
    return load_catalog() | {kind: getattr(checkpoints, kind)(folder) for kind in RANDOM}


@pytest.fixture(scope="module")
def warm(specs):
    return cache(lambda kind: load(specs[kind]))


@pytest.fixture(scope="module")
def stock(specs):
    """A clip, and what the plain implementation makes of it."""
    return cache(lambda kind: (clip := voice(2.6003), getattr(plain_judges, kind)(specs[kind])(clip)))


@every_kind
def test_a_clip_scores_as_the_stock_model_has_it_alone_and_beside_a_longer_one(warm, stock, kind):
    clip, expected = stock(kind)
    longer, beside = measure(warm(kind), [voice(9.5, seed=1), clip])
    assert_same([beside, *measure(warm(kind), [clip])], [expected, expected])
    assert np.abs(longer - beside).max() > 1e-3


@every_kind
@pytest.mark.parametrize("onednn", [False, torch.backends.mkldnn.is_available()])
def test_the_kernels_of_other_devices_agree(specs, stock, kind, onednn, monkeypatch):
    for module in (layers, dnsmos):
        monkeypatch.setattr(module, "has_onednn", lambda *_: onednn)
    clip, expected = stock(kind)
    assert_same(measure(load(specs[kind]), [clip]), [expected])


@pytest.mark.gpu
@pytest.mark.skipif(not torch.cuda.is_available(), reason="no CUDA")
@every_kind
def test_cuda_agrees_with_the_cpu(specs, warm, kind):
    torch.backends.cudnn.allow_tf32 = True
    on_cuda = load(specs[kind], "cuda")
    clips = [voice(2.6), voice(35, seed=1), voice(0.5, seed=2)]
    np.testing.assert_allclose(measure(on_cuda, clips), measure(warm(kind), clips), atol=1e-4, rtol=0)


@every_kind
def test_a_short_clip_gets_none_and_a_silent_one_no_nan(warm, kind):
    clip = voice(1)[: SHORTEST[kind]]
    one_sample, short, *enough = measure(warm(kind), [clip[:1], clip[:-1], clip, np.zeros(RATE, np.float32)])
    assert one_sample is None
    assert short is None
    assert np.isfinite(enough).all()
    assert measure(warm(kind), []) == []


@pytest.mark.parametrize("kind", ["wavlm_xvector", "utmos22"])
def test_a_long_clip_is_the_mean_of_its_windows(warm, kind):
    clip = np.concatenate([voice(20), voice(11, seed=1)])
    pieces = windows(clip)
    whole, *parts = measure(warm(kind), [clip, *pieces])
    mean = np.average(parts, axis=0, weights=[len(piece) for piece in pieces])
    assert len(parts) == 2
    assert_same(whole, mean if kind == "utmos22" else mean / np.linalg.norm(mean))


@pytest.mark.parametrize("kind", [*RANDOM, "ge2e"])
def test_running_out_of_memory_changes_no_result(warm, kind, monkeypatch):
    judge, clips = warm(kind), [voice(0.5 + seed / 10, seed) for seed in range(4)]
    expected, run, sizes = measure(judge, clips), judge._run, []

    def scarce(batch):
        sizes.append(len(batch))
        if len(batch) > 2:
            raise torch.OutOfMemoryError
        return run(batch)

    monkeypatch.setattr(judge, "_run", scarce)
    assert_same(measure(judge, clips), expected)
    assert sizes == [4, 2, 2]


@pytest.mark.parametrize(
    ("kind", "key"),
    [
        ("wavlm_xvector", "tdnn.2.kernel.weight"),
        ("wavlm_ecapa", "feature_extract.model.encoder.layers.23.fc1.weight"),
        ("wavlm_ecapa", "layer3.SE_Connect.linear1.weight"),
        ("utmos22", "feature_extractors.0.ssl_model.encoder.layers.11.fc2.weight"),
        ("utmos22", "output_layers.0.decoder_rnn.weight_hh_l0_reverse"),
        ("utmos22", "output_layers.1.net.3.weight"),
    ],
)
@pytest.mark.parametrize("fault", ["missing", "misshapen"])
def test_a_checkpoint_with_one_wrong_tensor_is_refused(tmp_path, kind, key, fault):
    spec = getattr(checkpoints, kind)(tmp_path)
    source = Path(spec.source)
    file = source / "pytorch_model.bin" if source.is_dir() else source
    checkpoint = torch.load(file)
    state = checkpoint.get("model", checkpoint)
    tensor = state.pop(key)
    if fault == "misshapen":
        state[key] = tensor[:, 1:].clone()
    torch.save(checkpoint, file)
    with pytest.raises(JudgeError, match=f"{spec.name} cannot be loaded"):
        load(checkpoints.pinned(spec.kind, source))


@every_kind
def test_another_models_weights_are_refused(specs, kind):
    other = specs["wavlm_ecapa" if kind == "utmos22" else "utmos22"]
    with pytest.raises(JudgeError, match="cannot be loaded"):
        load(other.model_copy(update={"kind": specs[kind].kind}))


class Trap:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


@pytest.mark.parametrize("kind", ["wavlm-ecapa", "utmos22", "ge2e"])
def test_a_checkpoint_runs_no_code(tmp_path, kind):
    torch.save(Trap(tmp_path / "ran"), tmp_path / "weights.pt")
    with pytest.raises(JudgeError, match="Weights only"):
        load(checkpoints.pinned(kind, tmp_path / "weights.pt"))
    assert not (tmp_path / "ran").exists()


def test_the_ecapa_checkpoint_has_as_many_tensors_as_the_published_one(specs):
    state = torch.load(specs["wavlm_ecapa"].source)["model"]
    assert (len(state), sum(key.startswith("feature_extract.model.") for key in state)) == (711, 488)


def test_both_conversions_of_utmos_give_one_score(tmp_path, stock):
    clip, expected = stock("utmos22")
    assert_same(load(checkpoints.utmos22(tmp_path, speechmos=True)).rate([clip]), [expected])


def test_an_xvector_model_follows_its_own_configuration(tmp_path):
    spec = checkpoints.wavlm_xvector(tmp_path, normalise=True, use_weighted_layer_sum=False, feat_extract_norm="layer")
    clip = voice(1) + 0.2
    assert_same(load(spec).embed([clip]), [plain_judges.wavlm_xvector(spec)(clip)])


def test_ge2e_cuts_its_windows_where_resemblyzer_does(specs, warm):
    clips = [voice(33)[:length] for length in (ge2e.MIN_SAMPLES, 25_600, 31_519, 31_520, 33 * RATE)] + [voice(2) / 100]
    assert_same(warm("ge2e").embed(clips), list(map(plain_judges.ge2e(specs["ge2e"]), clips)))


@pytest.mark.parametrize("seconds", [1.51, 34.2], ids=["repeating frames", "skipped windows"])
def test_dnsmos_shares_work_between_windows_without_moving_the_score(specs, warm, seconds):
    clip = voice(seconds)
    assert_same(warm("dnsmos").rate([clip]), [plain_judges.dnsmos(specs["dnsmos"])(clip)])


def test_ge2e_tells_real_speakers_apart(warm, speech):
    folder = speech / "librispeech-en"
    prompts = sorted((folder / "prompt-wavs").iterdir())[:8]
    files = prompts + [min((folder / "clips").glob(f"{path.name.split('-')[0]}-*")) for path in prompts]
    vectors = warm("ge2e").embed([soundfile.read(path, dtype="float32")[0] for path in files])
    same, strangers = [], []
    for (first, a), (second, b) in combinations(zip(files, vectors, strict=True), 2):
        (same if first.name.split("-")[0] == second.name.split("-")[0] else strangers).append(a @ b)
    assert np.mean(same) > 0.75 > np.percentile(strangers, 95)


def test_dnsmos_marks_real_speech_down_for_noise(warm, speech):
    clip = soundfile.read(min((speech / "librispeech-en" / "clips").iterdir()), dtype="float32")[0][: 5 * RATE]
    noise = np.random.default_rng(0).standard_normal(len(clip), np.float32) * clip.std()
    clean, light, heavy = warm("dnsmos").rate([clip, clip + noise / 10, clip + noise])
    assert clean > 3
    assert clean > light > heavy
    assert heavy < 2.2
