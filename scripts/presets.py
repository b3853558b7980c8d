"""For each level, two settings of the page that differ little: one passed, and one failed."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import islice, product
from typing import Any

from mlc_core import Learner
from mlc_core.evaluation import trials
from mlc_core.language.gold import CONTENT, FUNCTIONS, GOLD, STUDY
from mlc_core.language.grammar import COLOURS
from mlc_core.language.labels import Labels
from mlc_core.probes import Case, longer_than_training, paper_strings

NAMES = CONTENT + FUNCTIONS


@dataclass(frozen=True)
class Setting:
    query: str = "DAX thrice after 2"
    words: tuple[str, ...] = ("wif", "lug", "zup", "dax", "fep", "blicket", "kiki")
    colours: tuple[str, ...] = ("RED", "GREEN", "BLUE", "YELLOW")
    order: tuple[int, ...] = tuple(range(len(STUDY)))
    n: int = 3

    def case(self) -> Case:
        episode = GOLD.repeating(self.n).episode([self.query])
        words, colours = (
            zip(NAMES, self.words, strict=True),
            zip(CONTENT, self.colours, strict=True),
        )
        study = tuple(episode.study[number] for number in self.order)
        return Case(replace(episode, study=study), labels=Labels(dict(words), dict(colours)))

    def address(self) -> dict[str, str]:
        lists = {"words": self.words, "colours": self.colours, "order": self.order, "n": [self.n]}
        query = " ".join(self.case().shown().queries[0].input)
        return {key: ".".join(map(str, values)) for key, values in lists.items()} | {"query": query}


Pair = tuple[Setting, Setting]


def presets(learner: Learner) -> list[dict[str, Any]]:
    """A level is left out if the search finds no such pair."""
    familiar = {string for string, _ in paper_strings() if not longer_than_training(string)}
    starts = [Setting(string) for string in sorted(familiar, key=lambda s: (len(s.split()), s))]
    levels = {
        "Level 1, one word changed": (p for s in starts for p in _one_word_apart(s)),
        "Level 2, one colour changed": (p for s in starts for p in _one_colour_apart(s)),
        "Level 3, fewer or more repeats": (
            (Setting("DAX thrice"), Setting("DAX thrice", n=n)) for n in (1, *range(4, 13))
        ),
    }
    found = {title: _first_split(learner, pairs) for title, pairs in levels.items()}
    return [
        {"title": title, "passes": pair[0].address(), "fails": pair[1].address()}
        for title, pair in found.items()
        if pair
    ]


def _one_word_apart(start: Setting) -> Iterator[Pair]:
    for words in GOLD.neighbours(tuple(start.query.split())):
        yield start, replace(start, query=" ".join(words))


def _one_colour_apart(start: Setting) -> Iterator[Pair]:
    for at, colour in product(range(len(CONTENT)), COLOURS):
        if colour not in start.colours:
            colours = (*start.colours[:at], colour, *start.colours[at + 1 :])
            yield start, replace(start, colours=colours)


def _first_split(learner: Learner, pairs: Iterable[Pair]) -> Pair | None:
    pairs = iter(pairs)
    while some := list(islice(pairs, 100)):
        settings = list(dict.fromkeys(setting for pair in some for setting in pair))
        answers = trials(learner, [setting.case() for setting in settings])
        right = {s: trial["correct"] for s, trial in zip(settings, answers, strict=True)}
        for one, other in some:
            if right[one] != right[other]:
                return (one, other) if right[one] else (other, one)
    return None
