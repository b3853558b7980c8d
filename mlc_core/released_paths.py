"""Every import path of a release goes on working. This table says where its names live now."""

import sys
from collections.abc import Sequence
from importlib import import_module
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from types import ModuleType
from typing import Any

MOVED = {
    "book.chapter": ["book.stored"],
    "book.plots": ["book.released"],
    "book.verdicts": ["book.claims"],
    "book.wrappers": ["learners.wrappers"],
    "commands": ["cli.commands"],
    "controls": ["learners.controls"],
    "episode_files": ["language.episode_files"],
    "episodes": ["language.episodes"],
    "evaluation": ["replies.answers"],
    "free_text": ["replies.free_text"],
    "gold": ["language.gold", "language.labels"],
    "grammar": ["language.grammar"],
    "induction": ["learners.induction"],
    "language_model": ["learners.language_model"],
    "learners": ["interface", "errors", "learners.registry"],
    "maml": [],
    "maml.adaptation": ["models.maml.adaptation"],
    "maml.encoding": ["models.own_symbols"],
    "maml.learner": ["learners.maml"],
    "maml.model": ["models.maml.pointer"],
    "network": [],
    "network.decoding": ["models.decoding"],
    "network.learner": ["learners.mlc"],
    "network.model": ["models.transformer", "models.tokens"],
    "network.original_format": ["models.original_format"],
    "network.weights": ["models.weights"],
    "prior": ["language.prior"],
    "training.attention": ["training.fast.attention"],
    "training.batches": ["training.fast.batches"],
    "training.fast": ["training.fast.hinted", "training.fast.trainer"],
    "training.hardware": ["models.hardware"],
    "training.hints": ["training.fast.hints"],
    "training.initialisation": ["training.fast.initialisation"],
    "training.packed_forward": ["training.fast.packed_forward"],
    "training.packing": ["training.fast.packing"],
    "training.recipes": ["training.fast.schedules"],
    "training.soap": ["training.fast.soap"],
}
# Constants that have since become settings.
RETIRED = {
    "files": {"MAX_TEXT_BYTES": 50_000_000},
    "network.model": {"HEADS": 8},
    "prior": {"MAX_LENGTH": 8, "STUDY_SIZE": 14, "QUERY_COUNT": 10},
    "reporting.card": {"UNREAD": 5},
    "training.initialisation": {"POSITION_DIMENSIONS": 56},
}


class _Released(ModuleType):
    """A module that looks for the names it lacks in their new homes."""

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") and name != "__all__":
            raise AttributeError(f"module {self.__name__!r} has no attribute {name!r}")
        old = self.__name__.removeprefix("mlc_core.")
        names: dict[str, Any] = dict(RETIRED.get(old, {}))
        for home in MOVED.get(old, ()):
            names |= vars(import_module(f"mlc_core.{home}"))
        if name == "__all__":
            return [name for name in names | vars(self) if not name.startswith("_")]
        return names[name] if name in names else old_submodule(self.__name__, name)


class _Loader(SourceFileLoader):
    def create_module(self, spec: ModuleSpec) -> ModuleType:
        return _Released(spec.name)

    def exec_module(self, module: ModuleType) -> None:
        if self.path:
            super().exec_module(module)


class _Finder:
    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        if not _is_old(name):
            return None
        spec = PathFinder.find_spec(name, path)
        if spec and spec.origin:  # it is still there, and has lost some names
            spec.loader = _Loader(name, spec.origin)
            return spec
        return ModuleSpec(name, _Loader(name, ""), is_package=True)


def _is_old(name: str) -> bool:
    package, _, rest = name.partition(".")
    return package == "mlc_core" and (rest in MOVED or rest in RETIRED)


def old_submodule(package: str, name: str) -> ModuleType:
    """For `mlc_core.grammar.WORDS` and the like, with no import of their own."""
    if not _is_old(f"{package}.{name}"):
        raise AttributeError(f"module {package!r} has no attribute {name!r}")
    return import_module(f"{package}.{name}")


sys.meta_path.insert(0, _Finder())
