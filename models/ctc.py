"""Any CTC model of transformers, decoded greedily with no language model, so it repairs no mispronounced word.

For a model with language adapters, such as MMS, the judge's options map each language to its adapter: `ky = "kir"`.
"""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors.torch import load_file
from torch import Tensor
from torch.nn import functional
from transformers import AutoFeatureExtractor, AutoModelForCTC, AutoTokenizer

from ttsjudge.catalog import JudgeSpec, Precision
from ttsjudge.models.backbone import MODEL_TYPES, Backbone
from ttsjudge.models.base import RATE, Audio, Recogniser, Transcript, Vector
from ttsjudge.models.batching import batched, windowed_mean
from ttsjudge.models.layers import full_float32
from ttsjudge.models.transcripts import at_least, by_windows
from ttsjudge.models.weights import fetch, strict_from_pretrained
from ttsjudge.protocols import Decoding

_NORMALISE_EPSILON = 1e-7


class _Batched:
    """The wav2vec2 family, in batches that equal single clips."""

    def __init__(self, model: Any, extractor: Any, adapters: Mapping[str, Path]) -> None:
        self.backbone = Backbone(model.base_model, _NORMALISE_EPSILON if extractor.do_normalize else None)
        self.head = model.lm_head.weight, model.lm_head.bias
        self.adapter_files = adapters
        self.adapter_layers = {
            name: weight for name, weight in model.named_parameters() if adapters and ".adapter_layer." in name
        }
        self.adapter: str | None = None
        for name in reversed(list(adapters)):
            self.switch(name)

    def switch(self, adapter: str) -> None:
        if adapter == self.adapter:
            return
        weights = load_file(self.adapter_files[adapter], device=str(self.backbone.device))
        head = weights.pop("lm_head.weight").float(), weights.pop("lm_head.bias").float()
        if {name: w.shape for name, w in weights.items()} != {n: w.shape for n, w in self.adapter_layers.items()}:
            raise ValueError(f"{self.adapter_files[adapter].name} does not fit the model's adapter layers")
        for name, weight in weights.items():
            self.adapter_layers[name].data.copy_(weight)
        self.head, self.adapter = head, adapter

    def labels(self, clips: list[Audio]) -> list[list[int]]:
        def run(batch: list[Audio]) -> list[list[int]]:
            return [functional.linear(own, *self.head).argmax(-1).tolist() for own in self.backbone.last(batch)]

        return self._batched(run, clips)

    def features(self, clips: list[Audio]) -> list[Vector]:
        def run(batch: list[Audio]) -> list[Vector]:
            depth = len(self.backbone.layers)
            return [_means(pair) for pair in zip(*self.backbone.select(batch, [depth // 3, depth]), strict=True)]

        return self._batched(run, clips)

    def _batched(self, run: Any, clips: list[Audio]) -> list[Any]:
        padded = [at_least(self.backbone.min_samples, clip) for clip in clips]
        return batched(run, padded, self.backbone.budget_seconds, device=self.backbone.device)


class _OneByOne:
    """Any other architecture, through its own forward pass. Padding could change its results, so nothing is padded."""

    def __init__(self, model: Any, extractor: Any) -> None:
        full_float32()
        self.model, self.extractor = model, extractor

    def labels(self, clips: list[Audio]) -> list[list[int]]:
        return [self._forward(clip).logits[0].argmax(-1).tolist() for clip in clips]

    def features(self, clips: list[Audio]) -> list[Vector]:
        every = (self._forward(clip, output_hidden_states=True).hidden_states for clip in clips)
        return [_means([states[(len(states) - 1) // 3][0], states[-1][0]]) for states in every]

    def _forward(self, clip: Audio, **options: bool) -> Any:
        inputs = self.extractor(at_least(RATE // 4, clip), sampling_rate=RATE, return_tensors="pt")
        return self.model(**inputs.to(self.model.device), **options)


def _means(states: Sequence[Tensor]) -> Vector:
    return torch.stack([own.mean(0) for own in states]).cpu().numpy()


class Ctc(Recogniser):
    def __init__(self, network: _Batched | _OneByOne, tokenizer: Any, adapters: Mapping[str, str]) -> None:
        self.network, self.tokenizer, self.adapters = network, tokenizer, adapters

    @torch.inference_mode()
    def transcribe(
        self, clips: Sequence[Audio], language: str, decoding: Decoding, drafts: Sequence[str] | None = None
    ) -> list[Transcript]:
        self._speak(language)
        return by_windows(lambda pieces: [self.tokenizer.decode(own) for own in self.network.labels(pieces)], clips)

    @torch.inference_mode()
    def features(self, clips: Sequence[Audio]) -> list[Vector]:
        """With adapters, always those of the first language, so that features do not depend on the last job."""
        self._speak(next(iter(self.adapters), ""))
        return [np.asarray(mean, np.float32) for mean in windowed_mean(self.network.features, clips, 1)]

    def _speak(self, language: str) -> None:
        """The weights and the alphabet change together: either alone gives nonsense and no error."""
        if self.adapters and isinstance(self.network, _Batched):
            if language not in self.adapters:
                raise ValueError(f"The judge's options name no adapter for the language {language!r}.")
            self.network.switch(self.adapters[language])
            self.tokenizer.set_target_lang(self.adapters[language])


def load(spec: JudgeSpec, device: str, precision: Precision) -> Ctc:
    files = {adapter: f"adapter.{adapter}.safetensors" for adapter in spec.options.values()}
    folder = fetch(spec, ["*.json", "model.safetensors", "model-*.safetensors", *files.values()])
    if not any(folder.glob("model*.safetensors")) and not any(folder.glob("pytorch_model*.bin")):
        fetch(spec, ["pytorch_model*.bin"])
    model = strict_from_pretrained(AutoModelForCTC, folder, dtype=torch.float32).requires_grad_(False).to(device)
    extractor, tokenizer = AutoFeatureExtractor.from_pretrained(folder), AutoTokenizer.from_pretrained(folder)
    config = model.config
    if extractor.sampling_rate != RATE:
        raise ValueError(f"it takes audio at {extractor.sampling_rate} Hz, and judges are given {RATE} Hz")
    if getattr(tokenizer, "target_lang", None) and (unmapped := set(spec.languages or ["*"]) - set(spec.options)):
        raise ValueError(
            "it has language adapters, so list its `languages` and name an adapter for each in `options`, "
            f'such as ky = "kir" (none for {", ".join(sorted(unmapped))})'
        )
    if config.model_type in MODEL_TYPES and config.hidden_act == "gelu" and not getattr(config, "add_adapter", False):
        network = _Batched(model, extractor, {adapter: folder / name for adapter, name in files.items()})
        return Ctc(network, tokenizer, spec.options)
    if files:
        raise ValueError(f"language adapters are supported for wav2vec2 models, not for this {config.model_type}")
    return Ctc(_OneByOne(model, extractor), tokenizer, {})
