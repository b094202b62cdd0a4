"""The errors that users are meant to read. Each says whose fault it is and needs no traceback."""


class StreamsmoothError(Exception):
    """Something failed at run time."""

    exit_status = 1


class SettingsError(StreamsmoothError, ValueError):
    """A setting is wrong."""

    exit_status = 2


class InputError(StreamsmoothError, ValueError):
    """The data given cannot be used."""

    exit_status = 2


class StateError(StreamsmoothError):
    """Stored state cannot be used."""


class NewerStateError(StateError):
    """Stored state has a format that this release does not know. It may be sound, and must be kept."""
