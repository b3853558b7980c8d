"""The networks, their recipes by name, and a learner from a file of weights."""

from importlib import import_module
from pathlib import Path

import torch

from mlc_core.errors import InputError, at
from mlc_core.networks.mlc.original_format import read_original
from mlc_core.networks.yours import YourRecipe
from mlc_core.training.hardware import check_device
from mlc_core.training.recipes import Recipe
from mlc_core.training.weights import Network, build, load_tensors, read_weights

FOLDERS = [  # each has a `recipes.py` that lists its `RECIPES`
    "mlc",
    "maml",
    "designed",
    "phrases",
]
RECIPES: dict[str, type[Recipe]] = {
    recipe.name: recipe
    for folder in FOLDERS
    for recipe in import_module(f"mlc_core.networks.{folder}.recipes").RECIPES
}


def load_network(path: Path, device: str = "cpu", yours: str = "") -> Network:
    """From a file of ours, or one of Lake and Baroni's checkpoints. `yours` names a class."""
    with path.open("rb") as file:
        is_safetensors = file.read(9)[8:] == b"{"  # a length, then JSON
    check_device(device)
    header, tensors = read_weights(path) if is_safetensors else read_original(path)
    ours = {recipe.network.architecture: recipe for recipe in RECIPES.values()}
    learner: type[Network]
    with at(path), torch.random.fork_rng(devices=[]):  # the caller's random state is left alone
        if yours:
            model, learner = YourRecipe(module=yours).build(), YourRecipe.learner
        elif recipe := ours.get(header.architecture):
            with at("its configuration can't be used"):
                model, learner = build(recipe.network, header.config), recipe.learner
        else:
            raise InputError(
                f"holds a network that we don't know, {header.architecture!r}."
                " If it is yours, name its class, as in --learner my_net:Net@PATH"
            )
        load_tensors(model, tensors)
        if not all(weight.isfinite().all() for weight in model.parameters()):
            raise InputError("some weights are not finite numbers")
    return learner(model.to(device).eval(), header.record)
