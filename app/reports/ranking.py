"""Which clips to look at first."""

import numpy as np

from ttsjudge.app.reports.comparison import shared_rows
from ttsjudge.metric_table import info
from ttsjudge.sheet import Sheet


def worst_first(sheet: Sheet, metric: str | None, baseline: Sheet | None = None) -> list[int]:
    """Positions: missing and failed rows, then by this metric, or by how much it worsened. Rows without it are last."""
    badness = np.zeros(len(sheet.utts))
    if metric and metric in sheet.columns:
        values = sheet.values(metric)
        if baseline and metric in baseline.columns:
            ours, theirs = shared_rows(sheet, baseline)
            before = np.full(len(values), np.nan)
            before[ours] = baseline.values(metric)[theirs]
            values -= before
        badness = np.nan_to_num(-values if info(metric).higher_is_better else values, nan=-np.inf)
    badness[sheet.unscored] = np.inf
    return np.argsort(-badness, kind="stable").tolist()
