"""What Lake and Baroni's participants answered, and the two kinds of error that they favoured."""

from dataclasses import replace
from pathlib import Path

import pandas as pd

from mlc_core.language.gold import GOLD

COUNTS = Path(__file__).parent.parent / "published" / "people.csv"
UNSTUDIED = "OTHER"  # in the counts, any colour that no study example shows


def people_trials() -> pd.DataFrame:
    """A row for each answer to a gold query. The counts don't say who gave which."""
    counts = pd.read_csv(COUNTS, dtype={"answer": str}).rename(columns={"answer": "prediction"})
    trials = counts.loc[counts.index.repeat(counts.pop("people"))].reset_index(drop=True)
    targets = {" ".join(e.input): " ".join(e.output) for e in GOLD.episode().queries}
    trials["target"] = trials["input"].map(targets)
    correct = trials["prediction"] == trials["target"]
    return trials.assign(learner="people", episode=trials.index, correct=correct)


def is_one_to_one(string: str, answer: str) -> bool:
    """A disc for each word, with the content words right and in place."""
    words, discs = string.split(), answer.split()
    colour_of = GOLD.grammar.colour_of
    return len(words) == len(discs) and all(
        colour_of.get(word, disc) == disc for word, disc in zip(words, discs, strict=True)
    )


def is_iconic(string: str, answer: str) -> bool:
    """Right, but that `after` leaves its arguments in the order of the words."""
    rules = [replace(r, template=(0, 1)) if r.word == "after" else r for r in GOLD.grammar.rules]
    in_order = replace(GOLD.grammar, rules=tuple(rules))
    return in_order.interpret(tuple(string.split())) == tuple(answer.split())
