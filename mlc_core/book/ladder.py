"""What is measured on each rung of the ladder of repairs, whether in a chapter or a benchmark."""

from typing import Any

from mlc_core.evaluation import evaluate
from mlc_core.experiments import level_3
from mlc_core.interface import Learner
from mlc_core.probes import repetition_probe
from mlc_core.reporting.card import Card

FURTHER = {"13 to 16 repeats": range(13, 17), "17 to 20 repeats": range(17, 21)}
MOST_DRAWS = 6  # for those: the answers are long, and so are slow to write


def measure_rung(learner: Learner, card: Card) -> dict[str, Any]:
    """Its report card's rows, as `section: measure`, and Level 3 up to 20 repeats."""
    scores = {": ".join(name): row.drop("unread") for name, row in card.scores.iterrows()}
    draws = min(MOST_DRAWS, int(card.suite.size) // 2)
    probe = repetition_probe(range(13, 21), draws, card.suite.seed)
    trials = evaluate(learner, [case for case in probe if case.columns["task"] == "generalize"])
    for name, some in FURTHER.items():
        scores[f"Level 3: {name}"] = level_3.score(level_3.select(trials, "generalize", some))
    return {"scores": scores}
