"""Input that can't be used, and a user's exception in one line."""

from pathlib import Path


class InputError(ValueError):
    """A file, name or argument can't be used. The message is one line that names the cause."""


def describe(error: Exception) -> str:
    """An exception from a user's code, in one line that says where it was raised."""
    frame = error.__traceback__
    while frame and frame.tb_next:
        frame = frame.tb_next
    file = frame.tb_frame.f_code.co_filename if frame else "<"
    place = f" ({Path(file).name}:{frame.tb_lineno})" if frame and file[0] != "<" else ""
    return " ".join(f"{type(error).__name__}: {error}{place}".split())
