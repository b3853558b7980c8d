"""The one interface through which every model is tested."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, Protocol

from mlc_core.language.episodes import Task
from mlc_core.language.grammar import Symbols

FAILURES = ("unknown-symbol", "truncated", "unparseable")


@dataclass(frozen=True)
class Output:
    """An answer, or as much of one as the learner had when `failure` stopped it."""

    symbols: Symbols
    failure: Literal["unknown-symbol", "truncated", "unparseable"] | None = None


Answer = Output | str | Sequence[str]


class Learner(Protocol):
    def predict(self, tasks: Sequence[Task]) -> Sequence[Sequence[Answer]]:
        """For each task, an answer for each query: its colours, free text, or an Output."""
        ...
