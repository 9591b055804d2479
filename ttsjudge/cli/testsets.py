"""`ttsjudge testset`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ttsjudge.cli.common import Lang, Token, Url, connect, group
from ttsjudge.errors import Refusal

if TYPE_CHECKING:
    from ttsjudge.schemas import Testset

app = group("Store texts, prompts and human recordings once, so that CI uploads only its own clips.")


def _stored(testset: "Testset") -> None:
    from ttsjudge.cli import show

    show.line(f"{testset.name}@{testset.version}: {testset.rows:,} rows in {testset.lang}.")
    show.notes(testset.notes)


@app.command()
def add(
    name: str,
    path: Annotated[Path, typer.Argument(exists=True, help="A folder or a zip.")],
    lang: Lang,
    human_dir: Annotated[str | None, typer.Option(help="The folder inside PATH with the human recordings.")] = None,
    url: Url = None,
    token: Token = None,
) -> None:
    """Store a test set, or its next version."""
    with connect(url, token) as client:
        _stored(client.add_testset(name, path, lang=lang, human_dir=human_dir))


@app.command("import")
def import_msbench(
    name: str,
    lang: Lang,
    source: Annotated[
        str, typer.Argument(help="A parquet file, a folder of them, or the hub id.")
    ] = "nineninesix/multilingual-speech-benchmark",
    url: Url = None,
    token: Token = None,
) -> None:
    """Store one language of the Multilingual Speech Benchmark."""
    import tempfile

    from ttsjudge.msbench import write_zip

    with connect(url, token) as client, tempfile.TemporaryDirectory() as folder:
        client.status()
        write_zip(source, lang, archive := Path(folder, "testset.zip"))
        _stored(client.add_testset(name, archive, lang=lang))


@app.command()
def export(name: str, folder: Path, url: Url = None, token: Token = None) -> None:
    """Write a test set in seed-tts-eval's layout, for a TTS system to read."""
    if folder.is_dir() and any(folder.iterdir()):
        raise Refusal(f"{folder} is not empty. Export into a new folder, so that no file is overwritten.")
    with connect(url, token) as client:
        client.export_testset(name, folder)
    print(folder / "meta.lst")


@app.command()
def subset(
    name: str,
    new_name: str,
    size: Annotated[int, typer.Option(help="How many rows to pick.")],
    per_speaker: Annotated[int | None, typer.Option(help="The most rows of any one speaker.")] = None,
    url: Url = None,
    token: Token = None,
) -> None:
    """Store a small set for pull requests, picked by diphone coverage."""
    with connect(url, token) as client:
        made = client.subset_testset(name, new_name, size, per_speaker)
    _stored(made.testset)
    print(
        f"It covers {made.coverage:.1%} of the whole set's {made.diphones:,} diphones, with at most {made.per_speaker} "
        f"rows a speaker. A random sample of its size covers {made.random_coverage:.1%}."
    )


@app.command("list")
def list_testsets(url: Url = None, token: Token = None) -> None:
    """List the test sets that your team can use."""
    from ttsjudge.cli import show

    with connect(url, token) as client:
        rows = [
            [f"{t.name}@{t.version}", t.lang, f"{t.rows:,}", "yes" if t.shared else "no"] for t in client.testsets()
        ]
    show.table(["Test set", "Language", "Rows", "Shared"], rows)


@app.command()
def share(
    name: str,
    stop: Annotated[bool, typer.Option("--stop", help="Make it private again.")] = False,
    url: Url = None,
    token: Token = None,
) -> None:
    """Let every team use and export a test set."""
    with connect(url, token) as client:
        client.share_testset(name, not stop)
        print(f"{name} is private." if stop else f"Other teams can use it as {client.status().team}:{name}.")


@app.command()
def delete(name: str, url: Url = None, token: Token = None) -> None:
    """Delete every version of a test set."""
    with connect(url, token) as client:
        client.delete_testset(name)
