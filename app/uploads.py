"""Streams a request's body to disk, whether it is the file itself or the multipart field `file`."""

import errno
import re
import shutil
from collections.abc import AsyncIterator
from pathlib import Path
from typing import Any, BinaryIO

from anyio import move_on_after, to_thread
from fastapi import Request
from python_multipart.exceptions import FormParserError
from python_multipart.multipart import MultipartParser, parse_options_header
from starlette.requests import ClientDisconnect

from ttsjudge.errors import Refusal, TooLarge

_WRITE_BYTES = 1 << 20
_SILENCE_SECONDS = 120


def body_schema(media_type: str) -> dict[str, Any]:
    """For OpenAPI, since a declared parameter would make FastAPI read the body before the token is checked."""
    file = {"type": "string", "format": "binary"}
    form = {"type": "object", "properties": {"file": file}, "required": ["file"]}
    content = {"multipart/form-data": {"schema": form}, media_type: {"schema": file}}
    return {"requestBody": {"required": True, "content": content}}


class _FilePart:
    """Copies the one part of a form to a file."""

    def __init__(self, boundary: bytes, file: BinaryIO) -> None:
        self._file = file
        self._headers = b""
        self._parts = 0
        self.parser = MultipartParser(
            boundary,
            {"on_header_value": self._header, "on_headers_finished": self._begin, "on_part_data": self._data},
        )

    def _header(self, data: bytes, start: int, end: int) -> None:
        self._headers += data[start:end]

    def _begin(self) -> None:
        found = re.search(rb'\bname="?([^";]*)', self._headers)
        name, self._headers = found[1].decode(errors="replace") if found else "", b""
        self._parts += 1
        if name != "file" or self._parts > 1:
            raise Refusal(f"The form has a field {name[:60]!r}. Send one field, `file`, and put options in the URL.")

    def _data(self, data: bytes, start: int, end: int) -> None:
        self._file.write(data[start:end])


async def _chunks(request: Request) -> AsyncIterator[bytes]:
    """Ends with an empty chunk. A client whose network has gone says nothing, so silence counts as a drop."""
    stream, chunk = request.stream(), None
    while chunk != b"":
        with move_on_after(_SILENCE_SECONDS) as waited:
            chunk = await anext(stream)
        if waited.cancelled_caught or chunk is None:
            raise ClientDisconnect
        yield chunk


async def receive(request: Request, path: Path, limit: int) -> None:
    too_large = TooLarge(f"The upload is over the limit of {limit:,} bytes.")
    if (announced := int(request.headers.get("content-length", 0))) > limit:
        raise too_large
    if announced > shutil.disk_usage(path.parent).free:  # Filling the disk first would hold up the running jobs.
        raise OSError(errno.ENOSPC, "The upload is larger than the free space")
    media_type, parameters = parse_options_header(request.headers.get("content-type"))
    size, pending = 0, bytearray()
    with path.open("wb") as file:
        try:
            form = media_type.lower() == b"multipart/form-data"
            write = _FilePart(parameters.get(b"boundary", b""), file).parser.write if form else file.write
            async for chunk in _chunks(request):
                if (size := size + len(chunk)) > limit:
                    raise too_large
                pending += chunk
                if len(pending) >= _WRITE_BYTES or not chunk:
                    await to_thread.run_sync(write, bytes(pending))
                    pending.clear()
        except FormParserError as error:
            raise Refusal(f"The multipart body is malformed: {error}") from error
        if not file.tell():
            raise Refusal(
                "The request has no file. Send it as the body (curl --data-binary @FILE) or as -F file=@FILE."
            )
