"""What is built in: a phrase is one word, two phrases side by side, or a head with its two sides.

A head writes out its sides in a pattern. In the narrow form, a word alone means one colour, and a
side with no words can't be written. In the wide form, a pattern may hold colours too, and a side
with no words writes nothing. So a word alone is only a head with nothing round it.
"""

from collections.abc import Sequence
from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor

from mlc_core.language.episodes import Example
from mlc_core.networks.mlc.tokens import pad
from mlc_core.networks.own_symbols import Examples, Vocabulary

LEFT, RIGHT, STOP, COLOUR = range(4)  # a pattern's choices. The colours start at the last
NEGLIGIBLE = 1e-3  # within a string, the chart skips a cut with a smaller chance


class Reading(NamedTuple):
    """What the network makes of some episodes. A side has 0, 1, or 2 and more words."""

    colours: Tensor  # episodes, symbols, symbols: the chance that a word alone means a colour
    heads: Tensor  # episodes, symbols, left side, right side: a word's score as a head
    patterns: Tensor  # episodes, symbols, slots, choices: their chances
    gaps: Tensor  # left side, right side: the score of a cut between two words
    again: Tensor  # added to a head's score if the same word comes later in the phrase
    tally: Tensor | None = None  # zeros like `heads`, whose gradient counts the uses of each

    @property
    def is_wide(self) -> bool:
        return self.patterns.shape[3] > COLOUR

    @property
    def alone(self) -> Tensor:
        """The chance that a word can stand alone. It can't if it writes nothing but its sides."""
        if not self.is_wide:
            return self.colours.amax(2)
        own = copies(self.patterns)[..., COLOUR:].sum(2)
        return (own + self.patterns[:, :, 0, STOP]).clamp(max=1)


def copies(patterns: Tensor) -> Tensor:
    """How often each word is expected to make each choice."""
    reached = F.pad((1 - patterns[..., STOP]).cumprod(2), (1, -1), value=1.0)
    return (reached[..., None] * patterns).sum(2)


def cuts(size: int, device: torch.device | None = None) -> tuple[Tensor, Tensor]:
    """A phrase is cut at a head, or else in a gap. Where the left side ends, the right begins."""
    at = torch.arange(size, device=device)
    return torch.cat([at, at[1:]]), torch.cat([at + 1, at[1:]])


def cut_scores(reading: Reading, episode: Tensor, phrases: Tensor) -> Tensor:
    """The log chance of each of the `cuts`, for phrases of one size."""
    at = torch.arange(phrases.shape[1], device=phrases.device)
    before, after = at.clamp(max=2), at.flip(0).clamp(max=2)
    comes_again = (phrases[:, :, None] == phrases[:, None]).triu(1).any(2)
    own = episode[:, None], phrases, before, after
    heads = reading.heads[own] + reading.again * comes_again
    gaps = reading.gaps[before[1:], after[:-1]].expand(len(phrases), -1)
    scores = torch.cat([heads, gaps], 1).log_softmax(1)
    return scores if reading.tally is None else scores + F.pad(reading.tally[own], (0, len(at) - 1))


def log_chances(reading: Reading, examples: Examples, known: Sequence[Vocabulary]) -> Tensor:
    """Of each example's answer, summed over all trees.

    A phrase is a matrix, whose entry (a, b) is the chance that it writes the answer's discs from
    a up to b. So to write one phrase after another is to multiply their matrices.
    """
    rows, device = [(n, e) for n, some in enumerate(examples) for e in some], reading.gaps.device
    episode = torch.tensor([n for n, _ in rows], device=device)
    words, lengths = _padded([[known[n].words[word] for word in e.input] for n, e in rows], device)
    discs, ends = _padded([[known[n].colours[disc] for disc in e.output] for n, e in rows], device)
    longest, patterns = words.shape[1], reading.patterns[:, :, : discs.shape[1] + 1]
    # The first phrase has no words.
    chart = reading.is_wide * torch.eye(discs.shape[1] + 1).to(patterns)[None]
    place = words.new_zeros(len(rows), longest + 1, longest + 1)  # by start and end
    for size in range(1, longest + 1):
        row, start = (torch.arange(longest, device=device) + size <= lengths[:, None]).nonzero().T
        phrases, own = words.unfold(1, size, 1)[row, start], episode[row]
        if size == 1 and reading.is_wide:
            new = _written(patterns[own, phrases[:, 0]], chart, chart, discs[row])
            new = new * reading.alone[own, phrases[:, 0], None, None]
        elif size == 1:
            new = reading.colours[own[:, None], phrases, discs[row]].diag_embed(1)
        else:
            chances = cut_scores(reading, own, phrases).exp()
            # A skipped cut gets no gradient. So that none dies for good, a whole string skips none.
            phrase, cut = ((chances > NEGLIGIBLE) | (lengths[row, None] == size)).nonzero().T
            string, first, (left_end, right_start) = row[phrase], start[phrase], cuts(size, device)
            left = chart.index_select(0, place[string, first, first + left_end[cut]])
            right = chart.index_select(0, place[string, first + right_start[cut], first + size])
            both, [head] = left @ right, (cut < size).nonzero().T
            slots = patterns[own[phrase[head]], phrases[phrase[head], cut[head]]]
            both[head] = _written(slots, left[head], right[head], discs[string[head]])
            new = chart.new_zeros(len(row), *chart.shape[1:])
            new.index_add_(0, phrase, chances[phrase, cut, None, None] * both)
        place[row, start, start + size] = len(chart) + torch.arange(len(row), device=device)
        chart = torch.cat([chart, new])
    whole = place[range(len(rows)), 0, lengths]
    return (chart[whole, 0, ends] + torch.finfo(chart.dtype).tiny ** 0.5).log()


def affordable(examples: Sequence[Example], effort: int) -> list[Example]:
    """The shortest, for `log_chances`. Of those that cost the same, it takes all or none."""
    costs = [len(e.input) ** 2 * (1 + max(len(e.input), len(e.output))) ** 3 for e in examples]
    fits = {cost for cost in set(costs) if sum(c for c in costs if c <= cost) <= effort}
    return [example for example, cost in zip(examples, costs, strict=True) if cost in fits]


def _padded(rows: Sequence[Sequence[int]], device: torch.device) -> tuple[Tensor, Tensor]:
    symbols, padding = pad(rows)
    return symbols.to(device), (~padding).sum(1).to(device)


def _written(patterns: Tensor, left: Tensor, right: Tensor, discs: Tensor) -> Tensor:
    """From the last slot back: a head stops, or writes a side or a colour and then the rest."""
    nothing, is_wide = torch.eye(left.shape[1], device=left.device), patterns.shape[2] > COLOUR
    rest = left.new_zeros(len(patterns), *nothing.shape)
    for slot in reversed(patterns.unbind(1)):
        of_left, of_right, of_stop = slot[:, :COLOUR, None, None].unbind(1)
        first = of_left * left + of_right * right
        if is_wide:
            first = first + slot.gather(1, COLOUR + discs).diag_embed(1)
        rest = torch.baddbmm(of_stop * nothing, first, rest)
    return rest
