"""The ablation of `phrases`: takes one inductive bias at a time away from it. It is resumable."""

from math import isnan
from pathlib import Path
from typing import Any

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


UNTRAINED = "random weights"
RECIPES: dict[str, Recipe] = {  # the chapter "What it takes to pass" has our prediction for each
    "whole": PhrasesRecipe(**SHORT),
    "sees labels": NamedRecipe(**SHORT),
    "short patterns": SlotsRecipe(**SHORT),
    "no parser": DesignedRecipe(**SHORT),
    UNTRAINED: PhrasesRecipe(),
}


def measure(name: str, seed: int) -> dict[str, float | None]:
    """Train one version's run, unless that is done, and return its percentages."""
    recipe = RECIPES[name]
    torch.manual_seed(seed)  # these are the weights from which training begins
    model = recipe.build()
    if name != UNTRAINED:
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
    for name in RECIPES:
        results[name] = [measure(name, seed) for seed in SEEDS]
    store_measurement("built-ins", results)


if __name__ == "__main__":
    main()
