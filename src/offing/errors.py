"""The errors that Offing raises on purpose."""


class InputError(ValueError):
    """A fault in the user's files, arrays or options. The message names its cause."""


class Diverged(InputError):
    """A model's settings made its training or its forecasts blow up."""
