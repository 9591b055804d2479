"""Times each judge beside the stock ways to run it, on the same clips, and prints a Markdown table."""

import argparse
import re
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import torch
import transformers

from benchmarks import inputs, random_whisper, stock
from benchmarks.stock import Run
from benchmarks.turns import add_turn_option, turns
from ttsjudge.catalog import JudgeSpec, load_catalog
from ttsjudge.errors import JudgeError
from ttsjudge.models.base import RATE, Audio, Rater, Recogniser
from ttsjudge.models.loading import load
from ttsjudge.protocols import Decoding

OURS, STOCK = "ttsjudge", "stock, one by one"
KINDS = ("whisper", "wavlm-xvector", "wavlm-ecapa", "utmos22", "ge2e", "dnsmos")


@dataclass
class Timing:
    seconds: float
    results: list[Any]


def ours(spec: JudgeSpec, args: argparse.Namespace) -> Callable[[list[Audio], list[str]], list[Any]]:
    judge = load(spec, args.device, args.precision)
    if isinstance(judge, Recogniser):
        return lambda clips, drafts: [t.text for t in judge.transcribe(clips, args.language, Decoding(), drafts)]
    return lambda clips, _: judge.rate(clips) if isinstance(judge, Rater) else judge.embed(clips)


def peers(spec: JudgeSpec, args: argparse.Namespace) -> dict[str, Callable[[], Run]]:
    """Those that are installed. Every result is compared with the one under `STOCK`."""
    if spec.kind != "whisper":
        needs = {"ge2e": "librosa", "dnsmos": "onnxruntime"}.get(spec.kind, "torch")
        found = {STOCK: partial(stock.one_by_one, spec, args.device)} if find_spec(needs) else {}
        if spec.kind == "dnsmos" and find_spec("speechmos"):
            found["speechmos package, with its second model"] = stock.speechmos_package
        return found
    model = spec, args.device, args.language
    found = {STOCK: partial(stock.transformers_whisper, *model)}
    for precision in dict.fromkeys(("float32", args.precision)):
        found[_batched(args, precision)] = partial(stock.transformers_whisper, *model, precision, args.batch)
        if find_spec("faster_whisper"):
            compute_type = "int8" if precision != "float32" and args.device == "cpu" else precision
            found[f"faster-whisper, {compute_type}"] = partial(stock.faster_whisper, *model, compute_type)
    return found


def compare(spec: JudgeSpec, clips: list[Audio], drafts: list[str], args: argparse.Namespace) -> dict[str, Timing]:
    """Each path hears each clip once. Results come back on the host, so a GPU has finished when the clock stops."""
    own, others = ours(spec, args), {name: make() for name, make in peers(spec, args).items()}

    def take_turns(clips: list[Audio], drafts: list[str]) -> dict[str, Timing]:
        timings = {name: Timing(0, []) for name in (OURS, *others)}
        for turn in turns(len(clips), args.turn, args.device):
            for name, timing in timings.items():
                torch.backends.cudnn.allow_tf32 = name != OURS  # The peers keep torch's default.
                start = time.perf_counter()
                timing.results += own(clips[turn], drafts[turn]) if name == OURS else others[name](clips[turn])
                timing.seconds += time.perf_counter() - start
        return timings

    warm_up = 2 if args.device == "cpu" else 64
    # Other lengths, so that no kernel is cached for the very shapes timed.
    take_turns([clip[:-321] for clip in clips[:warm_up]], drafts[:warm_up])
    return take_turns(clips, drafts)


def standard_three(timings: list[dict[str, Timing]], args: argparse.Namespace) -> dict[str, Timing]:
    """Sums of the judges' times. Only Whisper is batched in the peer, since padding corrupts the other two."""
    return {
        name: Timing(sum(own.get(name, own[STOCK]).seconds for own in timings), [])
        for name in (OURS, STOCK, _batched(args, args.precision))
    }


def agreement(results: list[Any], reference: list[Any]) -> str:
    if not results or not reference or results is reference:
        return ""
    if isinstance(results[0], str):
        pairs = list(zip(results, reference, strict=True))
        exact, words = (sum(form(a) == form(b) for a, b in pairs) for form in (str.strip, _words))
        return f"{exact} of {len(pairs)} equal, {words} but for case and punctuation"
    return f"within {np.abs(np.array(results, float) - reference).max():.0e}"


