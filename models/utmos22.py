"""UTMOS22's strong learner: wav2vec2-base, a BLSTM and a score for each frame."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from transformers import Wav2Vec2Model

from ttsjudge.catalog import JudgeSpec, Precision
from ttsjudge.models.backbone import Backbone
from ttsjudge.models.base import Audio, Rater
from ttsjudge.models.batching import batched_mean
from ttsjudge.models.fairseq import State, converted, under
from ttsjudge.models.layers import Dense
from ttsjudge.models.weights import fetch_file

WEIGHTS = "utmos_state_dict.pt"
_MAIN_DOMAIN, _MEAN_LISTENER = 0, 288
_SPEECHMOS_NAMES = {
    "feature_extractors.0.ssl_model.": "wav2vec2.",
    "output_layers.0.decoder_rnn.": "blstm.",
    "output_layers.1.net.0.": "projection.0.",
    "output_layers.1.net.3.": "projection.2.",
}


class UTMOS(Rater):
    def __init__(self, state: State, device: str) -> None:
        """`state` is named as SpeechMOS names it."""
        self.backbone = Backbone(converted(Wav2Vec2Model, under(state, "wav2vec2."), device))
        context = torch.cat([state["domain_emb"][0], state["judge_emb"][0]]).float()
        self.onward, self.backward = (
            _one_way(under(state, "blstm."), suffix, context).to(device) for suffix in ("", "_reverse")
        )
        width = 2 * self.onward.hidden_size
        widen, score = nn.Linear(width, 2 * width), nn.Linear(2 * width, 1)
        nn.Sequential(widen, nn.ReLU(), score).to(device).load_state_dict(under(state, "projection."))
        self.widen, self.score = Dense.of(widen, "relu"), Dense.of(score)

    def rate(self, clips: Sequence[Audio]) -> list[float | None]:
        means = batched_mean(
            self._run, clips, self.backbone.min_samples, self.backbone.budget_seconds, self.backbone.device
        )
        return [None if mean is None else 2 * float(mean) + 3 for mean in means]

    @torch.inference_mode()
    def _run(self, clips: list[Audio]) -> list[float]:
        states = self.backbone.last(clips)
        # Each direction meets its padding only after the clip's last frame, where it can change nothing.
        onward, _ = self.onward(nn.utils.rnn.pad_sequence(states))
        backward, _ = self.backward(nn.utils.rnn.pad_sequence([state.flip(0) for state in states]))
        lengths = [len(state) for state in states]
        rows = [torch.cat([onward[:n, index], backward[:n, index].flip(0)], dim=1) for index, n in enumerate(lengths)]
        scores = self.score(self.widen(torch.cat(rows)))
        return torch.stack([own.mean() for own in scores.split(lengths)]).tolist()


def _one_way(blstm: State, suffix: str, context: Tensor) -> nn.LSTM:
    """One direction. The domain and listener vectors are the same in every frame, so they become part of the bias."""
    weights = {name: blstm[name + suffix] for name in ("weight_ih_l0", "weight_hh_l0", "bias_ih_l0", "bias_hh_l0")}
    speech, constant = weights["weight_ih_l0"].tensor_split([-len(context)], dim=1)
    lstm = nn.LSTM(speech.shape[1], weights["weight_hh_l0"].shape[1])
    lstm.load_state_dict(weights | {"weight_ih_l0": speech, "bias_ih_l0": weights["bias_ih_l0"] + constant @ context})
    return lstm.eval()


def load(spec: JudgeSpec, device: str, precision: Precision) -> UTMOS:
    """Takes either published conversion: utmos-pytorch's or SpeechMOS's."""
    state = torch.load(fetch_file(spec, WEIGHTS), map_location="cpu", weights_only=True)
    if "domain_emb" not in state:
        state = {
            new + key: value for old, new in _SPEECHMOS_NAMES.items() for key, value in under(state, old).items()
        } | {
            "domain_emb": state["feature_extractors.1.embedding.weight"][[_MAIN_DOMAIN]],
            "judge_emb": state["output_layers.0.judge_embedding.weight"][[_MEAN_LISTENER]],
        }
    return UTMOS(state, device)
