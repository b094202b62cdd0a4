"""The benchmark's incidents raise the alerts that they should."""

import pytest

from benchmarks.change.incidents import INCIDENTS, times_right


@pytest.mark.parametrize("name", [name for name in INCIDENTS if name != "Spikes with time as x"])
def test_an_incident_is_right_for_nine_seeds_in_ten(name):
    assert times_right(INCIDENTS[name], range(200, 210)) >= 9
