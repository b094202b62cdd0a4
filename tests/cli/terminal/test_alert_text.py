import pytest

from streamsmooth.cli.terminal.alert_text import anomaly_text, drift_text

FIRST_RELEASE = {"state": "started", "at": {"load": 12.0}, "reference": 200, "recent": 180, "change": -20}
DRIFT = FIRST_RELEASE | {"reason": "departed", "moved": "spread", "field": "ms"}
SIZE = "-20 (-10%) at load = 12, from 200 to 180"


@pytest.mark.parametrize(
    ("event", "text"),
    [
        (FIRST_RELEASE, f"drift started: {SIZE}"),
        (FIRST_RELEASE | {"state": "ended"}, "drift ended"),
        (DRIFT, f"drift started: spread of ms (p10 to p90) {SIZE}"),
        (
            DRIFT | {"moved": "lower-tail", "field": "load"},
            f"drift started: lower tail of load, density {SIZE}",
        ),
        (DRIFT | {"reason": "changed-again", "moved": "centre"}, f"drift changed again: centre of ms {SIZE}"),
        (DRIFT | {"moved": "centre", "change": None}, "drift started: centre of ms at load = 12"),
        (DRIFT | {"state": "ended", "reason": "recovered"}, "drift ended: recovered"),
        (
            DRIFT | {"state": "ended", "reason": "became-reference"},
            "drift ended: the new level is now the reference",
        ),
    ],
)
def test_a_drift_says_why_and_what_moved(event, text):
    assert drift_text(event) == text


def test_leaving_a_flat_baseline_has_no_score():
    event = {"x": {"load": 3.0}, "y": 1.0, "expected": 0.0, "lower_limit": None, "upper_limit": 0.0}
    assert anomaly_text(event | {"score": 1e9}) == "anomaly: 1 at load = 3, expected 0, off a flat baseline"
