"""The standard three from upload to report, beside a stock one-by-one loop over the same models."""

import argparse
import time
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import torch
import transformers
from prometheus_client.parser import text_string_to_metric_families

from benchmarks import inputs, stock
from benchmarks.turns import add_turn_option, turns
from support import sounds
from support.server import Server, until, zipped
from ttsjudge.catalog import JudgeSpec, Role, load_catalog


def judges(folder: Path, whisper: str) -> tuple[dict[Role, JudgeSpec], Path, list[str]]:
    """Their specs, a judges file that lists them, and the names of those with random weights."""
    catalog = load_catalog()
    specs: dict[Role, JudgeSpec] = {"asr": catalog[whisper], "speaker": catalog["wavlm-sv"], "mos": catalog["utmos22"]}
    random = {role: spec.name for role, spec in specs.items() if role != "asr" and not inputs.at_hand(spec)}
    entries = []
    for role, name in random.items():
        specs[role] = spec = inputs.random_weights(specs[role], folder).model_copy(update={"name": name})
        entries.append(f'[judges.{name}]\nsource = "{spec.source}"\nrevision = "{spec.revision}"\n')
    (file := folder / "judges.toml").write_text("".join(entries))
    return specs, file, list(random.values())


def judge_seconds(server: Server) -> float:
    """The time inside the judges, averaged over the workers."""
    families = text_string_to_metric_families(server.http.get("/metrics").text)
    total = sum(
        sample.value for family in families if family.name == "ttsjudge_judge_seconds" for sample in family.samples
    )
    return total / len(server.http.get("/v1/status").json()["workers"])


def timed_job(server: Server, archive: bytes, options: dict[str, str]) -> float:
    start = time.perf_counter()
    job = server.job(server.submit(archive, **options), wait=300)
    job = job if job["report"] else server.wait(job["id"])
    assert job["report"]["gate"]["passed"], job
    return time.perf_counter() - start


def timed_loop(loop: Callable[..., list[Any]], *sides: list[Path]) -> float:
    start = time.perf_counter()
    loop(*([sounds.prepared(sounds.read(path)) for path in side] for side in sides))
    return time.perf_counter() - start


def batch(speech: Path, lines: list[str]) -> tuple[bytes, list[Path], list[Path]]:
    rows = [line.split("|") for line in lines]
    clips, prompts = [next(speech.glob(f"clips/{row[0]}.*")) for row in rows], [speech / row[2] for row in rows]
    files = {str(path.relative_to(speech)): path for path in clips + prompts}
    return zipped({"meta.lst": "\n".join(lines)} | files), clips, prompts


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--speech", type=Path, required=True, help="a folder with a 4-field meta.lst and clips/")
    parser.add_argument("--skip", type=int, default=2, help="rows to pass over; the first two warm both sides up")
    parser.add_argument("--clips", type=int, default=40)
    add_turn_option(parser)
    args = parser.parse_args()
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    device, whisper = ("cuda", "whisper-large-v3") if torch.cuda.is_available() else ("cpu", "whisper-base")
    lines = (args.speech / "meta.lst").read_text().splitlines()
    rows = lines[args.skip :][: args.clips]

    with TemporaryDirectory() as scratch:
        specs, file, random = judges(Path(scratch), whisper)
        names = ",".join(spec.name for spec in specs.values())
        loop = stock.stock_loop(specs, device)
        with Server(scratch, lite=False, workers="", warm=names, judges_file=file) as server:

            def take_turns(lines: list[str]) -> tuple[float, float]:
                archive, clips, prompts = batch(args.speech, lines)
                return timed_job(server, archive, {"judges": names}), timed_loop(loop, clips, prompts)

            until(lambda: len(server.events("worker ready")) == len(server.events("started")) - 2, 1800)
            take_turns(lines[:2])
            before = judge_seconds(server)
            times = [take_turns(rows[turn]) for turn in turns(len(rows), args.turn, device)]
            first, plain = map(sum, zip(*times, strict=True))
            inside = judge_seconds(server) - before
            again = timed_job(server, batch(args.speech, rows)[0], {"judges": names})
            workers = len(server.events("worker ready"))

    print(f"{len(rows)} {args.speech.name} rows; {names} on {device}; workers: {workers}.")
    print(f"Random weights: {', '.join(random) or 'none'}.\n\n| Path | Seconds | Clips/s | |\n|---|--:|--:|---|")
    for name, seconds, remark in (
        ("stock loop, one by one", plain, ""),
        ("ttsjudge, upload to report", first, f"{plain / first:.2f}x the loop"),
        ("of which inside the judges", inside, f"the service adds {first / inside - 1:.1%}"),
        ("the same batch again", again, f"{first / again:.0f}x faster"),
    ):
        print(f"| {name} | {seconds:.2f} | {len(rows) / seconds:.2f} | {remark} |")


if __name__ == "__main__":
    main()
