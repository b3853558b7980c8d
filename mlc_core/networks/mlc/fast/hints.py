"""Hints: extra losses that ask the hidden layers for the steps of the interpreter's work.

Linear heads read the answers off the layers. They are thrown away with the scaffold.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from mlc_core.language.episodes import Episode
from mlc_core.language.grammar import COLOURS, KINDS, WORDS, Grammar
from mlc_core.networks.mlc.tokens import IGNORED

MAX_LENGTH = 8  # the labels have room for strings and rules this long


class Hint(NamedTuple):
    layers: tuple[int, ...]  # 0 to 2 are the encoder's, 3 to 5 the decoder's
    columns: slice  # of the labels
    classes: int
    weight: float = 1.0


_MEANINGS = {meaning: number for number, meaning in enumerate((*COLOURS, *KINDS, *WORDS))}
HINTS = {
    # How far a symbol is from each end of its input or output.
    "place": Hint((0,), slice(0, 2), 2 * MAX_LENGTH + 2),
    # A content word's colour, a function word's argument kinds, a colour's word.
    "meaning": Hint((1, 2), slice(2, 3), len(_MEANINGS)),
    # The input word that a study example's colour comes from.
    "source": Hint((1, 2), slice(3, 4), MAX_LENGTH),
    # A function word's right-hand side: first argument, second, or past the end.
    "rule": Hint((2,), slice(4, 4 + MAX_LENGTH), 3, weight=3.0),
    # The query word that the next colour comes from.
    "next": Hint((4, 5), slice(0, 1), MAX_LENGTH + 1),
}
_NO_RULE = [IGNORED] * MAX_LENGTH
_BLANK = [IGNORED] * 4 + _NO_RULE


class HintHeads(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.heads = nn.ParameterDict()
        for name, hint in HINTS.items():
            outputs = (hint.columns.stop - hint.columns.start) * hint.classes
            for layer in hint.layers:
                self.heads[f"{name}{layer}"] = torch.zeros(outputs, width + 1)  # with its bias

    def forward(self, states: Sequence[Tensor], episodes: Sequence[Episode]) -> Tensor:
        encoder, decoder = (torch.from_numpy(a).to(states[0].device) for a in hint_labels(episodes))
        losses = []
        for name, hint in HINTS.items():
            for layer in hint.layers:
                labels = (encoder if layer < 3 else decoder)[:, hint.columns]
                rows = (labels[:, 0] != IGNORED).nonzero()[:, 0]
                if len(rows) == 0:
                    continue
                head = self.heads[f"{name}{layer}"]
                # Tokens last: a softmax over few classes is then vectorised across tokens.
                logits = head[:, :-1] @ states[layer].index_select(0, rows).T + head[:, -1:]
                loss = F.cross_entropy(logits.view(-1, hint.classes, len(rows)), labels[rows].T)
                losses.append(hint.weight * loss)
        return torch.stack(losses).sum()


def hint_labels(episodes: Sequence[Episode]) -> tuple[np.ndarray, np.ndarray]:
    """One row for each source token, and one for each target token, in the order of `pack`."""
    encoder: list[int] = []
    decoder: list[int] = []
    for episode in episodes:
        assert episode.grammar
        facts = _facts(episode.grammar)
        for number, example in enumerate(episode.study + episode.queries):
            words, sources = example.input, episode.grammar.sources(example.input)
            for at, word in enumerate(words):
                encoder += (at, len(words) - at, *facts[word])
            encoder += _BLANK
            if number >= len(episode.study):
                decoder += (*sources, MAX_LENGTH)
                continue
            for at, source in enumerate(sources):
                place = MAX_LENGTH + 1 + at, MAX_LENGTH + 1 + len(sources) - at
                encoder += (*place, _MEANINGS[words[source]], source, *_NO_RULE)
            encoder += _BLANK * (2 if number == len(episode.study) - 1 else 1)  # SOS, and EOS
    return np.array(encoder).reshape(-1, len(_BLANK)), np.array(decoder)[:, None]


def _facts(grammar: Grammar) -> dict[str, list[int]]:
    facts = {word: [_MEANINGS[colour], IGNORED, *_NO_RULE] for word, colour in grammar.content}
    for rule in grammar.rules:
        past_the_end = [2] * (MAX_LENGTH - len(rule.template))
        facts[rule.word] = [_MEANINGS[rule.kinds], IGNORED, *map(int, rule.template), *past_the_end]
    return facts
