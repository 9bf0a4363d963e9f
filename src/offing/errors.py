"""The one error that Offing raises on purpose."""


class InputError(ValueError):
    """A fault in the user's files, arrays or options. The message names its cause."""
