"""A notebook's parameters, as papermill or a reader has set them."""

import ast
import math
from collections.abc import Mapping
from typing import Any

from mlc_core.errors import InputError

KINDS = {str: "text", int: "a whole number", bool: "True or False"}


def checked(chapter: str, namespace: Mapping[str, Any], kinds: dict[str, type]) -> dict[str, Any]:
    for key in _injected(namespace):
        if key not in kinds:
            raise InputError(f"unknown parameter {key!r}: {chapter} takes {', '.join(kinds)}")
    parameters = {key: namespace[key] for key in kinds}
    for key, value in parameters.items():
        least = -math.inf if key == "seed" else 1
        if type(value) is not kinds[key] or (type(value) is int and value < least):
            bound = " from 1 up" if kinds[key] is int and key != "seed" else ""
            wanted = KINDS[kinds[key]] + bound
            raise InputError(f"the parameter {key} must be {wanted}, not {value!r}")
    return parameters


def language_of(parameters: Mapping[str, Any]) -> str:
    return parameters.get("language", "gold")


def listed(networks: str) -> list[str]:
    """The names in a `networks` parameter."""
    names = [name.strip() for name in networks.split(",") if name.strip()]
    if not names:
        raise InputError("the parameter networks must name at least one learner")
    return names


def _injected(namespace: Mapping[str, Any]) -> list[str]:
    """The names that papermill has set. It only warns about one that the notebook doesn't have."""
    cells = [cell for cell in namespace.get("In", ()) if cell.startswith("# Parameters\n")]
    nodes = [node for cell in cells for node in ast.walk(ast.parse(cell))]
    return [n.id for n in nodes if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)]
