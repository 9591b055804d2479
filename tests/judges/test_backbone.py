import numpy as np
import pytest
import torch
from transformers import AutoConfig, AutoModel

from ttsjudge.models.backbone import MODEL_TYPES, Backbone
from ttsjudge.models.layers import Dense

SMALL = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 48}
LARGE_STYLE = {"do_stable_layer_norm": True, "feat_extract_norm": "layer", "conv_bias": True}


@pytest.mark.parametrize(
    ("family", "style"),
    [(family, style) for family in MODEL_TYPES for style in ({}, LARGE_STYLE)]
    + [("wav2vec2", LARGE_STYLE | {"adapter_attn_dim": 4}), ("wav2vec2", {"conv_bias": True})],
)
@torch.no_grad()
def test_a_batch_has_the_states_that_transformers_gives_each_clip_alone(family, style):
    torch.manual_seed(0)
    model = AutoModel.from_config(AutoConfig.for_model(family, conv_dim=(16,) * 7, **SMALL, **style)).eval()
    for weight in model.parameters():
        weight += torch.randn_like(weight) / 10
    random = np.random.default_rng(0)
    clips = [random.standard_normal(length, np.float32) / 10 + 0.3 for length in (48_123, 720, 20_560, 20_880)]
    expected = [model(torch.tensor(clip)[None], output_hidden_states=True) for clip in clips]
    early, last = Backbone(model).select(clips, [1, 2])
    torch.testing.assert_close(early, [own.hidden_states[1][0] for own in expected], atol=1e-4, rtol=0)
    torch.testing.assert_close(last, [own.last_hidden_state[0] for own in expected], atol=1e-4, rtol=0)


def test_another_architecture_is_refused():
    with pytest.raises(ValueError, match="not this data2vec-audio"):
        Backbone(AutoModel.from_config(AutoConfig.for_model("data2vec-audio", conv_dim=(16,) * 7, **SMALL)))


@pytest.mark.parametrize("activation", [torch.nn.GELU(), torch.nn.ReLU()])
@torch.no_grad()
def test_fused_activations_are_torchs_own(activation):
    torch.manual_seed(0)
    layer, rows = torch.nn.Linear(24, 40), 3 * torch.randn(50, 24)
    torch.testing.assert_close(Dense.of(layer, type(activation).__name__.lower())(rows), activation(layer(rows)))
