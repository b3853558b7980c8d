"""An answer is the likeliest tree, written out with each word's likeliest colour or pattern."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor

from mlc_core.language.grammar import Side, Symbols
from mlc_core.networks.own_symbols import Vocabulary
from mlc_core.networks.phrases.chart import COLOUR, LEFT, RIGHT, STOP, Reading, cut_scores, cuts

LIMIT = 100  # discs. A tree's answer always ends, but may double with each word


@dataclass(frozen=True)
class Word:
    """What a word writes alone, and what it writes as a head."""

    discs: Symbols
    alone: float  # the chance that it can be: near 1 for a content word
    pattern: Side  # of LEFT, RIGHT and colours


@dataclass(frozen=True)
class Tree:
    """A word alone, a head with its sides, or with no word, two phrases side by side."""

    word: str | None
    discs: Symbols  # the first LIMIT of those that it writes
    left: "Tree | None" = None
    right: "Tree | None" = None


def rounded(values: Tensor) -> Tensor:
    """Sums in float64 vary with the order of study, by far less than this. So a tie stays one."""
    return (values * 2**20).round() / 2**20


def _log(chances: Tensor) -> Tensor:
    return rounded((chances + 1e-30).log())


def _likeliest(chances: Tensor) -> tuple[Tensor, Tensor]:
    """Its log chance and its number. In a tie, which only names could break, that is STOP."""
    best, choice = _log(chances.index_fill(-1, torch.tensor(STOP), 0)).topk(2)
    return best[..., 0], choice[..., 0].where(best[..., 0] > best[..., 1], STOP)


def likeliest_words(reading: Reading, episode: int, known: Vocabulary) -> dict[str, Word]:
    names: dict[int, int | str] = {LEFT: LEFT, RIGHT: RIGHT}
    names |= {COLOUR + number: colour for colour, number in known.colours.items()}
    slots, alone = reading.patterns[episode], reading.alone[episode].tolist()
    going_on, choices = _likeliest(slots)
    lengths = (F.pad(going_on.cumsum(1), (1, -1)) + _log(slots[..., STOP])).argmax(1)
    _, colours = _likeliest(F.pad(reading.colours[episode], (COLOUR, 0)))
    words = {}
    for word, n in known.words.items():
        pattern = tuple(names[c] for c in choices[n, : lengths[n]].tolist() if c in names)
        own = pattern if reading.is_wide else [names.get(int(colours[n]))]
        words[word] = Word(tuple(s for s in own if isinstance(s, str)), alone[n], pattern)
    return words


def likeliest_cuts(reading: Reading, episode: Tensor, strings: Tensor) -> Tensor:
    """For strings of one length: rows, start, end, and the two places of `cuts` from the start."""
    rows, length = strings.shape
    at, best = torch.arange(length), reading.colours.new_zeros(rows, length + 1, length + 1)
    best[:, at, at + 1] = _log(reading.alone)[episode[:, None], strings]
    chosen = torch.zeros(*best.shape, 2, dtype=torch.long)
    for size in range(2, length + 1):
        start = torch.arange(length - size + 1)[:, None]
        left_end, right_start = cuts(size)
        phrases = strings.unfold(1, size, 1).flatten(0, 1)
        scores = rounded(cut_scores(reading, episode.repeat_interleave(len(start)), phrases))
        sides = best[:, start, start + left_end] + best[:, start + right_start, start + size]
        # Between equals, the first cut wins, whatever the words are called.
        best[:, start, start + size], cut = (scores.view_as(sides) + sides).max(2, keepdim=True)
        chosen[:, start, start + size] = torch.stack([left_end[cut], right_start[cut]], -1)
    return chosen


def grow(string: Symbols, chosen: Sequence, words: dict[str, Word], start: int, end: int) -> Tree:
    if end - start == 1:
        return Tree(string[start], words[string[start]].discs)
    left_end, right_start = (start + place for place in chosen[start][end])
    head = string[left_end] if left_end < right_start else None
    spans = (start, left_end), (right_start, end)
    sides = [grow(string, chosen, words, a, b) if a < b else None for a, b in spans]
    writes = [side.discs if side else () for side in sides]
    pattern = words[head].pattern if head else (LEFT, RIGHT)
    discs = [disc for s in pattern for disc in ([s] if isinstance(s, str) else writes[s])]
    return Tree(head, tuple(discs[:LIMIT]), *sides)
