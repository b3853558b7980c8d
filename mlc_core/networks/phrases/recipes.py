"""Trains the network that builds phrases, on right answers alone."""

import hashlib
from dataclasses import asdict
from random import Random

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


class WideRecipe(PhrasesRecipe, frozen=True):
    """The wide form, on the prior's languages and on others with new kinds of rule."""

    name = "phrases-wide"
    wide: Switch = True
    usual: Amount = 0.35  # the share of episodes that are the prior's own

    def draw(self, prior: Prior, seed: int, step: int) -> list[Episode]:
        rng = Random(f"{self.name} {seed} {step}")
        samplers = (sample_episode, wide_episode)
        return [samplers[rng.random() >= self.usual](rng, prior) for _ in range(self.batch)]


RECIPES = [PhrasesRecipe, WideRecipe]
