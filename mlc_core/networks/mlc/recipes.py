"""The recipes for MLC's transformer: their settings, and which scaffolds stand at each step."""

from dataclasses import replace
from random import Random
from typing import Annotated, ClassVar

from pydantic import Field

from mlc_core.errors import InputError
from mlc_core.interface import prior_of
from mlc_core.language.episodes import Episode
from mlc_core.language.prior import Prior
from mlc_core.networks.mlc.fast.batches import Growth, Stage, arrange
from mlc_core.networks.mlc.fast.hints import MAX_LENGTH
from mlc_core.networks.mlc.fast.recipe import Batch, PackedRecipe
from mlc_core.networks.mlc.original_recipe import OriginalRecipe
from mlc_core.networks.mlc.transformer import Transformer
from mlc_core.networks.mlc.wider import wider_episode
from mlc_core.training.recipes import Amount, Count, Whole, fade
from mlc_core.training.weights import Network

Probability = Annotated[float, Field(ge=0, le=1, description="a number from 0 to 1")]
SMOOTHING = 0.1  # the newest step's weight in the running share of right copies


class AnswersRecipe(PackedRecipe, frozen=True):
    """The only loss is on the answers, to queries drawn as the prior draws them."""

    name = "answers"
    steady_share = 0.5
    gate: Amount = 0.6  # the study set grows when this share of it is copied rightly
    extra_queries: Whole = 14  # in place of three study examples
    extra_from: Whole = 4000

    def scaffolds(self, step: int, growth: Growth, full: int) -> Stage:
        # Two layers must learn where an example ends. With the second left free instead, most runs
        # never learn the order of a rule's arguments.
        stage = Stage(growth.study_size, self.penalty, penalised_layers=(0, 1))
        if growth.study_size < full:
            return stage
        left = fade(step - growth.since, self.penalty_steps / 6, self.penalty_steps)
        extra = self.extra_queries if step >= self.extra_from else 0
        return replace(stage, penalty=self.penalty * left**2, extra_queries=extra)

    def grow(self, growth: Growth, step: int, copied: float) -> Growth:
        copying = growth.copying + SMOOTHING * (copied - growth.copying)
        if copying < self.gate:
            return replace(growth, copying=copying)
        return Growth(growth.study_size + 1, 0.0, step + 1)


class BiasesRecipe(AnswersRecipe, frozen=True):
    """The same, with the targets of Lake and Baroni's model that imitates people's errors."""

    name = "biases"
    biased = True


class FurtherRecipe(AnswersRecipe, frozen=True):
    """Fine-tunes a finished run of `answers`. Of its scaffolds, only the extra queries remain."""

    name = "further"
    steady_share = 0.1
    width: ClassVar[int]  # type: ignore[misc]  # not settings: the network keeps its size
    heads: ClassVar[int]  # type: ignore[misc]
    layers: ClassVar[int]  # type: ignore[misc]
    steps: Count = 5000
    half_batch_steps: Whole = 0
    rate: Amount = 0.0012
    adam_rate: Amount = 0.0009
    penalty: Amount = 0.0
    extra_from: Whole = 0
    curve_points: Count = 5

    def check(self, prior: Prior, start: Network | None) -> None:
        start = _start_of(self.name, prior, start)
        if start.record.get("recipe", {}).get("name") not in ("answers", "further"):
            raise InputError("only a run of answers or further is trained further")


class WiderRecipe(PackedRecipe, frozen=True):
    """Fine-tunes a transformer on longer rules and longer queries, with answers alone."""

    name = "wider"
    steady_share = 0.3
    width: ClassVar[int]  # type: ignore[misc]  # not settings: the network keeps its size
    heads: ClassVar[int]  # type: ignore[misc]
    layers: ClassVar[int]  # type: ignore[misc]
    aimed_start: ClassVar[bool]  # type: ignore[misc]  # nor are the scaffolds
    penalty: ClassVar[float]  # type: ignore[misc]
    penalty_steps: ClassVar[int]  # type: ignore[misc]
    steps: Count = 9000
    batch: Batch = 16
    half_batch_steps: Whole = 0
    rate: Amount = 0.0016
    adam_rate: Amount = 0.0012
    widened: Probability = 0.5  # that one rule has a length from 1 to 12
    repeating: Probability = 0.7  # that this rule is made to repeat one argument
    long_queries: Whole = 12
    curve_points: Count = 6

    def check(self, prior: Prior, start: Network | None) -> None:
        _start_of(self.name, prior, start)

    def draw_episode(self, rng: Random, prior: Prior, stage: Stage) -> Episode:
        episode = wider_episode(rng, prior, self.widened, self.repeating, self.long_queries)
        return arrange(rng, episode, self.packed)


class FastRecipe(PackedRecipe, frozen=True):
    """An auxiliary loss teaches the hidden layers the interpreter's steps, on long queries."""

    name = "fast"
    steady_share = 0.3
    hinted = True
    half_batch_steps: Whole = 2500
    curriculum_steps: Whole = 400
    penalty_steps: Whole = 600
    hint_weight: Amount = 1.0
    long_queries: Whole = 8
    curve_points: Count = 24

    def check(self, prior: Prior, start: Network | None) -> None:
        super().check(prior, start)
        if (self.layers, prior.longest_input, prior.longest_output) != (3, MAX_LENGTH, MAX_LENGTH):
            needs = f"3 layers on each side, and strings of up to {MAX_LENGTH}"
            raise InputError(f"the fast recipe needs {needs}: use the answers recipe")

    def scaffolds(self, step: int, growth: Growth, full: int) -> Stage:
        growing = step < self.curriculum_steps
        penalty_left = fade(step, self.penalty_steps / 5, self.penalty_steps)
        hints_left = fade(step, self.plain_from / 2, self.plain_from)
        study_size = 1 + (full - 1) * step // self.curriculum_steps if growing else full
        return Stage(
            study_size=study_size,
            penalty=self.penalty * penalty_left**2,
            hint_weight=self.hint_weight * hints_left,
            long_queries=0 if growing else self.long_queries,
        )


def _start_of(recipe: str, prior: Prior, start: Network | None) -> Network:
    """Return the network to fine-tune, or say why it won't do."""
    if not start:
        raise InputError(f"the {recipe} recipe fine-tunes a network: name one, as in --from mlc")
    if not isinstance(start.model, Transformer):
        raise InputError(f"the {recipe} recipe fine-tunes only MLC's transformer, such as mlc")
    if prior_of(start) not in (prior, None):
        raise InputError("the network that --from names was trained on another prior: give --prior")
    return start


RECIPES = [AnswersRecipe, FurtherRecipe, WiderRecipe, BiasesRecipe, FastRecipe, OriginalRecipe]
