"""An MLC network as a probability distribution over answers."""

from dataclasses import replace

import torch

from mlc_core.errors import InputError
from mlc_core.language.episodes import Episode
from mlc_core.networks.mlc.learner import MLC
from mlc_core.networks.mlc.tokens import IGNORED


def sampling(network: MLC, seed: int = 0) -> MLC:
    """Make a version of a network that picks each disc at random, according to its probabilities.

    Parameters
    ----------
    network : Learner
        An MLC network, such as ``load_learner("mlc")``.
    seed : int
        Seeds the random choices. If you ask the same query twice, the answers may differ.

    Returns
    -------
    Learner
        A learner that samples its answers from that network.
    """
    _require_mlc(network)
    return replace(network, generator=torch.Generator().manual_seed(seed))


@torch.no_grad()
def log_probabilities(network: MLC, episode: Episode, lapse: float = 0.0) -> list[float]:
    """Compute the log probability that the network would give the answers that you supply.

    Parameters
    ----------
    network : Learner
        An MLC network, such as ``load_learner("mlc")``.
    episode : Episode
        The study examples, and the queries with the answers that you want to score. An answer need
        not be right. We compute the probability that the network writes exactly those discs.
    lapse : float
        The probability of guessing at random, at each step of an answer. A guess picks one of
        the colours, or the end of the answer.

    Returns
    -------
    list of float
        A natural logarithm for each query.
    """
    _require_mlc(network)
    if not 0 <= lapse <= 1:
        raise InputError(f"the lapse is a probability from 0 to 1, not {lapse}")
    if advice := network.lacks(episode):
        raise InputError(advice)
    *inputs, labels = network.model.tensors([episode])
    labels = labels.cpu()  # (queries, positions), IGNORED past the end of an output
    logits = network.model(*inputs).cpu().double()  # (queries, positions, symbols)
    wanted = labels.clamp(min=0).unsqueeze(-1)
    probabilities = logits.softmax(-1).gather(-1, wanted).squeeze(-1)  # (queries, positions)

    guesses = network.model.config.target_index.keys() - {"SOS", "PAD"}
    with_lapses = (1 - lapse) * probabilities + lapse / len(guesses)
    return with_lapses.log().masked_fill(labels == IGNORED, 0).sum(1).tolist()


def _require_mlc(network: object) -> None:
    if not isinstance(network, MLC):
        raise InputError(f"only an MLC network has probabilities, not {type(network).__name__}")
