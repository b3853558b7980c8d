"""A claim of the paper, as the chapter that tests it defines it, and what was found."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

NEGLIGIBLE = 1.0  # points, or strings
DESCRIBED = 50.0  # the size taken for an effect that the paper draws but gives no number for

Estimate = Mapping[str, float]  # estimate, low and high


def verdict(effect: Estimate, published: float = DESCRIBED) -> str:
    if effect["low"] >= published / 2:
        return "replicated"
    return "partly" if effect["low"] > NEGLIGIBLE else "not replicated"


@dataclass(frozen=True)
class Finding:
    """A judged claim, in the form that is stored and shown."""

    wording: str
    theirs: str
    ours: Estimate | None
    verdict: str
    network: str = ""  # whose effect it is, if not the chapter's learner's
    why_untested: str = ""
    source: str = ""  # which chapter and run, once the ledger has collected it


@dataclass(frozen=True)
class Claim:
    wording: str
    theirs: float | str  # the paper's figure, or what it has in place of one
    effect: Estimate | None  # would be zero if the claim were false; None if it was not tested
    rule: Callable[[Estimate, float], str] = verdict
    lower_bound: bool = False  # whether their figure is only that
    network: str = ""
    why_untested: str = ""

    def judged(self) -> Finding:
        if isinstance(self.theirs, str):
            size, theirs = DESCRIBED, self.theirs
        else:
            size, theirs = self.theirs, "at least " * self.lower_bound + f"{self.theirs:.1f}"
        if self.effect is None:
            return Finding(self.wording, theirs, None, "not tested", "", self.why_untested)
        ours = {key: round(float(self.effect[key]), 4) for key in ("estimate", "low", "high")}
        return Finding(self.wording, theirs, ours, self.rule(ours, size), self.network)
