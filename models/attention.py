"""Attention by the fastest kernel that the device has."""

from functools import cache
from importlib.util import find_spec

import torch
from torch import Tensor
from torch.nn import functional

from ttsjudge.models.layers import is_emulated, onednn_linear

_WORTH_TWO_CALLS = 4096
"""Numbers in one head's queries, from which a call to oneDNN costs less than it saves."""
_QUERIES_AT_ONCE = 256
"""Their scores stay in the cache."""


@cache
def _mkl_is_slow() -> bool:
    """torch's attention multiplies with MKL, which leaves AVX-512 and the bfloat16 units unused on AMD."""
    cpu = torch.cpu.get_capabilities()
    return "AMD" in cpu["cpu_name"] and cpu["avx512_f"]


def attention(
    query: Tensor, key: Tensor, value: Tensor, mask: Tensor | None = None, scale: float | None = None
) -> Tensor:
    """Each is (clips, heads, length, head size)."""
    if is_emulated(query):
        return attention(query.float(), key.float(), value.float(), mask, scale).bfloat16()
    large = mask is None and query.shape[2:].numel() >= _WORTH_TWO_CALLS
    if large and query.is_cpu and query.dtype == torch.bfloat16 and _mkl_is_slow():
        return _by_onednn(query * (scale or query.shape[-1] ** -0.5), key, value)
    return functional.scaled_dot_product_attention(query, key, value, mask, scale=scale)


def self_attention(qkv: Tensor) -> Tensor:
    """(clips, frames, query | key | value, heads, head size) to (clips, frames, width), with no mask."""
    # The judges also run where only torch and transformers are installed.
    if qkv.is_cpu and qkv.dtype == torch.float32 and _mkl_is_slow() and find_spec("onnxruntime"):
        from ttsjudge.models.onnx_attention import attend

        return attend(qkv)
    return attention(*qkv.permute(2, 0, 3, 1, 4)).transpose(1, 2).flatten(2)


def _by_onednn(query: Tensor, key: Tensor, value: Tensor) -> Tensor:
    """The scores are rounded to bfloat16, as in transformers' eager attention."""
    heard = []
    for queries, keys, values in zip(*(own.flatten(0, 1).contiguous() for own in (query, key, value)), strict=True):
        for some in queries.split(_QUERIES_AT_ONCE):
            scores = onednn_linear(some, keys)
            heard.append(onednn_linear(torch.softmax(scores, -1, out=scores), values.T))
    return torch.cat(heard).view(query.shape)
