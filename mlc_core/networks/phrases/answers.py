"""From tasks to trees and answers."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

import torch

from mlc_core.interface import Output
from mlc_core.language.episodes import Task
from mlc_core.language.grammar import MAX_WORDS, Symbols
from mlc_core.networks.own_symbols import Examples, Vocabulary
from mlc_core.networks.phrases.chart import Reading
from mlc_core.networks.phrases.trees import LIMIT, Tree, Word, grow, likeliest_cuts, likeliest_words

PAIRS_AT_ONCE = 100_000  # of tokens within a study example: about 25 tasks of the prior


@dataclass(frozen=True)
class Parse:
    """What the network made of a task: each studied word, and a tree for each query of them."""

    words: dict[str, Word] = field(default_factory=dict)
    trees: dict[Symbols, Tree] = field(default_factory=dict)

    def answer(self, query: Symbols) -> Output:
        if tree := self.trees.get(query):
            return Output(tree.discs, "truncated" if len(tree.discs) == LIMIT else None)
        return Output((), "truncated" if len(query) > MAX_WORDS else "unknown-symbol")


def parse_tasks(
    read: Callable[[Examples, Sequence[Vocabulary]], Reading], tasks: Sequence[Task]
) -> list[Parse]:
    studies = [
        tuple(e for e in task.study if all(0 < len(s) <= MAX_WORDS for s in (e.input, e.output)))
        for task in tasks
    ]
    parses = [Parse() for _ in tasks]
    for batch in _batches(studies):
        known = [Vocabulary.of(Task(studies[number], ())) for number in batch]
        reading = read([studies[number] for number in batch], known)
        by_length = defaultdict(list)
        for n, number in enumerate(batch):
            parses[number].words.update(likeliest_words(reading, n, known[n]))
            for query in tasks[number].queries:
                if 0 < len(query) <= MAX_WORDS and known[n].words.keys() >= set(query):
                    by_length[len(query)].append((n, query))
        for length, rows in by_length.items():
            episode = torch.tensor([n for n, _ in rows])
            strings = torch.tensor([[known[n].words[word] for word in query] for n, query in rows])
            chosen = likeliest_cuts(reading, episode, strings).numpy()
            for (n, query), own in zip(rows, chosen, strict=True):
                parse = parses[batch[n]]
                parse.trees[query] = grow(query, own, parse.words, 0, length)
    return parses


def _batches(studies: Examples) -> Iterator[list[int]]:
    """Tasks with the same longest answer, so that none gets more slots from its neighbours."""
    groups = defaultdict(list)
    for number, study in enumerate(studies):
        if study:
            groups[max(len(example.output) for example in study)].append(number)
    for discs, numbers in groups.items():
        words = max(len(example.input) for number in numbers for example in studies[number])
        examples = max(len(studies[number]) for number in numbers)
        size = max(1, PAIRS_AT_ONCE // (examples * (words + 1 + discs) ** 2))
        yield from (numbers[start : start + size] for start in range(0, len(numbers), size))
