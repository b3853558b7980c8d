"""What is measured on each rung of the ladder of repairs, whether in a chapter or a benchmark."""

from typing import Any

import pandas as pd

from mlc_core.evaluation import evaluate
from mlc_core.interface import Learner
from mlc_core.intervals import accuracy, across_strings
from mlc_core.probes import longer_than_training, repetition_probe, validation_probe
from mlc_core.reporting.card import Card

EPISODES_A_DRAW = 20
REPEATS = (1, 1), (2, 8), (9, 12), (13, 16), (17, 20)


def measure_rung(learner: Learner, card: Card) -> dict[str, Any]:
    """Its report card, with more validation episodes and up to 20 repeats.

    Level 1's intervals resample strings, since to some rungs all labels are one problem.
    """
    seed, draws = card.suite.seed, int(card.suite.size)
    validation = evaluate(learner, validation_probe(EPISODES_A_DRAW * draws, seed))
    scores = {"validation": accuracy(validation)}

    strings = card.trials.query("part == 'strings'")
    right = strings.pivot(index="episode", columns="input", values="correct")
    longer = right.columns.map(longer_than_training).to_numpy(bool)
    scores["familiar strings"] = across_strings(right.loc[:, ~longer])
    scores["longer strings"] = across_strings(right.loc[:, longer])
    for change in "relabelled", "reordered":
        scores[change] = card.scores.loc["Level 2", f"same answer, {change}"].drop("unread")

    beyond = evaluate(learner, repetition_probe(range(13, 21), draws // 2, seed))
    repeats = pd.concat([card.trials.query("part == 'repetition'"), beyond])
    for least, most in REPEATS:
        chosen = repeats[(repeats["task"] == "generalize") & repeats["n"].between(least, most)]
        scores["1 repeat" if most == 1 else f"{least} to {most} repeats"] = accuracy(chosen, "draw")
    by_n = 100 * repeats.groupby(["task", "n"])["correct"].mean()
    return {"scores": scores, "curves": {task: by_n[task] for task in ("generalize", "copy")}}
