import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from streamsmooth.records.routed.time_order import merged_order, turns_of


@settings(derandomize=True, deadline=None)
@given(st.lists(st.integers(0, 9).map(float) | st.just(np.nan), max_size=30))
def test_turns_never_fall_and_the_most_rows_keep_their_time(times):
    turns = turns_of(np.array(times, float))
    longest = []
    for place, time in enumerate(times):
        earlier = [length for length, other in zip(longest, times[:place], strict=True) if other <= time]
        longest.append(0 if np.isnan(time) else 1 + max(earlier, default=0))
    assert (turns[1:] >= turns[:-1]).all()
    assert np.count_nonzero(turns == times) == max(longest, default=0)


@pytest.mark.parametrize("odd", [1e15, -1e15, np.nan])
def test_a_run_of_odd_times_moves_no_other_row(odd):
    times = np.arange(4000.0)
    dirty = np.where((times % 4 == 1) & (abs(times - 2000) < 600), odd, times)
    partitions = [dirty[first::4] for first in range(4)]
    merged = np.concatenate(partitions)[merged_order([*map(turns_of, partitions)])]
    assert merged[abs(merged) < 1e15].tolist() == dirty[abs(dirty) < 1e15].tolist()