def print_rows(judge: str, timings: dict[str, Timing], clips: int) -> None:
    reference = timings[STOCK].results if STOCK in timings else []
    for name, timing in timings.items():
        ratio = "" if name == OURS else f"{timing.seconds / timings[OURS].seconds:.2f}x"
        cells = judge, name, f"{clips / timing.seconds:.2f}", ratio, agreement(timing.results, reference)
        print(f"| {' | '.join(cells)} |", flush=True)


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("--speech", type=Path, help="a folder with meta.lst and its clips (default: synthetic audio)")
    add("--skip", type=int, default=0, help="rows to pass over, such as those used for tuning")
    add("--clips", type=int, default=40)
    add("--language", default="en")
    add("--device", default="cuda" if torch.cuda.is_available() else "cpu")
    add("--precision", choices=("float32", "float16", "bfloat16"), help="Whisper's (default: float16 on a GPU)")
    add("--judges", nargs="+", help="default: a Whisper (base on a CPU, large-v3 on a GPU) and the other five")
    add("--judges-file", type=Path)
    add(
        "--download",
        action="store_true",
        help="fetch absent weights, as whisper-base always is, instead of using random ones",
    )
    add("--batch", type=int, default=8, help="the batch size of the transformers peer")
    add_turn_option(parser)
    args = parser.parse_args()
    whisper, precision = ("whisper-base", "float32") if args.device == "cpu" else ("whisper-large-v3", "float16")
    args.precision = args.precision or precision
    catalog = {name: spec for name, spec in load_catalog(args.judges_file).items() if spec.kind in KINDS}
    names = args.judges or [whisper, "wavlm-sv", "utmos22", "wavlm-large-sv", "ge2e", "dnsmos"]
    if not catalog.keys() >= set(names):
        parser.error(f"--judges takes {', '.join(catalog)}")
    args.judges = [catalog[name] for name in names]
    return args


def main() -> None:
    args = arguments()
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    clips, texts = (
        inputs.read_speech(args.speech, args.skip, args.clips) if args.speech else (inputs.synthetic(args.clips), None)
    )
    if not clips:
        sys.exit("--skip and --clips leave no clip to time.")
    where = (
        f"{torch.get_num_threads()} CPU threads" if args.device == "cpu" else torch.cuda.get_device_name(args.device)
    )
    print(
        f"{len(clips)} {args.speech.name if args.speech else 'synthetic'} clips of "
        f"{np.mean([len(clip) for clip in clips]) / RATE:.1f} s on average; {where}; ttsjudge's Whisper in "
        f"{args.precision}; torch {torch.__version__}, transformers {transformers.__version__}.\n\n"
        "| Judge | Path | Clips/s | ttsjudge's speed-up | Against stock float32 |\n|---|---|--:|--:|---|"
    )
    tokens = inputs.typical_tokens(clips, texts)
    by_kind, notes = {}, []
    for spec in args.judges:
        label, drafts = spec.name, texts or [""] * len(clips)
        with TemporaryDirectory() as folder:
            download = spec.name == "whisper-base" or (args.download and not Path(spec.source).is_absolute())
            if not (download or inputs.at_hand(spec)):
                label, spec = f"{label} (random weights)", inputs.random_weights(spec, Path(folder), tokens)
                if spec.kind == "whisper":
                    drafts = [random_whisper.draft(tokens)] * len(clips)
                    notes.append(
                        f"{label} is forced to write {tokens} tokens a clip, and ttsjudge's drafts have one word "
                        f"in {random_whisper.WRONG_EVERY} wrong."
                    )
            try:
                by_kind[spec.kind] = label, compare(spec, clips, drafts, args)
            except JudgeError as error:
                notes.append(f"Not timed: {error}")
            else:
                print_rows(*by_kind[spec.kind], len(clips))
    if by_kind.keys() >= set(three := ("whisper", "wavlm-xvector", "utmos22")):
        labels, timings = zip(*(by_kind[kind] for kind in three), strict=True)
        print_rows("standard three", standard_three(list(timings), args), len(clips))
        notes.append(f"The standard three add up {', '.join(labels)}. The batched peer batches Whisper only.")
    print(*(f"\n{note}" for note in notes), sep="\n")


def _batched(args: argparse.Namespace, precision: str) -> str:
    return f"transformers, batch {args.batch}, {precision}"


def _words(text: str) -> list[str]:
    return re.findall(r"\w+", text.lower())


if __name__ == "__main__":
    main()
