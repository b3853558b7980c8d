"""A chapter's parameters, and its results: checked against the book's, or kept apart from them."""

import ast
import hashlib
import json
import math
import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import pandas as pd

from mlc_core.book.claims import Finding
from mlc_core.book.released import findings_in_format_1
from mlc_core.book.show import literal
from mlc_core.errors import InputError
from mlc_core.files import write_text

FORMAT_VERSION = 2  # which adds a chapter's findings
RESULTS = Path(__file__).parent / "results"
TOLERANCE = 1.0  # a point, or one string: a near-tie can fall the other way on another processor


@dataclass(frozen=True)
class Run:
    """What a chapter left behind."""

    results: dict[str, Any]
    findings: list[Finding]
    origin: str  # in Markdown: the book's own run, or a rerun and how it differs
    is_book: bool


class Chapter:
    def __init__(self, name: str, namespace: Mapping[str, Any], **kinds: type) -> None:
        """`kinds` gives the type of each parameter, besides learner, seed and draws."""
        kinds = {"learner": str, "seed": int, "draws": int} | kinds
        for key in _injected(namespace):
            if key not in kinds:
                raise InputError(f"unknown parameter {key!r}: {name} takes {', '.join(kinds)}")
        self.name, self.parameters = name, {key: namespace[key] for key in kinds}
        for key, value in self.parameters.items():
            least = -math.inf if key == "seed" else 1
            if type(value) is not kinds[key] or (type(value) is int and value < least):
                wanted = "text" if kinds[key] is str else "a whole number"
                bound = " from 1 up" if kinds[key] is int and key != "seed" else ""
                raise InputError(f"the parameter {key} must be {wanted}{bound}, not {value!r}")
        book = _read(RESULTS / f"{name}.json")
        self.updating = os.environ.get("MLC_UPDATE_RESULTS") == "1"
        self.is_book = self.updating or book.get("parameters") == self.parameters
        self.book = book

    def record(self, results: Mapping[str, Any], findings: Sequence[Finding] | None = None) -> None:
        """With the book's parameters, fails unless the results are the book's. Else saves them."""
        stored: dict[str, Any] = {"version": 1, "parameters": self.parameters, "results": results}
        if findings is not None:
            stored |= {"version": FORMAT_VERSION, "findings": list(map(asdict, findings))}
        stored = json.loads(json.dumps(stored, default=_plain))
        if self.is_book and not self.updating:
            if differences := self._unlike_the_book(stored):
                examples = "; ".join(differences[:5])
                raise AssertionError(
                    f"{len(differences)} results differ from the book's: {examples}."
                    " If the weights or the code were meant to change, run `make results` in a"
                    " clone. A downloaded notebook needs the mlc_core of its own edition."
                )
            return
        folder = RESULTS if self.updating else self._rerun_folder()
        write_text(folder / f"{self.name}.json", json.dumps(stored, indent=1) + "\n")

    def _unlike_the_book(self, stored: dict[str, Any]) -> list[str]:
        differences = _differences(stored["results"], self.book["results"], self.name)
        if "findings" in stored:
            ours, theirs = (
                {f["wording"]: f for f in s.get("findings", [])} for s in (stored, self.book)
            )
            differences += _differences(ours, theirs, self.name)
        return differences

    def run_of(self, name: str) -> Run | None:
        """Another chapter's run with this learner and seed: a rerun if there is one."""
        book = _read(RESULTS / f"{name}.json")
        rerun = {} if self.is_book else _read(self._rerun_folder() / f"{name}.json")
        stored = rerun or book
        settings = stored.get("parameters", {})
        if any(settings.get(key) != self.parameters[key] for key in ("learner", "seed")):
            return None
        origin = (
            _describe_rerun(settings, book.get("parameters", {})) if rerun else "the book's run"
        )
        return Run(stored["results"], _findings(name, stored), origin, is_book=not rerun)

    def results_of(self, name: str) -> dict[str, Any]:
        run = self.run_of(name)
        return run.results if run else {}

    def findings_of(self, name: str) -> list[Finding]:
        """Another chapter's findings, each with its source. Untested, if it has not been run so."""
        if run := self.run_of(name):
            learner = self.parameters["learner"]
            return [
                replace(f, source=f"{literal(f.network or learner)}, {run.origin}")
                for f in run.findings
            ]
        why = f"run {name} with this learner and seed"
        asked = _findings(name, _read(RESULTS / f"{name}.json"))
        return [
            Finding(f.wording, f.theirs, None, "not tested", why_untested=why, source="no run")
            for f in asked
        ]

    def _rerun_folder(self) -> Path:
        learner = self.parameters["learner"]
        name, path = re.sub(r"[^\w.-]+", "_", learner)[-60:], Path(learner).expanduser()
        if path.is_file():  # new weights at an old path are another learner
            name += "-" + hashlib.sha256(path.read_bytes()).hexdigest()[:8]
        return Path("reruns", "results", f"{name}-seed{self.parameters['seed']}")


def _findings(name: str, stored: Mapping[str, Any]) -> list[Finding]:
    if "findings" not in stored:
        return findings_in_format_1(name, stored["results"])
    return [Finding(**finding) for finding in stored["findings"]]


def _describe_rerun(settings: Mapping[str, Any], books: Mapping[str, Any]) -> str:
    changed = {key: value for key, value in settings.items() if value != books.get(key)}
    smaller = any(
        key.endswith("draws") and value < books.get(key, 0) for key, value in changed.items()
    )
    changes = ", ".join(literal(f"{key}={value}") for key, value in changed.items())
    return f"**a {'smaller ' * smaller}rerun**" + (f" with {changes}" if changes else "")


def listed(networks: str) -> list[str]:
    """The names in a `networks` parameter."""
    names = [name.strip() for name in networks.split(",") if name.strip()]
    if not names:
        raise InputError("the parameter networks must name at least one learner")
    return names


def stored_measurement(name: str) -> dict[str, Any]:
    """What a benchmark last stored. The book shows these, since a build never trains."""
    return _read(RESULTS / f"{name}.json")["results"]


def store_measurement(name: str, results: Mapping[str, Any]) -> None:
    stored = {"version": 1, "results": results}
    write_text(RESULTS / f"{name}.json", json.dumps(stored, indent=1, default=_plain) + "\n")


def _injected(namespace: Mapping[str, Any]) -> list[str]:
    """The names that papermill has set. It only warns about one that the notebook doesn't have."""
    cells = [cell for cell in namespace.get("In", ()) if cell.startswith("# Parameters\n")]
    nodes = [node for cell in cells for node in ast.walk(ast.parse(cell))]
    return [n.id for n in nodes if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)]


def _read(path: Path) -> dict[str, Any]:
    if not path.exists():
        return {}
    stored = json.loads(path.read_text(encoding="utf-8"))
    if stored["version"] > FORMAT_VERSION:
        raise InputError(f"{path}: format {stored['version']} needs a newer mlc_core")
    return stored


def _plain(value: Any) -> Any:
    if isinstance(value, pd.Series):
        return {str(key): round(float(number), 4) for key, number in value.dropna().items()}
    return value.item()  # a numpy scalar


def _differences(found: Any, expected: Any, name: str) -> list[str]:
    if isinstance(found, dict) and isinstance(expected, dict):
        # By the book's keys: a notebook of an earlier edition may record more.
        return [
            d for k, v in expected.items() for d in _differences(found.get(k), v, f"{name}/{k}")
        ]
    numbers = type(found) in (int, float) and type(expected) in (int, float)
    same = abs(found - expected) <= TOLERANCE if numbers else found == expected
    return [] if same else [f"{name} is {found}, not {expected}"]
