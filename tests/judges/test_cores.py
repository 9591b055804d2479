import threading
from unittest.mock import patch

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from ttsjudge.models.cores import spread

CPU = torch.device("cpu")


@given(st.lists(st.floats(0, 100), max_size=20), st.integers(1, 4))
def test_every_item_runs_once_and_comes_back_in_order(costs, cores):
    seen = []
    with patch("torch.get_num_threads", lambda: cores):
        assert spread(lambda items: seen.extend(items) or [-item for item in items], costs, CPU) == [
            -item for item in range(len(costs))
        ]
    assert sorted(seen) == list(range(len(costs)))


def test_cores_work_alone_and_share_the_odd_clip():
    before = torch.get_num_threads()
    torch.set_num_threads(2)
    try:
        found = spread(lambda items: [torch.get_num_threads()] * len(items), [1] * 5, CPU)
        assert (found, torch.get_num_threads()) == ([1, 1, 1, 1, 2], 2)
    finally:
        torch.set_num_threads(before)


def test_a_core_that_fails_raises_in_the_caller():
    def run(items):
        if threading.current_thread() is not threading.main_thread():
            raise MemoryError
        return items

    with patch("torch.get_num_threads", lambda: 2), pytest.raises(MemoryError):
        spread(run, [1, 1], CPU)
