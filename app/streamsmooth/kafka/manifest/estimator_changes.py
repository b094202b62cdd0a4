"""Estimators that the settings add to the manifest or remove from it, and what users are told of that."""

from collections.abc import Iterator

from streamsmooth.errors import SettingsError
from streamsmooth.kafka.manifest.fixed_settings import changes
from streamsmooth.kafka.manifest.record import Manifest
from streamsmooth.settings.service import Settings


def refuse_renames(settings: Settings, stored: Manifest) -> None:
    """Raise if an estimator would give way to its own twin, which is most likely its name misspelt."""
    lines = [
        f"estimators.{new}: has the settings of {old}, which is no longer in the file. Sums cannot be "
        f"renamed, so those of {old} would be deleted; nothing was changed. To keep them, call it {old} "
        f"again. To replace it, start once with both {old} and {new}, and then remove {old}."
        for old in _removed(settings, stored)
        for new in _added(settings, stored)
        if not any(changes(stored.estimators[old].fixed_settings, settings.estimators[new]))
    ]
    if lines:
        raise SettingsError("\n".join(lines))


def removals(settings: Settings, stored: Manifest) -> Iterator[str]:
    """What each removal loses."""
    for name in _removed(settings, stored):
        yield (
            f"estimators.{name} is no longer in the settings, so all its sums are deleted. Putting it back "
            f"rebuilds at most what {stored.estimators[name].topic} still holds. Its event topics are left"
        )


def additions(settings: Settings, stored: Manifest) -> Iterator[str]:
    """Where each new estimator starts."""
    for name in _added(settings, stored):
        estimator = settings.estimators[name]
        counted = "all that it still holds" if estimator.start == "earliest" else "only later records"
        again = ". The sums from before its removal do not come back" if name in stored.retired else ""
        yield (
            f"estimators.{name} is new, and begins at the {estimator.start} offsets of {estimator.topic}, "
            f"counting {counted}{again}"
        )


def _removed(settings: Settings, stored: Manifest) -> list[str]:
    return [name for name in stored.estimators if name not in settings.estimators]


def _added(settings: Settings, stored: Manifest) -> list[str]:
    return [name for name in settings.estimators if name not in stored.estimators]
