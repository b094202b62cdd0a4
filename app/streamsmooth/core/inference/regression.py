"""A regression's bands: the plain fits, amended where x is thin or y has hardly varied."""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from streamsmooth.arrays import Flags, Floats, Integers
from streamsmooth.core.adaptive.fits import AdaptiveFits
from streamsmooth.core.inference import heaps, thin
from streamsmooth.core.inference.bands import LOWER, MOST_LEVERAGE, STDERR, UPPER, VALUE, Bands
from streamsmooth.core.inference.designs import least_spreads
from streamsmooth.core.inference.plain import PlainFits, into_data_units, plain_fits, regression_fits
from streamsmooth.core.inference.student import standard_errors, student_table
from streamsmooth.core.inference.unit_variances import unit_variances
from streamsmooth.core.state.header import header_of, usual_weight
from streamsmooth.core.state.rules import Rules
from streamsmooth.core.state.sections import table_of
from streamsmooth.core.sums.basis import Basis, by_target, half_width

_DENSE = 2  # effective observations for each coefficient of the corrected fit
_FURTHEST_OFFSET = 0.75  # half-widths from a ridge: a target that is further only grazes it


class Request(NamedTuple):
    """What an estimator's settings say about its bands."""

    logs: Flags
    """By axis, whether it is smoothed on the log scale."""
    logarithmic_y: bool
    level: float
    contrasts: Floats
    """Each derivative as a combination of coefficients, but for a factor."""
    automatic: bool
    """Whether the bandwidth or the targets are chosen from the data."""


def regression_bands(
    state: Floats, basis: Basis, rules: Rules, request: Request, adaptive: AdaptiveFits | None
) -> Bands:
    """A regression and its derivatives: from adaptive fits, or else a table with no open segment."""
    fits = adaptive.fits if adaptive else regression_fits(state, basis, rules, request.contrasts)
    student = student_table(request.level)
    result, plain = plain_fits(state, basis, rules, request.logs, student, fits, request.automatic)
    may_be_thin = basis.axes > 1 and request.automatic
    if may_be_thin or plain.may_lack_width:
        amendments = _Amendments(state, basis, rules, request, result, plain)
        with np.errstate(all="ignore"):
            if may_be_thin:
                result = result._replace(collinear=amendments.amend_thin())
            if plain.may_lack_width:
                amendments.amend_heaps(adaptive)
    into_data_units(result.bands, plain.factors, plain.y_centre)
    return result


class _Amendments:
    """Changes one stream's plain bands in place, while they are in the units of the sums."""

    def __init__(
        self, state: Floats, basis: Basis, rules: Rules, request: Request, result: Bands, plain: PlainFits
    ) -> None:
        self._header = header_of(state)
        self._state = state
        self._basis = basis
        self._rules = rules
        self._values_may_change = not rules.bandwidth_given
        self._request = request
        self._result = result
        self._plain = plain
        self._reduced_variances: dict[int, float] = {}
        """By target, the unit variance of each interval that comes from a reduced fit."""

    @cached_property
    def _table(self) -> Floats:
        return table_of(self._state, self._basis)

    @cached_property
    def _half_widths(self) -> Floats:
        return np.asarray(half_width(self._basis, 1.0) * self._header["bandwidth"][: self._basis.axes])

    def _around(self, targets: Integers) -> thin.Neighbourhoods:
        scales = self._plain.scales / half_width(self._basis, 1.0) ** self._basis.powers.sum(axis=1)
        return thin.neighbourhoods(self._table, targets, self._basis, scales, self._half_widths)

    def amend_thin(self) -> bool:
        """Give dense targets the values and intervals that they lack, and drop slopes that are mere noise.

        Returns whether the axes are collinear. Then nothing is known off their line, and no value is given.
        """
        bands = self._result.bands
        plain = self._plain
        spreads = least_spreads(self._table, plain.near.size, self._basis, plain.scales)
        misled = (spreads > 0) & (spreads < thin.ROUNDING_SPREAD)  # at 0 the solver has dropped the direction
        dense = plain.near & (self._result.effective_count >= _DENSE * plain.scales.size)
        targets = np.flatnonzero(dense & (misled | np.isnan(bands[LOWER, 0])))
        if not targets.size:
            return self._result.collinear
        around = self._around(targets)
        linear = thin.reduced_fit(around, self._basis.axes + 1)
        involved = self._basis.powers[: bands.shape[1]] @ linear.undetermined.T > 0
        bands[:, :, targets] = np.where(involved, np.nan, bands[:, :, targets])
        if thin.are_collinear(around) and thin.are_collinear(self._around(np.flatnonzero(dense))):
            return True
        reported = thin.reduced_fit(around, self._basis.terms)
        furthest = np.minimum(plain.nearness / self._half_widths, _FURTHEST_OFFSET)
        close = (abs(linear.offset) <= furthest).all(axis=1) & (reported.leverage <= MOST_LEVERAGE)
        valued = close & (np.isnan(bands[VALUE, 0, targets]) | misled[targets]) & self._values_may_change
        bands[VALUE, 0, targets[valued]] = reported.value[valued]
        self._give_intervals(targets, close & ~np.isnan(bands[VALUE, 0, targets]), around, linear)
        return self._result.collinear and not valued.any()

    def _give_intervals(
        self, targets: Integers, wanted: Flags, around: thin.Neighbourhoods, linear: thin.ReducedFit
    ) -> None:
        """Give the `wanted` ones among these targets the intervals of a reduced corrected fit."""
        bands = self._result.bands
        student = student_table(self._request.level)
        corrected = thin.reduced_fit(around, self._plain.scales.size)
        stderr = thin.standard_error(around, corrected, linear)[wanted]
        freedom = around.segments[wanted] * usual_weight(self._header) - 1
        quantiles = np.array([standard_errors(student, each) for each in freedom.tolist()])
        targets = targets[wanted]
        bands[STDERR, 0, targets] = stderr
        bands[LOWER, 0, targets] = corrected.value[wanted] - quantiles * stderr
        bands[UPPER, 0, targets] = corrected.value[wanted] + quantiles * stderr
        self._plain.quantiles[targets] = quantiles
        self._reduced_variances = dict(zip(targets.tolist(), corrected.leverage[wanted], strict=True))

    def _unit_variances(self) -> Floats:
        plain = self._plain
        contrasts = self._request.contrasts
        variances = unit_variances(self._state, self._basis, self._rules, plain.scales, contrasts, False)
        variances = variances[:, : plain.near.size]
        variances[0, list(self._reduced_variances)] = list(self._reduced_variances.values())
        return variances

    def amend_heaps(self, adaptive: AdaptiveFits | None) -> None:
        """Give intervals the width that the segments miss where y has hardly varied."""
        basis = self._basis
        bands = self._result.bands
        plain = self._plain
        sums = by_target(self._table, plain.near.size, slice(basis.closed_row, basis.scored_row))
        means = adaptive.means if adaptive else sums[basis.responses[0]] / sums[0]
        found = heaps.heaps_of(self._header, means, self._request.logarithmic_y)
        if not (found.two_valued or found.jumps or plain.constant.any()):
            return
        variances = adaptive.unit_variances if adaptive else self._unit_variances()
        evidence = heaps.Evidence(bands, means, variances, plain.quantiles, self._request.level)
        if found.two_valued:
            heaps.bound_two_values(evidence, found)
        else:
            heaps.widen_beside_heaps(evidence, found)
            heaps.widen_constant_stretches(evidence, found, plain.constant)
        if self._values_may_change:
            bands[VALUE, 0] = bands[VALUE, 0].clip(*found.limits)
