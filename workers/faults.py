"""Telling the machine's faults from a file's."""

import re

import numpy as np
import torch

from ttsjudge.models.base import RATE

HUM = (0.1 * np.sin(np.arange(2 * RATE) * 0.06) * np.hanning(2 * RATE)).astype(np.float32)
"""Known to be good. What fails on this too is not a file's fault."""
_NO_MEMORY = re.compile(r"out of memory|(can't|cannot|failed to) allocate|alloc_failed|bad_alloc", re.IGNORECASE)


class Trouble(Exception):
    """The shard is tried again later. The message completes "Retrying, because", and its team reads it."""


class BrokenJudge(Trouble):
    """A judge fails on good audio, as after a CUDA fault. Only a new process mends that."""


def out_of_memory(error: BaseException | None) -> bool:
    """cuBLAS, CTranslate2, ONNX Runtime and torch on a CPU say so only in their messages."""
    return isinstance(error, MemoryError | torch.OutOfMemoryError) or bool(_NO_MEMORY.search(str(error)))
