"""Faults that are told to the user as they stand."""

from collections.abc import Sequence


class Refusal(Exception):
    """A request that cannot be met. The message names the cause and the remedy; `problems` lists each fault."""

    status = 422

    def __init__(self, message: str, problems: Sequence[str] = ()) -> None:
        super().__init__(message)
        self.problems = list(problems)


class NotFound(Refusal):
    status = 404


class Conflict(Refusal):
    status = 409


class TooLarge(Refusal):
    status = 413


class QueueFull(Refusal):
    status = 429


class JudgeError(Exception):
    """A judge cannot be loaded. The message names it and the remedy."""


class ServiceError(Exception):
    """The server refused a call or could not be reached, in which case `status` is None."""

    def __init__(self, detail: str, status: int | None = None, problems: list[str] | None = None) -> None:
        super().__init__(detail)
        self.status = status
        self.problems = problems or []
