"""transformers' own way of running Whisper, which the judge must equal."""

from transformers import WhisperFeatureExtractor

from ttsjudge.models.base import RATE


def stock_mel(model, clip):
    extractor = WhisperFeatureExtractor(feature_size=model.config.num_mel_bins)
    return extractor(clip, sampling_rate=RATE, return_tensors="pt").input_features.to(model.device, model.dtype)


def stock_tokens(model, clip, language="en", **options):
    return model.generate(stock_mel(model, clip), language=language, task="transcribe", **options)[0].tolist()
