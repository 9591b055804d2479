"""Random weights in the layouts of the published checkpoints: narrow for tests, or full size for timing."""

import numpy as np
import torch
from transformers import Wav2Vec2FeatureExtractor, WavLMConfig, WavLMForXVector

from ttsjudge.catalog import JudgeSpec
from ttsjudge.models.base import RATE
from ttsjudge.models.weights import local_revision

KERNELS = (10, 3, 3, 3, 3, 2, 2)


def voice(seconds, seed=0):
    """A buzz with a wandering pitch, in syllables: something for them to hear."""
    random = np.random.default_rng(seed)
    time = np.arange(round(seconds * RATE)) / RATE
    phase = np.cumsum(random.uniform(90, 240) * (1 + 0.2 * np.sin(3 * time))) / RATE
    buzz = (phase % 1 - 0.5) * np.sin(random.uniform(5, 12) * time) ** 2
    return (0.5 * buzz + 0.003 * random.standard_normal(len(time))).astype(np.float32)


def pinned(kind, path):
    """The catalogue entry of local weights as they are now."""
    return JudgeSpec(name=f"random-{kind}", kind=kind, source=str(path), revision=local_revision(path)[:16])


def wavlm_xvector(folder, full_size=False, normalise=False, **settings):
    """As microsoft/wavlm-base-plus-sv: pytorch_model.bin, with the old names for its weight norm."""
    narrow = {
        "hidden_size": 64,
        "num_hidden_layers": 2,
        "num_attention_heads": 4,
        "intermediate_size": 128,
        "conv_dim": (32,) * 7,
        "tdnn_dim": (32, 32, 32, 32, 48),
        "xvector_output_dim": 24,
    }
    config = WavLMConfig(**({} if full_size else narrow) | {"use_weighted_layer_sum": True} | settings)
    with torch.device("meta"):
        shapes = {key: value.shape for key, value in WavLMForXVector(config).state_dict().items()}
    old = {
        key.replace("parametrizations.weight.original0", "weight_g").replace(
            "parametrizations.weight.original1", "weight_v"
        ): shape
        for key, shape in shapes.items()
    }
    folder = folder / "wavlm-sv"
    config.save_pretrained(folder)
    Wav2Vec2FeatureExtractor(do_normalize=normalise, return_attention_mask=True).save_pretrained(folder)
    torch.save(_random(old), folder / "pytorch_model.bin")
    return pinned("wavlm-xvector", folder)


def wavlm_ecapa(folder, full_size=False):
    """As wavlm_large_finetune.pth."""
    width = 1024 if full_size else 128
    backbone = _fairseq(width, 512 if full_size else 32, layers=24, wavlm_large=True)
    shapes = _prefixed("feature_extract.model.", backbone) | {"feature_weight": (25,)} | _unit("layer1", width, 5)
    for block in ("layer2", "layer3", "layer4"):
        shapes |= _unit(f"{block}.Conv1dReluBn1", 512, 1) | _unit(f"{block}.Conv1dReluBn2", 512, 1)
        shapes |= _layer(f"{block}.SE_Connect.linear1", 128, 512) | _layer(f"{block}.SE_Connect.linear2", 512, 128)
        for group in range(7):
            shapes |= _layer(f"{block}.Res2Conv1dReluBn.convs.{group}", 64, 64, 3)
            shapes |= _batch_norm(f"{block}.Res2Conv1dReluBn.bns.{group}", 64)
    shapes |= _layer("conv", 1536, 1536, 1) | _batch_norm("bn", 3072) | _layer("linear", 256, 3072)
    shapes |= _layer("pooling.linear1", 128, 1536, 1) | _layer("pooling.linear2", 1536, 128, 1)
    shapes["loss_calculator.projection.weight"] = (16, 256)
    path = folder / "wavlm_large_finetune.pth"
    torch.save({"model": _random(shapes), "best_valid_eer": 1.0}, path)
    return pinned("wavlm-ecapa", path)


