"""Live regression curves and densities for every key of a Kafka topic, or for arrays and data frames.

>>> from streamsmooth import Regression
>>> Regression().fit(range(100), range(0, 300, 3)).predict([7.5]).round(6).tolist()
[22.5]
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from streamsmooth.library.density import Density
    from streamsmooth.library.estimate import Estimate
    from streamsmooth.library.regression import Regression

__all__ = ["Density", "Estimate", "Regression"]


def __getattr__(name: str) -> type:
    # Every command imports this module, and most have no use for NumPy and Numba.
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    found: type = getattr(import_module(f"{__name__}.library.{name.lower()}"), name)
    return found


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
