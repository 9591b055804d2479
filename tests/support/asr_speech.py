"""Speech with its text, and judges from folders, for the recognisers' tests."""

import pytest
import soundfile
import soxr
import torch

from ttsjudge.catalog import JudgeSpec
from ttsjudge.models.base import RATE
from ttsjudge.models.loading import load
from ttsjudge.models.weights import local_revision
from ttsjudge.protocols import Decoding

needs_cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="no CUDA device")


def spoken(folder, *rows):
    """The clips and the texts of these rows of a folder's index."""
    index = [line.split("\t") for line in (folder / "index.tsv").read_text("utf-8").splitlines()[1:]]
    clips = [soxr.resample(*soundfile.read(folder / index[row][0], dtype="float32"), RATE) for row in rows]
    return clips, [index[row][3] for row in rows]


def local_judge(kind, folder, device="cpu", precision="float32", **entry):
    spec = JudgeSpec(name="local", kind=kind, source=str(folder), revision=local_revision(folder), **entry)
    return load(spec, device, precision)


def heard(judge, clips, drafts=None, language="en", **decoding):
    return [transcript.text for transcript in judge.transcribe(clips, language, Decoding(**decoding), drafts)]