def utmos22(folder, full_size=False, speechmos=False):
    """As utmos-pytorch's utmos_state_dict.pt, or the same weights as SpeechMOS names them."""
    width, hidden = (768, 512) if full_size else (128, 32)
    lstm = torch.nn.LSTM(width + 256, hidden, bidirectional=True, device="meta")
    parts = {
        ("feature_extractors.0.ssl_model.", "wav2vec2."): _fairseq(width, 512 if full_size else 32, layers=12),
        ("output_layers.0.decoder_rnn.", "blstm."): {key: value.shape for key, value in lstm.state_dict().items()},
        ("output_layers.1.net.0", "projection.0"): _layer("", 4 * hidden, 2 * hidden),
        ("output_layers.1.net.3", "projection.2"): _layer("", 1, 4 * hidden),
    }
    shapes = {names[speechmos] + key: shape for names, part in parts.items() for key, shape in part.items()}
    state = _random(shapes | {"domains": (3, 128), "listeners": (3000, 128)})
    domains, listeners = 10 * state.pop("domains"), 10 * state.pop("listeners")
    if speechmos:
        state |= {"domain_emb": domains[[0]], "judge_emb": listeners[[288]], "wav2vec2.mask_emb": torch.zeros(width)}
    else:
        state["feature_extractors.1.embedding.weight"] = domains
        state["output_layers.0.judge_embedding.weight"] = listeners
    path = folder / ("utmos22_strong_step7459_v1.pt" if speechmos else "utmos_state_dict.pt")
    torch.save(state, path)
    return pinned("utmos22", path)


def _fairseq(width, channels, layers, wavlm_large=False):
    shapes = {}
    for index, size in enumerate(KERNELS):
        shapes[f"feature_extractor.conv_layers.{index}.0.weight"] = (channels, channels if index else 1, size)
        if wavlm_large or not index:
            shapes |= _layer(f"feature_extractor.conv_layers.{index}.{'2.1' if wavlm_large else '2'}", channels)
    shapes |= _layer("layer_norm", channels) | _layer("post_extract_proj", width, channels)
    position = {"bias": (width,), "weight_g": (1, 1, 128), "weight_v": (width, width // 16, 128)}
    shapes |= _prefixed("encoder.pos_conv.0.", position) | _layer("encoder.layer_norm", width)
    layer = _layer("fc1", 4 * width, width) | _layer("fc2", width, 4 * width)
    layer |= _layer("self_attn_layer_norm", width) | _layer("final_layer_norm", width)
    for name in ("q", "k", "v", "out"):
        layer |= _layer(f"self_attn.{name}_proj", width, width)
    if wavlm_large:
        layer |= _layer("self_attn.grep_linear", 8, 64) | {"self_attn.grep_a": (1, width // 64, 1, 1)}
        shapes |= {
            "mask_emb": (width,),
            "encoder.layers.0.self_attn.relative_attention_bias.weight": (320, width // 64),
        }
    for index in range(layers):
        shapes |= _prefixed(f"encoder.layers.{index}.", layer)
    return shapes


def _prefixed(prefix, shapes):
    return {prefix + key: shape for key, shape in shapes.items()}


def _layer(name, *shape):
    return {f"{name}.weight": shape, f"{name}.bias": shape[:1]}


def _batch_norm(name, size):
    running = {"running_mean": (size,), "running_var": (size,), "num_batches_tracked": ()}
    return _layer(name, size) | _prefixed(f"{name}.", running)


def _unit(name, inputs, size):
    return _layer(f"{name}.conv", 512, inputs, size) | _batch_norm(f"{name}.bn", 512)


def _random(shapes):
    """No weight keeps a neutral value, so none can go unused unnoticed, and the signal survives every layer."""
    generator = torch.Generator().manual_seed(0)
    state = {}
    for key, shape in shapes.items():
        noise = torch.randn(tuple(shape), generator=generator)
        if key.endswith("num_batches_tracked"):
            state[key] = torch.tensor(1)
        elif noise.dim() > 1:
            state[key] = noise / noise[0].numel() ** 0.5 / (3 if "out_proj" in key or "fc2" in key else 1)
        else:
            state[key] = noise / 50 if "bias" in key or "mean" in key else (noise / 5).exp()
    return state
