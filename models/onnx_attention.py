"""Unmasked self-attention by ONNX Runtime, whose CPU kernel uses AVX-512 whoever made the CPU."""

from functools import cache

import onnxruntime
import torch
from onnx import TensorProto, helper
from torch import Tensor

_DOMAIN = "com.microsoft"


def attend(qkv: Tensor) -> Tensor:
    """`attention.self_attention` in float32, on as many threads as torch has here."""
    session = _session(qkv.shape[-2], torch.get_num_threads())
    (heard,) = session.run(None, {"qkv": qkv.flatten(2).numpy()})
    return torch.from_numpy(heard)


@cache
def _session(heads: int, threads: int) -> onnxruntime.InferenceSession:
    parts = ["query", "key", "value"]
    nodes = [
        helper.make_node("Split", ["qkv"], parts, axis=2),
        helper.make_node("MultiHeadAttention", parts, ["heard"], domain=_DOMAIN, num_heads=heads),
    ]
    qkv, heard = (helper.make_tensor_value_info(name, TensorProto.FLOAT, [None] * 3) for name in ("qkv", "heard"))
    model = helper.make_model(
        helper.make_graph(nodes, "attention", [qkv], [heard]),
        ir_version=8,
        opset_imports=[helper.make_opsetid("", 17), helper.make_opsetid(_DOMAIN, 1)],
    )
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")  # torch needs the cores next.
    return onnxruntime.InferenceSession(model.SerializeToString(), options, providers=["CPUExecutionProvider"])
