"""An estimator's settings as a model's keywords, held the way scikit-learn expects."""

from inspect import Parameter, Signature
from typing import Any, Self

from streamsmooth.errors import SettingsError
from streamsmooth.settings.estimator import Estimator
from streamsmooth.settings.smoothing import Smoothing

_OF_RECORDS = ("stream", "max_streams", "expire_after", "where", "time", "time_format", "anomalies", "drift")
"""These pick records, sort them into streams or publish events. A model is one stream of given rows."""


def defaults() -> dict[str, Any]:
    """Every keyword. Unlike in a settings file `x` may be left out, since the data then name the axes."""
    return {
        name: None if field.is_required() else field.get_default(call_default_factory=True)
        for name, field in Estimator.model_fields.items()
        if name not in _OF_RECORDS
    }


KEYWORDS = frozenset(defaults())


def _check(settings: dict[str, Any]) -> None:
    """Refuse what is wrong whatever the data; the rest has to wait for the axes."""
    for name in settings.keys() & _OF_RECORDS:
        hint = "give times to fit or partial_fit" if name.startswith("time") else "choose its rows yourself"
        hint = "use streamsmooth fit or a worker" if name in ("anomalies", "drift") else hint
        raise SettingsError(f"{name}: is not for a model, which is one stream: {hint}")
    Smoothing.checked(
        {
            name: given
            for name, given in settings.items()
            if name in Smoothing.model_fields or name not in KEYWORDS
        }
    )


class Keywords:
    """Settings that are attributes, kept exactly as they were given."""

    __signature__ = Signature(
        [Parameter(name, Parameter.KEYWORD_ONLY, default=default) for name, default in defaults().items()]
    )

    def __init__(self, **settings: Any) -> None:
        _check(settings)
        vars(self).update(defaults() | settings)
        self._revised = False

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Every setting, by its keyword."""
        return {name: given for name, given in vars(self).items() if name in KEYWORDS}

    def set_params(self, **settings: Any) -> Self:
        """Change settings. They take effect at the next `fit`."""
        _check(settings)
        vars(self).update(settings, _revised=True)
        return self

    def __setattr__(self, name: str, value: Any) -> None:
        if name in KEYWORDS:
            self.set_params(**{name: value})
        else:
            super().__setattr__(name, value)

    def __repr__(self) -> str:
        usual = defaults()
        chosen = [
            f"{name}={given!r}"
            for name, given in self.get_params().items()
            if repr(given) != repr(usual[name])
        ]
        return f"{type(self).__name__}({', '.join(chosen)})"
