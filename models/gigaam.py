"""GigaAM-Multilingual's CTC model through onnx-asr. It takes no language, and writes lower-case letters alone."""

from collections.abc import Sequence
from typing import Any

import onnx_asr
import onnxruntime
import torch

from ttsjudge.catalog import JudgeSpec, Precision
from ttsjudge.models.base import RATE, Audio, Recogniser, Transcript
from ttsjudge.models.transcripts import at_least, by_windows
from ttsjudge.models.weights import fetch
from ttsjudge.protocols import Decoding

_MAX_SECONDS = 25


class GigaAM(Recogniser):
    def __init__(self, model: Any) -> None:
        self.model = model

    def transcribe(
        self, clips: Sequence[Audio], language: str, decoding: Decoding, drafts: Sequence[str] | None = None
    ) -> list[Transcript]:
        """One window at a time: the exported graph is not known to mask padding."""
        return by_windows(
            lambda pieces: [self.model.recognize(at_least(RATE // 10, piece)) for piece in pieces], clips, _MAX_SECONDS
        )


def load(spec: JudgeSpec, device: str, precision: Precision) -> GigaAM:
    folder = fetch(spec, ["config.json", "multilingual*_ctc.onnx", "multilingual*_ctc.onnx?data", "*_vocab.txt"])
    if not (folder / "config.json").is_file():
        # onnx-asr would go on with the spectrogram of an older GigaAM.
        raise ValueError("its config.json is missing")
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = torch.get_num_threads()
    providers: list[Any] = ["CPUExecutionProvider"]
    target = torch.device(device)
    if target.type == "cuda" and "CUDAExecutionProvider" in onnxruntime.get_available_providers():
        providers.insert(0, ("CUDAExecutionProvider", {"device_id": target.index or 0, "use_tf32": 0}))
    return GigaAM(
        onnx_asr.load_model(
            "gigaam-multilingual-ctc",
            folder,
            sess_options=options,
            providers=providers,
            preprocessor_config={"use_numpy_preprocessors": True},
            resampler_config={"sess_options": options, "providers": ["CPUExecutionProvider"]},
        )
    )
