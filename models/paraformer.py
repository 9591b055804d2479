"""Paraformer-zh through funasr, as seed-tts-eval calls it but without the random dither."""

from collections.abc import Sequence
from typing import Any

import torch
from funasr import AutoModel

from ttsjudge.catalog import JudgeSpec, Precision
from ttsjudge.models.base import RATE, Audio, Recogniser, Transcript
from ttsjudge.models.layers import full_float32
from ttsjudge.models.transcripts import at_least, by_windows
from ttsjudge.models.weights import fetch
from ttsjudge.protocols import Decoding


class Paraformer(Recogniser):
    def __init__(self, model: Any) -> None:
        self.model = model

    def transcribe(
        self, clips: Sequence[Audio], language: str, decoding: Decoding, drafts: Sequence[str] | None = None
    ) -> list[Transcript]:
        return by_windows(lambda pieces: [self._one(piece) for piece in pieces], clips)

    def _one(self, clip: Audio) -> str:
        # There is no result at all for a clip in which the model counts no characters.
        return "".join(result["text"] for result in self.model.generate(input=at_least(RATE // 10, clip), fs=RATE))


def load(spec: JudgeSpec, device: str, precision: Precision) -> Paraformer:
    folder = fetch(spec, ["am.mvn", "config.yaml", "configuration.json", "model.pt", "seg_dict", "tokens.json"])
    full_float32()
    model = AutoModel(
        model=str(folder),
        hub="hf",
        device=device,
        ncpu=torch.get_num_threads(),
        # This replaces the checkpoint's own entry for the feature statistics, so they must be named again.
        frontend_conf={"dither": 0.0, "cmvn_file": str(folder / "am.mvn")},
        ignore_init_mismatch=False,
        disable_update=True,
        disable_pbar=True,
    )
    # funasr leaves random whatever the checkpoint lacks.
    saved = torch.load(folder / "model.pt", map_location="meta", weights_only=True)
    if missing := sorted(model.model.state_dict().keys() - saved.get("state_dict", saved).keys()):
        raise ValueError(f"{len(missing)} of its weights are missing, such as {missing[0]}")
    return Paraformer(model)
