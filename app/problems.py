"""Every error as an RFC 9457 problem document."""

import errno
from collections.abc import Mapping, Sequence
from http import HTTPStatus

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from obstore.exceptions import BaseError as BlobError
from sqlalchemy.exc import IntegrityError, InterfaceError, InternalError, OperationalError
from sqlalchemy.exc import TimeoutError as NoConnection
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from ttsjudge.errors import QueueFull, Refusal
from ttsjudge.logs import log
from ttsjudge.schemas import Problem

MEDIA_TYPE = "application/problem+json"
_STORAGE = (OperationalError, InterfaceError, InternalError, NoConnection, BlobError, OSError)
_RETRY = {"Retry-After": "30"}
_FULL = "The server's disk is full, and nothing was stored. Ask the operator to free space (`ttsjudge prune`)."


def _problem(status: int, detail: str, problems: Sequence[str] = ()) -> Problem:
    return Problem(title=HTTPStatus(status).phrase, status=status, detail=detail, problems=list(problems))


def explain(error: Exception) -> tuple[Problem, Mapping[str, str] | None]:
    """The document for an error, and its headers."""
    match error:
        case Refusal():
            return _problem(error.status, str(error), error.problems), _RETRY if isinstance(error, QueueFull) else None
        case HTTPException():
            return _problem(error.status_code, error.detail), error.headers
        case RequestValidationError():
            unknown = {"extra_forbidden": "there is no such option"}
            faults = [f"{each['loc'][-1]}: {unknown.get(each['type'], each['msg'])}" for each in error.errors()]
            return _problem(422, f"The request's options are wrong: {'; '.join(faults)}.", faults), None
        case ClientDisconnect():
            return _problem(400, "The upload was cut off, and nothing was stored."), None
    log.error("request failed", exc_info=error)
    match error:
        case OSError(errno=errno.ENOSPC | errno.EDQUOT):
            return _problem(507, _FULL), None
        case OperationalError() if "disk is full" in str(error.orig) or "No space" in str(error.orig):
            return _problem(507, _FULL), None
        case IntegrityError():
            return _problem(409, "Something that this request names was changed or deleted meanwhile. Try again."), None
        case _ if isinstance(error, _STORAGE):
            return _problem(503, "The server cannot use its storage just now. Try again shortly."), _RETRY
    return _problem(500, "The server met a fault of its own. Its log has the cause."), None


def _answer(_request: Request, error: Exception) -> Response:
    problem, headers = explain(error)
    return Response(problem.model_dump_json(), problem.status, headers, MEDIA_TYPE)


def install(app: FastAPI) -> None:
    expected = (Refusal, HTTPException, RequestValidationError, ClientDisconnect, IntegrityError, *_STORAGE)
    for kind in (*expected, Exception):
        app.add_exception_handler(kind, _answer)
