"""The Multilingual Speech Benchmark (CC0) as a zip that the service takes for a test set."""

import hashlib
import json
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ttsjudge.errors import Refusal
from ttsjudge.languages import canonical, primary

DATASET = "nineninesix/multilingual-speech-benchmark"
CONFIGS = ("en-US", "es-ES", "es-MX", "ky", "nl-NL", "pt-BR")

_REQUIRED = ("utt", "text", "prompt_audio")
_KEPT = ("utt", "text", "prompt_text", "gt_same_speaker", "phones")
_SLICES = ("speaker_gender", "speaker_age", "len_bin", "prompt_dur_bin", "punct_type")
_COLUMNS = {name: name for name in (*_KEPT, *_SLICES)} | {"speaker_id": "speaker", "gt_speaker_id": "gt_speaker"}
_AUDIO = {
    "prompt_audio": ("prompt_wav", "prompt-wavs"),
    "gt_audio": ("gt_wav", "gt-wavs"),
    "sim_ref_audio": ("sim_ref_wav", "sim-refs"),
}


def write_zip(source: str, lang: str, destination: Path) -> None:
    """`source` is a parquet file, a folder of them, or the hub id. The audio is copied byte for byte."""
    config = _config(lang)
    files = _parquet_files(source, config)
    try:
        with zipfile.ZipFile(destination, "w") as archive:
            written: set[str] = set()
            lines = [_add(row, archive, written) for file in files for row in _rows(file, config)]
            if not lines:
                raise Refusal(f"{source} has no rows in {config}. Check lang.")
            archive.writestr("meta.jsonl", "".join(lines))
    except BaseException:
        destination.unlink(missing_ok=True)
        raise


def _config(lang: str) -> str:
    """`en` is `en-US`; `es` could be either of two."""
    tag = canonical(lang)
    fitting = [name for name in CONFIGS if tag in (name, primary(name)) or name == primary(tag)]
    if len(fitting) != 1:
        raise Refusal(f"For the benchmark, lang must be one of {', '.join(fitting or CONFIGS)}, not {tag}.")
    return fitting[0]


def _parquet_files(source: str, config: str) -> list[Path]:
    path = Path(source).expanduser()
    if path.is_file():
        return [path]
    if not path.is_dir():
        if source != DATASET:
            raise Refusal(f"{source} is not a parquet file, a folder or the hub id {DATASET}.")
        path = _download(config)
    files = sorted(path.glob(f"**/{config}/*.parquet")) or sorted(path.glob("*.parquet"))
    if not files:
        raise Refusal(f"{source} has no parquet files, at its top or in a folder {config}.")
    return files


def _download(config: str) -> Path:
    from huggingface_hub import snapshot_download

    try:
        return Path(snapshot_download(DATASET, repo_type="dataset", allow_patterns=f"{config}/main-*.parquet"))
    except OSError as error:
        raise Refusal(f"Cannot download {DATASET}: {error}\nGive a folder with its parquet files instead.") from error


def _rows(file: Path, config: str) -> Iterator[dict[str, Any]]:
    """The rows in one language, a row group at a time."""
    import pyarrow
    import pyarrow.parquet

    try:
        with pyarrow.parquet.ParquetFile(file) as parquet:
            names = parquet.schema_arrow.names
            if absent := [name for name in _REQUIRED if name not in names]:
                raise Refusal(f"{file} is not the benchmark: it has no column {', '.join(absent)}.")
            columns = [name for name in names if name in _COLUMNS or name in _AUDIO or name == "lang"]
            for group in range(parquet.num_row_groups):
                for batch in parquet.iter_batches(batch_size=32, row_groups=[group], columns=columns):
                    yield from (
                        row for row in batch.to_pylist() if (row.get("lang") or config) in (config, primary(config))
                    )
    except pyarrow.ArrowException as error:
        raise Refusal(f"{file} cannot be read as parquet: {error}") from error


def _add(row: dict[str, Any], archive: zipfile.ZipFile, written: set[str]) -> str:
    """Write a row's audio, once however many rows share it, and return its line of the manifest."""
    fields = {name: row[column] for column, name in _COLUMNS.items() if column in row}
    for column, (name, folder) in _AUDIO.items():
        if data := (row.get(column) or {}).get("bytes"):
            fields[name] = path = f"{folder}/{hashlib.sha256(data).hexdigest()}.wav"
            if path not in written:
                written.add(path)
                archive.writestr(path, data)
    if "gt_wav" not in fields:  # The benchmark writes False there, where nothing is known.
        fields.pop("gt_same_speaker", None)
    return json.dumps(fields, ensure_ascii=False) + "\n"
