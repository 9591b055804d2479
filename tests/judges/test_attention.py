"""Each CPU kernel of attention against the definition in float64, whichever of them this CPU would choose."""

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from ttsjudge.models import attention as kernels


def exact(query, key, value, scale):
    return (query.double() @ key.double().mT * scale).softmax(-1) @ value.double()


def normal(*shape, dtype):
    return torch.randn(*shape, generator=torch.Generator().manual_seed(sum(shape))).to(dtype)


every_kernel = pytest.mark.parametrize("amd", [False, True])
every_precision = pytest.mark.parametrize(("dtype", "tolerance"), [(torch.float32, 1e-5), (torch.bfloat16, 0.04)])


@every_kernel
@every_precision
@settings(max_examples=8)
@given(clips=st.integers(1, 3), frames=st.sampled_from([1, 63, 64, 257, 600]), heads=st.integers(1, 3))
def test_self_attention(amd, dtype, tolerance, clips, frames, heads):
    qkv = normal(clips, frames, 3, heads, 64, dtype=dtype)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(kernels, "_mkl_is_slow", lambda: amd)
        heard = kernels.self_attention(qkv)
    assert heard.dtype == dtype
    expected = exact(*qkv.permute(2, 0, 3, 1, 4), 1 / 8).transpose(1, 2).flatten(2)
    torch.testing.assert_close(heard.double(), expected, atol=tolerance, rtol=0)


@every_kernel
@every_precision
def test_a_few_wide_queries_with_a_scale_of_their_own(amd, dtype, tolerance, monkeypatch):
    monkeypatch.setattr(kernels, "_mkl_is_slow", lambda: amd)
    query, states = normal(1, 1, 24, 512, dtype=dtype), normal(1, 1, 1500, 512, dtype=dtype)
    heard = kernels.attention(query, states, states, scale=1 / 16)
    torch.testing.assert_close(heard.double(), exact(query, states, states, 1 / 16), atol=tolerance, rtol=0)
