"""The data folder, and what `serve` leaves in it for the CLI on the same machine."""

import os
from pathlib import Path

TOKEN_FILE = "token"
URL_FILE = "url"
DEFAULT_PORT = 8000


def data_dir() -> Path:
    shared = os.environ.get("XDG_DATA_HOME") or Path.home() / ".local" / "share"
    return Path(os.environ.get("TTSJUDGE_DATA_DIR") or Path(shared) / "ttsjudge")


def read_note(name: str) -> str | None:
    try:
        return (data_dir() / name).read_text().strip()
    except (FileNotFoundError, PermissionError):
        return None


def write_note(path: Path, text: str) -> None:
    """Readable by its owner alone from the first byte, and never seen half written."""
    draft = path.with_suffix(".new")
    draft.touch(0o600)
    draft.write_text(text + "\n")
    draft.replace(path)
