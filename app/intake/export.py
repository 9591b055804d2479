"""A stored test set in the layout of seed-tts-eval, for a TTS system to read."""

from collections.abc import Callable, Sequence

from ttsjudge.app.intake.names import is_audio
from ttsjudge.batch import Row, Slot

_FOLDERS: dict[Slot, str] = {"prompt": "prompt-wavs", "human": "gt-wavs", "sim_ref": "sim-refs"}


def one_field(text: str) -> str:
    """A text as a field of meta.lst, which has no quoting: pipes and line breaks become spaces."""
    return " ".join(text.replace("|", " ").split()) or "..."


def prompt_names(rows: Sequence[Row]) -> dict[str, str]:
    """The name of each row's prompt. A prompt is written once, under the id of the first row that uses it."""
    first: dict[str, str] = {}
    return {row.utt: first.setdefault(row.audio["prompt"], row.utt) for row in rows if "prompt" in row.audio}


def export_files(rows: Sequence[Row], extension: Callable[[str], str]) -> tuple[dict[str, str], dict[str, str]]:
    """Text files by name, and audio hashes by path. `extension` gives a hash's suffix, with or without its dot."""
    prompts = prompt_names(rows)
    with_humans = any("human" in row.audio for row in rows)
    audio: dict[str, str] = {}

    def place(row: Row, slot: Slot) -> str:
        if slot not in row.audio:
            return ""
        name = f"{_FOLDERS[slot]}/{prompts[row.utt] if slot == 'prompt' else row.utt}"
        suffix = "." + extension(row.audio[slot]).lstrip(".")
        path = name + (suffix if is_audio(suffix) else ".wav")
        audio[path] = row.audio[slot]
        return path

    lines = []
    for row in rows:
        prompt, human, _ = (place(row, slot) for slot in _FOLDERS)
        before = [row.prompt_text and one_field(row.prompt_text), prompt] if prompts else []
        after = [human] if prompts and with_humans else []
        lines.append("|".join([row.utt, *before, one_field(row.text), *after]) + "\n")
    return {"meta.lst": "".join(lines)}, audio
