"""The whole network: it reads the study examples, then writes by pointing at a query's words."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor, nn

from mlc_core.language.episodes import Episode, Task
from mlc_core.networks.designed.blocks import Precedents, Reader, Writer, linear, norm
from mlc_core.networks.designed.relations import HIDDEN, Lexicon, Relations
from mlc_core.networks.designed.sheet import KINDS, NAMES, Sheet
from mlc_core.networks.mlc.transformer import sinusoids
from mlc_core.networks.own_symbols import MARK, Answers, Examples, Vocabulary, in_batches, write
from mlc_core.training.weights import LIMIT

QUERIES_AT_ONCE = 200
TIE = 1e-5  # chances that differ by less may differ only by rounding


@dataclass(frozen=True)
class DesignedConfig:
    width: int = 64
    layers: int = 3  # passes of the reader; the writer makes one more
    names: bool = False  # an embedding for each word and colour, as MLC has
    positions: bool = False  # absolute ones, within each example
    near: bool = True  # distances beyond two are alike, and a disc sees only its neighbours
    counters: bool = True


class Studied(NamedTuple):
    """What the network keeps of some episodes' study examples."""

    meaning: Tensor
    links: Tensor
    symbols: list[Tensor]  # what is known of each, after each pass
    precedents: Precedents


class Designed(nn.Module):
    architecture = "designed"

    def __init__(self, config: DesignedConfig) -> None:
        super().__init__()
        self.config, width = config, config.width
        self.kinds = nn.Embedding(KINDS, width)
        self.lexicon = Lexicon()
        self.reader, self.writer = Reader(width), Writer(width, config.counters)
        self.point = linear(width, 2 * width)
        if config.names:
            self.names = nn.Embedding(1 + len(NAMES), width)

    @property
    def device(self) -> torch.device:
        return self.kinds.weight.device

    def read(self, study: Sheet) -> Studied:
        meaning, links = self.lexicon(study)
        relations = Relations.of(study, links, self.config.near)
        states, symbols = self._embed(study), []
        for _ in range(self.config.layers):
            states, attention = self.reader.look_around(states, relations)
            symbols.append(self.reader.pool(states, study))
            states = self.reader.think(states + symbols[-1].index_select(0, study.entries))
        return Studied(meaning, links, symbols, self.writer.precedents(states, attention, study))

    def forward(self, studied: Studied, asked: Sheet) -> Tensor:
        """The chances of the next symbol: rows, length, symbols. The mark ends an answer."""
        relations, states = Relations.of(asked, studied.links, self.config.near), self._embed(asked)
        for symbols in studied.symbols:
            states, _ = self.reader.look_around(states, relations)
            states = self.reader.think(states + symbols.index_select(0, asked.entries))
        for _ in range(self.config.layers + 1):
            states, attention = self.writer.look_around(states, relations)
            states = self.writer.consult(states, attention, asked, studied.precedents)
            states = self.writer.think(states)
        return self.next_symbols(states, studied, asked)

    def next_symbols(self, states: Tensor, studied: Studied, asked: Sheet) -> Tensor:
        """Each state points at a word, to write its colour, or at the mark."""
        query, key = asked.grid(self.point(norm(states))).chunk(2, -1)
        choices = asked.is_word | (asked.real & (asked.symbols == MARK))
        pointed = (query @ key.mT / self.config.width).masked_fill(~choices[:, None], HIDDEN)
        colours = asked.one_hot @ studied.meaning.index_select(0, asked.episode)
        return pointed.softmax(-1) @ torch.where(asked.is_word[..., None], colours, asked.one_hot)

    def loss(self, episodes: Sequence[Episode]) -> Tensor:
        """On each episode's queries, and one study example to copy."""
        known = [Vocabulary.of(episode.task) for episode in episodes]
        queries = [known[n].answerable((*e.queries, e.study[0])) for n, e in enumerate(episodes)]
        study = Sheet.of([episode.study for episode in episodes], known, True, self.device)
        asked = Sheet.of(queries, known, False, self.device)
        chances = self(self.read(study), asked).gather(-1, asked.following[..., None])
        return -(chances[asked.written] + 1e-9).log().mean()

    def predict(self, tasks: Sequence[Task]) -> Answers:
        most = max([1, *(len(task.queries) for task in tasks)])
        return in_batches(self._answer, tasks, max(1, QUERIES_AT_ONCE // most))

    def _answer(self, tasks: Sequence[Task]) -> Answers:
        known = [Vocabulary.of(task) for task in tasks]
        studied = self.read(Sheet.of([task.study for task in tasks], known, True, self.device))

        def choose(begun: Examples) -> list[int]:
            asked = Sheet.of(begun, known, False, self.device)
            best, symbols = self(studied, asked)[asked.ends].topk(2)
            # To break a tie between colours would take their names, or their order.
            return symbols[:, 0].masked_fill(best[:, 0] - best[:, 1] < TIE, MARK).tolist()

        return write(tasks, choose, LIMIT)

    def _embed(self, sheet: Sheet) -> Tensor:
        states = self.kinds(sheet.flat(sheet.kinds))
        if self.config.names:
            states = states + self.names(sheet.names.flatten()[sheet.entries])
        if self.config.positions:
            at = torch.where(sheet.is_word, sheet.is_word.cumsum(1), sheet.written.cumsum(1))
            table = sinusoids(at.shape[1] + 1, self.config.width).to(states)
            states = states + table[sheet.flat(at)]
        return states
