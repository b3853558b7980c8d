"""A user's own code, by a name that the user gave. A name found in a file never comes here."""

import importlib
import re
import sys
from pathlib import Path
from typing import Any

from mlc_core.errors import InputError, describe

NAME = re.compile(r"(\w[\w.]*):(\w+)")  # package.module:name


def imported(name: str, what: str, new: bool = False) -> Any:
    """An instance of the class, or, unless it must be `new`, the object itself."""
    if not (parts := NAME.fullmatch(name)):
        raise InputError(f"name a {what} as package.module:Class, not {name!r}")
    if str(Path.cwd()) not in sys.path:  # as `python -m` does, and an installed script doesn't
        sys.path.insert(0, str(Path.cwd()))
    try:
        found = getattr(importlib.import_module(parts[1]), parts[2])
        made = found() if isinstance(found, type) else found
    except Exception as error:
        raise InputError(f"can't load the {what} {name!r}: {describe(error)}") from error
    if not callable(getattr(made, "predict", None)):
        raise InputError(f"the {what} {name!r} has no predict method")
    if new and made is found:
        raise InputError(f"the {what} {name!r} is an object: name its class")
    return made
