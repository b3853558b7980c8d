"""Settling moves a reading until it explains the study examples. Nothing is trained through it."""

from collections.abc import Sequence

import torch

from mlc_core.language.episodes import Example
from mlc_core.networks.own_symbols import Examples, Vocabulary
from mlc_core.networks.phrases.chart import Reading, log_chances
from mlc_core.networks.phrases.trees import rounded

STEP = 1.0  # the most that a score moves at a time
DOUBT = 0.01  # added to each chance in a pattern, so that a confident mistake can be undone
EXPLAINED = -0.3  # the log chance of all its study examples at which an episode stops
EFFORT = 1_000_000  # for the chart of one episode. The prior's examples take two thirds at most


def settle(reading: Reading, study: Examples, known: Sequence[Vocabulary], steps: int) -> Reading:
    """Gradient steps on the scores of the heads and the patterns."""
    moved = ([e for e in some if len(e.input) > 1 or reading.is_wide] for some in study)
    study = [_affordable(some) for some in moved]
    heads = reading.heads.clone().requires_grad_()
    slots = (reading.patterns + DOUBT).log().requires_grad_()
    for _ in range(steps):
        if not any(study):
            break
        with torch.enable_grad():
            now = reading._replace(heads=heads, patterns=slots.softmax(-1))
            chances = log_chances(now, study, known)
            gradients = torch.autograd.grad(chances.sum(), (heads, slots))
        for scores, gradient in zip((heads, slots), gradients, strict=True):
            scores += rounded(gradient).clamp(-STEP, STEP)
        parts = chances.split([len(examples) for examples in study])
        study = [some if p.sum() < EXPLAINED else [] for some, p in zip(study, parts, strict=True)]
    return reading._replace(heads=heads.detach(), patterns=slots.softmax(-1))


def _affordable(examples: Sequence[Example]) -> list[Example]:
    """The shortest examples. Of those that cost the same, it takes all or none."""
    costs = [len(e.input) ** 2 * (1 + max(len(e.input), len(e.output))) ** 3 for e in examples]
    fits = {cost for cost in set(costs) if sum(c for c in costs if c <= cost) <= EFFORT}
    return [example for example, cost in zip(examples, costs, strict=True) if cost in fits]
