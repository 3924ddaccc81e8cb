"""The one error that is expected. Any other exception is a bug of ours."""


class InputError(Exception):
    """Bad usage or unusable input. The message names the cause and is shown to the user as it is."""
