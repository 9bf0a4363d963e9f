"""The errors that Offing raises on purpose."""


class InputError(ValueError):
    """A fault in your files, arrays or options.

    The message names the cause, and says what to do about it. The command line prints the message
    and exits with status 2.

    Examples
    --------
    >>> import offing
    >>> try:
    ...     offing.open_field("absent.nc")
    ... except offing.InputError as error:
    ...     print(error)
    No such file or folder: absent.nc
    """


class NoSuchData(InputError):
    """A file is readable, but does not hold the variable or the kind of data that is wanted."""


class NotDaily(InputError):
    """An input can be described but not forecast, because its time steps are not days."""


class Diverged(InputError):
    """A model's settings made its training or its forecasts diverge."""


class ServiceError(OSError):
    """A data service could not be reached, or refused a request.

    Trying again later often helps. It is an `OSError`, so a handler for failures of the network or
    the disk catches it too.

    Examples
    --------
    >>> import offing
    >>> issubclass(offing.ServiceError, OSError)
    True
    """
