"""What is wrong with a clip, from its signal and from how its transcript lines up with its text."""

from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

from ttsjudge.metrics.signal import Signal

FLAGS = {
    "no_speech": "Silence or a steady sound, with no speech. Every word counts as deleted.",
    "cut_short": "The end of the text was not heard.",
    "looping": "A word or phrase was heard more often than the text has it.",
    "long_silence": "A pause of 2 s or more, or 5 s of silence before or after the speech.",
    "trailing_noise": "Loud sound goes on after the speech ends.",
    "clipping": "The waveform is flattened at its peaks.",
    "dc_offset": "The waveform is not centred on zero.",
    "narrow_bandwidth": "There is next to nothing above 4.5 kHz, as on a telephone.",
    "low_sample_rate": "The file's sample rate is under the 16 kHz that the judges hear.",
    "too_short": "The clip is too short for SIM or MOS.",
    "prompt_too_short": "The prompt is too short for SIM.",
    "bad_reference": "A prompt or human recording cannot be read. The clip's error says why.",
    "empty_text": "The text normalises to nothing. The row is counted, and has no error rate.",
    "judge_ran_away": "The recogniser wrote more than anyone could say in the time. The excess is not scored.",
    "cut_at_30s": "The protocol transcribed the first 30 s and dropped the rest.",
    "judges_disagree": "Two judges in one role are far apart on this clip.",
}


def signal_flags(signal: Signal) -> list[str]:
    speech = not _no_speech(signal)
    raised = {
        "no_speech": not speech,
        "long_silence": speech and (signal.pause_seconds >= 2 or signal.edge_seconds >= 5),
        "trailing_noise": speech and signal.trailing_noise_seconds >= 0.5,
        "clipping": speech and signal.clipped_seconds >= 0.002 * max(1.0, signal.seconds),
        "dc_offset": abs(signal.dc_offset) >= 0.02,
        "narrow_bandwidth": speech and signal.bandwidth_hz < 4500,
        "low_sample_rate": signal.rate < 16_000,
    }
    return [name for name, up in raised.items() if up]


def text_flags(
    reference: Sequence[str], hypothesis: Sequence[str], alignment: Sequence[tuple[str, str, str]], signal: Signal
) -> list[str]:
    """Takes normalised tokens, and runs of (operation, text side, transcript side)."""
    if not reference or _no_speech(signal):
        return []
    raised = {"cut_short": _cut_short(reference, hypothesis, alignment), "looping": _looping(reference, hypothesis)}
    return [name for name, up in raised.items() if up]


def _no_speech(signal: Signal) -> bool:
    """Silero alone can miss a whisper, and this verdict costs every word, so the level must be steady too."""
    return not signal.speech_seconds and signal.rise_db is not None and signal.rise_db < 6


def _cut_short(reference: Sequence[str], hypothesis: Sequence[str], alignment: Sequence[tuple[str, str, str]]) -> bool:
    missing = 0
    for operation, text, heard in reversed(alignment):
        # One short token matched inside the missing tail is chance: the last word heard recurs later in the text.
        if operation == "equal" and (len(text) > 5 or text not in reference):
            break
        missing += _letters(text) - _letters(heard)
    enough = min(0.2 * _letters("".join(reference)), 30)
    return missing >= enough and len(reference) - len(hypothesis) >= 2


def _letters(text: str) -> int:
    return len(text) - text.count(" ")


def _looping(reference: Sequence[str], hypothesis: Sequence[str]) -> bool:
    written = Counter(pairwise(reference))
    heard: Counter[tuple[str, str]] = Counter()
    run = longest = 0
    for pair in pairwise(hypothesis):
        heard[pair] += 1
        run = run + 1 if heard[pair] > max(1, written[pair]) else 0
        longest = max(longest, run)
    return longest >= 5 or (longest >= 2 and len(hypothesis) - len(reference) >= 3)
