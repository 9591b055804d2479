"""A batch as the service keeps it, whatever form its manifest had."""

from typing import Literal

from pydantic import BaseModel

Slot = Literal["clip", "prompt", "human", "sim_ref", "resynth"]
"""A row's audio: the synthesis, its prompt, a human reading of the text, a second recording of the prompt's
speaker, and the prompt after a pass through the system's vocoder."""


class Row(BaseModel):
    utt: str
    text: str
    prompt_text: str = ""
    audio: dict[Slot, str] = {}
    """The SHA-256 of each file that is present. A row without a `clip` is missing."""
    seconds: float = 0.0
    """The clip's length by its header, for cutting shards. It never enters a score."""
    speaker: str | None = None
    human_speaker: str | None = None
    human_same_speaker: bool | None = None
    """Whether the human recording is by the prompt's speaker; None when nobody said."""
    synthesis_seconds: float | None = None
    first_audio_seconds: float | None = None
    columns: dict[str, str] = {}
    """The manifest's other columns."""

    @property
    def voice(self) -> str:
        """What intervals resample: the speaker, else the prompt, else the row itself."""
        return self.speaker or self.audio.get("prompt") or self.utt

    @property
    def human_is_stranger(self) -> bool:
        """The human recording is known to be by another speaker than the prompt."""
        if self.human_same_speaker is not None:
            return not self.human_same_speaker
        return bool(self.speaker and self.human_speaker and self.speaker != self.human_speaker)


class Batch(BaseModel):
    rows: list[Row]
    notes: list[str] = []
    """How an ambiguous upload was read. The report repeats these."""

    def files(self) -> set[str]:
        return {audio for row in self.rows for audio in row.audio.values()}


class Limits(BaseModel):
    upload_bytes: int = 4 << 30
    unpacked_bytes: int = 16 << 30
    rows: int = 50_000
    clip_seconds: float = 600
    text_chars: int = 20_000
    queued_clips: int = 100_000
    """For each team."""
