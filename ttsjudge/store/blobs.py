"""Audio files under their SHA-256, in a folder or on S3."""

import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import timedelta
from pathlib import Path

from obstore.store import LocalStore, from_url

from ttsjudge.settings import Settings

_PATIENCE = timedelta(seconds=10)
"""For retries. Files are deleted while the database is locked, so an outage must fail before leases lapse."""


def _key(audio: str) -> str:
    return f"{audio[:2]}/{audio}"


class Blobs:
    def __init__(self, settings: Settings) -> None:
        self._folder = None
        if settings.blob_url:
            self._store = from_url(settings.blob_url, retry_config={"max_retries": 5, "retry_timeout": _PATIENCE})
        else:
            self._folder = settings.data_dir / "audio"
            self._folder.mkdir(0o700, exist_ok=True)
            self._store = LocalStore(self._folder)

    def stream(self, audio: str, span: tuple[int, int] | None = None) -> Iterator[bytes]:
        """Raises FileNotFoundError at once for a file that is not there."""
        return map(bytes, self._store.get(_key(audio), options={"range": span} if span else None).stream(1 << 20))

    def size(self, audio: str) -> int:
        return self._store.head(_key(audio))["size"]

    def get(self, audio: str, first_bytes: int | None = None) -> bytes:
        """`first_bytes` is for a header, and gives at most 1 MiB."""
        pieces = self.stream(audio)
        return b"".join(pieces) if first_bytes is None else next(pieces, b"")[:first_bytes]

    def take(self, files: list[Path]) -> None:
        """Store files that are named by their hash. Each appears whole or not at all."""
        if self._folder is None:
            _each(lambda file: self._store.put(_key(file.name), file, max_concurrency=2), files)
            return
        fresh = [file for file in files if not (self._folder / _key(file.name)).exists()]
        _each(_flush, fresh)
        folders = {self._folder}
        for file in fresh:  # Staging is in the data folder too, so this copies nothing.
            target = self._folder / _key(file.name)
            target.parent.mkdir(exist_ok=True)
            folders.add(file.replace(target).parent)
        _each(_flush, folders)

    def delete(self, audios: list[str]) -> None:
        if self._folder is None:
            self._store.delete([_key(audio) for audio in audios])
            return
        for audio in audios:
            with suppress(FileNotFoundError):
                self._store.delete(_key(audio))


def _each(act: Callable[[Path], object], paths: Iterable[Path]) -> None:
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(act, paths))


def _flush(path: Path) -> None:
    """Without this, a power cut could lose an accepted file, or leave an empty one under a good hash."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
