"""From an upload's last byte to its 202, for a batch of the size of Seed-TTS test-en."""

import argparse
import time
import zipfile
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import soxr

from support import sounds
from support.server import SAMPLES, Server, sample_batch

_RATE, _SECONDS = 24_000, 4.35


def write_batch(path: Path, rows: int, folders: list[str], method: int) -> None:
    """Every file is other speech to the store, since each starts a sample later than the last."""
    clips = [sounds.read(file) for file in sorted((SAMPLES / "baseline/wavs").iterdir())]
    speech = soxr.resample(np.concatenate([sounds.prepared(clip) for clip in clips]), sounds.RATE, _RATE)
    names = [f"{folder}/u{n}.wav" for folder in folders for n in range(rows)]
    fields = "|A prompt.|prompts/u{0}.wav|Some words.|human/u{0}.wav" if len(folders) > 1 else "|Some words."
    with zipfile.ZipFile(path, "w", method) as archive:
        archive.writestr("meta.lst", "".join(f"u{n}{fields.format(n)}\n" for n in range(rows)))
        for start, name in enumerate(names):
            archive.writestr(name, sounds.encode(speech[start:][: round(_SECONDS * _RATE)], _RATE))


def after_last_byte(server: Server, path: Path) -> float:
    sent = []

    def pieces() -> Iterator[bytes]:
        with path.open("rb") as file:
            yield from iter(lambda: file.read(1 << 20), b"")
        sent.append(time.perf_counter())

    response = server.http.post("/v1/jobs?lang=en", content=pieces())
    seconds = time.perf_counter() - sent[0]
    server.http.post(f"{response.raise_for_status().headers['Location']}/cancel").raise_for_status()
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=1500)
    rows = parser.parse_args().rows
    print("| Folders | Zip | MB | Seconds |\n|---|---|--:|--:|")
    for folders in (["wavs"], ["wavs", "prompts", "human"]):
        for name, method in (("stored", zipfile.ZIP_STORED), ("deflated", zipfile.ZIP_DEFLATED)):
            with TemporaryDirectory() as scratch, Server(scratch) as server:
                write_batch(path := Path(scratch, "batch.zip"), rows, folders, method)
                server.score(sample_batch(1), metrics="sim")
                seconds = after_last_byte(server, path)
                print(
                    f"| {', '.join(folders)} | {name} | {path.stat().st_size / 1e6:.0f} | {seconds:.2f} |", flush=True
                )


if __name__ == "__main__":
    main()
