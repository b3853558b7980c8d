"""Trains the network that builds phrases, on right answers alone."""

import hashlib
from collections.abc import Sequence
from dataclasses import asdict
from random import Random

import torch

from mlc_core.language.episodes import Episode
from mlc_core.language.prior import Prior, sample_episode
from mlc_core.networks.phrases.network import Phrases
from mlc_core.networks.phrases.wide_prior import wide_episode
from mlc_core.training.recipes import Amount, Count, Few, SoapRecipe, Switch, Whole, Width
from mlc_core.training.weights import Network


class PhrasesLearner(Network):
    @property
    def fingerprint(self) -> str:
        """With the configuration, since the same weights answer with or without settling."""
        both = super().fingerprint, asdict(self.model.config)
        return hashlib.sha256(repr(both).encode()).hexdigest()


class PhrasesRecipe(SoapRecipe, frozen=True):
    name, network, learner = "phrases", Phrases, PhrasesLearner
    steps: Count = 3_000
    width: Width = 64  # these three describe the network: see `PhrasesConfig`
    passes: Few = 4
    settling: Whole = 0

    def backward(self, model: Phrases, episodes: Sequence[Episode], step: int) -> float:
        torch.set_flush_denormal(True)  # the chart's least chances would double a step's time
        try:
            return super().backward(model, episodes, step)
        finally:
            torch.set_flush_denormal(False)


class WideRecipe(PhrasesRecipe, frozen=True):
    """The wide form, on the prior's languages and on others with new kinds of rule."""

    name = "phrases-wide"
    steps: Count = 6_000
    wide: Switch = True
    rereads: Switch = True
    usual: Amount = 0.5  # the share of episodes that are the prior's own

    def episode(self, rng: Random, prior: Prior) -> Episode:
        sample = sample_episode if rng.random() < self.usual else wide_episode
        return sample(rng, prior)


RECIPES = [PhrasesRecipe, WideRecipe]
