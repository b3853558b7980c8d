"""A chapter's trials and results: checked against the book's, or kept apart from them."""

import json
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from functools import cache
from typing import Any

import pandas as pd

from mlc_core.book import plots, stored
from mlc_core.book.claims import TOLERANCE, Claim, Finding
from mlc_core.book.parameters import checked, language_of, listed
from mlc_core.book.released import findings_in_format_1
from mlc_core.book.reruns import Rerun, describe
from mlc_core.book.show import literal, say
from mlc_core.book.stored import RESULTS
from mlc_core.evaluation import evaluate_each
from mlc_core.files import write_text
from mlc_core.interface import FAILURES
from mlc_core.language.episodes import Episode
from mlc_core.language.gold import GOLD
from mlc_core.language.language_files import read_language
from mlc_core.learners.cache import load_cached
from mlc_core.probes import Case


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
        self.name, self.parameters = name, checked(name, namespace, kinds)
        self.rerun, language = Rerun(self.parameters), language_of(self.parameters)
        self.language = GOLD if language == "gold" else read_language(language)
        self.book = stored.read(RESULTS / f"{name}.json")
        self.updating = os.environ.get("MLC_UPDATE_RESULTS") == "1"
        self.is_book = self.updating or self.book.get("parameters") == self.parameters
        self.load = cache(load_cached)
        self.trials: list[pd.DataFrame] = []
        plots.SHOWN.clear()

    def cast(self, runs: str, beside: str = "") -> tuple[list[str], list[str]]:
        """The networks on which claims are judged, and all that are shown. The learner is first.

        `runs` are judged together only if the learner is one of them.
        """
        learner, named = self.parameters["learner"], listed(runs)
        if self.parameters.get("quick"):
            named, beside = [learner], ""
        shown = list(dict.fromkeys([learner, *named, *(listed(beside) if beside.strip() else [])]))
        for name in shown:
            self.load(name)  # so that a wrong name stops the run now
        return [n for n in shown if n in named] if learner in named else [learner], shown

    def ask(
        self, names: str | Iterable[str], probe: Sequence[Case | Episode], section: str
    ) -> pd.DataFrame:
        """`evaluate` for each learner, in one table. A rerun saves it, as that `section`."""
        names = [names] if isinstance(names, str) else names
        return self.keep(evaluate_each({name: self.load(name) for name in names}, probe), section)

    def keep(self, trials: pd.DataFrame, section: str) -> pd.DataFrame:
        self.trials.append(trials.assign(section=section))
        return trials

    def judge(self, claims: Iterable[Claim]) -> list[Finding]:
        """A network is judged only if most of its answers in this chapter could be read."""
        unread = _unread(pd.concat(self.trials, ignore_index=True)) if self.trials else {}
        return [claim.judged(unread, published=self.language == GOLD) for claim in claims]

    def record(self, results: Mapping[str, Any], findings: Sequence[Finding] | None = None) -> None:
        """With the book's parameters, fails unless the results are the book's. Else saves them."""
        ours: dict[str, Any] = {"version": 1, "parameters": self.parameters, "results": results}
        if findings is not None:
            ours |= {"version": stored.FORMAT_VERSION, "findings": list(map(asdict, findings))}
        text = stored.as_json(ours)
        if self.is_book and not self.updating:
            if differences := self._unlike_the_book(json.loads(text)):
                examples = "; ".join(differences[:5])
                raise AssertionError(
                    f"{len(differences)} results differ from the book's: {examples}."
                    " If the weights or the code were meant to change, run `make results` in a"
                    " clone. A downloaded notebook needs the mlc_core of its own edition."
                )
            return
        if self.updating:
            write_text(RESULTS / f"{self.name}.json", text)
            return
        write_text(self.rerun.results_file(self.name), text)
        if self.trials or plots.SHOWN:
            folder = self.rerun.take_away(self.name, self.trials, plots.SHOWN)
            say(f"This rerun's trials and figures are in {literal(folder)}.")

    def _unlike_the_book(self, run: dict[str, Any]) -> list[str]:
        found = stored.differences(run["results"], self.book["results"], self.name, TOLERANCE)
        if "findings" in run:
            ours, theirs = (
                {f["wording"]: f for f in s.get("findings", [])} for s in (run, self.book)
            )
            found += stored.differences(ours, theirs, self.name, TOLERANCE)
        return found

    def run_of(self, name: str) -> Run | None:
        """Another chapter's run with this learner, seed and language: a rerun if there is one."""
        book = stored.read(RESULTS / f"{name}.json")
        rerun = {} if self.is_book else stored.read(self.rerun.results_file(name))
        run = rerun or book
        settings = run.get("parameters", {})
        if any(settings.get(key) != self.parameters[key] for key in ("learner", "seed")):
            return None
        if language_of(settings) != language_of(self.parameters):
            return None
        origin = describe(settings, book.get("parameters", {})) if rerun else "the book's run"
        return Run(run["results"], _findings(name, run), origin, is_book=not rerun)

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
        asked = _findings(name, stored.read(RESULTS / f"{name}.json"))
        untested: dict[str, Any] = {"ours": None, "runs": {}, "verdict": "not tested"}
        return [replace(f, **untested, why_untested=why, source="no run") for f in asked]


def _unread(trials: pd.DataFrame) -> dict[str, float]:
    """In percent, by learner. A row of colours that ran on past the right length is just wrong."""
    prediction, target = (trials[column].fillna("") for column in ("prediction", "target"))
    ran_on = ~prediction.str.startswith('"') & (prediction.str.count(" ") > target.str.count(" "))
    unread = trials["status"].isin(FAILURES) & ~ran_on
    return (100 * unread.groupby(trials["learner"]).mean()).to_dict()


def _findings(name: str, run: Mapping[str, Any]) -> list[Finding]:
    if "findings" not in run:
        return findings_in_format_1(name, run["results"])
    return [Finding(**finding) for finding in run["findings"]]
