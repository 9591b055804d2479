"""Audio files under their SHA-256, in a folder or on S3."""

import os
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

from obstore.store import LocalStore, from_url

from ttsjudge.settings import Settings


def _key(audio: str) -> str:
    return f"{audio[:2]}/{audio}"


class Blobs:
    def __init__(self, settings: Settings) -> None:
        self._folder = None if settings.blob_url else settings.data_dir / "audio"
        self._store = from_url(settings.blob_url) if settings.blob_url else LocalStore(self._folder, mkdir=True)

    def get(self, audio: str, first_bytes: int | None = None) -> bytes:
        """Raises FileNotFoundError for a file that is not there."""
        content = self._store.get(_key(audio))
        if first_bytes is None:
            return bytes(content.bytes())
        return bytes(next(iter(content.stream(first_bytes)), b""))[:first_bytes]

    def take(self, files: list[Path]) -> None:
        """Store files that are named by their hash. Each appears whole or not at all."""
        if self._folder is None:
            with ThreadPoolExecutor(8) as pool:
                list(pool.map(lambda file: self._store.put(_key(file.name), file, max_concurrency=2), files))
            return
        fresh = [file for file in files if not (self._folder / _key(file.name)).exists()]
        with ThreadPoolExecutor(16) as pool:
            list(pool.map(_flush, fresh))
        for file in fresh:  # Staging is in the data folder too, so this copies nothing.
            target = self._folder / _key(file.name)
            target.parent.mkdir(exist_ok=True)
            file.replace(target)

    def delete(self, audios: list[str]) -> None:
        if self._folder is None:
            self._store.delete([_key(audio) for audio in audios])
            return
        for audio in audios:
            with suppress(FileNotFoundError):
                self._store.delete(_key(audio))


def _flush(file: Path) -> None:
    """Without this, a power cut could leave an empty file under a good hash."""
    with file.open("rb") as opened:
        os.fsync(opened.fileno())
