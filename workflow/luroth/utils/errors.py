"""The exception type for user errors."""


class LurothError(ValueError):
    """Raised for invalid input data, parameters or configuration.

    The message identifies the invalid value and how to correct it. The command line prints it
    without a traceback.
    """
