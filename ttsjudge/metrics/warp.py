"""Dynamic time warping: exact for short sequences, and in linear memory for long ones."""

import numpy as np
from numpy.typing import NDArray

from ttsjudge.metrics.frames import Floats

Indices = NDArray[np.intp]

_EXACT_CELLS = 3000 * 3000
_RADIUS = 100
_DIAGONAL, _DOWN, _ACROSS = range(3)


def warp(a: Floats, b: Floats, exact_cells: int = _EXACT_CELLS) -> tuple[Indices, Indices]:
    """The pairs of rows, from first to last in unweighted steps, with the least total Euclidean distance.

    Past `exact_cells` pairs, only a corridor round the path at half the frame rate is searched.
    """
    if len(a) * len(b) <= exact_cells:
        return _search(a, b, np.zeros(len(a), np.intp), np.full(len(a), len(b)))
    coarse_a, coarse_b = warp(_halve(a), _halve(b), exact_cells)
    rows = np.arange(len(a))
    first = coarse_b[np.searchsorted(coarse_a, (rows - _RADIUS) // 2)]
    last = coarse_b[np.searchsorted(coarse_a, (rows + _RADIUS) // 2, side="right") - 1]
    return _search(a, b, np.maximum(2 * first - _RADIUS, 0), np.minimum(2 * last + 2 + _RADIUS, len(b)))


def _halve(rows: Floats) -> Floats:
    even = np.pad(rows, ((0, len(rows) % 2), (0, 0)), mode="edge")
    return (even[::2] + even[1::2]) / 2


def _search(a: Floats, b: Floats, starts: Indices, ends: Indices) -> tuple[Indices, Indices]:
    """Row i of `a` may pair with rows starts[i] to ends[i] of `b`. Neither bound ever falls."""
    squares = (b**2).sum(axis=1)
    totals = np.r_[0, np.full(len(b), np.inf)]  # The row above, shifted right by one.
    moves = []
    for row, start, end in zip(a, starts.tolist(), ends.tolist(), strict=True):
        cost = np.sqrt(np.maximum(squares[start:end] - 2 * (b[start:end] @ row) + row @ row, 0))
        diagonal, down = totals[start:end], totals[start + 1 : end + 1]
        # With the running sum of costs taken out, steps along the row become a running minimum.
        running = cost.cumsum()
        entering = np.minimum(diagonal, down) + cost - running
        best = np.minimum.accumulate(entering)
        moves.append(np.where(best < entering, _ACROSS, np.where(down < diagonal, _DOWN, _DIAGONAL)).astype(np.int8))
        totals[start + 1 : end + 1] = best + running
        totals[: start + 1] = np.inf
    i, j, path = len(a) - 1, len(b) - 1, []
    while i >= 0:
        path.append((i, j))
        move = int(moves[i][j - starts[i]])
        i, j = i - (move != _ACROSS), j - (move != _DOWN)
    pairs = np.array(path[::-1])
    return pairs[:, 0], pairs[:, 1]
