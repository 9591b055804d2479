"""Time and memory as a batch grows, on short distinct clips and the quickest judge, where the service shows most."""

import argparse
import time
from tempfile import TemporaryDirectory

import psutil

from support import sounds
from support.server import SAMPLES, Server, sample_batch, zipped


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="+", default=[1500, 15_000])
    speech = sounds.prepared(sounds.read(SAMPLES / "baseline/wavs/john-1.ogg"))[: sounds.RATE // 2]
    print("| Clips | Seconds | Clips/s | Worker's peak MB | API's peak MB |\n|--:|--:|--:|--:|--:|")
    for rows in parser.parse_args().rows:
        clips = {f"u{n}.wav": sounds.encode(speech + sounds.noise(0.5, 0.003, seed=n)) for n in range(rows)}
        manifest = "".join(f"{name}|Some words.|p.wav\n" for name in clips)
        archive = zipped(clips | {"meta.lst": manifest, "p.wav": sounds.encode(speech)})
        with TemporaryDirectory() as scratch, Server(scratch, warm="ge2e") as server:
            server.score(sample_batch(1), metrics="sim")
            processes, peaks = [psutil.Process(server.pid(name)) for name in ("worker-0", "api")], [0, 0]
            start, job = time.perf_counter(), server.submit(archive, metrics="sim")
            while server.job(job, wait=0.5)["finished_at"] is None:
                peaks = [max(peak, process.memory_info().rss) for peak, process in zip(peaks, processes, strict=True)]
            seconds = time.perf_counter() - start
            assert server.job(job)["report"]["metrics"]["sim"]["n"] == rows
        print(f"| {rows:,} | {seconds:.1f} | {rows / seconds:.0f} | {peaks[0] / 1e6:.0f} | {peaks[1] / 1e6:.0f} |")


if __name__ == "__main__":
    main()
