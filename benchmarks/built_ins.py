"""The ablation of `phrases`: takes one inductive bias at a time away from it. It is resumable."""

from math import isnan
from pathlib import Path
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from mlc_core import evaluate
from mlc_core.book.stored import store_measurement
from mlc_core.experiments import comparison
from mlc_core.language.prior import Prior
from mlc_core.networks.designed.recipes import DesignedRecipe
from mlc_core.networks.encoder.batch import NAMES, TokenBatch
from mlc_core.networks.encoder.layers import linear
from mlc_core.networks.phrases.network import Phrases, PhrasesConfig
from mlc_core.networks.phrases.recipes import PhrasesRecipe
from mlc_core.training.recipes import Recipe
from mlc_core.training.run import Run
from mlc_core.training.weights import read_weights

FOLDER = Path("runs", "built-ins")
SEEDS = (0, 1)
SIZE = 12  # of the comparison's samples
SHORT: dict[str, Any] = {"steps": 600, "curve_points": 2, "validation_episodes": 20}
CHOICES = 3  # for a slot of a pattern: the left side, the right side, or stop


class Named(Phrases):
    """Also gives each word and colour an embedding of its name."""

    ignores_names = False

    def __init__(self, config: PhrasesConfig) -> None:
        super().__init__(config)
        self.names = nn.Embedding(1 + len(NAMES), config.width)

    def embed(self, study: TokenBatch) -> Tensor:
        return super().embed(study) + self.names(study.names.flatten()[study.entries])


class Slots(nn.Module):
    """Predicts a pattern of fixed length from the mean of a word's vectors."""

    def __init__(self, width: int) -> None:
        super().__init__()
        slots = nn.Linear(2 * width, CHOICES * (Prior.longest_output + 1))
        self.head = nn.Sequential(linear(width, 2 * width), nn.GELU(), slots)

    def forward(self, study: TokenBatch, states: Tensor, *_: Tensor) -> Tensor:
        tokens = study.flat(states)  # (tokens, width)
        symbol_of = study.entries[:, None].expand_as(tokens)
        empty = tokens.new_zeros(study.names.numel(), tokens.shape[1])
        means = empty.scatter_reduce(0, symbol_of, tokens, "mean", include_self=False)
        scores = self.head(means).view(*study.names.shape, -1, CHOICES)
        return scores.softmax(3)  # (tasks, symbols, slots, choices)


class NamedRecipe(PhrasesRecipe, frozen=True):
    network = Named


class SlotsRecipe(PhrasesRecipe, frozen=True):
    def build(self) -> Any:
        model = super().build()
        model.patterns = Slots(self.width)
        return model


class Row(NamedTuple):
    recipe: Recipe
    change: str
    prediction: str  # made before the run
    is_trained: bool = True


ROWS = {
    "whole": Row(
        PhrasesRecipe(**SHORT),
        "Nothing. This is the whole model, trained briefly.",
        "It gets 99% or more on each of the three levels.",
    ),
    "sees names": Row(
        NamedRecipe(**SHORT),
        "The network is also told each word's and each colour's name.",
        "Some answers change with the labels, but all three levels stay above 90%.",
    ),
    "short patterns": Row(
        SlotsRecipe(**SHORT),
        "The network is simplified, so that a pattern can have at most eight items.",
        "It fails Level 3: it gets nothing right with 9 repeats or more, and under 90% with 2 to 8."
        " It passes Level 2, and stays above 90% on Level 1.",
    ),
    "no parser": Row(
        DesignedRecipe(**SHORT),
        "A neural decoder writes the answer, in place of the parser. This is `designed`, trained"
        " briefly.",
        "It fails Level 1, with under 30% on longer strings, and passes Level 2. It is not"
        " competent after so few steps.",
    ),
    "random weights": Row(
        PhrasesRecipe(),
        "The network is not trained, and there is no search.",
        "It gets under 5% on validation and on Levels 1 and 3. It passes Level 2, with wrong"
        " answers.",
        is_trained=False,
    ),
}


def measure(name: str, seed: int) -> dict[str, float | None]:
    """Train one row's run, unless that is done, and return its percentages."""
    recipe = ROWS[name].recipe
    torch.manual_seed(seed)  # these are the weights from which training begins
    model = recipe.build()
    if ROWS[name].is_trained:
        run = Run(FOLDER / f"{name.replace(' ', '-')}-{seed}", recipe, seed=seed)
        _, tensors = read_weights(run.train())
        model.load_state_dict(tensors)
    learner = recipe.learner(model.eval())
    trials = evaluate(learner, comparison.probe(learner, SIZE))
    scores = comparison.scores(learner, trials)
    # Level 2 has no score where every answer is blank.
    estimates = {test: score["estimate"] for test, score in scores.items()}
    return {test: None if isnan(value) else value for test, value in estimates.items()}


def main() -> None:
    torch.set_flush_denormal(True)
    results = {}
    for name, row in ROWS.items():
        runs = [measure(name, seed) for seed in SEEDS]
        results[name] = {"change": row.change, "prediction": row.prediction, "runs": runs}
    store_measurement("built-ins", results)


if __name__ == "__main__":
    main()
