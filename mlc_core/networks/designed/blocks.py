"""The network's two layers, each used several times over: one reads, and one answers."""

from typing import NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from mlc_core.errors import InputError
from mlc_core.networks.designed.relations import HIDDEN, Relations
from mlc_core.networks.designed.sheet import Sheet

HEAD = 16  # a head's width: room for a score for each distance, and for the two other relations


def norm(states: Tensor) -> Tensor:
    return F.layer_norm(states, states.shape[-1:])


def linear(inputs: int, outputs: int, zero: bool = False) -> nn.Linear:
    layer = nn.Linear(inputs, outputs, bias=False)
    nn.init.normal_(layer.weight, std=0 if zero else inputs**-0.5)
    return layer


def topics(attention: Tensor, sheet: Sheet) -> Tensor:
    """The words that each head looked at, for each mark and disc."""
    seen = (attention.flatten(1, 2) @ sheet.one_hot_words).unflatten(1, attention.shape[1:3])
    return sheet.from_heads(seen).index_select(0, sheet.slots[0])


class Block(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        if width % HEAD:
            raise InputError(f"the network has a head of attention for every {HEAD} of its width")
        self.heads = width // HEAD
        self.inward, self.outward = linear(width, 4 * width), linear(width, width, zero=True)
        self.habit = nn.Parameter(0.5 * torch.randn(self.heads, HEAD))
        self.up, self.down = linear(width, 2 * width), linear(2 * width, width, zero=True)
        self.offer, self.take = linear(width, 2 * width), linear(width, width, zero=True)

    def look_around(self, states: Tensor, relations: Relations) -> tuple[Tensor, Tensor]:
        """Attention within each example: the new states, and the weights."""
        sheet = relations.sheet
        parts = self.inward(norm(states)).unflatten(-1, (4, self.heads, HEAD)).unbind(1)
        query, key, value = map(sheet.by_head, parts[:3])
        wish = sheet.by_head(parts[3] + 4 * self.habit)  # how much a token wants each relation
        scores = query @ key.mT * HEAD**-0.5 + relations.mask
        scores = scores + wish.gather(-1, relations.distance.expand_as(scores))
        for_linked, for_same = (2 * wish[..., -2:]).chunk(2, -1)
        scores = scores.addcmul(for_same, relations.same).addcmul(for_linked, relations.linked)
        attention = scores.softmax(-1)
        found = sheet.from_heads(attention @ value).flatten(1)
        return states + self.outward(found), attention

    def think(self, states: Tensor) -> Tensor:
        return states + self.down(F.relu(self.up(norm(states))).square())


class Reader(Block):
    def pool(self, states: Tensor, study: Sheet) -> Tensor:
        """What is known of each symbol: a weighted mean over its uses in the study examples."""
        value, weight = self.offer(norm(states)).chunk(2, -1)
        weight = (4 * torch.tanh(weight / 4)).exp()
        sums = states.new_zeros(study.names.numel(), 2 * states.shape[1])
        sums.index_add_(0, study.entries, torch.cat([value * weight, weight], 1))
        total, weight = sums.chunk(2, -1)
        return self.take(total / (weight + 0.05))


class Precedents(NamedTuple):
    """The marks and discs of the study examples: episodes, heads, places, and the rest."""

    keys: Tensor
    values: Tensor
    mask: Tensor


class Writer(Block):
    def __init__(self, width: int, counters: bool) -> None:
        super().__init__(width)
        self.counters, self.ask = counters, linear(width, width)
        self.end = nn.Parameter(torch.randn(self.heads, HEAD))
        self.gates = nn.Linear(width, 4 * self.heads)
        nn.init.zeros_(self.gates.weight)
        nn.init.zeros_(self.gates.bias)

    def precedents(self, states: Tensor, attention: Tensor, study: Sheet) -> Precedents:
        """Each study disc offers what came after it."""
        rows, _, filled = study.slots
        offered = self.offer(norm(states.index_select(0, rows)))
        key, value = offered.unflatten(-1, (2, -1, HEAD)).unbind(1)
        is_last = study.flat(study.kinds)[rows] % 2 == 1
        value = torch.where(is_last[:, None, None], self.end, value.roll(-1, 0))
        parts = [key, topics(attention, study)]
        if self.counters:
            count = self._count(states, study)
            parts += [count, count.square()]
        mask = torch.where(filled, 0.0, HIDDEN)[:, None, None]
        return Precedents(study.by_episode(torch.cat(parts, -1)), study.by_episode(value), mask)

    def consult(self, states: Tensor, attention: Tensor, asked: Sheet, known: Precedents) -> Tensor:
        """Each disc of an answer attends to study discs with a like state, topic and count."""
        rows, places, _ = asked.slots
        own = norm(states.index_select(0, rows))
        gates = F.softplus(3 * self.gates(own)[:, 2 * self.heads :, None] + 0.5)
        gain, sharpness = gates.chunk(2, 1)
        asking = self.ask(own).unflatten(-1, (-1, HEAD)) * HEAD**-0.5
        parts = [asking, 8 * gain * topics(attention, asked)]
        if self.counters:  # with the keys, this scores minus the squared difference in counts
            parts += [2 * sharpness * self._count(states, asked), -sharpness]
        scores = asked.by_episode(torch.cat(parts, -1)) @ known.keys.mT + known.mask
        found = (scores.softmax(-1) @ known.values).transpose(1, 2).flatten(0, 1)
        return states.index_add(0, rows, self.take(found.index_select(0, places).flatten(1)))

    def _count(self, states: Tensor, sheet: Sheet) -> Tensor:
        """A counter for each head, which each disc may add to or reset. It is only compared."""
        gates = torch.sigmoid(3 * self.gates(norm(states))[:, : 2 * self.heads] + 2)
        keep, step = sheet.grid(gates).chunk(2, -1)
        step, counts = step * sheet.written[..., None], [torch.zeros_like(keep[:, 0])]
        for kept, added in zip(keep.unbind(1), step.unbind(1), strict=True):
            counts.append(kept * counts[-1] + added)
        return sheet.flat(torch.stack(counts[1:], 1))[sheet.slots[0], :, None]
