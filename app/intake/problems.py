"""Faults of an upload, gathered so that the user hears of them all at once."""

from collections.abc import Collection
from itertools import islice

from ttsjudge.errors import Refusal, TooLarge

MOST_LISTED = 100


class Problems:
    def __init__(self) -> None:
        self._listed: list[str] = []
        self._count = 0
        self._only_sizes = True

    def __len__(self) -> int:
        return self._count

    def add(self, problem: str, *, size: bool = False) -> None:
        """`size` marks something that is well formed but past a limit."""
        self._count += 1
        self._only_sizes &= size
        if self._count <= MOST_LISTED:
            self._listed.append(problem)

    def refuse(self) -> None:
        """Raise if anything was added."""
        if not self._count:
            return
        first = self._listed[0]
        message = first if self._count == 1 else f"The upload has {self._count:,} problems. The first: {first}"
        rest = [f"... and {self._count - MOST_LISTED:,} more."] if self._count > MOST_LISTED else []
        raise (TooLarge if self._only_sizes else Refusal)(message, self._listed + rest)


def quoted(value: str, most: int = 120) -> str:
    """A user's words for a message: short, and with whatever cannot be printed escaped."""
    shown = value if len(value) <= most else f"{value[: most // 2]}...{value[-most // 2 :]}"
    return "'" + "".join(char if char.isprintable() else ascii(char)[1:-1] for char in shown) + "'"


def listed(values: Collection[str], most: int = 5) -> str:
    rest = f" and {len(values) - most:,} more" if len(values) > most else ""
    return ", ".join(map(quoted, islice(values, most))) + rest
