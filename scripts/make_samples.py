"""Remakes the sample batches in ttsjudge/samples with three public-domain Piper voices.

piper-tts is GPL and no dependency of the project, so run this from an environment of its own:

    python3 -m venv /tmp/piper && /tmp/piper/bin/pip install piper-tts soundfile huggingface_hub
    /tmp/piper/bin/python scripts/make_samples.py

Piper samples at random, so each run gives slightly different audio.
"""

import shutil
from pathlib import Path

import numpy as np
import soundfile
from huggingface_hub import hf_hub_download
from numpy.typing import NDArray
from piper import PiperVoice, SynthesisConfig

Samples = NDArray[np.float32]

SAMPLES = Path(__file__).resolve().parents[1] / "ttsjudge" / "samples"
RATE = 22_050
VOICES = {"ljspeech": "en_US-ljspeech-medium", "john": "en_US-john-medium", "cori": "en_GB-cori-high"}
TEXTS = {  # The first of each is the prompt.
    "ljspeech": [
        "The library opens early in the summer, and the reading room is quiet until noon.",
        "Please leave the spare key under the blue flower pot.",
        "The next train to the coast leaves from the far platform after the morning rush.",
        "She poured the coffee and opened the window.",
        "Your order has been packed and will arrive on Friday.",
        "A cold wind came down from the hills last night.",
        "Turn left at the bridge and follow the river.",
    ],
    "john": [
        "We walked along the harbor after dinner and watched the fishing boats come home.",
        "The meeting has been moved to the second floor.",
        "My brother keeps forty chickens behind his house.",
        "Remember to water the garden before you go.",
        "The children built a castle out of paper boxes.",
        "There is fresh bread on the kitchen table.",
        "Nobody expected the storm to last so long.",
    ],
    "cori": [
        "Every autumn the village holds a small market, with apples, honey and warm cider.",
        "The museum is closed for repairs until next spring.",
        "Could you read the last page to me again?",
        "He found an old map inside the wooden chest.",
        "The doctor will see you in a few minutes.",
        "We should reach the island before it gets dark.",
        "Thank you for waiting, and enjoy your evening.",
    ],
}
CLEAN = SynthesisConfig(noise_scale=0.5, noise_w_scale=0.5)
ROUGH = SynthesisConfig(noise_scale=1.0, noise_w_scale=1.0, length_scale=0.85)
random = np.random.default_rng(0)


def speak(voice: PiperVoice, text: str, config: SynthesisConfig) -> Samples:
    clip = np.concatenate([chunk.audio_float_array for chunk in voice.synthesize(text, config)])
    return np.pad(0.7 * clip / np.abs(clip).max(), RATE // 10)


def hiss(like: Samples, length: int, below_db: float) -> Samples:
    return random.standard_normal(length, np.float32) * like.std() * 10 ** (-below_db / 20)


def spoil(voice: PiperVoice, utt: str, text: str) -> Samples:
    """A hurried, rough reading over a hiss, with a fault of its own in some clips."""
    words = text.split()
    if utt == "john-3":  # Looping.
        text = "Remember to water the garden, water the garden, water the garden, water the garden before you go."
    clip = speak(voice, text, ROUGH)
    if utt in ("ljspeech-2", "cori-5"):  # Cut short.
        clip = clip[: len(clip) * 45 // 100]
    elif utt == "cori-3":  # A long silence.
        first, second = (speak(voice, " ".join(part), ROUGH) for part in (words[:5], words[5:]))
        clip = np.concatenate([first, np.zeros(3 * RATE, np.float32), second])
    elif utt == "ljspeech-4":  # Clipping.
        clip = np.clip(12 * clip, -1, 1)
    elif utt == "john-5":  # Trailing noise.
        clip = np.concatenate([clip, hiss(clip, 3 * RATE // 2, 3)])
    elif utt in ("john-6", "ljspeech-5"):  # Drowned in noise.
        clip = 0.6 * (clip + hiss(clip, len(clip), 0))
    return clip + hiss(clip, len(clip), 24)


def save(path: Path, clip: Samples) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, clip, RATE, subtype="VORBIS", compression_level=0.6)


def load(name: str) -> PiperVoice:
    locale, speaker, quality = name.split("-")
    stem = f"en/{locale}/{speaker}/{quality}/{name}.onnx"
    return PiperVoice.load(*(hf_hub_download("rhasspy/piper-voices", file) for file in (stem, f"{stem}.json")))


def main() -> None:
    baseline, candidate = SAMPLES / "baseline", SAMPLES / "candidate"
    lines = []
    for speaker, (prompt_text, *texts) in TEXTS.items():
        voice, prompt = load(VOICES[speaker]), f"prompt-wavs/{speaker}.ogg"
        save(baseline / prompt, speak(voice, prompt_text, CLEAN))
        for number, text in enumerate(texts, 1):
            utt = f"{speaker}-{number}"
            save(baseline / "wavs" / f"{utt}.ogg", speak(voice, text, CLEAN))
            save(candidate / "wavs" / f"{utt}.ogg", spoil(voice, utt, text))
            lines.append(f"{utt}|{prompt_text}|{prompt}|{text}\n")
    shutil.copytree(baseline / "prompt-wavs", candidate / "prompt-wavs", dirs_exist_ok=True)
    for folder in (baseline, candidate):
        (folder / "meta.lst").write_text("".join(lines), encoding="utf-8")


if __name__ == "__main__":
    main()
