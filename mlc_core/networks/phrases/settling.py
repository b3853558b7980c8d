"""Settling moves a reading until it explains the study examples. Nothing is trained through it."""

from collections.abc import Sequence

import torch

from mlc_core.language.episodes import Example
from mlc_core.networks.own_symbols import Examples, Vocabulary
from mlc_core.networks.phrases.chart import Reading, affordable, log_chances
from mlc_core.networks.phrases.trees import rounded

STEP = 1.0  # the most that a score moves at a time
DOUBT = 0.01  # added to each chance in a pattern, so that a confident mistake can be undone
EXPLAINED = -0.3  # the log chance of all its study examples at which an episode stops
EFFORT = 1_000_000  # for the chart of one episode. The prior's examples take two thirds at most


def settle(reading: Reading, study: Examples, known: Sequence[Vocabulary], steps: int) -> Reading:
    """Gradient steps on the scores of the heads and the patterns."""
    moved = ([e for e in some if len(e.input) > 1 or reading.is_wide] for some in study)
    study = [affordable(some, EFFORT) for some in moved]
    if any(study):
        study = _unexplained(study, log_chances(reading, study, known))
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
        study = _unexplained(study, chances)
    return reading._replace(heads=heads.detach(), patterns=slots.softmax(-1))


def _unexplained(study: Examples, chances: torch.Tensor) -> list[list[Example]]:
    parts = zip(study, chances.split([len(some) for some in study]), strict=True)
    return [list(some) if own.sum() < EXPLAINED else [] for some, own in parts]
