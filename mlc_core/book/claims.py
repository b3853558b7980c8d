"""A claim of the paper, as the chapter that tests it defines it, and how it is judged."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from mlc_core.experiments.competence import MOST_UNREAD, is_unread

NEGLIGIBLE = 1.0  # points, or strings
DESCRIBED = 50.0  # the size taken for an effect that the paper draws but gives no number for
FEWEST_DRAWS = 20
TOLERANCE = 1.0  # a point, or one string: a near-tie can fall the other way on another processor
TOO_LITTLE = "too little to say"
NO_CLAIM = "no claim"  # in place of the paper's figure, for a question that only we ask
SHORT = {"smaller", "absent", "reversed"}  # the ways not to be replicated

Estimate = Mapping[str, float]  # estimate, low and high, and perhaps draws


def verdict(effect: Estimate, published: float = DESCRIBED) -> str:
    if effect["low"] >= published / 2:
        return "replicated"
    if effect["high"] >= published / 2:
        return "undecided"
    if effect["low"] > NEGLIGIBLE:
        return "smaller"
    return "reversed" if effect["high"] < -NEGLIGIBLE else "absent"


@dataclass(frozen=True)
class Finding:
    """A judged claim, in the form that is stored and shown."""

    wording: str
    theirs: str
    ours: Estimate | None  # the first run's
    verdict: str
    network: str = ""  # whose effect it is, if not the chapter's learner's
    why_untested: str = ""
    source: str = ""  # which chapter and run, once the ledger has collected it
    runs: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)  # estimates and verdicts
    figure: str = ""  # a link to what supports it
    main: bool = True  # else it stands under the last main one
    tolerance: float = TOLERANCE


@dataclass(frozen=True)
class Claim:
    wording: str
    theirs: float | str  # the paper's figure, or what it has in place of one
    effects: Mapping[str, Estimate]  # by training run. Each would be zero if the claim were false
    figure: str = ""
    main: bool = True
    network: str = ""
    why_untested: str = ""

    def judged(self, unread: Mapping[str, float] | None = None, published: bool = True) -> Finding:
        """`unread` is in percent, by run. Unless `published`, there is no figure to replicate."""
        runs = {
            name: _rounded(effect)
            | {"verdict": self._outcome(effect, (unread or {}).get(name, 0), published)}
            for name, effect in self.effects.items()
        }
        theirs = self.theirs if isinstance(self.theirs, str) else f"{self.theirs:.1f}"
        return Finding(
            self.wording,
            theirs if published else "",
            next(map(_rounded, self.effects.values()), None),
            _together([run["verdict"] for run in runs.values()]),
            self.network if runs else "",
            "" if runs else self.why_untested,
            runs=runs,
            figure=self.figure,
            main=self.main,
        )

    def _outcome(self, effect: Estimate, unread: float, published: bool) -> str:
        size = DESCRIBED if isinstance(self.theirs, str) else self.theirs
        if effect.get("draws", FEWEST_DRAWS) < FEWEST_DRAWS or unread > MOST_UNREAD:
            return TOO_LITTLE
        outcome = verdict(effect, size)
        if published and self.theirs != NO_CLAIM:
            return outcome
        if effect["low"] > NEGLIGIBLE:
            return "found"
        return "not found" if outcome in SHORT else "undecided"


def judge(claims: Iterable[Claim], trials: pd.DataFrame, published: bool = True) -> list[Finding]:
    """A network is judged only if most of its answers among these trials could be read."""
    unread = 100 * is_unread(trials).groupby(trials["learner"]).mean()
    return [claim.judged(unread.to_dict(), published) for claim in claims]


def _rounded(effect: Estimate) -> dict[str, Any]:
    return {key: round(float(effect[key]), 4) for key in ("estimate", "low", "high")}


def _together(verdicts: list[str]) -> str:
    counts = Counter(verdicts)
    each = ", ".join(f"{outcome} in {count}" for outcome, count in counts.items())
    summary = each if len(counts) > 1 else next(iter(counts), "not tested")
    if SHORT.isdisjoint(counts):
        return summary
    if SHORT.issuperset(counts):
        return f"not replicated: {summary}"
    return f"runs disagree: {summary}" if "replicated" in counts else summary
