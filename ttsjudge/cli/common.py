"""Options and exit statuses that commands share."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from ttsjudge.client import Client

GATE_FAILED, BAD_INPUT, SERVER_TROUBLE = 1, 2, 3

Url = Annotated[
    str | None, typer.Option(envvar="TTSJUDGE_URL", help="The server. By default, the one on this machine.")
]
Token = Annotated[str | None, typer.Option(envvar="TTSJUDGE_TOKEN", help="Your team's token.")]
Json = Annotated[bool, typer.Option("--json", help="Print JSON alone.")]
JobId = Annotated[str, typer.Argument(metavar="JOB_ID")]
Lang = Annotated[str, typer.Option(help="The language of the texts, such as en or pt-BR.")]
DataDir = Annotated[Path | None, typer.Option(help="The data folder. By default, ~/.local/share/ttsjudge.")]


def group(summary: str) -> typer.Typer:
    return typer.Typer(
        help=summary, no_args_is_help=True, rich_markup_mode=None, add_completion=False, pretty_exceptions_enable=False
    )


def connect(url: str | None, token: str | None) -> "Client":
    from ttsjudge.client import Client

    return Client(url, token)
