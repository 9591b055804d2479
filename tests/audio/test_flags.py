import csv
from pathlib import Path

import numpy as np
import pytest
import soxr

import ttsjudge
from support.sounds import RATE, encode, noise, noisy, read, signal_of, silence, sound, tone, whispered
from ttsjudge.audio import decode
from ttsjudge.metrics.flags import FLAGS, signal_flags, text_flags
from ttsjudge.metrics.signal import Signal
from ttsjudge.metrics.text import score

SPOKEN = Signal(seconds=3, rate=RATE, speech_seconds=2)
SAMPLES = Path(ttsjudge.__file__).with_name("samples")
FAULTS = {
    "long_silence": lambda clip: np.r_[clip, silence(2.5), clip],
    "trailing_noise": lambda clip: np.r_[clip, noise(1.5, clip.std())],
    "clipping": lambda clip: 0.5 * (4 * clip).clip(-1, 1),
    "dc_offset": lambda clip: clip / 2 + 0.05,
    "narrow_bandwidth": lambda clip: soxr.resample(soxr.resample(clip, RATE, 8000), 8000, RATE),
}
SENTENCE = "The next train to the coast leaves from the far platform after the morning rush."


def flags_of(samples, rate=RATE):
    """Through a 16-bit file, with its rounding."""
    return signal_flags(signal_of(decode(encode(samples, rate), 600)))


def heard(text, transcript, lang="en", signal=SPOKEN):
    result = score(text, transcript, "default", lang)
    return text_flags(result.reference, result.hypothesis, result.alignment, signal)


def rows(path):
    return list(csv.DictReader(path.read_text("utf-8").splitlines(), delimiter="\t", quoting=csv.QUOTE_NONE))


@pytest.mark.parametrize("flag", FAULTS)
def test_a_fault_raises_its_flag_alone(flag, voices):
    for clip in voices:
        raised = set(flags_of(FAULTS[flag](clip))) - set(flags_of(clip))
        assert raised in ({flag}, {flag, "dc_offset"})  # Clipping a lopsided wave moves its mean.


def test_silence_at_either_end_is_long_from_five_seconds(voices):
    clip = voices[0]
    assert flags_of(np.r_[silence(6), clip]) == flags_of(np.r_[clip, silence(6)]) == ["long_silence"]
    assert flags_of(np.r_[silence(3), clip, silence(3)]) == []


def test_a_low_rate_is_flagged(voices):
    assert flags_of(soxr.resample(voices[0], RATE, 11_025), 11_025) == ["low_sample_rate"]


@pytest.mark.parametrize("rate", [16_000, 44_100])
@pytest.mark.parametrize(
    "make",
    [
        lambda rate: silence(3, rate),
        lambda rate: silence(0.01, rate),
        lambda rate: silence(3, rate) + 0.3,
        lambda rate: noise(3, 3e-5, rate) + 0.3,
        lambda rate: noise(3, 0.1, rate),
        lambda rate: noise(3, 1e-3, rate).cumsum(),
        lambda rate: tone(440, 3, rate),
        lambda rate: sum(tone(50 * k, 3, rate) / (3 * k) for k in range(1, 9)),
    ],
    ids=["zeros", "few zeros", "constant", "dithered constant", "hiss", "rumble", "tone", "hum"],
)
def test_a_steady_sound_is_no_speech(make, rate):
    assert set(flags_of(make(rate), rate)) - {"dc_offset"} == {"no_speech"}


def test_faint_speech_is_never_no_speech(voices):
    for clip in voices:
        loudest = int(np.abs(clip).argmax())
        faint = [
            clip / 1000,
            clip / 1000 + 0.3,
            np.r_[1, silence(0.3), clip / 1000],
            whispered(clip),
            noisy(whispered(clip), 5),
            noisy(clip, 0) / 2,
            clip[max(0, loudest - 800) :][:1600],
        ]
        assert not any("no_speech" in flags_of(samples) for samples in faint)


def test_a_whispered_stretch_is_no_silence(voices):
    assert "long_silence" not in flags_of(np.r_[voices[0], whispered(np.concatenate(voices[:3])), voices[0]])


@pytest.mark.parametrize(
    ("text", "transcript", "expected"),
    [
        (SENTENCE, SENTENCE, []),
        (SENTENCE, "The next train to the coast leaves", ["cut_short"]),
        (SENTENCE, "The next train to the", ["cut_short"]),
        (SENTENCE, "The next train to the coast leaves from the fa", ["cut_short"]),
        (SENTENCE, "", ["cut_short"]),
        (SENTENCE, "The next train to the coast leaves from the far platform after the morning.", []),
        (SENTENCE, "The next train after the morning rush.", []),
        (SENTENCE, "The next train to the coast leaves from the far platform half to them or Ning Russ.", []),
        (SENTENCE * 20, SENTENCE * 19, ["cut_short"]),
        (SENTENCE, f"{SENTENCE} {SENTENCE}", ["looping"]),
        (SENTENCE, f"{SENTENCE} the morning rush", ["looping"]),
        (SENTENCE, f"{SENTENCE} Thank you for watching.", []),
        ("Yes.", "yes " * 40, ["looping"]),
        ("Yes.", "Yes yes yes yes", ["looping"]),
        ("No, no, no, no, no!", "no no no no no no", []),
        ("...", "yes " * 40, []),
    ],
)
def test_text_flags(text, transcript, expected):
    assert heard(text, transcript) == expected


def test_text_flags_without_spaces():
    assert heard("我们今天下午一起去图书馆学习", "我们今天下午", "zh") == ["cut_short"]
    assert heard("我们今天学习", "我们今天学习学习学习学习", "zh") == ["looping"]
    assert heard("我们今天下午一起去图书馆学习", "我们一起去图书馆学习", "zh") == []
    assert heard("我们今天下午一起去图书馆学习", "我们今天下午学习", "zh") == []


def test_no_speech_stands_alone():
    assert heard(SENTENCE, "", signal=signal_of(sound(silence(3)))) == []


def test_people_seldom_raise_a_fault(speech):
    folder = speech / "commonvoice-en"
    transcripts = {row["utt"]: row["transcript"] for row in rows(folder / "seed-tts-eval-whisper-base.tsv")}
    flagged = 0
    for row in rows(folder / "index.tsv"):
        signal = signal_of(read(folder / row["file"]))
        raised = signal_flags(signal) + heard(row["text"], transcripts[Path(row["file"]).stem], signal=signal)
        flagged += bool(set(raised) & set(list(FLAGS)[:5]))
    assert flagged / len(transcripts) < 0.02


def test_the_samples_are_small_and_complete_and_have_the_faults_they_claim():
    assert sum(path.stat().st_size for path in SAMPLES.rglob("*.*")) < 1_500_000
    found = {}
    for batch in ("baseline", "candidate"):
        for line in (SAMPLES / batch / "meta.lst").read_text().splitlines():
            utt, _, prompt, _ = line.split("|")
            assert (SAMPLES / batch / prompt).is_file()
            if raised := signal_flags(signal_of(read(SAMPLES / batch / "wavs" / f"{utt}.ogg"))):
                found[batch, utt] = raised[0]
    assert found == {
        ("candidate", "cori-3"): "long_silence",
        ("candidate", "john-5"): "trailing_noise",
        ("candidate", "ljspeech-4"): "clipping",
    }
