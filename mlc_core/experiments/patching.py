"""Activation patching: running MLC's transformer with a layer's output replaced.

A patch is a function from a layer's output to what the later layers get in its place. Patches are
given in a dict, under the names that `model.named_modules()` gives the layers.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import cached_property, partial
from random import Random

import pandas as pd
import torch
from torch import Tensor, nn

from mlc_core.language.episodes import Episode
from mlc_core.language.grammar import COLOURS, Symbols
from mlc_core.networks.mlc.tokens import IGNORED
from mlc_core.networks.mlc.transformer import Transformer, sinusoids
from mlc_core.probes import Case

Patch = Callable[[Tensor], Tensor]
Patches = Mapping[str, Patch]
ENCODER = "transformer.encoder"  # its output is all that the decoder sees of an episode
LONGEST_ANSWER = 14  # discs, after which `answers` stops waiting for EOS


class Patcher:
    """Runs a network on a fixed batch of episodes, each with one query, under any patches."""

    def __init__(self, model: Transformer, episodes: Sequence[Episode]) -> None:
        self.model = model
        self.source, self.padding, self.target, self.labels = model.tensors(episodes)

    def output(self, layer: str) -> Tensor:
        """Return what this layer computes, with the decoder reading the right answer."""
        kept = []

        def keep(output: Tensor) -> Tensor:
            kept.append(output)
            return output

        with _patched(self.model, {layer: keep}):
            self.model(self.source, self.padding, self.target)
        return kept[0]

    def trials(self, patches: Patches) -> pd.DataFrame:
        """Say, for each episode, whether the network gives the right answer.

        One pass is enough: it does so just if, after each beginning of the right answer, it finds
        the right symbol the most probable.
        """
        logits = self._logits(self._memory(patches), self.target, patches)
        is_right = (logits.argmax(-1) == self.labels) | (self.labels == IGNORED)
        correct = is_right.all(dim=1).tolist()
        return pd.DataFrame({"episode": range(len(correct)), "correct": correct})

    def answers(self, patches: Patches) -> list[Symbols]:
        """Return the answer that the network writes for each episode."""
        config = self.model.config
        memory = self._memory(patches)
        written = self.target[:, :1]  # SOS
        # There is no cache, so that a patch in the decoder always gets the whole answer so far.
        for _ in range(LONGEST_ANSWER):
            logits = self._logits(memory, written, patches)
            written = torch.cat([written, logits[:, -1:].argmax(-1)], dim=1)
            has_ended = (written == config.target_index["EOS"]).any(dim=1)
            if has_ended.all():
                break

        answers = []
        for tokens in written[:, 1:].tolist():
            symbols = [config.target_symbols[token] for token in tokens] + ["EOS"]
            answers.append(tuple(symbols[: symbols.index("EOS")]))
        return answers

    def _logits(self, memory: Tensor, target: Tensor, patches: Patches) -> Tensor:
        with _patched(self.model, patches):
            return self.model.decode(memory, self.padding, target)

    def _memory(self, patches: Patches) -> Tensor:
        """Return the encoder's output. It is computed anew only if a patch is inside it."""
        if any(name.startswith((f"{ENCODER}.", "input_embedding")) for name in patches):
            with _patched(self.model, patches):
                return self.model.encode(self.source, self.padding)
        if ENCODER in patches:
            return patches[ENCODER](self._unpatched_memory)
        return self._unpatched_memory

    @cached_property
    def _unpatched_memory(self) -> Tensor:
        with torch.no_grad():
            return self.model.encode(self.source, self.padding)


@contextmanager
def _patched(model: nn.Module, patches: Patches) -> Iterator[None]:
    def hook(patch: Patch, layer: nn.Module, inputs: object, output: Tensor) -> Tensor:
        return patch(output)

    with torch.no_grad(), ExitStack() as hooks:
        for name, patch in patches.items():
            layer = model.get_submodule(name)
            hooks.enter_context(layer.register_forward_hook(partial(hook, patch)))
        yield


def copy_from(donor_output: Tensor, positions: Iterable[int]) -> Patch:
    """Make a patch that takes these positions from a donor's output, (episodes, length, width)."""
    is_taken = torch.zeros(donor_output.shape[1], 1, dtype=torch.bool)
    is_taken[list(positions)] = True
    return lambda own: torch.where(is_taken, donor_output, own)


def shift_positions(by: int, control_seed: int | None = None) -> Patches:
    """Tell the decoder that each disc it has written stands `by` places later than it does.

    SOS keeps position 0, and no disc goes before position 1. With a `control_seed`, the change's
    coordinates are shuffled, which keeps its size and gives it a random direction.
    """

    def patch(embeddings: Tensor) -> Tensor:
        _, length, width = embeddings.shape
        true = torch.arange(length)
        told = torch.where(true > 0, (true + by).clamp(min=1), 0)
        vectors = sinusoids(length + abs(by), width)
        change = vectors[told] - vectors[true]  # the true positions are added after this layer
        if control_seed is not None:
            change = change[:, Random(control_seed).sample(range(width), width)]
        return embeddings + change

    return {"output_embedding": patch}


def recoloured(case: Case, colour: str) -> Case:
    """Return a copy of the case, in which this colour is shown as one that the episode lacks."""
    assert case.labels
    colours = case.labels.colours
    spare = next(other for other in COLOURS if other not in colours.values())
    return replace(case, labels=replace(case.labels, colours=colours | {colour: spare}))
