"""Each incident of the benchmark raises the alerts that it should."""

import pytest

from benchmarks.change.incidents import INCIDENTS, times_right


@pytest.mark.parametrize("name", INCIDENTS)
def test_an_incident_is_right_for_nine_seeds_in_ten(name):
    assert times_right(INCIDENTS[name], range(200, 210)) >= 9
