"""The record at the start of a stream's state: its counts, its bandwidths, and where its sections lie."""

from typing import Any, TypeAlias

import numpy as np

from streamsmooth.core.summary.cells import GROUPS
from streamsmooth.jit.decorators import portable
from streamsmooth.jit.views import viewer

Header: TypeAlias = Any
"""A view of one `HEADER` record, whose fields can be read and assigned by name."""

_BY_AXIS = ("<f8", (4,))
_RANGE_BY_AXIS = ("<f8", (2, 4))

PROGRESS_FIELDS = [
    ("buffered", "<i8"),  # observations that wait for the end of their window, or of the warm-up
    ("buffer_capacity", "<i8"),
    ("folded", "<i8"),  # observations that are in the sums
    ("warmed_up", "<i8"),
    ("set_aside", "<i8"),  # whether the stream's arithmetic has failed, so that it takes no more rows
    ("time", "<f8"),  # the latest event time
    ("watermark", "<f8", (7,)),  # see `alerts.watermark`
    ("seen", "<f8"),  # the stamp of the last batch that had a row for the stream
    ("generation", "<i8"),
]
"""The fields that mean something from a stream's first observation on."""

FIT_FIELDS = [
    ("y_centre", "<f8"),  # subtracted from y on arrival, so that a large offset costs no digits
    ("y_extremes", "<f8", (2, 6)),  # see `sums.extremes`
    # Forgetting
    ("mass", "<f8"),  # the folded observations, each counted as far as it is remembered
    ("mass_squares", "<f8"),
    ("clock", "<f8", (5,)),  # see `sums.clock`
    ("y_peak", "<f8"),  # the greatest size of y lately
    ("y_peak_weight", "<f8"),  # the weight left to the last y that came near it
    # The sums
    ("weight", "<f8"),  # of all folded observations, with a density's window weights
    ("open_weight", "<f8"),  # of those in the unfinished segment
    ("weight_outside", "<f8"),  # of those outside the targets' box
    ("segment_end", "<i8"),  # the count at which the unfinished segment ends
    ("unit", *_BY_AXIS),  # in which the sums measure X - x
    ("converged", "<i8"),
    # The noise of a regression without a summary: see `inference.window_noise`
    ("noise_level", "<f8"),  # the variance of a mean of y, times its count
    ("noise_count", "<f8"),  # the remembered observations that arrived in sorted windows
    ("noise_freedom", "<f8"),
    # Bandwidths
    ("scale", *_BY_AXIS),  # a window that ends at count n has the bandwidth scale * n ** -rate
    ("rate", "<f8"),
    ("bandwidth", *_BY_AXIS),  # of the latest window
    ("log_bandwidths", *_BY_AXIS),  # summed over the folded observations
    ("choices", "<i8"),  # how many times a bandwidth has been chosen
    ("chosen", *_BY_AXIS),  # the running average of the choices' logs, brought to a count of 1
    ("chosen_range", *_BY_AXIS),  # how far the data ranged at the last choice
    ("chosen_gap", *_BY_AXIS),  # the usual gap between the summary's cells then
    ("chosen_error", "<f8"),  # a regression's cross-validated error for one cell, at the last choice
    ("resolution", *_BY_AXIS),  # the least bandwidth at which the summary stands for its observations
    ("next_choice", "<i8"),  # the count at which the bandwidth is chosen again
    ("next_review", "<i8"),  # the count at which the targets are planned again
    # Targets
    ("sizes", "<i8", (4,)),  # how many positions each axis has
    ("on_values", "<i8", (4,)),  # whether an axis's positions are its discrete values
    ("span", *_RANGE_BY_AXIS),  # what the targets were placed to cover
    ("covered", *_RANGE_BY_AXIS),  # data beyond these limits need more targets
    ("box", *_RANGE_BY_AXIS),  # the least and the greatest position
    # The summary: see `summary.cells.Summary`
    ("anchor_sizes", "<i8", (4,)),
    ("merged", "<i8", (4,)),
    ("joining_limits", *_BY_AXIS),
    ("cores", *_RANGE_BY_AXIS),
    ("group_counts", "<f8", (GROUPS,)),
    ("run", "<i8", (2,)),
]
"""The fields that are set at the end of the warm-up."""

LAYOUT_FIELDS = [
    ("size", "<i8"),
    ("position_capacity", "<i8"),
    ("tiles", "<i8"),
    ("anchor_capacity", "<i8"),
    ("positions_at", "<i8"),
    ("table_at", "<i8"),
    ("anchors_at", "<i8"),
    ("cells_at", "<i8"),
    ("sketch_at", "<i8"),
    ("monitor_at", "<i8"),
]
"""The stream's `Layout`, for compiled code. It is worked out again from a snapshot's sections."""

HEADER = np.dtype(PROGRESS_FIELDS + FIT_FIELDS + LAYOUT_FIELDS)
header_of = viewer(HEADER)


@portable
def effective_size(header: Header) -> float:
    """Kish's effective sample size: how many observations of equal weight the folded ones amount to."""
    return float(header["mass"] * (header["mass"] / header["mass_squares"]))


@portable
def usual_weight(header: Header) -> float:
    """The observations' mean weight, weighted by itself: 1 without forgetting, and near 1/2 with it."""
    return float(header["mass_squares"] / header["mass"])
