"""The `ttsjudge` command."""

import sys
from typing import Annotated

import typer

from ttsjudge import __version__
from ttsjudge.cli import baselines, jobs, operate, scoring, testsets
from ttsjudge.cli.common import BAD_INPUT, SERVER_TROUBLE, group
from ttsjudge.errors import JudgeError, Refusal, ServiceError

app = group("Score batches of synthesised speech: WER, speaker similarity and MOS, with intervals.")
for commands in (scoring, jobs, operate):
    app.add_typer(commands.app)
app.add_typer(baselines.app, name="baseline")
app.add_typer(testsets.app, name="testset")
app.add_typer(operate.tokens, name="token")


def _version(asked: bool) -> None:
    if asked:
        print(__version__)
        raise typer.Exit


@app.callback()
def _options(version: Annotated[bool, typer.Option("--version", callback=_version, is_eager=True)] = False) -> None:
    pass


def _explain(error: Exception) -> tuple[int, list[str]]:
    match error:
        case ServiceError():
            ours = error.status is not None and 400 <= error.status < 500 and error.status != 429
            return BAD_INPUT if ours else SERVER_TROUBLE, [str(error), *error.problems]
        case Refusal():
            return BAD_INPUT, [str(error), *error.problems]
        case ModuleNotFoundError():
            extra = "[import]" if sys.argv[1:3] == ["testset", "import"] else "[server] or [lite]"
            return BAD_INPUT, [f"This command needs {error.name}. Install ttsjudge with its {extra} extra."]
        case OSError():
            return BAD_INPUT, [str(error)]
        case JudgeError():
            return SERVER_TROUBLE, [str(error)]
    import traceback

    return SERVER_TROUBLE, ["".join(traceback.format_exception(error))]  # Python's own 1 would read as a failed gate.


def main() -> None:
    sys.stdout.reconfigure(encoding="utf-8")  # type: ignore[union-attr]  # A CI runner's locale is often ASCII.
    try:
        app()
    except Exception as error:
        from ttsjudge.cli.show import plain

        status, (message, *problems) = _explain(error)
        lines = [f"Error: {message}", *(f"  - {problem}" for problem in problems if problem not in message)]
        print(plain("\n".join(lines)), file=sys.stderr)
        sys.exit(status)
