"""The `fast` recipe: the interpreter teaches the hidden layers too."""

import torch
from torch import nn

from mlc_core.network.model import Config, Transformer
from mlc_core.training.hints import HintHeads
from mlc_core.training.initialisation import initialise
from mlc_core.training.packed_trainer import PackedTrainer
from mlc_core.training.recipes import FastRecipe


class FastTrainer(PackedTrainer):
    recipe: FastRecipe

    def __init__(self, recipe: FastRecipe, prior: str, seed: int, device: str) -> None:
        torch.manual_seed(seed)
        model = Transformer(Config())
        if recipe.aimed_start:
            initialise(model)
        modules = nn.ModuleDict({"model": model, "hints": HintHeads(model.config.width)})
        super().__init__(modules.to(device), recipe, prior, seed)

    def step(self, step: int) -> float:
        loss, _ = self.learn(step, self.recipe.stage(step))
        return loss
