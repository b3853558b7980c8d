"""A chapter's parameters, as papermill or a reader has set them."""

import ast
from collections.abc import Mapping
from typing import Any

from mlc_core.book.show import literal, say
from mlc_core.errors import InputError, counted
from mlc_core.interface import FixedVocabulary
from mlc_core.language.gold import GOLD
from mlc_core.language.labels import too_many
from mlc_core.language.language_files import read_language
from mlc_core.learners.registry import is_ours, load_learner

KINDS = {str: "text", int: "a whole number", bool: "True or False"}


class Chapter:
    def __init__(self, name: str, namespace: Mapping[str, Any], **kinds: type) -> None:
        """`kinds` gives the type of each parameter, besides those that every chapter has."""
        kinds = {"learner": str, "seed": int, "draws": int, **kinds}
        kinds |= {"resume": bool, "restart": bool}
        if unknown := [key for key in _injected(namespace) if key not in kinds]:
            raise InputError(f"unknown parameter {unknown[0]!r}: {name} takes {', '.join(kinds)}")
        self.name = name
        self.parameters = {key: _checked(key, namespace[key], kind) for key, kind in kinds.items()}
        self.resume, self.restart = self.parameters.pop("resume"), self.parameters.pop("restart")
        language = self.parameters.get("language", "gold")
        self.language = GOLD if language == "gold" else read_language(language)

    def cast(self, runs: str, beside: str = "") -> tuple[list[str], list[str]]:
        """The networks on which claims are judged, and all that are shown. The learner is first.

        `runs` are judged together only if the learner is one of them.
        """
        learner, named = self.parameters["learner"], listed(runs)
        if self.parameters.get("quick"):
            named, beside = [learner], ""
        shown = list(dict.fromkeys([learner, *named, *(listed(beside) if beside.strip() else [])]))
        for name in shown[1:]:
            load_learner(name)  # so that a wrong name stops the run now
        shown = self.able(shown)
        if learner not in shown:
            raise InputError(f"{learner} can't take this language: choose phrases, say, as learner")
        return [n for n in shown if n in named] if learner in named else [learner], shown

    def able(self, names: list[str]) -> list[str]:
        """Those that can take the language."""
        cause = too_many(self.language.grammar)
        ours = filter(is_ours, names) if cause else ()
        unable = [name for name in ours if isinstance(load_learner(name), FixedVocabulary)]
        if unable:
            say(f"{', '.join(map(literal, unable))} can't take this language: {cause}.")
        return [name for name in names if name not in unable]


def listed(networks: str) -> list[str]:
    """The names in a `networks` parameter."""
    names = [name.strip() for name in networks.split(",") if name.strip()]
    if not names:
        raise InputError("the parameter networks must name at least one learner")
    return names


def _checked(key: str, value: Any, kind: Any) -> Any:
    if type(value) is not kind:
        raise InputError(f"the parameter {key} must be {KINDS[kind]}, not {value!r}")
    return counted(value, f"the parameter {key}") if kind is int and key != "seed" else value


def _injected(namespace: Mapping[str, Any]) -> list[str]:
    """The names that papermill has set. It only warns about one that the notebook doesn't have."""
    cells = [cell for cell in namespace.get("In", ()) if cell.startswith("# Parameters\n")]
    nodes = [node for cell in cells for node in ast.walk(ast.parse(cell))]
    return [n.id for n in nodes if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)]
