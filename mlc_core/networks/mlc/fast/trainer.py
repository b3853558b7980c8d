"""A step on packed episodes: two half batches, one in a second process if there are cores."""

import signal
from collections.abc import Sequence
from contextlib import suppress
from copy import copy
from dataclasses import asdict, replace
from functools import cached_property
from itertools import islice
from multiprocessing.connection import Connection
from random import Random
from typing import Annotated, Any, ClassVar

import torch
import torch.nn.functional as F
from pydantic import Field
from torch import Tensor

from mlc_core.language.episodes import Episode
from mlc_core.language.prior import Prior
from mlc_core.networks.mlc.fast.batches import Growth, Stage, draw_episode
from mlc_core.networks.mlc.fast.hints import HintHeads
from mlc_core.networks.mlc.fast.initialisation import initialise
from mlc_core.networks.mlc.fast.packed_forward import PackedForward
from mlc_core.networks.mlc.fast.packing import Packed, pack
from mlc_core.networks.mlc.original_recipe import TransformerRecipe
from mlc_core.networks.mlc.transformer import Transformer
from mlc_core.training import hardware
from mlc_core.training.recipes import Amount, Count, SoapRecipe, Switch, Trainer, Whole
from mlc_core.training.soap import Soap
from mlc_core.training.weights import Network

HINT_RATE = 0.005
SMALLEST = Growth()


def copied_share(episodes: Sequence[Episode], batch: Packed, logits: Tensor) -> float:
    """Of the queries that repeat a study example, the share with every symbol right."""
    right = iter((logits.argmax(-1) == batch.labels).tolist())
    copies = []
    for episode in episodes:
        for query in episode.queries:
            symbols = list(islice(right, len(query.output) + 1))
            if query in episode.study:
                copies.append(all(symbols))
    return sum(copies) / max(len(copies), 1)


class PackedTrainer(Trainer):
    recipe: "PackedRecipe"

    def __init__(
        self, recipe: Any, prior: Prior, seed: int, device: str, start: Network | None = None
    ) -> None:
        super().__init__(recipe, prior, seed, device, start)
        if recipe.hinted:
            self.modules["hints"] = hints = HintHeads(recipe.width).to(device)
            self.optimizers["adam"].add_param_group({"params": hints.parameters(), "lr": HINT_RATE})
        self.growth = Growth(prior.study_size) if start else SMALLEST
        # Each round draws episodes of its own.
        self.stream = f"{seed} after {start.fingerprint}" if start else str(seed)
        self.parameters = list(self.modules.parameters())
        sizes = [parameter.numel() for parameter in self.parameters]
        self.gradients = torch.zeros(2, sum(sizes), device=device)  # a row for each half batch
        self.device, self.pipe, self.threads = device, None, torch.get_num_threads()
        if device == "cpu" and self.threads > 1:
            self.threads //= 2
            context, twin = torch.multiprocessing.get_context("spawn"), copy(self)
            twin.optimizers = {}  # the tensors that it keeps move to memory that both share
            self.pipe, other_end = context.Pipe()
            self.helper = context.Process(target=twin.serve, args=[other_end], daemon=True)
            self.helper.start()
            other_end.close()
        for parameter, part in zip(self.parameters, self.gradients[0].split(sizes), strict=True):
            parameter.grad = part.view_as(parameter)

    @cached_property
    def forward(self) -> PackedForward:
        return PackedForward(self.model, hardware.precision(self.device), self.recipe.compile)

    def half(self, step: int, stage: Stage, half: int) -> tuple[float, float]:
        """Fills its row of the gradients. Returns the answers' loss, and the `copied_share`."""
        recipe, rng = self.recipe, Random(f"train {self.stream} {step} {half}")
        if step % 20 == 0:
            hardware.release_memory()
        count = (recipe.episodes_by(step + 1) - recipe.episodes_by(step) + half) // 2
        episodes = [draw_episode(rng, self.prior, stage, recipe.packed) for _ in range(count)]
        # A small study set is moved about, so that the later positions are trained too.
        shift = rng.randint(0, 9 * (self.prior.study_size - stage.study_size))
        batch, into = pack(episodes, self.model.config, shift, self.device), self.gradients[half]
        layers = range(self.model.config.encoder_layers)
        penalties = into.new_tensor([stage.penalty * (n in stage.penalised_layers) for n in layers])
        logits, states = self.forward(batch, penalties)
        loss = total = F.cross_entropy(logits, batch.labels)
        if stage.hint_weight:
            total = loss + stage.hint_weight * self.modules["hints"](states, episodes)
        gradients = torch.autograd.grad(total, self.parameters, materialize_grads=True)
        # Torch 2.9 gives an unused parameter zeros that themselves require a gradient.
        torch.cat([gradient.detach().flatten() for gradient in gradients], out=into)
        return loss.item(), copied_share(episodes, batch, logits)

    def serve(self, pipe: Connection) -> None:
        """The second process. It ends when the pipe closes, however the first one ends."""
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        hardware.tune_memory()
        with hardware.threads(self.threads), suppress(EOFError, ConnectionError):
            while True:
                pipe.send(self.half(*pipe.recv()))

    def step(self, step: int) -> float:
        stage = self.recipe.stage(step, self.growth, self.prior.study_size)
        if self.pipe:
            self.pipe.send((step, stage, 1))
        with hardware.threads(self.threads):
            first = self.half(step, stage, 0)
            second = self.pipe.recv() if self.pipe else self.half(step, stage, 1)
        gradient = self.gradients[0].add_(self.gradients[1])
        gradient /= gradient.norm().clamp(min=2)  # the halves' mean, clipped to a norm of 1
        self.update(step)
        if self.growth.study_size < self.prior.study_size:
            self.growth = self.recipe.grow(self.growth, step, (first[1] + second[1]) / 2)
        return (first[0] + second[0]) / 2

    def state(self) -> dict[str, Any]:
        return super().state() | {"growth": asdict(self.growth)}

    def restore(self, state: dict[str, Any]) -> None:
        super().restore(state)
        self.growth = Growth(**state["growth"])

    def close(self) -> None:
        if self.pipe:
            self.pipe.close()
            self.helper.join()


