"""The main metrics by speaker, text length, prompt duration and the manifest's other columns."""

from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np

from ttsjudge.families.base import SIGNAL, Scoring
from ttsjudge.metrics.bootstrap import Design
from ttsjudge.schemas import Estimate, Slice
from ttsjudge.sheet import take

THIN = 20
"""A slice with fewer rows gets no intervals."""
_MOST_VALUES = 100
_OTHERS = "(all others)"
_FEW_NUMBERS = 8
Labels = Sequence[str | None]


def _quartiles(values: Sequence[float | None], unit: str = "") -> Labels:
    numbers = np.array(values, float)
    known = np.isfinite(numbers)
    if not known.any():
        return [None] * len(values)
    bands = np.searchsorted(np.quantile(numbers[known], [0.25, 0.5, 0.75]), numbers)
    ends = {
        band: (numbers[known & (bands == band)].min(), numbers[known & (bands == band)].max())
        for band in set(bands[known])
    }
    names = {band: " to ".join(dict.fromkeys(f"{end:.4g}" for end in pair)) + unit for band, pair in ends.items()}
    return [names[band] if has else None for band, has in zip(bands, known, strict=True)]


def _column(cells: Labels) -> Labels:
    """Many numbers are banded. A column in which most rows differ, such as a note or a path, slices nothing."""
    distinct = len(set(filter(None, cells)))
    if distinct > _FEW_NUMBERS:
        try:
            return _quartiles([float(cell) if cell else None for cell in cells])
        except ValueError:
            if distinct > max(THIN, len(cells) / 2):
                return [None] * len(cells)
    return [cell or None for cell in cells]


def _dimensions(scoring: Scoring) -> dict[str, Labels]:
    rows = scoring.rows
    columns = dict.fromkeys(name for row in rows for name in row.columns)
    return {
        "speaker": [row.speaker for row in rows],
        "text length": _quartiles([len(row.text) for row in rows], " characters"),
        "prompt duration": _quartiles([s and round(s["seconds"], 1) for s in scoring.values(SIGNAL, "prompt")], " s"),
    } | {
        name if name != "speaker" else "speaker column": _column([row.columns.get(name) for row in rows])
        for name in columns
    }


def _natural(label: str) -> tuple[float, str]:
    try:
        return float(np.nan_to_num(float(label.partition(" ")[0]))), label
    except ValueError:
        return np.inf, "\uffff" if label == _OTHERS else label


def slices(scoring: Scoring, headline: str | None) -> list[Slice]:
    sheet = scoring.sheet
    series = {name: sheet.series(name) for name in (headline, "sim", "mos", "mcd") if name and name in sheet.columns}
    found = []
    for by, labels in _dimensions(scoring).items():
        kept = {label for label, _ in Counter(filter(None, labels)).most_common(_MOST_VALUES)}
        groups: dict[str, list[int]] = defaultdict(list)
        for position, label in enumerate(labels):
            if label:
                groups[label if label in kept else _OTHERS].append(position)
        if all(len(rows) == len(labels) for rows in groups.values()):
            continue
        for label in sorted(groups, key=_natural):
            rows = groups[label]
            parts = {name: take(whole, rows) for name, whole in series.items()}
            if thin := len(rows) < THIN:
                metrics = {name: Estimate(value=s.value, ci=None, n=s.known.sum()) for name, s in parts.items()}
            else:
                metrics = Design([sheet.voices[row] for row in rows], scoring.design.resampling).estimates(parts)
            found.append(Slice(by=by, value=label, n=len(rows), thin=thin, metrics=metrics))
    return found
