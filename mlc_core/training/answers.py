"""The `answers` recipe: the network is told the right outputs, and nothing else."""

from dataclasses import asdict
from typing import Any

import torch
from torch import nn

from mlc_core.network.model import Config, Transformer
from mlc_core.training.initialisation import initialise_near_far_near
from mlc_core.training.packed_trainer import PackedTrainer
from mlc_core.training.recipes import AnswersRecipe, Growth


class AnswersTrainer(PackedTrainer):
    recipe: AnswersRecipe

    def __init__(self, recipe: AnswersRecipe, prior: str, seed: int, device: str) -> None:
        torch.manual_seed(seed)
        model = Transformer(Config())
        if recipe.aimed_start:
            initialise_near_far_near(model)
        super().__init__(nn.ModuleDict({"model": model}).to(device), recipe, prior, seed)
        self.growth = Growth()

    def step(self, step: int) -> float:
        loss, copied = self.learn(step, self.recipe.stage(step, self.growth))
        self.growth = self.growth.after(step, copied, self.recipe.gate)
        return loss

    def state(self) -> dict[str, Any]:
        return super().state() | {"growth": asdict(self.growth)}

    def restore(self, state: dict[str, Any]) -> None:
        super().restore(state)
        self.growth = Growth(**state["growth"])
