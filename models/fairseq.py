"""wav2vec2 and WavLM weights saved under fairseq's names, as a transformers model."""

import re
from typing import Any

import torch
from torch import Tensor

State = dict[str, Tensor]

_HEAD_WIDTH = 64
_RENAMES = {
    r"(conv_layers\.\d+)\.0\.": r"\1.conv.",
    r"(conv_layers\.\d+)\.2\.(1\.)?": r"\1.layer_norm.",
    r"^layer_norm\.": "feature_projection.layer_norm.",
    r"^post_extract_proj\.": "feature_projection.projection.",
    r"pos_conv\.0\.": "pos_conv_embed.conv.",
    r"weight_g$": "parametrizations.weight.original0",
    r"weight_v$": "parametrizations.weight.original1",
    r"self_attn_layer_norm": "layer_norm",
    r"self_attn\.": "attention.",
    r"grep_linear": "gru_rel_pos_linear",
    r"grep_a$": "gru_rel_pos_const",
    r"relative_attention_bias": "rel_attn_embed",
    r"\.fc1\.": ".feed_forward.intermediate_dense.",
    r"\.fc2\.": ".feed_forward.output_dense.",
}
_PARTS = ("feature_extractor.", "feature_projection.", "encoder.")
"""Whatever else a checkpoint holds served pre-training only."""


def under(state: State, prefix: str) -> State:
    """The float32 weights whose names start with `prefix`, named without it."""
    found = {key.removeprefix(prefix): value.float() for key, value in state.items() if key.startswith(prefix)}
    if not found:
        raise ValueError(f"the checkpoint has no weights named {prefix}*")
    return found


def converted(cls: Any, state: State, device: str, **architecture: Any) -> Any:
    """A `cls` of the given depth and style, as wide as the weights are, loaded strictly."""
    weights = {name: value for key, value in state.items() if (name := _renamed(key)).startswith(_PARTS)}
    width, channels = weights["feature_projection.projection.weight"].shape
    config = cls.config_class(
        hidden_size=width,
        num_attention_heads=width // _HEAD_WIDTH,
        intermediate_size=4 * width,
        conv_dim=(channels,) * 7,
        mask_time_prob=0.0,
        **architecture,
    )
    with torch.device("meta"):
        model = cls(config)
    model.load_state_dict(weights, assign=True)
    return model.to(device)


def _renamed(key: str) -> str:
    for pattern, replacement in _RENAMES.items():
        key = re.sub(pattern, replacement, key)
    return key
