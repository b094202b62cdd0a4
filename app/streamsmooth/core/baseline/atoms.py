"""A region's atom: the one y, such as 0 or a stuck reading, that repeats too often to be part of its noise.

An atom's rows are counted apart. So they shrink no spread, and their rank does not hang on rounding.
"""

import numpy as np

from streamsmooth.core.baseline.layout import Region
from streamsmooth.jit.decorators import borrowing

_DISSENT = 0.15  # votes that any other value takes from the candidate, which so needs an eighth of the rows
_VOTES = 4.5  # to become the atom: five repeats in a short while
_OUTVOTING = 1.5  # times the atom's weight, in further votes, so that two values do not take turns
_SAME_STEP = 1e-6  # a relative difference between two steps that rounding may leave
_TRIAL_ROWS = 32  # after which a new region knows whether its parent's atom is its own
_SURPRISE = 4  # binomial deviations


@borrowing
def _promote_candidate(region: Region) -> None:
    """Make the candidate the atom. The plane and the ranks were partly its own, so they start again."""
    region["atom"] = region["candidate"]
    region["weight"] = region["atom_weight"] = region["under_atom"] = region["votes"] = 0.0
    region["seeded"] = region["solved"] = region["rows"] = region["atom_rows"] = 0


@borrowing
def _note_step(region: Region, y: float) -> None:
    step = abs(y - region["previous"])
    region["previous"] = y
    if 0 < step <= (1 + _SAME_STEP) * region["least_step"]:
        if region["grain"] or step >= (1 - _SAME_STEP) * region["least_step"]:
            region["grain"] = step
        region["least_step"] = step


@borrowing
def _end_trial(region: Region) -> None:
    """Take the atom's share from the region's own rows, if they belie the share that it inherited."""
    share = region["atom_weight"] / region["weight"]
    own = min(region["atom_rows"] / _TRIAL_ROWS, 1.0)
    if abs(own - share) * _TRIAL_ROWS > _SURPRISE * np.sqrt(_TRIAL_ROWS * share * (1 - share)) + 1:
        region["under_atom"] *= (1 - own) / max(1 - share, 1 / region["weight"])
        region["atom_weight"] = own * region["weight"]


@borrowing
def count_value(region: Region, y: float) -> bool:
    """Note a y that is already in its region's weight and rows, and say whether it is now the atom."""
    _note_step(region, y)
    is_atom = y == region["atom"]
    region["atom_weight"] += is_atom
    region["atom_rows"] += is_atom
    region["under_atom"] += y < region["atom"]
    if region["rows"] == _TRIAL_ROWS:
        _end_trial(region)
    if y == region["candidate"] and not is_atom:
        region["votes"] += 1
    elif region["votes"] > _DISSENT:
        region["votes"] -= _DISSENT
    elif not is_atom:
        region["candidate"] = y
        region["votes"] = 1.0
    if region["votes"] > _VOTES + _OUTVOTING * region["atom_weight"]:
        _promote_candidate(region)
    return bool(y == region["atom"])
