"""What a density's zeros on a log axis add to its curve and its alerts. `core.zeros` counts them."""

import math
from statistics import NormalDist
from typing import Any

import numpy as np

from streamsmooth.engine.alerting.alert_fields import LONGEST_DRIFT
from streamsmooth.engine.curve import Band
from streamsmooth.engine.reading import curve_fields
from streamsmooth.engine.stream import Stream


def curve_fields_with_zeros(stream: Stream) -> dict[str, Any]:
    """The fields of a density that has a log axis. Its zeros take their share out of the curve's mass."""
    share = stream.zero_share
    if not stream.count:
        return _of_zeros_only(stream)
    fields = curve_fields.of_stream(stream)
    fields["mass_at_zero"] = share
    if share:
        fields["band"] = _scaled(fields["band"], stream)
        fields["mass_outside"] *= 1 - share
    return fields


def _of_zeros_only(stream: Stream) -> dict[str, Any]:
    """The fields of a stream that has nothing to smooth, and so no targets unless they are given."""
    fields = curve_fields.without_estimates(stream.design)
    fields["band"].value[:] = 0
    quantiles = dict.fromkeys(fields["quantiles"], 0.0)
    return fields | {"notes": ["no-spread"], "quantiles": quantiles, "mass_outside": 0.0, "mass_at_zero": 1.0}


def _scaled(band: Band, stream: Stream) -> Band:
    """The density of the rows above zero times their share, whose binomial error adds to the curve's own."""
    share = stream.zero_share
    rows = stream.zeros["whole_weight"] if stream.rules.half_life else stream.observations
    if stream.rules.weighted:
        rows = stream.zeros["whole_weight"] ** 2 / stream.zeros["whole_squares"]
    error = band.value * math.sqrt(share * (1 - share) / rows)
    value, lower, upper, stderr = np.multiply(band, 1 - share)
    reach = (upper - lower) / 2
    further = np.hypot(reach, NormalDist().inv_cdf((1 + stream.design.settings.level) / 2) * error) - reach
    return Band(value, (lower - further).clip(min=0), upper + further, np.hypot(stderr, error))


def anomaly(stream: Stream) -> dict[str, Any]:
    """The fields of a rare zero's `Anomaly`. A zero has no density, so they are shares of the mass."""
    share = float(stream.zeros["rarity"])
    return {"expected": share, "lower_limit": stream.rules.anomaly_rate, "upper_limit": None, "score": share}


def drift(stream: Stream) -> dict[str, Any] | None:
    """The fields of a `Drift` in the zeros' share, if this subgroup starts or ends one."""
    zeros = stream.zeros
    settings = stream.design.settings
    if zeros["alarmed"] > LONGEST_DRIFT:
        zeros["reference_share"] = zeros["recent_share"]
        zeros["reference_rows"] = zeros["alarmed"] = zeros["cusums"] = zeros["steps"] = 0
    reference = float(zeros["reference_share"])
    recent = float(zeros["recent_share"])
    was_drifting = zeros["drifting"]
    least = settings.drift.min_change if settings.drift else 0
    zeros["drifting"] = zeros["alarmed"] > 0 and (was_drifting or abs(recent - reference) >= least)
    if zeros["drifting"] == was_drifting:
        return None
    return {
        "state": "started" if zeros["drifting"] else "ended",
        "at": {field: 0.0 for field in settings.x if field in settings.transform},
        "reference": reference,
        "recent": recent,
        "change": recent - reference,
    }
