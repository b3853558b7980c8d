"""A user's own network, trained as ours are."""

from random import Random
from typing import Any

from torch import Tensor, nn

from mlc_core.errors import InputError, describe
from mlc_core.evaluation import evaluate
from mlc_core.importing import imported
from mlc_core.language.prior import Prior, sample_episode
from mlc_core.training.recipes import Recipe
from mlc_core.training.weights import Network


class YourNetwork(Network):
    @property
    def fingerprint(self) -> str:
        """None: its answers depend on code that we can't see, as well as on its weights."""
        return ""


class YourRecipe(Recipe, frozen=True):
    name, learner = "yours", YourNetwork
    module: str  # as the user named it: package.module:Class

    def build(self) -> Any:
        if not isinstance(model := imported(self.module, "network", new=True), nn.Module):
            raise InputError(f"the network {self.module!r} is not a torch.nn.Module")
        return model

    def check(self, prior: Prior, start: Network | None) -> None:
        """Tries both methods, so that a slip shows now, and not at the curve's first point."""
        super().check(prior, start)
        model, episodes = self.build(), [sample_episode(Random(n), prior) for n in range(2)]
        try:
            loss = model.loss(episodes)
        except Exception as error:
            raise InputError(f"{self.module}: loss(episodes) failed: {describe(error)}") from error
        if not (isinstance(loss, Tensor) and loss.numel() == 1 and loss.requires_grad):
            raise InputError(f"{self.module}: loss must give one number, as a tensor with gradient")
        evaluate(self.learner(model.eval()), episodes)
