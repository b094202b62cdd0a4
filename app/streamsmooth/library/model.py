"""What regressions and densities have in common."""

import os
import uuid
from copy import deepcopy
from pathlib import Path
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from streamsmooth.arrays import Floats
from streamsmooth.errors import InputError, SettingsError, StateError
from streamsmooth.library import inputs, saving
from streamsmooth.library.estimate import Estimate
from streamsmooth.library.fitted import Fitted
from streamsmooth.library.inputs import Data
from streamsmooth.library.keywords import Keywords
from streamsmooth.library.lines import on_line
from streamsmooth.library.surface import Surface
from streamsmooth.library.timing import milliseconds_of
from streamsmooth.records.columns import Column
from streamsmooth.records.select.filters import as_stored
from streamsmooth.settings.estimator import Estimator


class Model(Keywords):
    """One stream's estimator. Its size and the cost of a row do not grow with the rows that it has seen."""

    _KIND: ClassVar[str]
    _fitted: Fitted | None = None
    _surface: Surface | None = None

    def fit(self, x: Data, y: Data = None, *, time: Data = None) -> Self:
        """Forget all earlier rows and learn from these, as `partial_fit` does."""
        fitted = self._start(x, y)
        self._fold(fitted, x, y, time)
        fitted.require_rows()
        self._fitted, self._revised = fitted, False
        return self

    def partial_fit(self, x: Data, y: Data = None, *, time: Data = None) -> Self:
        """Learn from more rows. How rows are cut into calls never changes a result; their order may.

        `x` is (rows,) or (rows, axes), and `y` and `time` are (rows,). A row without a usable reading is
        counted in `skipped`. A call that raises an error has changed nothing.
        """
        if (fitted := self._fitted) is None:
            self._fold(fitted := self._start(x, y), x, y, time)
            self._fitted, self._revised = fitted, False
            return self
        if self._revised:
            self._require_same_settings(fitted)
        if time is not None or fitted.needs_time or not fitted.take_row(x, y):
            self._fold(fitted, x, y, time)
        return self

    def estimate(self) -> Estimate:
        """The curve at its targets, with intervals and derivatives. Asking changes nothing."""
        fitted = self._learnt()
        return Estimate(fitted.curve(), fitted.settings)

    def predict(self, x: Data) -> Floats:
        """The value at each row of `x`, between targets too, with NaN where the data do not determine it."""
        fitted = self._learnt()
        curve, columns = fitted.curve(), inputs.axes_of(x, fitted.settings.x, fitted.by_name)
        if (surface := self._surface) is None or surface.curve is not curve:
            surface = self._surface = Surface(curve, fitted.settings)
        rows = np.column_stack(list(map(inputs.numbers_of, columns)))
        rows[np.isin(rows, as_stored(fitted.settings.missing))] = np.nan
        values = surface.at(rows)
        if "collinear" in curve.notes and (unknown := np.isnan(values)).any():
            values[unknown] = on_line(fitted, rows[unknown])
        return values

    def merge(self, other: Self) -> Self:
        """Add the rows that another model has seen. Both need the same settings, with explicit targets."""
        if not isinstance(other, Model) or other._KIND != self._KIND:
            raise SettingsError(f"merge: must be given another {self._KIND}, got {type(other).__name__}")
        theirs = other._learnt()
        theirs.require_rows()
        mine = self._fitted or Fitted(self.get_params(), theirs.fields, theirs.by_name)
        self._require_same_settings(mine)
        mine.merge(theirs)
        self._fitted = mine
        return self

    def to_bytes(self) -> bytes:
        """The model's settings and sums, which `from_bytes` of this or a later release reads.

        >>> from streamsmooth import Density
        >>> stored = Density().fit([1.5, 2.0, 4.5]).to_bytes()
        >>> Density.from_bytes(stored).partial_fit(3.0).estimate().count
        4
        """
        return saving.to_bytes(self._learnt())

    @classmethod
    def from_bytes(cls, data: bytes | bytearray | memoryview) -> Self:
        """The model that `to_bytes` gave, which goes on exactly as the original would.

        Reading runs no code from `data`. Damaged data, or the other kind of model, raise a `StateError`.
        """
        if not isinstance(data, bytes | bytearray | memoryview):
            raise InputError(f"data: must be the bytes that to_bytes gave, got {type(data).__name__}")
        return cls._read(bytes(data), "the data")

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write `to_bytes` to a file. An older file survives a failure."""
        content = self.to_bytes()
        target = Path(path).resolve()
        draft = target.with_name(f".{uuid.uuid4().hex}")
        try:
            draft.write_bytes(content)
            draft.replace(target)
        except OSError as error:
            raise OSError(error.errno, error.strerror, str(path)) from None
        finally:
            draft.unlink(missing_ok=True)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """Read the model in a file that `save` wrote, as `from_bytes` does."""
        return cls._read(Path(path).read_bytes(), str(path))

    @classmethod
    def _read(cls, content: bytes, place: str) -> Self:
        """The model in `content`. Errors name `place` as where it came from."""
        fitted = saving.from_bytes(content, place)
        if fitted.name != cls._KIND:
            raise StateError(f"{place} must hold a {cls._KIND}, but holds a {fitted.name}")
        model = cls(**deepcopy(fitted.keywords))
        model._fitted = fitted
        return model

    @property
    def skipped(self) -> dict[str, int]:
        """How many rows were left out, by reason."""
        return {} if self._fitted is None else dict(self._fitted.skipped)

    @property
    def n_features_in_(self) -> int:
        """The number of axes, once fitted."""
        if self._fitted is None:
            raise AttributeError("n_features_in_")
        return self._fitted.axes

    @property
    def feature_names_in_(self) -> NDArray[np.object_]:
        """The axes' names, once fitted, if they were named."""
        if self._fitted is None or not self._fitted.by_name:
            raise AttributeError("feature_names_in_")
        return np.array(self._fitted.settings.x, object)

    def __sklearn_is_fitted__(self) -> bool:
        return self._fitted is not None

    def __getstate__(self) -> dict[str, Any]:
        # The engine knows its arrays by address, so a copy of it would write into the original's.
        return vars(self) | {"_fitted": self._fitted and saving.to_bytes(self._fitted), "_surface": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _fitted=state["_fitted"] and saving.from_bytes(state["_fitted"], "the copy"))

    def _learnt(self) -> Fitted:
        if self._fitted is None:
            raise InputError(f"this {self._KIND} has seen no rows: call fit or partial_fit first")
        return self._fitted

    def _require_same_settings(self, fitted: Fitted) -> None:
        named = {name: given for name, given in self.get_params().items() if given is not None}
        now = Estimator.checked(fitted.fields | named)
        if changed := [name for name, given in now if given != getattr(fitted.settings, name)]:
            raise SettingsError(
                f"{', '.join(changed)}: changed since the first rows; call fit to start afresh"
            )
        self._revised = False

    def _start(self, x: Data, y: Data) -> Fitted:
        """Nothing learnt yet, on axes that the settings name, or else the data."""
        keywords = self.get_params()
        names = keywords["x"]
        if names is None and (names := inputs.names_of(x)) and y is None:
            names = [name for name in names if name != keywords["y"]]
        axes = [f"x{axis}" for axis in range(len(inputs.split(x, "x")))] if names is None else names
        axes = [axes] if isinstance(axes, str) else list(axes)
        return Fitted(keywords, {"x": axes, "y": self._name_response(axes, y)}, by_name=names is not None)

    def _fold(self, fitted: Fitted, x: Data, y: Data, time: Data) -> None:
        if time is None and fitted.needs_time:
            raise InputError("time: must be given, since half_life is a duration")
        columns = self._columns(fitted, x, y)
        fitted.fold(columns, milliseconds_of(time, len(columns[0].codes)))

    def _name_response(self, axes: list[str], y: Data) -> str | None:
        raise NotImplementedError

    def _columns(self, fitted: Fitted, x: Data, y: Data) -> list[Column]:
        """One for each of the settings' readings."""
        return inputs.axes_of(x, fitted.settings.x, fitted.by_name)
