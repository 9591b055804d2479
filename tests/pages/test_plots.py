import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from ttsjudge.app.web.plots import Histogram, Scale
from ttsjudge.metric_table import METRICS

metrics = st.sampled_from(list(METRICS.values()))
values = st.lists(st.floats(-1000, 1000), min_size=1, max_size=30)


@given(values, metrics)
def test_an_axis_holds_its_values_and_has_a_few_distinct_ticks(values, metric):
    scale = Scale(values, metric)
    assert all(0 <= float(scale.x(value)[:-1]) <= 100 for value in values)
    assert 2 <= len({text for _, text in scale.ticks}) == len(scale.ticks) <= 7


@given(values, metrics)
def test_a_histogram_loses_no_clip(values, metric):
    assert Histogram(metric, np.array([*values, np.nan]), None).counts.sum() == len(values)
