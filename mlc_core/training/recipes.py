"""A recipe says how a network is made, and a trainer follows it a step at a time."""

from collections.abc import Sequence
from copy import deepcopy
from random import Random
from typing import Annotated, Any, ClassVar, Self

import torch
from pydantic import BaseModel, Field, ValidationError
from torch import nn
from torch.optim import AdamW, Optimizer

from mlc_core.errors import InputError
from mlc_core.language.episodes import Episode
from mlc_core.language.prior import Prior, sample_episode
from mlc_core.training.hardware import tune_memory
from mlc_core.training.soap import Soap
from mlc_core.training.weights import Network, build, load_tensors

Count = Annotated[int, Field(ge=1, description="a whole number from 1 up")]
Whole = Annotated[int, Field(ge=0, description="a whole number from 0 up")]
Amount = Annotated[float, Field(ge=0, allow_inf_nan=False, description="a number from 0 up")]
Switch = Annotated[bool, Field(description="true or false")]
Width = Annotated[int, Field(ge=1, le=2048, description="a whole number from 1 to 2048")]
Few = Annotated[int, Field(ge=1, le=64, description="a whole number from 1 to 64")]


class Trainer:
    """A step depends on its number and the state alone, which makes resuming exact."""

    def __init__(
        self, recipe: "Recipe", prior: Prior, seed: int, device: str, start: Network | None = None
    ) -> None:
        self.recipe, self.prior, self.seed = recipe, prior, seed
        tune_memory()
        torch.manual_seed(seed)
        self.model = deepcopy(start.model) if start else recipe.build()
        self.modules = nn.ModuleDict({"model": self.model}).to(device)  # all that is trained
        self.optimizers = recipe.optimizers(self.model)

    def step(self, step: int) -> float:
        torch.manual_seed(Random(f"dropout {self.seed} {step}").getrandbits(63))
        episodes = self.recipe.draw(self.prior, self.seed, step)
        self.model.train().zero_grad()
        loss = self.recipe.backward(self.model, episodes, step)
        nn.utils.clip_grad_norm_(self.model.parameters(), self.recipe.clip)
        self.update(step)
        return loss

    def update(self, step: int) -> None:
        for optimizer in self.optimizers.values():
            for group in optimizer.param_groups:
                group["lr"] = group.setdefault("peak", group["lr"]) * self.recipe.rate_share(step)
            optimizer.step()

    def state(self) -> dict[str, Any]:
        moments = {name: one.state_dict()["state"] for name, one in self.optimizers.items()}
        return {"weights": self.modules.state_dict(), **moments}

    def restore(self, state: dict[str, Any]) -> None:
        load_tensors(self.modules, state["weights"])
        for name, optimizer in self.optimizers.items():
            optimizer.load_state_dict(optimizer.state_dict() | {"state": state[name]})

    def close(self) -> None:
        """Stops any process that it started."""


class Recipe(BaseModel, frozen=True, extra="forbid"):
    """Trains a torch module that has `loss(episodes)` and `predict(tasks)`.

    The fields are what `--set` changes. A network's recipe overrides what it does differently.
    """

    name: ClassVar[str]
    network: ClassVar[Any]  # the module's class
    learner: ClassVar[type[Network]] = Network
    trainer: ClassVar[type[Trainer]] = Trainer
    warm_up: ClassVar[int] = 30  # steps
    steady_share: ClassVar[float] = 0.4  # of the steps, after which the rate falls to zero
    clip: ClassVar[float] = 1.0  # the gradient's greatest norm
    gigabytes: ClassVar[int] = 4  # the memory that a Slurm job asks for

    steps: Count = 16_000
    batch: Count = 8  # episodes a step
    rate: Amount = 0.001
    curve_points: Count = 10
    validation_episodes: Count = 200

    @classmethod
    def changed(cls, changes: Sequence[str]) -> Self:
        """With changes such as "steps=500"."""
        texts: dict[Any, Any] = dict(change.partition("=")[::2] for change in changes)
        try:
            return cls(**texts)
        except ValidationError as error:
            [key], fields = error.errors()[0]["loc"], cls.model_fields
            if key not in fields:
                known = ", ".join(fields)
                raise InputError(f"the {cls.name} recipe has no {key!r}: it has {known}") from None
            raise InputError(f"{key} is {fields[key].description}, not {texts[key]!r}") from None

    def check(self, prior: Prior, start: Network | None) -> None:
        """Refuses a run that can't work, before it begins."""
        if start:
            raise InputError(f"the {self.name} recipe starts from scratch, and takes no --from")
        self.build()

    def build(self) -> Any:
        """A new network, with random weights."""
        return build(self.network, self.model_dump())

    def draw(self, prior: Prior, seed: int, step: int) -> list[Episode]:
        rng = Random(f"{self.name} {seed} {step}")
        return [self.episode(rng, prior) for _ in range(self.batch)]

    def episode(self, rng: Random, prior: Prior) -> Episode:
        return sample_episode(rng, prior)

    def backward(self, model: Any, episodes: Sequence[Episode], step: int) -> float:
        loss = model.loss(episodes)
        loss.backward()
        return loss.item()

    def optimizers(self, model: Any) -> dict[str, Optimizer]:
        """Each at its peak rate."""
        return {"adam": AdamW(model.parameters(), self.rate, (0.9, 0.95), weight_decay=0.01)}

    def rate_share(self, step: int) -> float:
        falling = fade(step, self.steady_share * self.steps, self.steps)
        return min((step + 1) / self.warm_up, falling)

    def episodes_by(self, step: int) -> int:
        return step * self.batch


class SoapRecipe(Recipe, frozen=True):
    """SOAP for the linear layers that have no bias, and AdamW for everything else."""

    rate: Amount = 0.004  # for the matrices
    adam_rate: Amount = 0.005

    def optimizers(self, model: Any) -> dict[str, Optimizer]:
        layers = [layer for layer in model.modules() if isinstance(layer, nn.Linear)]
        matrices = [layer.weight for layer in layers if layer.bias is None]
        return {
            "soap": Soap(matrices, self.rate, (0.9, 0.99), 0.05, torch.float32),
            "adam": self.adam(model, matrices, betas=(0.9, 0.99)),
        }

    def adam(self, model: nn.Module, but: Sequence[torch.Tensor], **options: Any) -> AdamW:
        rest = [parameter for parameter in model.parameters() if parameter not in set(but)]
        return AdamW(rest, self.adam_rate, weight_decay=0, **options)


def fade(step: int, start: float, end: float) -> float:
    return 0.0 if step >= end else min(1.0, (end - step) / (end - start))