class PackedRecipe(SoapRecipe, TransformerRecipe, frozen=True):
    """What this trainer asks of a recipe. As it stands, it has no scaffolds."""

    trainer, warm_up = PackedTrainer, 50
    hinted: ClassVar[bool] = False
    biased: ClassVar[bool] = False
    steps: Count = 14_000
    batch: Annotated[int, Field(ge=4, description="a whole number from 4 up")] = 32
    half_batch_steps: Whole = 3000  # at first, more steps teach more than larger ones
    adam_rate: Amount = 0.003
    decay: Amount = 0.05
    soap: Switch = True  # else AdamW for the matrices too
    packed: Switch = True  # else one query for each encoding of the study examples
    aimed_start: Switch = True  # else torch's initialisation
    penalty: Amount = 6.0
    penalty_steps: Whole = 1200  # until the penalty has faded
    compile: Switch = True
    curve_points: Count = 14

    @property
    def plain_from(self) -> int:
        """The last tenth of the steps has the plain loss on the unchanged prior."""
        return self.steps * 9 // 10

    def stage(self, step: int, growth: Growth = SMALLEST, full: int = Prior.study_size) -> Stage:
        stage = self.scaffolds(step, growth, full) if step < self.plain_from else Stage(full)
        return replace(stage, biased=self.biased)

    def scaffolds(self, step: int, growth: Growth, full: int) -> Stage:
        return Stage(full)

    def grow(self, growth: Growth, step: int, copied: float) -> Growth:
        return growth

    def episodes_by(self, step: int) -> int:
        return step * self.batch - min(step, self.half_batch_steps) * (self.batch // 2)

    def build(self) -> Transformer:
        return initialise(super().build()) if self.aimed_start else super().build()

    def optimizers(self, model: Transformer) -> dict[str, torch.optim.Optimizer]:
        matrices = [p for p in model.transformer.parameters() if p.ndim == 2 and self.soap]
        adam = self.adam(model, matrices, betas=(0.9, 0.95), fused=True)
        if not self.soap:
            return {"adam": adam}
        dtype = hardware.precision(str(matrices[0].device))
        return {"adam": adam, "soap": Soap(matrices, self.rate, (0.95, 0.99), self.decay, dtype)}
