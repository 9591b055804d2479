"""Paths that are compared take turns on a few clips, since a shared machine's speed drifts from minute to minute."""

import argparse

_CPU_TURN = 16


def add_turn_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--turn", type=int, help=f"clips in a path's turn (default: {_CPU_TURN}, or all on a GPU)")


def turns(count: int, turn: int | None, device: str) -> list[slice]:
    size = turn or (_CPU_TURN if device == "cpu" else count)
    return [slice(start, start + size) for start in range(0, count, size)]
