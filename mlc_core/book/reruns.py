"""A run of a chapter with other parameters than the book's: where it goes, and what it leaves."""

import hashlib
import os
import re
from collections.abc import Mapping, Sequence
from importlib import metadata
from pathlib import Path
from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from mlc_core.book.parameters import language_of
from mlc_core.book.show import literal
from mlc_core.book.stored import as_json
from mlc_core.files import replacing, write_text
from mlc_core.reporting.tables import write_trials

PACKAGES = ("mlc-core", "torch", "numpy", "pandas", "scipy")


class Rerun:
    def __init__(self, parameters: Mapping[str, Any]) -> None:
        self.parameters = parameters
        # New weights at an old path are another learner.
        texts = [value for value in parameters.values() if isinstance(value, str)]
        names = dict.fromkeys(name.strip() for text in texts for name in (text, *text.split(",")))
        self.checksums = {
            name: hashlib.sha256(path.read_bytes()).hexdigest()[:8]
            for name in names
            if os.path.isfile(path := Path(name).expanduser())
        }

    def results_file(self, chapter: str) -> Path:
        """Chapters with the same learner, language and seed share a folder, for the ledger."""
        name, language = self._label(self.parameters["learner"]), language_of(self.parameters)
        if language != "gold":
            name += f"-on-{self._label(language)}"
        return Path("reruns", "results", f"{name}-seed{self.parameters['seed']}", f"{chapter}.json")

    def take_away(
        self, chapter: str, trials: Sequence[pd.DataFrame], figures: Sequence[Figure]
    ) -> Path:
        """Saves the trials and figures in a folder that other settings won't write over."""
        versions = {d.name: d.version for p in PACKAGES for d in metadata.distributions(name=p)}
        made_with = {"parameters": self.parameters, "files": self.checksums, "packages": versions}
        record = as_json({"version": 1, "chapter": chapter, **made_with})
        folder = Path("reruns", f"{chapter}-{hashlib.sha256(record.encode()).hexdigest()[:6]}")
        write_text(folder / "made-with.json", record)
        if trials:
            write_trials(pd.concat(trials, ignore_index=True), folder / "trials.csv")
        for number, figure in enumerate(figures, 1):
            with replacing(folder / f"figure-{number}.svg") as scratch:
                figure.savefig(scratch)
        return folder

    def _label(self, name: str) -> str:
        checksum = self.checksums.get(name)
        return re.sub(r"[^\w.-]+", "_", name)[-60:] + (f"-{checksum}" if checksum else "")


def describe(settings: Mapping[str, Any], books: Mapping[str, Any]) -> str:
    """How a rerun's parameters differ from the book's, in Markdown."""
    changed = {key: value for key, value in settings.items() if value != books.get(key)}
    smaller = "quick" in changed or any(
        key.endswith("draws") and value < books.get(key, 0) for key, value in changed.items()
    )
    changes = ", ".join(literal(f"{key}={value}") for key, value in changed.items())
    return f"**a {'smaller ' * smaller}rerun**" + (f" with {changes}" if changes else "")
